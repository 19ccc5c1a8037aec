"""Tunes the verifier on positives and negatives, interpolates it with the base model, and calibrates it."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch
from accelerate.utils import broadcast_object_list

from inference.errors import InputError
from inference.metrics import compute_classification_accuracy
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import VerifierSettings, get_model_directory
from inference.runtime.torch_backend.pretrained import load_config
from inference.runtime.verifier import Scores
from inference.training.borrowed_negatives import sample_borrowed_negatives
from inference.training.calibration import fit_calibration
from inference.training.classifier import Classifier, Pair
from inference.training.config import Hyperparameters, TrainingConfig, TrainingResult, Workspace
from inference.training.examples import Example, Split, Task, group_into_tasks, sample_tasks, sample_texts
from inference.training.loop import plan_steps, run_training_loop
from inference.training.rehearsal import load_rehearsal_tasks
from inference.training.significance import TaskScores
from inference.training.snapshot import Snapshot
from inference.training.trainable_model import TrainableModel

# Many hypotheses generalize better than many samples of each, so an epoch samples each one's texts.
WRITTEN_EXAMPLE_BUDGET = 1600
MIN_WRITTEN_PER_CLASS = 4
# Real texts are few and match the model's later inputs. A repeat reuses the cached frozen states.
REAL_REPEAT_COUNT = 4
MAX_REAL_EXAMPLES = 1600
MAX_POOL_EXAMPLES = 2400  # written and real together
INTERPOLATION_WEIGHTS = (0.5, 0.7, 1.0)
# The CA that a unit of weight must gain in validation, which cannot see the loss on other domains.
INTERPOLATION_PENALTY = 0.05

type LabelledPair = tuple[Pair, bool]


def train_verifier(
    config: TrainingConfig, snapshot: Snapshot, workspace: Workspace, progress: Progress
) -> TrainingResult | None:
    """Write the tuned model to `workspace.candidate`. Return None in all but the main process.

    Raise InputError if `config.base` is not a sequence classifier.
    """
    architectures = load_config(get_model_directory(config.base, progress)).architectures or ()
    if not any(name.endswith("ForSequenceClassification") for name in architectures):
        raise InputError(
            f"Only an entailment classifier can be tuned as the verifier, and {config.base} is not one."
        )
    model, classifier = load_classifier(config)
    rehearsal_tasks, rehearsal_validation_tasks = load_rehearsal_tasks(snapshot, config.active.embedder)
    steps = plan_verifier_steps(classifier, snapshot, rehearsal_tasks, config.hyperparameters)
    losses = train_classifier(
        model,
        classifier,
        steps,
        config.hyperparameters,
        workspace.checkpoint,
        scale_progress(progress, 0, 0.8),
    )
    if not model.process_state.is_main_process:
        return None

    task_groups = [
        sample_tasks(snapshot.list_unseen_tasks(Split.VALIDATION), max_tasks=40, max_per_class=6),
        sample_tasks(snapshot.list_real_text_tasks(Split.VALIDATION), max_tasks=10, max_per_class=50),
        rehearsal_validation_tasks,
    ]
    weight, settings = _select_interpolation(model, classifier, task_groups, scale_progress(progress, 0.8, 1))
    model.interpolate_weights(weight)
    model.save(workspace.candidate)
    settings.save(workspace.candidate)
    return TrainingResult(losses, weight, model.hardware)


def load_classifier(config: TrainingConfig) -> tuple[TrainableModel, Classifier]:
    """Return the base model of `config` with a new adapter, and a classifier that runs it."""
    model = TrainableModel(config, "classifier")
    return model, Classifier(model, VerifierSettings.read_directory(model.base_directory, config.base.name))


def plan_verifier_steps(
    classifier: Classifier,
    snapshot: Snapshot,
    rehearsal_tasks: Sequence[Task],
    hyperparameters: Hyperparameters,
) -> list[list[LabelledPair]]:
    """Return the batch of every training step."""
    settings = classifier.settings

    def score_pairs(pairs: Sequence[Pair]) -> Scores:
        with torch.no_grad():
            return settings.calibrate_logits(classifier.predict(pairs, ignore_progress))

    # Rounding can differ between devices, and all processes must plan the same steps.
    (negatives,) = broadcast_object_list(
        [sample_borrowed_negatives(snapshot, score_pairs, random.Random(hyperparameters.seed))]
    )

    def draw_items(rng: random.Random) -> list[LabelledPair]:
        items = draw_epoch(snapshot.splits[Split.TRAIN], rehearsal_tasks, hyperparameters.rehearsal, rng)
        for row in negatives:
            items.insert(rng.randint(0, len(items)), ((row.hypothesis, row.text), False))
        return items

    return plan_steps(draw_items, lambda item: classifier.count_tokens(item[0]), hyperparameters)


def train_classifier(
    model: TrainableModel,
    classifier: Classifier,
    steps: Sequence[Sequence[LabelledPair]],
    hyperparameters: Hyperparameters,
    checkpoint: Path,
    progress: Progress,
) -> list[float]:
    """Run the training steps, and return each step's loss."""
    settings = classifier.settings

    def compute_loss(items: Sequence[LabelledPair]) -> torch.Tensor:
        # Without calibration, the first steps would only undo the base model's overconfidence.
        log_odds = settings.scale * classifier.compute_log_odds([pair for pair, _ in items]) + settings.bias
        labels = log_odds.new_tensor([holds for _, holds in items])
        return torch.nn.functional.binary_cross_entropy_with_logits(log_odds, labels, reduction="sum")

    def count_tokens(item: LabelledPair) -> int:
        return classifier.count_tokens(item[0])

    if model.device.type != "cpu":
        # One step's batch is too small to occupy a GPU.
        classifier.cache_frozen_states(list(dict.fromkeys(pair for batch in steps for pair, _ in batch)))
    return run_training_loop(model, steps, count_tokens, compute_loss, hyperparameters, checkpoint, progress)


