import pytest

from inference.generation.forbidden_words import has_forbidden_word
from inference.generation.starter import CATEGORIES, load_starter_examples, load_starter_hypotheses
from inference.generation.wording import normalize_wording, remove_comparatives, suggest_forbidden_words


@pytest.mark.parametrize(
    ("wording", "expected"),
    [
        ("is more formal", "is formal"),
        ("is longer than the others", "is long"),
        ("uses simpler words", "uses simple words"),
        ("is less polite", "is not polite"),
        ("uses fewer adjectives", "uses few adjectives"),
        ("is more likely to discuss money", "discusses money"),
        ("is less likely to mention a person", "does not mention a person"),
        ("mentions food more often, compared to group B", "mentions food"),
    ],
)
def test_comparatives_are_removed(wording, expected):
    assert remove_comparatives(wording) == expected


@pytest.mark.parametrize(
    "text",
    ["has more than 20 words", 'contains the word "more"', "is about a stranger", "names two or more people"],
)
def test_wording_without_a_comparison_is_unchanged(text):
    assert remove_comparatives(text) == text


@pytest.mark.parametrize(
    ("wording", "expected"),
    [
        ("  Is about   sports. ", "is about sports"),
        ("NASA is named", "NASA is named"),
        ("is about the U.S.", "is about the U.S."),
        ("ends with ...", "ends with ..."),
    ],
)
def test_normalization_is_idempotent(wording, expected):
    assert normalize_wording(wording) == normalize_wording(expected) == expected


def test_suggested_words_exclude_required_literals():
    assert suggest_forbidden_words("loves going to schools") == ["love", "go", "school"]
    assert suggest_forbidden_words('ends with "cheers"') == ["end"]
    assert (
        suggest_forbidden_words("contains the word please") == suggest_forbidden_words("mentions Paris") == []
    )


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("love", "She LOVED it"),
        ("child", "the children's room"),
        ("went", "we are going"),
        ("happy", "#happiest day"),
        ("emoji", "too many Emojis"),
        ("high school", "two high schools"),
    ],
)
def test_a_forbidden_word_is_found_in_any_casing_and_inflection(word, text):
    assert has_forbidden_word(text, (word,))


def test_a_forbidden_word_inside_another_word_is_allowed():
    assert not has_forbidden_word("A glove and a passport", ("love", "sport"))


def test_the_starter_pool_is_large_normalized_and_covers_every_category():
    pool = load_starter_hypotheses()
    assert len({entry.text.lower() for entry in pool}) == len(pool) >= 302
    assert len({entry.contrast for entry in pool if entry.contrast}) >= 50
    assert {entry.category for entry in pool} == set(CATEGORIES)
    assert all(normalize_wording(entry.text) == entry.text != entry.contrast for entry in pool)
    examples = [example for category in CATEGORIES for example in load_starter_examples(category)]
    assert not {entry.hypothesis for entry in examples} & {entry.text for entry in pool}
