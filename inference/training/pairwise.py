"""Tunes the paper's pairwise verifier by the paper's recipe (Zhong et al. 2022)."""

import random
from collections.abc import Sequence

from inference.errors import InputError
from inference.progress import Progress, scale_progress
from inference.runtime import (
    Model,
    VerifierSettings,
    format_pairwise_prompt,
    get_model_directory,
    load_verifier,
)
from inference.runtime.torch_backend.pretrained import load_config
from inference.training.config import TrainingConfig, TrainingResult, Workspace
from inference.training.examples import Split, Task, load_general_tasks, sample_tasks
from inference.training.gate import Metric
from inference.training.language_model import TextPair, train_language_model
from inference.training.metrics import build_mean_metric, build_unseen_metric
from inference.training.snapshot import Snapshot

TRAINING_PAIRS_PER_TASK = 30
TEST_PAIRS_PER_TASK = 4
ACCURACY_MARGIN = 0.01

# A hypothesis, a positive and a negative.
type Triple = tuple[str, str, str]


def train_pairwise_verifier(
    config: TrainingConfig, snapshot: Snapshot, workspace: Workspace, progress: Progress
) -> TrainingResult | None:
    """Train on pairs in both orders. Raise InputError if `config.base` is not a seq2seq model."""
    if not load_config(get_model_directory(config.base, progress)).is_encoder_decoder:
        raise InputError(
            f"The pairwise verifier must be a seq2seq model, such as flan-t5, not {config.base}."
        )
    tasks = [task for task in snapshot.list_training_tasks() if task.has_min_texts(1)]
    max_length = VerifierSettings().window_characters

    def draw_epoch(rng: random.Random) -> list[TextPair]:
        triples = _sample_triples(tasks, TRAINING_PAIRS_PER_TASK, rng)
        return [
            (format_pairwise_prompt(hypothesis, first[:max_length], second[:max_length]), answer)
            for hypothesis, positive, negative in rng.sample(triples, len(triples))
            for first, second, answer in ((positive, negative, "yes"), (negative, positive, "no"))
        ]

    return train_language_model(config, draw_epoch, workspace, progress, interpolation_weight=0.5)


def evaluate_pairwise_verifier(
    config: TrainingConfig, snapshot: Snapshot, candidate: Model, progress: Progress
) -> list[Metric]:
    """Return both models' accuracy on pairs of the test hypotheses and of the general set."""
    unseen = sample_tasks(snapshot.list_unseen_tasks(Split.TEST), max_tasks=100, max_per_class=10)
    triples = _sample_triples([*unseen, *load_general_tasks()], TEST_PAIRS_PER_TASK, random.Random(0))
    active_scores = _score_triples(config.baseline, triples, scale_progress(progress, 0, 0.5))
    candidate_scores = _score_triples(candidate, triples, scale_progress(progress, 0.5, 1))
    count = len(unseen)
    general = build_mean_metric(
        "general", "CA on the general set", active_scores[count:], candidate_scores[count:], ACCURACY_MARGIN
    )
    if not unseen:
        return [general]
    label = "CA on unseen hypotheses"
    return [
        build_unseen_metric(
            label, snapshot, unseen, active_scores[:count], candidate_scores[:count], ACCURACY_MARGIN
        ),
        general,
    ]


def _score_triples(model: Model, triples: Sequence[Triple], progress: Progress) -> list[float]:
    """Return each task's fraction of triples in which the positive is ranked first."""
    is_right = load_verifier(model).compare_texts(triples, progress) > 0.5
    return list(is_right.reshape(-1, TEST_PAIRS_PER_TASK).mean(1).tolist())


def _sample_triples(tasks: Sequence[Task], count_per_task: int, rng: random.Random) -> list[Triple]:
    return [
        (task.hypothesis, rng.choice(task.positives), rng.choice(task.negatives))
        for task in tasks
        for _ in range(count_per_task)
    ]
