"""Sample the texts that voters judge in a check, and score a larger unjudged sample for PPI++."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inference.describe.results import Description
from inference.progress import Progress
from inference.runtime import ModelSet

MIN_QUESTIONS, MAX_QUESTIONS = 4, 500
# The number of texts that only the verifier scores: for each judged text, and the maximum for a group.
UNJUDGED_PER_JUDGED, MAX_UNJUDGED_COUNT = 6, 400


@dataclass(frozen=True)
class GroupSample:
    """A simple random sample of one group's held-out texts."""

    texts: list[str]  # the texts that voters judge
    scores: list[float]  # the verifier's scores of `texts`
    unjudged_scores: list[float]


def sample_groups(
    description: Description,
    held_out_texts: Mapping[str, Sequence[str]],
    count: int,
    seed: int,
    models: ModelSet,
    progress: Progress,
) -> tuple[GroupSample, GroupSample]:
    """Return a sample of the described group and one of the other, each with up to `count` texts.

    `held_out_texts` has the keys "a" and "b". Both samples have the same number of texts.
    """
    from inference.describe.engine import score_texts

    rng = np.random.default_rng(seed)
    count = min(count, *map(len, held_out_texts.values()))
    sample_size = count + min(UNJUDGED_PER_JUDGED * count, MAX_UNJUDGED_COUNT)
    target, reference = (
        [held_out_texts[group][i] for i in rng.permutation(len(held_out_texts[group]))[:sample_size].tolist()]
        for group in ("ab" if description.group == "a" else "ba")
    )
    scores = score_texts(description.text, target + reference, models, progress)
    return (
        GroupSample(target[:count], scores[:count], scores[count : len(target)]),
        GroupSample(reference[:count], scores[len(target) :][:count], scores[len(target) + count :]),
    )


def compute_pair_scores(target: Sequence[float], reference: Sequence[float]) -> list[float]:
    """Return the verifier's estimate, from 0 to 1, that each pair's target text fits better."""
    return [(1 + first - second) / 2 for first, second in zip(target, reference, strict=False)]
