"""One-sided significance tests of a candidate's gain over the active model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from inference.training.examples import Task

# A model's scores for a task's positives and for its negatives.
type TaskScores = tuple[Sequence[float], Sequence[float]]


class ScoredTask(NamedTuple):
    """A held-out task, with the scores of the active model and of a model that was not trained on it."""

    task: Task
    active: TaskScores
    candidate: TaskScores


def compute_sign_flip_p_value(gains: Mapping[str, float], family_by_hypothesis: Mapping[str, str]) -> float:
    """Return the p-value of a sign-flip permutation test of `gains`, which are keyed by hypothesis.

    The gains of related hypotheses are correlated, so a family is one observation.
    """
    gain_by_family: dict[str, float] = defaultdict(float)
    for hypothesis, gain in gains.items():
        gain_by_family[family_by_hypothesis[hypothesis]] += gain
    result = stats.permutation_test(
        (np.array(list(gain_by_family.values())),),
        np.sum,
        permutation_type="samples",
        alternative="greater",
        n_resamples=199_999,
        batch=10_000,
        rng=0,
    )
    return float(result.pvalue)


def compute_delong_p_value(scored_tasks: Sequence[ScoredTask]) -> float:
    """Return the p-value of DeLong's paired test of the mean CA. A text in several tasks counts once."""
    gain, minority_count = 0.0, 0
    influence_by_text: dict[str, float] = defaultdict(float)
    for task, active, candidate in scored_tasks:
        minority_count += min(len(task.positives), len(task.negatives))
        placements = _compute_placement_values(active), _compute_placement_values(candidate)
        for texts, before, after in zip((task.positives, task.negatives), *placements, strict=True):
            changes = after - before
            # The mean of either class is the change in CA.
            gain += changes.mean() / 2
            for text, deviation in zip(texts, changes - changes.mean(), strict=True):
                influence_by_text[text] += deviation / np.sqrt(len(texts) * (len(texts) - 1))
    standard_error = np.linalg.norm(list(influence_by_text.values()))
    if standard_error < 1e-12:
        return 0.0 if gain > 1e-12 else 1.0
    return float(stats.t.sf(gain / standard_error, df=min(minority_count, len(influence_by_text)) - 1))


def _compute_placement_values(scores: TaskScores) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return, for each text, the fraction of the other class against which it is ranked correctly."""
    positives, negatives = scores
    ranks = stats.rankdata([*positives, *negatives])
    return (
        (ranks[: len(positives)] - stats.rankdata(positives)) / len(negatives),
        1 - (ranks[len(positives) :] - stats.rankdata(negatives)) / len(positives),
    )
