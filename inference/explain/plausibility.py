"""The calibrated probability that a statement holds, and the outcome that follows from it.

`benchmarks/explanation_calibration.py` fits the constants. These are for the default generator and verifier.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inference.explain.models import ExplanationModels
from inference.explain.results import Outcome, Statement
from inference.progress import Progress, ignore_progress
from inference.runtime.verifier import Scores


class Calibration(NamedTuple):
    """Platt scaling of a model's log-odds."""

    scale: float
    bias: float


COMMON_SENSE = Calibration(0.98, -0.29)
# By `Statement.kind`.
CALIBRATIONS = {
    "false": COMMON_SENSE,
    "true": COMMON_SENSE,
    "false_with_premise": Calibration(0.49, 0.31),
    "true_with_premise": Calibration(0.57, -0.34),
}
# From this probability that the statement is the opposite of what was asked, confidence is low.
CALIBRATED_THRESHOLD = 0.32
# The same for the uncalibrated probability that a capable model reports itself.
SELF_REPORTED_THRESHOLD = 0.5


def compute_raw_scores(
    statements: Sequence[Statement], models: ExplanationModels, progress: Progress = ignore_progress
) -> Scores:
    """Return the uncalibrated log-odds that each statement holds.

    A premise need not entail a statement to be consistent with it, so one that is said to contradict its
    premise is weighed against its own negation.
    """
    scores = models.score_truth(statements, progress)
    indexes = [index for index, statement in enumerate(statements) if statement.kind == "false_with_premise"]
    negations = [(statements[index].premise, _negate_sentence(statements[index].text)) for index in indexes]
    scores[indexes] -= models.score_entailment(negations)
    return scores


def estimate_plausibility(
    statements: Sequence[Statement], models: ExplanationModels, progress: Progress = ignore_progress
) -> list[float]:
    """Return the probability that each statement holds, for an even prior, rounded to three digits."""
    scales, biases = np.reshape([CALIBRATIONS[statement.kind] for statement in statements], (-1, 2)).T
    log_odds = scales * compute_raw_scores(statements, models, progress) + biases
    return [round(float(value), 3) for value in (1 + np.tanh(log_odds / 2)) / 2]


def get_low_confidence_outcome(
    statement: Statement, plausibility: float, threshold: float = CALIBRATED_THRESHOLD
) -> Outcome | None:
    """Return the outcome for a `plausibility` that contradicts the request, or None if it does not."""
    if statement.true:
        return Outcome.NOT_SUPPORTED if 1 - plausibility >= threshold else None
    return Outcome.NO_CONFLICT if plausibility >= threshold else None


def _negate_sentence(text: str) -> str:
    return f"It is not true that {text[0].lower()}{text[1:]}"
