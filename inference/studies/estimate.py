"""Estimate a description's accuracy from verdicts, optionally with prediction-powered inference.

In PPI++ (prediction-powered inference with power tuning), the verifier scores many more texts than voters
judge, and the verdicts correct its bias. An uninformative verifier gets the weight 0, so the interval is
never wider than that of the verdicts alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Z_95 = 1.96


@dataclass(frozen=True)
class JudgedSample:
    """A simple random sample of one group's texts, or of pairs. All values are from 0 to 1."""

    verdicts: Sequence[float]
    scores: Sequence[float]  # the verifier's, for the same items
    unjudged_scores: Sequence[float]  # the verifier's, for items without a verdict


@dataclass(frozen=True)
class AccuracyEstimate:
    accuracy: float
    interval: tuple[float, float]  # 95%


def estimate_from_single_texts(
    target: JudgedSample, reference: JudgedSample, *, use_scores: bool
) -> AccuracyEstimate:
    """Return the accuracy from yes/no verdicts. `use_scores` enables PPI++.

    A pair of a target text and a reference text counts as a tie unless exactly one of them fits.
    """
    (mean_a, centre_a, variance_a), (mean_b, centre_b, variance_b) = (
        _estimate_mean(sample, pseudo_count=2, use_scores=use_scores) for sample in (target, reference)
    )
    return _build_estimate(
        (1 + mean_a - mean_b) / 2, (1 + centre_a - centre_b) / 2, (variance_a + variance_b) / 4
    )


def estimate_from_pairs(pairs: JudgedSample, *, use_scores: bool) -> AccuracyEstimate:
    """Return the accuracy from pairwise verdicts. `use_scores` enables PPI++.

    A verdict is 1 if the target group's text fits better, 0.5 for a tie, and 0 otherwise.
    """
    return _build_estimate(*_estimate_mean(pairs, pseudo_count=4, use_scores=use_scores))


def _estimate_mean(sample: JudgedSample, pseudo_count: int, use_scores: bool) -> tuple[float, float, float]:
    """Return the mean verdict, the centre of its interval, and its variance.

    Verdicts that all agree with the verifier would have zero variance. As in the Agresti–Coull interval,
    `pseudo_count` pseudo-observations are added, divided evenly over the combinations of verdict and score.
    """
    count = len(sample.verdicts)
    verdicts, scores = np.r_[sample.verdicts, 0, 0, 1, 1], np.r_[sample.scores, 0, 1, 0, 1]
    weights = np.r_[np.ones(count), np.full(4, pseudo_count / 4)]
    mean, centre = float(np.mean(sample.verdicts)), float(np.average(verdicts, weights=weights))
    covariance = np.cov(verdicts, scores, aweights=weights, ddof=0) / weights.sum()
    if not use_scores or len(sample.unjudged_scores) < 2:
        return mean, centre, float(covariance[0, 0])

    unjudged_scores = np.asarray(sample.unjudged_scores)
    difference_variance = covariance[1, 1] + unjudged_scores.var(ddof=1) / len(unjudged_scores)
    weight = float(np.clip(covariance[0, 1] / difference_variance, 0, 1))
    return (
        mean + weight * float(unjudged_scores.mean() - np.mean(sample.scores)),
        centre + weight * float(unjudged_scores.mean() - np.average(scores, weights=weights)),
        float(covariance[0, 0] - 2 * weight * covariance[0, 1] + weight**2 * difference_variance),
    )


def _build_estimate(mean: float, centre: float, variance: float) -> AccuracyEstimate:
    low, high = max(0.0, centre - Z_95 * variance**0.5), min(1.0, centre + Z_95 * variance**0.5)
    return AccuracyEstimate(min(max(mean, low), high), (low, high))