def draw_epoch(
    examples: Sequence[Example], rehearsal_tasks: Sequence[Task], rehearsal_ratio: float, rng: random.Random
) -> list[LabelledPair]:
    """Return one epoch's shuffled items. If `examples` exceed the budget, written ones are dropped first."""
    real_items = [((row.hypothesis, row.text), row.holds) for row in examples if row.real]
    real_items = rng.sample(real_items, min(len(real_items), MAX_REAL_EXAMPLES))
    written_tasks = group_into_tasks(row for row in examples if not row.real)
    max_per_class = max(WRITTEN_EXAMPLE_BUDGET // (2 * len(written_tasks) or 1), MIN_WRITTEN_PER_CLASS)
    items = (real_items * REAL_REPEAT_COUNT)[:MAX_REAL_EXAMPLES]
    items = (items + _sample_items(written_tasks, max_per_class, rng))[:MAX_POOL_EXAMPLES]
    items += _sample_items(rehearsal_tasks, max_per_class, rng)[: round(rehearsal_ratio * len(items))]
    return rng.sample(items, len(items))


def list_pairs(tasks: Sequence[Task]) -> list[Pair]:
    return [(task.hypothesis, text) for task in tasks for text in task.texts]


def group_scores(tasks: Sequence[Task], scores: Scores) -> list[TaskScores]:
    """Return `scores`, which are in the order of `list_pairs(tasks)`, by task and class."""
    values = iter(scores.tolist())
    return [
        (list(islice(values, len(task.positives))), list(islice(values, len(task.negatives))))
        for task in tasks
    ]


def _sample_items(tasks: Sequence[Task], max_per_class: int, rng: random.Random) -> list[LabelledPair]:
    return [
        ((task.hypothesis, text), holds)
        for task in rng.sample(tasks, len(tasks))
        for texts, holds in ((task.positives, True), (task.negatives, False))
        for text in sample_texts(texts, max_per_class, rng)
    ]


def _select_interpolation(
    model: TrainableModel, classifier: Classifier, task_groups: Sequence[Sequence[Task]], progress: Progress
) -> tuple[float, VerifierSettings]:
    """Return the interpolation weight that does best on `task_groups`, and its calibration."""
    tasks = [task for group in task_groups for task in group]
    task_weights = [1 / len(group) for group in task_groups for _ in group]
    log_odds, accuracies, count = {}, {}, len(INTERPOLATION_WEIGHTS)
    for index, weight in enumerate(INTERPOLATION_WEIGHTS):
        model.interpolate_weights(weight)
        weight_progress = scale_progress(progress, index / count, (index + 1) / count)
        log_odds[weight] = classifier.predict(list_pairs(tasks), weight_progress)
        task_scores = group_scores(tasks, log_odds[weight])
        accuracies[weight] = fmean(
            [compute_classification_accuracy(*scores) for scores in task_scores], task_weights
        )
    best_weight = max(accuracies, key=lambda weight: accuracies[weight] - INTERPOLATION_PENALTY * weight)
    settings = classifier.settings
    labels = [label for task in tasks for label in task.labels]
    scale, bias = fit_calibration(log_odds[best_weight], labels, (settings.scale, settings.bias))
    return best_weight, replace(settings, scale=scale, bias=bias)
