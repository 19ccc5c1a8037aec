"""Compares two verifiers by their verdicts: their calibrated scores at the threshold that studies use."""

from collections.abc import Sequence
from itertools import chain
from operator import eq

from inference.describe.results import HOLDS
from inference.training.gate import ChangedVerdict, HypothesisResult, Metric
from inference.training.metrics import build_mean_metric
from inference.training.significance import ScoredTask, TaskScores

MAX_CHANGED_TEXTS = 6


def build_verdict_metric(
    key: str, data_label: str, scored_tasks: Sequence[ScoredTask], margin: float | None
) -> Metric:
    """Return each model's fraction of right verdicts over all texts of `scored_tasks`."""
    active_results: list[bool] = []
    candidate_results: list[bool] = []
    for task, active, candidate in scored_tasks:
        active_results += map(eq, _list_verdicts(active), task.labels, strict=True)
        candidate_results += map(eq, _list_verdicts(candidate), task.labels, strict=True)
    return build_mean_metric(
        key, f"right verdicts on {data_label}", active_results, candidate_results, margin
    )


def build_share_metric(scored_tasks: Sequence[ScoredTask]) -> Metric:
    """Return 1 minus the mean absolute error of each task's predicted fraction of positives."""

    def compute_accuracy(scores: TaskScores) -> float:
        verdicts = _list_verdicts(scores)
        return 1 - abs(sum(verdicts) - len(scores[0])) / len(verdicts)

    active = [compute_accuracy(scored.active) for scored in scored_tasks]
    candidate = [compute_accuracy(scored.candidate) for scored in scored_tasks]
    return build_mean_metric("shares", "accuracy of held-out shares", active, candidate)


def record_changed_verdicts(
    result: HypothesisResult, scored_task: ScoredTask, private_texts: set[str]
) -> None:
    """Count in `result` the verdicts on which the models differ, and list some outside `private_texts`."""
    task, active, candidate = scored_task
    rows = zip(task.texts, task.labels, _list_verdicts(active), _list_verdicts(candidate), strict=True)
    changes = [
        ChangedVerdict(text=text, holds=holds, is_fixed=after == holds)
        for text, holds, before, after in rows
        if before != after
    ]
    result["fixed_count"] = sum(change["is_fixed"] for change in changes)
    result["broken_count"] = len(changes) - result["fixed_count"]
    public_changes = [change for change in changes if change["text"] not in private_texts]
    result["changed"] = public_changes[:MAX_CHANGED_TEXTS]


def _list_verdicts(scores: TaskScores) -> list[bool]:
    return [score >= HOLDS for score in chain(*scores)]
