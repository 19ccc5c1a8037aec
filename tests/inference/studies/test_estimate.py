"""Seeded simulations in which the true accuracy is known."""

import numpy as np
import pytest

from inference.studies.check_sampling import compute_pair_scores
from inference.studies.estimate import JudgedSample, estimate_from_pairs, estimate_from_single_texts

TRIAL_COUNT = 1000


def sample_scores(rng, share, judged_count, error_rates):
    """Return true labels, and verifier scores with the given false negative and false positive rates."""
    fits = rng.random(7 * judged_count) < share
    predictions = fits ^ (rng.random(len(fits)) < np.where(fits, *error_rates))
    return fits.astype(float), np.clip(
        np.where(predictions, 0.95, 0.05) + rng.normal(0, 0.05, len(fits)), 0, 1
    )


def simulate_checks(is_pairwise, shares, judged_count, error_rates):
    """Return the coverage of the PPI++ interval, and its mean width relative to that of the votes."""
    rng = np.random.default_rng(0)
    truth, covered, ratios = (1 + shares[0] - shares[1]) / 2, [], []
    for _ in range(TRIAL_COUNT):
        groups = [sample_scores(rng, share, judged_count, error_rates) for share in shares]
        if is_pairwise:
            groups = [[np.array(compute_pair_scores(a, b)) for a, b in zip(*groups, strict=True)]]
        samples = [
            JudgedSample(fits[:judged_count], scores[:judged_count], scores[judged_count:])
            for fits, scores in groups
        ]
        estimate = estimate_from_pairs if is_pairwise else estimate_from_single_texts
        (low, high), votes_interval = (
            estimate(*samples, use_scores=use_scores).interval for use_scores in (True, False)
        )
        covered.append(low <= truth <= high)
        ratios.append((high - low) / (votes_interval[1] - votes_interval[0]))
    return np.mean(covered), np.mean(ratios)


@pytest.mark.parametrize("is_pairwise", [False, True])
@pytest.mark.parametrize(
    ("shares", "judged_count", "error_rates", "max_width_ratio"),
    [
        ((0.7, 0.2), 50, (0.05, 0.05), 0.8),
        ((0.7, 0.2), 50, (0.3, 0.02), 0.9),
        ((0.95, 0.05), 20, (0.02, 0.02), 0.99),
        ((0.5, 0.5), 50, (0.5, 0.5), 1.0),
    ],
    ids=["good verifier", "biased verifier", "few votes on a clear case", "useless verifier"],
)
def test_the_interval_covers_the_truth_and_is_narrower(
    is_pairwise, shares, judged_count, error_rates, max_width_ratio
):
    coverage, width = simulate_checks(is_pairwise, shares, judged_count, error_rates)
    print(f"coverage {coverage:.1%}, width {width:.0%} of that from votes alone")
    assert coverage >= 0.93
    assert width < max_width_ratio


def test_unanimous_verdicts_give_an_interval_of_positive_width():
    target, reference = JudgedSample([1] * 5, [1] * 5, [1] * 30), JudgedSample([0] * 5, [0] * 5, [0] * 30)
    estimate = estimate_from_single_texts(target, reference, use_scores=True)
    assert estimate.accuracy == 1
    assert estimate.interval[0] < 0.8


def test_verdicts_correct_a_confidently_wrong_verifier():
    target, reference = (
        JudgedSample([0] * 40, [1] * 40, [1] * 200),
        JudgedSample([0] * 40, [0] * 40, [0] * 200),
    )
    assert estimate_from_single_texts(target, reference, use_scores=True).accuracy == pytest.approx(0.5)
