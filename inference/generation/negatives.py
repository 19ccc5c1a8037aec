"""Negatives for a hypothesis that has no contrast, borrowed from the positives of other hypotheses."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from inference.generation.results import GeneratedSample
from inference.generation.scoring import score_satisfaction
from inference.generation.starter import load_starter_hypotheses
from inference.runtime import ModelSet, load_embedder

MAX_HYPOTHESIS_SIMILARITY = 0.55
MAX_INFERRED_SCORE = 0.25
# If the verifier accepts more than this fraction of the borrowed texts, no label is inferred for the rest.
MAX_SATISFIED_FRACTION = 0.2
# Some negatives of every hypothesis are voted on, since inferred labels must not evaluate a model.
MIN_VOTED_COUNT = 5


@dataclass(frozen=True)
class BorrowedNegatives:
    to_vote: list[GeneratedSample]
    inferred: list[GeneratedSample]


def select_unrelated(hypothesis: str, others: Sequence[str], models: ModelSet) -> list[str]:
    """Return those of `others` whose embedding is not similar to that of `hypothesis`."""
    vectors = load_embedder(models.embedder).embed_texts([hypothesis, *others])
    return [
        other
        for other, similarity in zip(others, vectors[1:] @ vectors[0], strict=True)
        if similarity < MAX_HYPOTHESIS_SIMILARITY
    ]


def sample_fallback_contrasts(hypothesis: str, category: str, models: ModelSet, seed: int) -> tuple[str, ...]:
    """Return unrelated hypotheses of `category`, to use as contrasts while no texts can be borrowed."""
    others = [entry.text for entry in load_starter_hypotheses() if entry.category == category]
    return tuple(select_unrelated(hypothesis, random.Random(seed).sample(others, 20), models) or others)


def filter_borrowed_negatives(
    hypothesis: str, borrowed: Sequence[str], positives: Sequence[str], count: int, models: ModelSet
) -> BorrowedNegatives:
    """Return up to `count` of `borrowed` that the verifier rejects, split by whether they need a vote."""
    scores = score_satisfaction([(hypothesis, text) for text in [*borrowed, *positives]], models)
    scored = [
        GeneratedSample(text, score, is_positive=False) for text, score in zip(borrowed, scores, strict=False)
    ]
    passed = [sample for sample in scored if sample.score <= 0.5]
    negatives = sorted(passed[:count], key=lambda sample: -sample.score)
    # A low score is uninformative if the verifier also rejects the positives.
    accepts_positives = bool(positives) and fmean(scores[len(borrowed) :]) > 0.5
    if not accepts_positives or len(passed) < (1 - MAX_SATISFIED_FRACTION) * len(scored):
        return BorrowedNegatives(negatives, [])
    voted_count = max(MIN_VOTED_COUNT, sum(sample.score > MAX_INFERRED_SCORE for sample in negatives))
    return BorrowedNegatives(negatives[:voted_count], negatives[voted_count:])
