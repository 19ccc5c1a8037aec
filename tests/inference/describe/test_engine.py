import json
import uuid
from dataclasses import replace

import pytest

from inference.describe import engine
from inference.describe.exact import parse_rule
from inference.describe.groups import split_groups
from inference.describe.options import Options
from inference.describe.results import HOLDS, Comparison
from inference.runtime import get_base_models
from inference.runtime.embedder import Embedder
from support.texts import COOKING, SPORTS

POOL = ("is about sports", "is about food", "is about politics", "is rude", "is about music")
FROM_POOL = Options(effort="quick", proposers=("pool",), pool=POOL)


def run_describe(a, b, options=FROM_POOL, **changes):
    return engine.describe(a, b, replace(options, **changes), get_base_models())


@pytest.fixture(scope="module")
def comparison():
    return run_describe(SPORTS, COOKING, Options(effort="quick"), hypotheses=("is about taxes",))


def test_the_difference_is_named_with_its_figures(comparison):
    first = comparison.descriptions[0]
    assert any(word in first.text for word in ("sport", "athlet", "game", "competit", "match"))
    assert 0.5 < first.interval[0] <= first.accuracy <= first.interval[1] <= 1
    assert comparison.classifier_accuracy > 0.9
    assert set(comparison.models) == {"proposer", "verifier", "embedder"}
    accuracies = [description.accuracy for description in comparison.descriptions]
    assert accuracies == sorted(accuracies, reverse=True)
    assert all(
        description.p_value <= 0.05 and description.share_a - description.share_b >= 0.1
        for description in comparison.descriptions
    )


def test_a_later_run_embeds_its_own_texts_again_and_not_the_pool(monkeypatch):
    rare, embedded, embed = f"is about part {uuid.uuid4().int}", [], Embedder.embed_texts

    def record_embed(self, texts, *more):
        embedded.extend(texts)
        return embed(self, texts, *more)

    monkeypatch.setattr(Embedder, "embed_texts", record_embed)
    first = run_describe(SPORTS, COOKING, pool=(*POOL, rare))
    expected = {text for text in embedded if text in SPORTS}
    assert expected and rare in embedded
    embedded.clear()
    assert run_describe(SPORTS, COOKING, pool=(*POOL, rare)).descriptions == first.descriptions
    assert expected <= set(embedded) and rare not in embedded


def test_figures_and_examples_come_from_held_out_texts(comparison):
    for description in comparison.descriptions:
        assert all(row.index in comparison.held_out_rows[row.group] for row in description.held_out)
        in_a = {SPORTS[row.index]: row.score for row in description.held_out if row.group == "a"}
        counted = [score >= HOLDS for score in in_a.values()]
        if description.exact:
            counted = list(map(parse_rule(description.text), SPORTS))
        assert description.share_a == pytest.approx(sum(counted) / len(counted))
        assert description.base_a == len(counted)
        assert description.examples
        assert all(in_a[text] >= HOLDS for text in description.examples)


def test_a_users_wrong_hypothesis_is_answered_but_not_confirmed(comparison):
    (expected,) = [description for description in comparison.unconfirmed if description.source == "user"]
    assert expected.text == "is about taxes"
    assert expected.reason


def test_a_result_survives_json(comparison):
    assert Comparison.from_dict(json.loads(json.dumps(comparison.to_dict(), allow_nan=False))) == comparison


def test_a_seed_repeats_a_run(comparison):
    again = run_describe(SPORTS, COOKING, Options(effort="quick"), hypotheses=("is about taxes",))
    assert again.descriptions == comparison.descriptions


def test_a_difference_that_only_the_searched_texts_have_is_not_confirmed():
    a, b = [f"note {n}" for n in range(80)], [f"note {n}" for n in range(80, 160)]
    held_out = set(split_groups(a, b, seed=0)[0].held_out)
    result = run_describe([text if text in held_out else f"{text}!" for text in a], b, proposers=("exact",))
    assert result.descriptions == []
    assert [
        description.text
        for description in run_describe([f"{text}!" for text in a], b, proposers=("exact",)).descriptions
    ] == ["contains an exclamation mark"]


def test_both_directions():
    result = run_describe(SPORTS, COOKING, both=True, top=1).descriptions
    assert [(description.group, description.text) for description in result] == [
        ("a", "is about sports"),
        ("b", "is about food"),
    ]
    assert result[1].share_b > result[1].share_a
    assert set(result[1].examples) <= set(COOKING)


def test_no_difference_is_a_result():
    assert run_describe(SPORTS[::2], SPORTS[1::2]).descriptions == []
    assert run_describe(SPORTS, SPORTS[::-1]).notes[0] == engine.IDENTICAL_GROUPS_NOTE


def test_tiny_groups_give_only_unconfirmed_descriptions():
    result = run_describe(SPORTS[::12], COOKING[::12])
    assert result.descriptions == []
    assert result.unconfirmed[0].text == "is about sports"


