import random

import pytest

from inference.generation.forbidden_words import has_forbidden_word
from inference.generation.negatives import filter_borrowed_negatives, select_unrelated
from inference.generation.prompts import build_few_shot_prompts
from inference.generation.results import GeneratedSample, GenerationRequest, GenerationResult
from inference.generation.samples import generate_samples
from inference.generation.starter import load_starter_hypotheses
from inference.generation.suggestions import suggest_hypotheses
from inference.runtime import get_base_models

FOOTBALL = [
    "The striker scored twice in the cup final.",
    "Our goalkeeper saved a penalty in the football match.",
]
OTHERS = [
    "Interest rates rose again in March.",
    "Simmer the lentils for twenty minutes.",
    "The printer is out of toner.",
    "My aunt grows roses.",
    "Snow closed the mountain road.",
    "The violinist played a sonata.",
    "Please send the invoice by Friday.",
    "The vaccine is given in two doses.",
]


@pytest.fixture(scope="module")
def models():
    return get_base_models()


def build_result(scores, count=15):
    samples = [GeneratedSample(f"text {i}", score, is_positive=True) for i, score in enumerate(scores)]
    return GenerationResult(GenerationRequest("is odd", count, "style"), samples)


def test_prompts_of_a_hypothesis_are_distinct():
    prompts = build_few_shot_prompts("expresses joy", "emotion", 15, random.Random(0))
    assert len({prompt.user for prompt in prompts}) == 15


def test_disputed_samples_with_the_highest_scores_are_kept():
    samples = build_result([0.95] * 15 + [0.01, 0.4, 0.3, 0.2]).select_samples()
    assert len(samples) == 15
    assert [sample.score for sample in samples if sample.score < 0.5] == [0.4, 0.3]


def test_five_samples_are_kept_when_the_verifier_disputes_all():
    assert len(build_result([0.01] * 30).select_samples()) == 5


def test_low_yield_disables_conditioning_on_a_subject():
    failing, passing = build_result([0.95] + [0.3] * 14), build_result([0.95] * 9 + [0.3] * 6)
    for result in (failing, passing):
        result.completion_count = 15
        result.disable_conditioning_on_low_yield()
    assert (failing.is_conditioned, len(failing.valid_samples), failing.count_rejections().total()) == (
        False,
        1,
        14,
    )
    assert (passing.is_conditioned, len(passing.valid_samples)) == (True, 15)
    prompts = build_few_shot_prompts("expresses joy", "emotion", 6, random.Random(0), is_conditioned=False)
    assert not any(" about " in prompt.user for prompt in prompts)


def test_forbidden_words_are_banned_while_decoding(models):
    # So common that filtering afterwards would leave nothing.
    forbidden = ("the", "be", "dog", "a")
    requests = [
        GenerationRequest("is about dogs", 4, "topic", forbidden),
        GenerationRequest("is about rain", 2, "topic"),
    ]
    dogs, rain = generate_samples(requests, models)
    assert dogs.select_samples() and rain.select_samples()
    assert not any(has_forbidden_word(sample.text, forbidden) for sample in dogs.valid_samples)
    assert dogs.rejection_counts["forbidden word"] == 0


def test_a_sample_that_an_exact_rule_rejects_is_never_sent(models):
    (result,) = generate_samples([GenerationRequest("contains a semicolon", 2, "surface")], models)
    assert result.rejection_counts["fails the exact rule"]
    assert all(";" in sample.text for sample in result.select_samples())


def test_borrowed_positives_are_dropped_and_five_negatives_are_voted_on(models):
    negatives = filter_borrowed_negatives(
        "is about football", [FOOTBALL[0], *OTHERS], FOOTBALL[1:], 15, models
    )
    assert len(negatives.to_vote) == 5
    assert {sample.text for sample in negatives.to_vote + negatives.inferred} == set(OTHERS)


def test_nothing_is_inferred_by_a_verifier_that_does_not_recognise_the_positives(models):
    negatives = filter_borrowed_negatives("is about football", OTHERS[1:], OTHERS[:1], 15, models)
    assert (len(negatives.to_vote), negatives.inferred) == (7, [])


def test_related_hypotheses_are_excluded(models):
    assert select_unrelated("is about football", ["is about soccer", "apologises"], models) == ["apologises"]


def test_brainstorming_gives_distinct_predicates(models):
    ideas = suggest_hypotheses([entry.text for entry in load_starter_hypotheses()], 12, models, seed=0)
    assert ideas and len(set(ideas)) == len(ideas)
    assert all(idea.split()[0].endswith("s") and "." not in idea for idea in ideas)
