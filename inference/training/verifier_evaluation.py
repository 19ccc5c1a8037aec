"""Compares a tuned verifier with the active one on held-out texts, by ranking (CA) and by verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from inference.metrics import compute_classification_accuracy
from inference.progress import Progress, scale_progress
from inference.runtime import Model, load_verifier
from inference.training.config import TrainingConfig
from inference.training.cross_validation import (
    FOLD_COUNT,
    compute_cross_validated_p_value,
    create_fold_snapshots,
)
from inference.training.examples import Split, Task, group_into_tasks, load_general_tasks, sample_tasks
from inference.training.gate import Metric
from inference.training.metrics import add_hypothesis_results, build_mean_metric, build_unseen_metric
from inference.training.readiness import MIN_TEST_TEXTS_PER_CLASS, count_minority_class
from inference.training.rehearsal import load_rehearsal_tasks
from inference.training.significance import ScoredTask, compute_delong_p_value
from inference.training.snapshot import Snapshot
from inference.training.trainable_model import get_process_state
from inference.training.verdicts import build_share_metric, build_verdict_metric, record_changed_verdicts
from inference.training.verifier import (
    group_scores,
    list_pairs,
    load_classifier,
    plan_verifier_steps,
    train_classifier,
)

ACCURACY_MARGIN = 0.01
GENERAL_VERDICT_MARGIN = 0.03
# With this many test texts per class, the test split alone has enough power.
MAX_CROSS_VALIDATED_TEXTS = 150


def evaluate_verifier(
    config: TrainingConfig, snapshot: Snapshot, candidate: Model, progress: Progress
) -> list[Metric]:
    """Return the gate's metrics. Both models are scored on the back end that a comparison would use."""
    unseen_tasks = sample_tasks(snapshot.list_unseen_tasks(Split.TEST), max_tasks=100, max_per_class=10)
    real_tasks = _sample_real_tasks(snapshot)
    # These have too few texts in one class for a CA, or exceed the samples above. Their verdicts count.
    ranked_hypotheses = {task.hypothesis for task in unseen_tasks + real_tasks}
    other_rows = (row for row in snapshot.splits[Split.TEST] if row.hypothesis not in ranked_hypotheses)
    other_tasks = sample_tasks(group_into_tasks(other_rows), max_tasks=30, max_per_class=10)
    unseen, real, other, general = _score_task_groups(
        (config.baseline, candidate),
        (unseen_tasks, real_tasks, other_tasks, load_general_tasks()),
        scale_progress(progress, 0, 0.5),
    )

    metrics, verdict_metrics = [], []
    if unseen:
        label, accuracies = "CA on unseen hypotheses", _compute_accuracies(unseen)
        metrics.append(build_unseen_metric(label, snapshot, unseen_tasks, *accuracies, ACCURACY_MARGIN))
        verdict_metrics.append(_compare_verdicts(metrics[-1], "unseen hypotheses", unseen, snapshot))
    if real:
        metrics.append(_build_real_metric(config, snapshot, real, scale_progress(progress, 0.5, 1)))
        verdict_metrics.append(_compare_verdicts(metrics[-1], "held-out real texts", real, snapshot))
    if unseen or real:
        metrics.append(build_share_metric(unseen + real))
    return [
        *metrics,
        build_mean_metric("general", "CA on the general set", *_compute_accuracies(general), ACCURACY_MARGIN),
        *verdict_metrics,
        build_verdict_metric("general_verdicts", "the general set", general, GENERAL_VERDICT_MARGIN),
        build_verdict_metric("all_verdicts", "all test texts", unseen + real + other + general, 0),
    ]


def _score_task_groups(
    models: tuple[Model, Model], task_groups: Sequence[Sequence[Task]], progress: Progress
) -> list[list[ScoredTask]]:
    tasks = [task for group in task_groups for task in group]
    active, candidate = (
        group_scores(
            tasks, load_verifier(model).score(list_pairs(tasks), scale_progress(progress, start, start + 0.5))
        )
        for model, start in zip(models, (0, 0.5), strict=True)
    )
    scored_tasks = map(ScoredTask, tasks, active, candidate, strict=True)
    return [[next(scored_tasks) for _ in group] for group in task_groups]