def test_each_label_is_described_against_the_rest():
    texts, labels = [*COOKING, *SPORTS, "alone"], ["food"] * 48 + ["sport"] * 48 + ["odd"]
    result = engine.describe_labels(texts, labels, replace(FROM_POOL, top=1), get_base_models())
    (sport,) = result["sport"].descriptions
    assert sport.text == "is about sports"
    assert all((labels[row.index] == "sport") == (row.group == "a") for row in sport.held_out)
    assert "too few" in result["odd"].notes[0]


def test_one_hypothesis_is_checked_and_scores_rows():
    assert engine.check_hypothesis("is about sports", SPORTS, COOKING, FROM_POOL, get_base_models()).confirmed
    assert not engine.check_hypothesis(
        "is about food", SPORTS, COOKING, FROM_POOL, get_base_models()
    ).confirmed
    yes, no = engine.score_texts("is about sports", [SPORTS[0], COOKING[0]], get_base_models())
    assert no < HOLDS < yes


def test_the_papers_recipe_ranks_with_the_pairwise_verifier():
    result = run_describe(SPORTS, COOKING, method="paper", top=2)
    assert "flan-t5-small" in result.models["pairwise"]
    assert 0 < result.candidates <= 6
    assert result.verifier_passes >= 20


def test_a_gap_made_of_guesses_is_not_confirmed(monkeypatch):
    for score, expected_count in (0.9, 1), (0.6, 0):
        monkeypatch.setattr(
            "inference.describe.scoring.Scorer._run_verifier",
            lambda scorer, pairs, *_, score=score: [0.4 if text in COOKING else score for _, text in pairs],
        )
        result = run_describe(SPORTS, COOKING, proposers=(), hypotheses=("is about pottery",))
        assert len(result.descriptions) == expected_count
    assert "unsure" in result.unconfirmed[0].reason


def test_shares_count_rows_unless_deduplicated():
    answers = ["The price is too high", "It is slow", "I moved away", "No reason", "Support was rude"]
    a, b = answers[:1] * 50 + answers * 10, answers * 20
    options = {"proposers": (), "hypotheses": ('contains the word "price"',)}
    (result,) = run_describe(a, b, **options).descriptions
    assert (result.share_a, result.share_b, result.base_a) == (0.6, 0.2, 100)
    (result,) = run_describe(a, b, deduplicate=True, **options).unconfirmed
    assert (result.share_a, result.share_b, result.base_a) == (0.2, 0.2, 5)


def test_an_emoji_can_be_the_difference():
    result = run_describe(["I love it 😀"] * 40, ["I love it 😡"] * 40, proposers=("exact",))
    assert [description.text for description in result.descriptions] == ['contains "😀"']


def test_paired_texts_are_split_by_pair():
    pairs = [f"{text}\nYes." for text in SPORTS + COOKING]
    options = replace(FROM_POOL, proposers=("pool", "exact"))
    bullets = [
        "- " + text.replace("\n", "\n- ") if index % 3 == 0 else text for index, text in enumerate(pairs)
    ]
    result = engine.describe(bullets, pairs, options, get_base_models(), units=(range(96), range(96)))
    assert result.descriptions[0].text == "contains a bullet list"
    assert result.classifier_accuracy > 0.55


def test_later_hypotheses_and_classes_are_corrected_for():
    hypothesis, options = 'contains the word "striker"', Options(proposers=())
    first, later = (
        engine.check_hypothesis(
            hypothesis, SPORTS * 2, COOKING * 2, options, get_base_models(), prior_test_count=count
        )
        for count in (0, 9)
    )
    assert later.p_value == pytest.approx(10 * first.p_value)
    labels = [("sport", "outdoor")] * 96 + [("food",)] * 96
    options = replace(options, hypotheses=(hypothesis,))
    classes = engine.describe_labels(SPORTS * 2 + COOKING * 2, labels, options, get_base_models())
    assert list(classes) == ["sport", "outdoor", "food"]
    assert classes["sport"].descriptions[0].p_value == pytest.approx(3 * first.p_value)


def test_p_values_get_the_benjamini_hochberg_correction():
    a = [f"text {index}{'!' * (index % 2)}{'?' * (index % 5 == 0)}" for index in range(200)]
    b = [f"other {index}" for index in range(200)]
    hypotheses = ("contains an exclamation mark", "contains a question mark", "contains a comma")

    def get_p_values(*hypotheses):
        result = run_describe(a, b, proposers=(), hypotheses=hypotheses)
        return sorted(description.p_value for description in result.descriptions + result.unconfirmed)

    first, second, third = (get_p_values(hypothesis)[0] for hypothesis in hypotheses)
    assert get_p_values(*hypotheses) == pytest.approx([3 * first, 1.5 * second, third], abs=0)
