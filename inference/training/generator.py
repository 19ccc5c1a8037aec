"""Tunes the sample generator on the samples that people accepted."""

import random
from collections.abc import Sequence
from dataclasses import replace

from inference.generation.prompts import build_training_prompt
from inference.generation.results import GenerationRequest
from inference.generation.samples import generate_samples
from inference.generation.wording import infer_category
from inference.progress import Progress, scale_progress
from inference.runtime import Model, ModelSet
from inference.training.config import TrainingConfig, TrainingResult, Workspace
from inference.training.examples import Example, Split, Task, load_general_tasks, sample_tasks
from inference.training.gate import Metric
from inference.training.language_model import TextPair, train_language_model
from inference.training.metrics import build_mean_metric, build_unseen_metric
from inference.training.snapshot import Snapshot

MAX_SAMPLE_LENGTH = 400
SAMPLES_PER_HYPOTHESIS = 2
YIELD_MARGIN = 0.03


def train_generator(
    config: TrainingConfig, snapshot: Snapshot, workspace: Workspace, progress: Progress
) -> TrainingResult | None:
    """Train on accepted written samples. Real texts are excluded: crowdworkers could see them repeated."""
    accepted_rows = [
        row for row in snapshot.splits[Split.TRAIN] if row.holds and not row.real and not row.inferred
    ]
    rows = [row for row in accepted_rows if len(row.text) <= MAX_SAMPLE_LENGTH]

    def draw_epoch(rng: random.Random) -> list[TextPair]:
        return [
            (build_training_prompt(row.hypothesis, _get_category(row), row.text), " ".join(row.text.split()))
            for row in rng.sample(rows, len(rows))
        ]

    return train_language_model(config, draw_epoch, workspace, progress, append_eos=True)


def evaluate_generator(
    config: TrainingConfig, snapshot: Snapshot, candidate: Model, progress: Progress
) -> list[Metric]:
    """Return both models' yield of good samples for the test hypotheses and the general set."""
    unseen = sample_tasks(snapshot.list_unseen_tasks(Split.TEST), max_tasks=40, max_per_class=2)
    tasks = [*unseen, *load_general_tasks()]
    active_scores = _measure_yields(config.active, tasks, scale_progress(progress, 0, 0.5))
    candidate_scores = _measure_yields(
        replace(config.active, generator=candidate), tasks, scale_progress(progress, 0.5, 1)
    )
    count = len(unseen)
    general = build_mean_metric(
        "general",
        "good samples on the general set",
        active_scores[count:],
        candidate_scores[count:],
        YIELD_MARGIN,
    )
    if not unseen:
        return [general]
    label = "good samples for unseen hypotheses"
    return [
        build_unseen_metric(
            label, snapshot, unseen, active_scores[:count], candidate_scores[:count], YIELD_MARGIN
        ),
        general,
    ]


def _measure_yields(models: ModelSet, tasks: Sequence[Task], progress: Progress) -> list[float]:
    """Return each task's fraction of completions that are valid and that the verifier accepts."""
    requests = [
        GenerationRequest(task.hypothesis, SAMPLES_PER_HYPOTHESIS, _get_category(task)) for task in tasks
    ]
    return [
        sum(sample.disagreement <= 0.5 for sample in result.valid_samples) / result.completion_count
        for result in generate_samples(requests, models, progress=progress)
    ]


def _get_category(item: Example | Task) -> str:
    return item.category or infer_category(item.hypothesis)
