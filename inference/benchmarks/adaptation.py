"""Measures what votes on a domain's real texts do for the verifier, with a benchmark's labels as votes."""

import random
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from inference.benchmarks.descriptions.tasks import Task
from inference.errors import InputError
from inference.metrics import compute_classification_accuracy
from inference.progress import Progress, scale_progress
from inference.runtime import Model, get_base_models, load_verifier
from inference.training.config import TrainingConfig, Workspace, get_hyperparameters
from inference.training.examples import Example, Split
from inference.training.gate import decide_promotion
from inference.training.process import train_in_subprocess
from inference.training.readiness import describe_missing_data, describe_missing_evidence
from inference.training.snapshot import create_snapshot
from inference.training.splits import get_text_key

MIN_TEST_TEXTS = 20
MAX_TEST_TEXTS = 150


def measure_adaptation(
    task: Task, vote_count: int, seed: int, directory: Path, progress: Progress
) -> dict[str, Any]:
    """Train on `vote_count` texts, half from each group, and return the error on other texts of `task`."""
    hypothesis = task.references[0]
    rng = random.Random(seed)
    a, b = (
        _shuffle_unique_texts(texts, others, rng) for texts, others in ((task.a, task.b), (task.b, task.a))
    )
    votes_per_class = vote_count // 2
    if min(len(a), len(b)) < votes_per_class + MIN_TEST_TEXTS:
        raise InputError(
            f"Task {task.id} needs {votes_per_class + MIN_TEST_TEXTS} different texts in each group."
        )
    snapshot = create_snapshot(
        Example(hypothesis, text, holds, real=True)
        for texts, holds in ((a, True), (b, False))
        for text in texts[:votes_per_class]
    )
    if message := describe_missing_data("verifier", snapshot):
        raise InputError(message)

    models, workspace = get_base_models(), Workspace(directory)
    config = TrainingConfig("verifier", models.verifier, models, get_hyperparameters("verifier", seed=seed))
    workspace.config.write_bytes(config.to_bytes())
    workspace.snapshot.write_bytes(snapshot.to_bytes())
    result = train_in_subprocess(workspace, scale_progress(progress, 0, 0.85))

    test_groups = [texts[votes_per_class : votes_per_class + MAX_TEST_TEXTS] for texts in (a, b)]
    progress(0.85, "Measuring on the domain's other texts")
    before, after = (
        1
        - compute_classification_accuracy(
            *(load_verifier(model).score([(hypothesis, text) for text in texts]) for texts in test_groups)
        )
        for model in (models.verifier, Model(str(workspace.candidate)))
    )
    return {
        "id": task.id,
        "hypothesis": hypothesis,
        "trained_on": len(snapshot.splits[Split.TRAIN]),
        "other_texts": sum(map(len, test_groups)),
        "error_before": before,
        "error_after": after,
        "gate": asdict(decide_promotion(result.metrics, 1, describe_missing_evidence("verifier", snapshot))),
        "measures": [asdict(metric) for metric in result.metrics],
    }


def _shuffle_unique_texts(texts: Sequence[str], others: Sequence[str], rng: random.Random) -> list[str]:
    """Return `texts` shuffled, without duplicates and without those in `others`."""
    other_keys = {get_text_key(text) for text in others}
    unique_texts = [
        text for key, text in {get_text_key(text): text for text in texts}.items() if key not in other_keys
    ]
    return rng.sample(unique_texts, len(unique_texts))
