"""Decides whether a candidate may replace the active model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

# The chance that any of the attempts against one active model promotes a candidate that is no better.
TOTAL_ALPHA = 0.05


class ChangedVerdict(TypedDict):
    text: str
    holds: bool
    # Whether the candidate's verdict is the right one.
    is_fixed: bool


class HypothesisResult(TypedDict):
    hypothesis: str
    active: float
    candidate: float
    # The verifier's verdicts that became right and that became wrong.
    fixed_count: int
    broken_count: int
    # Examples of those. Real texts are never listed, because a version outlives their data set.
    changed: list[ChangedVerdict]


@dataclass(frozen=True)
class Metric:
    """One score, from 0 to 1, of the active model and of the candidate on the same held-out data.

    The field names are the keys of each item of `ModelVersion.measures`.
    """

    key: str
    label: str
    active: float
    candidate: float
    size: int
    # The largest drop that the gate accepts. None for a metric that is only reported.
    margin: float | None = None
    # One-sided, for a gain. None where there is too little data, or where a gain would not count.
    p_value: float | None = None
    hypotheses: list[HypothesisResult] = field(default_factory=list)
    # Hypotheses of this metric's kind that had too few verdicts or were not sampled.
    unmeasured: list[str] = field(default_factory=list)
    # If positive, the candidate is a much smaller model, and `p_value` tests for a drop smaller than this.
    noninferiority_margin: float = 0


@dataclass(frozen=True)
class Decision:
    passed: bool
    reason: str
    # Whether there was enough data to test for a gain, which counts as an attempt.
    tested: bool


def compute_alpha(attempt: int) -> float:
    """Return the significance level of `attempt`, from 1. This alpha spending sums to TOTAL_ALPHA."""
    return TOTAL_ALPHA / (attempt * (attempt + 1))


def decide_promotion(metrics: Sequence[Metric], attempt: int, missing_evidence: str) -> Decision:
    """Pass a candidate that drops by no metric's margin and gains significantly on one tested metric.

    `missing_evidence` is appended to the reason if no metric has a p-value.
    """
    tests = [(metric.p_value, metric) for metric in metrics if metric.p_value is not None]
    for metric in metrics:
        # Negated, so that NaN fails.
        if metric.margin is not None and not metric.candidate >= metric.active - metric.margin:
            limit = f"a drop of more than {metric.margin:g}" if metric.margin else "and may not drop"
            return Decision(False, f"It is worse: {_format_change(metric)}, {limit}.", bool(tests))
    if not tests:
        return Decision(False, f"There is too little held-out data to show a gain. {missing_evidence}", False)

    alpha = compute_alpha(attempt) / len(tests)  # Bonferroni
    p_value, best_metric = min(tests, key=lambda test: test[0])
    evidence = (
        f"{_format_change(best_metric)} (p = {p_value:.2g}; attempt {attempt} needs {alpha:.2g} or less)."
    )
    is_passed = p_value <= alpha
    if best_metric.noninferiority_margin:
        finding = "and is" if is_passed else "but is not"
        claim = f"It is much smaller, {finding} shown to lose less than {best_metric.noninferiority_margin:g}"
    else:
        claim = f"It is {'better' if is_passed else 'not better'} by more than noise"
    return Decision(is_passed, f"{claim}: {evidence}", True)


def _format_change(metric: Metric) -> str:
    return f"{metric.label} went from {metric.active:.3f} to {metric.candidate:.3f}"
