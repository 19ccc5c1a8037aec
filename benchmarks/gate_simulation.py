"""Simulates the gate on real-text votes, with and without cross-validation.

Usage: python -m benchmarks.gate_simulation [TRIAL_COUNT]

A text is a Gaussian vector. The base model reads its first feature, and training fits a ridge regression on
all of them that is shrunk towards the base model. A model's true error (1 - CA) has a closed form, so each
candidate is known to be better or not.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm

from inference.training.cross_validation import FOLD_COUNT, compute_cross_validated_p_value
from inference.training.examples import Task
from inference.training.gate import compute_alpha
from inference.training.significance import ScoredTask, compute_delong_p_value
from inference.training.splits import REAL_TEXT_FRACTIONS

type Vector = NDArray[np.float64]

FEATURE_COUNT = 10
RIDGE_PENALTY = 30
VOTE_COUNT = 300
VOTES_PER_ATTEMPT = 50


@dataclass(frozen=True)
class Attempt:
    # The candidate's true error divided by the base model's.
    error_ratio: float
    passes_holdout: bool
    passes_cross_validation: bool


def simulate_attempts(
    base_error: float, best_error: float, attempt_count: int, rng: np.random.Generator
) -> Iterator[Attempt]:
    """Retrain `attempt_count` times as votes accumulate. No model's error can be below `best_error`."""
    base_distance, best_distance = np.sqrt(2) * norm.isf([base_error, best_error])
    class_gap = np.zeros(FEATURE_COUNT)
    class_gap[:2] = base_distance, np.sqrt(best_distance**2 - base_distance**2)
    base = np.eye(FEATURE_COUNT)[0] * base_distance / (1 + base_distance**2 / 4) / 2
    total_count = VOTE_COUNT + VOTES_PER_ATTEMPT * (attempt_count - 1)
    labels = rng.random(total_count) < 0.5
    features = rng.normal(size=(total_count, FEATURE_COUNT)) + np.outer(labels - 0.5, class_gap)
    positions = rng.random(total_count)
    test_start = sum(REAL_TEXT_FRACTIONS)
    folds = np.minimum(positions / test_start * FOLD_COUNT, FOLD_COUNT).astype(int)

    def fit_ridge(rows: NDArray[np.int64]) -> Vector:
        inputs = features[rows]
        residuals = 2.0 * labels[rows] - 1 - inputs @ base
        gram = inputs.T @ inputs + RIDGE_PENALTY * np.eye(FEATURE_COUNT)
        return np.asarray(base + np.linalg.solve(gram, inputs.T @ residuals))

    def score_rows(rows: NDArray[np.int64], weights: Vector) -> ScoredTask:
        sides = rows[labels[rows]], rows[~labels[rows]]
        active, candidate = (
            [(features[side] @ model).tolist() for side in sides] for model in (base, weights)
        )
        task = Task("simulated", [*map(str, sides[0])], [*map(str, sides[1])])
        return ScoredTask(task, (active[0], active[1]), (candidate[0], candidate[1]))

    def run_attempt(number: int) -> Attempt:
        rows = np.arange(VOTE_COUNT + VOTES_PER_ATTEMPT * (number - 1))
        weights = fit_ridge(rows[positions[rows] < REAL_TEXT_FRACTIONS[0]])
        holdout = score_rows(rows[folds[rows] == FOLD_COUNT], weights)
        p_value = compute_cross_validated_p_value(
            [holdout],
            lambda: [
                score_rows(rows[folds[rows] == fold], fit_ridge(rows[folds[rows] != fold]))
                for fold in range(FOLD_COUNT)
            ],
        )
        error = norm.sf(weights @ class_gap / np.linalg.norm(weights) / np.sqrt(2))
        alpha = compute_alpha(number)
        return Attempt(
            error / base_error,
            compute_delong_p_value([holdout]) <= alpha,
            p_value <= alpha,
        )

    return map(run_attempt, range(1, attempt_count + 1))


def measure_power(base_error: float, trial_count: int) -> Vector:
    """Return both tests' pass rates at the first attempt, where training about halves the error."""
    rng = np.random.default_rng(0)
    attempts = [next(simulate_attempts(base_error, 0.45 * base_error, 1, rng)) for _ in range(trial_count)]
    passes = [(row.passes_holdout, row.passes_cross_validation) for row in attempts]
    return np.asarray(np.mean(passes, axis=0))


def simulate_false_passes(best_error_ratio: float, attempt_count: int, trial_count: int) -> list[list[bool]]:
    """For each trial, return which of its candidates that are no better pass with cross-validation."""
    rng = np.random.default_rng(0)
    trials = (
        simulate_attempts(0.15, 0.15 * best_error_ratio, attempt_count, rng) for _ in range(trial_count)
    )
    return [[row.passes_cross_validation for row in trial if row.error_ratio >= 1] for trial in trials]


def main() -> None:
    trial_count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    for base_error in (0.24, 0.15, 0.10, 0.04):
        holdout_power, power = measure_power(base_error, trial_count)
        print(
            f"Error halved from {base_error}: {power:.0%} pass ({holdout_power:.0%} by the test split alone)"
        )
    for ratio in (1.0, 0.93, 0.88, 0.82):
        trials = simulate_false_passes(ratio, 5, trial_count)
        print(
            f"Best possible error ratio {ratio}: {sum(map(any, trials)) / trial_count:.1%} of trials pass a "
            f"candidate that is no better in any of 5 attempts, {sum(map(sum, trials))} of "
            f"{sum(map(len, trials))} such candidates"
        )


if __name__ == "__main__":
    main()
