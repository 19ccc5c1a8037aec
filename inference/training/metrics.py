"""Builds the metrics that the gate reads from both models' scores on held-out tasks."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from inference.training.examples import Split, Task
from inference.training.gate import HypothesisResult, Metric
from inference.training.readiness import MIN_TEST_FAMILIES, count_families
from inference.training.significance import compute_sign_flip_p_value
from inference.training.snapshot import Snapshot


def build_mean_metric(
    key: str, label: str, active: Sequence[float], candidate: Sequence[float], margin: float | None = None
) -> Metric:
    """Return the metric of the means of `active` and `candidate`, which are paired scores."""
    return Metric(key, label, fmean(active), fmean(candidate), len(active), margin)


def add_hypothesis_results(
    metric: Metric,
    tasks: Sequence[Task],
    active: Sequence[float],
    candidate: Sequence[float],
    eligible_hypotheses: set[str],
) -> Metric:
    """Return `metric` with each task's scores, and with the `eligible_hypotheses` that have none."""
    results = [
        HypothesisResult(
            hypothesis=task.hypothesis,
            active=float(active_score),
            candidate=float(candidate_score),
            fixed_count=0,
            broken_count=0,
            changed=[],
        )
        for task, active_score, candidate_score in zip(tasks, active, candidate, strict=True)
    ]
    unmeasured = sorted(eligible_hypotheses - {task.hypothesis for task in tasks})
    return replace(metric, hypotheses=results, unmeasured=unmeasured)


def build_unseen_metric(
    label: str,
    snapshot: Snapshot,
    tasks: Sequence[Task],
    active: Sequence[float],
    candidate: Sequence[float],
    margin: float,
    *,
    noninferiority_margin: float = 0,
) -> Metric:
    """Return the mean score on the test hypotheses `tasks`. It is tested if they have MIN_TEST_FAMILIES."""
    test_hypotheses = {
        hypothesis for hypothesis, split in snapshot.split_by_hypothesis.items() if split == Split.TEST
    }
    metric = add_hypothesis_results(
        build_mean_metric("unseen", label, active, candidate), tasks, active, candidate, test_hypotheses
    )
    if count_families(snapshot, tasks) < MIN_TEST_FAMILIES:
        return metric
    gains = {
        task.hypothesis: candidate_score - active_score + noninferiority_margin
        for task, active_score, candidate_score in zip(tasks, active, candidate, strict=True)
    }
    p_value = compute_sign_flip_p_value(gains, snapshot.family_by_hypothesis)
    return replace(metric, margin=margin, p_value=p_value, noninferiority_margin=noninferiority_margin)