def _compare_verdicts(
    ranking_metric: Metric, label: str, scored_tasks: Sequence[ScoredTask], snapshot: Snapshot
) -> Metric:
    """Return the verdict metric for the texts of `ranking_metric`, and record the changes in the latter.

    CA ignores the threshold, so a gain in CA can come with more wrong verdicts. Wherever the gate tests
    CA, it therefore allows no drop in right verdicts.
    """
    private_texts = {row.text for rows in snapshot.splits.values() for row in rows if row.real}
    for result, scored_task in zip(ranking_metric.hypotheses, scored_tasks, strict=True):
        record_changed_verdicts(result, scored_task, private_texts)
    margin = None if ranking_metric.margin is None else 0
    return build_verdict_metric(f"{ranking_metric.key}_verdicts", label, scored_tasks, margin)


def _build_real_metric(
    config: TrainingConfig, snapshot: Snapshot, scored_tasks: Sequence[ScoredTask], progress: Progress
) -> Metric:
    tasks, accuracies = [scored.task for scored in scored_tasks], _compute_accuracies(scored_tasks)
    real_hypotheses = {
        row.hypothesis
        for rows in snapshot.splits.values()
        for row in rows
        if row.real and snapshot.split_by_hypothesis[row.hypothesis] == Split.TRAIN
    }
    metric = build_mean_metric("real", "CA on held-out real texts", *accuracies)
    metric = add_hypothesis_results(metric, tasks, *accuracies, real_hypotheses)
    metric = replace(metric, size=len(list_pairs(tasks)))
    if count_minority_class(tasks) < MIN_TEST_TEXTS_PER_CLASS:
        return metric
    if _can_cross_validate(config, tasks):
        score_folds = partial(_score_folds, config, snapshot, progress)
        p_value = compute_cross_validated_p_value(scored_tasks, score_folds)
    else:
        p_value = compute_delong_p_value(scored_tasks)
    return replace(metric, margin=ACCURACY_MARGIN, p_value=p_value)


def _sample_real_tasks(snapshot: Snapshot) -> list[Task]:
    return sample_tasks(snapshot.list_real_text_tasks(Split.TEST), max_tasks=20, max_per_class=150)


def _can_cross_validate(config: TrainingConfig, tasks: Sequence[Task]) -> bool:
    return (
        # A tuned active model has been trained on the other folds' texts.
        config.baseline.name == config.base.name
        and count_minority_class(tasks) < MAX_CROSS_VALIDATED_TEXTS
        # The other processes have exited, and a training step would wait for them.
        and get_process_state().num_processes == 1
    )


def _score_folds(config: TrainingConfig, snapshot: Snapshot, progress: Progress) -> Iterator[ScoredTask]:
    """For each fold, tune the base model without it, and yield its tasks' scores before and after."""
    rehearsal_tasks, _ = load_rehearsal_tasks(snapshot, config.active.embedder)
    for index, fold in enumerate(create_fold_snapshots(snapshot)):
        if not (tasks := _sample_real_tasks(fold)):
            continue
        fold_progress = scale_progress(progress, index / FOLD_COUNT, (index + 1) / FOLD_COUNT)
        model, classifier = load_classifier(config)
        with torch.no_grad():
            before = classifier.predict(list_pairs(tasks), scale_progress(fold_progress, 0, 0.1))
        steps = plan_verifier_steps(classifier, fold, rehearsal_tasks, config.hyperparameters)
        with TemporaryDirectory() as directory:
            checkpoint = Path(directory) / "checkpoint.safetensors"
            train_classifier(
                model,
                classifier,
                steps,
                config.hyperparameters,
                checkpoint,
                scale_progress(fold_progress, 0.1, 0.9),
            )
        after = classifier.predict(list_pairs(tasks), scale_progress(fold_progress, 0.9, 1))
        yield from map(
            ScoredTask, tasks, group_scores(tasks, before), group_scores(tasks, after), strict=True
        )


def _compute_accuracies(scored_tasks: Sequence[ScoredTask]) -> tuple[list[float], list[float]]:
    """Return each task's CA for the active model, and for the candidate."""
    return (
        [compute_classification_accuracy(*scored.active) for scored in scored_tasks],
        [compute_classification_accuracy(*scored.candidate) for scored in scored_tasks],
    )
