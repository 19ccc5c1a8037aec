import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.describe.exact import FEATURES, parse_rule
from inference.describe.surface import rank_exact_hypotheses


@pytest.mark.parametrize(
    ("hypothesis", "holds", "fails"),
    [
        ("contains a link", "see example.com now", "write to ann@example.com"),
        ("The text includes a URL.", "https://a.b/c", "the end.Come back"),
        ("contains a phone number", "call 0800 195 6669", "on 2020-01-31 10 came"),
        ("contains computer code", "for (i = 0; i < n; i++) { print(i); }", "Txt WIN 2 80082 (std rate)"),
        ("includes a code snippet", "rows.append(row)", "We import wine from Spain."),
        ("mentions a day of the week", "Closed on Sundays", "a sunny day"),
        ("contains numbers", "room 4", "room four"),
        ("contains a year", "back in 1998.", "it costs $1998"),
        ("contains a year", "the 2016 election", "It cost 2000 dollars"),
        ("contains a year", "on 4 March, 2021", "room 1999"),
        ("contains a year", "the 1990s", "in 2000 steps"),
        ("contains a year", "Jaws (1975)", "error 2003 again"),
        ("contains a phone number", "(555) 123-4567", "order 12345678"),
        ("contains a phone number", "+44 20 7946 0000", "invoice no. 0012345678"),
        ("contains a phone number", "ring me on 5551234", "it has 12345678 rows"),
        ("contains a year", "In 2019 sales fell", "from 1500 to 2000 dollars"),
        ("contains a year", "by 2050", "in 1920 x 1080"),
        ("contains a phone number", "mobile: 7700900123", "My mobile payment of 1500000"),
        ("contains a phone number", "0044 20 7946 0000", "1 000 000 000 euros"),
        ("contains a heading", "```\nls\n```\n# Next", "```\n# comment\n```"),
        ("contains bullet points", "* tea\n\n* milk", "Thanks,\n- the team"),
        ("contains a bullet list", "Bring:\n- tea\n- milk", "tea - milk\n-5 degrees"),
        ("contains a numbered list", "1. Mix\nwell\n2. Bake", "1. FC Bayern won 2. "),
        ("contains a heading", "## Steps\nMix", "#steps"),
        ("uses bold text", "a **big** deal", "2 ** 3 ** 4"),
        ("contains a code block", "```sh\nls\n```", "run `ls`"),
        ("contains a Markdown table", "| a | b |\n|---|---|", "a | b --- c"),
        ("contains a negation", "I don’t know", "a knot, noted"),
        ("contains an emoji or emoticon", "fine :)", "at 10:30 (© us)"),
        ("uses emojis", "fine 🙂", "fine #1"),
        ("uses first-person pronouns", "Tell us", "The US won"),
        ("ends with a question mark", "Really? ", "Really? Yes."),
        ("does not contain a digit", "none", "1"),
        ("contains no links", "none", "www.example.org"),
        ('contains the word "cat"', "A Cat!", "concatenate"),
        ("contains the word cat", "a cat", "cats"),
        ("uses the phrase 'don't go'", "Don’t  go.", "go, don't"),
        ('mentions "red" or "blue"', "blue", "green"),
        ('contains "c++"', "I like C++.", "I like C."),
        ('contains the word "天气"', "今天天气很好", "今天很好"),
        ('starts with "how many"', "How many are there?", "And how many?"),
        ("has more than two words", "a b c", "a b"),
        ("is shorter than 5 characters", "four", "fiver"),
        ('contains the words "free" and "win"', "Win a free car", "a free car"),
        ('contains the phrase "now and then" and a link', "now and then a.com", "now and then"),
        ("contains a digit or has more than 2 words", "a b c", "a b"),
        ("mentions a phone number", "call 08001956669", "call 2"),
        ("is written in all caps", "STOP 2", "Stop"),
    ],
)
def test_a_countable_claim_is_decided_in_code(hypothesis, holds, fails):
    rule = parse_rule(hypothesis)
    assert rule(holds)
    assert not rule(fails)


@pytest.mark.parametrize(
    "hypothesis",
    [
        "is about links",
        "mentions a number of problems",
        "contains a link or an insult",
        "has no idea",
        "mentions a capital",
        "mentions bullets",
        "mentions a number",
        "contains a link and is rude",
    ],
)
def test_a_claim_that_takes_judgement_has_no_rule(hypothesis):
    assert parse_rule(hypothesis) is None


def test_every_feature_is_known_by_its_own_name():
    assert all(parse_rule(f"contains {feature.name}") for feature in FEATURES)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=3), st.lists(st.text(), min_size=1, max_size=3))
def test_whatever_is_proposed_holds_more_often_in_a(a, b):
    for hypothesis in rank_exact_hypotheses(a * 2, b):
        rule = parse_rule(hypothesis)
        assert sum(map(rule, a)) / len(a) > sum(map(rule, b)) / len(b)
