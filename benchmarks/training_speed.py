"""Times the verifier's training steps against a plain transformers `Trainer`, on the data directory's pool.

Both tune the same layers on the same examples, and both are then scored on the same unseen hypotheses.
"""

import argparse
import random
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import transformers

from differentia.stack.session import open_database
from inference.metrics import compute_classification_accuracy
from inference.runtime import Model, VerifierSettings, get_base_models, get_model_directory, load_verifier
from inference.runtime.torch_backend.pretrained import load_torch_model, load_transformers_tokenizer
from inference.runtime.verifier_backends import get_entailment_label
from inference.training import verifier
from inference.training.classifier import MAX_TRAINING_TOKENS
from inference.training.config import TrainingConfig, Workspace, get_hyperparameters
from inference.training.examples import Split, Task, sample_tasks
from inference.training.rehearsal import load_rehearsal_tasks
from inference.training.snapshot import Snapshot
from inference.training.trainable_model import LAYER_INDEX_PATTERN


def measure_loop_seconds(config: TrainingConfig, snapshot: Snapshot, workspace: Workspace) -> float:
    start_times: dict[str, float] = {}

    def record_time(fraction: float, message: str) -> None:
        start_times.setdefault(message.partition(",")[0], time.perf_counter())

    verifier.train_verifier(config, snapshot, workspace, record_time)
    return start_times["Validating"] - start_times["Training"]


def measure_trainer_seconds(config: TrainingConfig, snapshot: Snapshot, directory: Path) -> float:
    source, hyperparameters = get_model_directory(config.base), config.hyperparameters
    model, tokenizer = (
        load_torch_model(source, "classifier", "float32"),
        load_transformers_tokenizer(source),
    )
    frozen_layer_count = model.config.num_hidden_layers * (1 - hyperparameters.layer_fraction)
    for name, weight in model.named_parameters():
        layer = LAYER_INDEX_PATTERN.search(name)
        weight.requires_grad_(
            int(layer[1]) >= frozen_layer_count if layer else name.startswith(("classifier", "pooler"))
        )
    positive_label = get_entailment_label(model.config.id2label)
    rehearsal_tasks, _ = load_rehearsal_tasks(snapshot, config.active.embedder)
    items = verifier.draw_epoch(
        snapshot.splits[Split.TRAIN],
        rehearsal_tasks,
        hyperparameters.rehearsal,
        random.Random(hyperparameters.seed),
    )
    rows = [
        {
            **tokenizer(
                text,
                VerifierSettings().format_claim(hypothesis),
                truncation=True,
                max_length=MAX_TRAINING_TOKENS,
            ),
            "label": positive_label if holds else int(positive_label == 0),
        }
        for (hypothesis, text), holds in items[: hyperparameters.max_steps * hyperparameters.batch_size]
    ]
    settings = transformers.TrainingArguments(
        str(directory),
        num_train_epochs=1,
        per_device_train_batch_size=hyperparameters.batch_size,
        save_strategy="no",
    )
    trainer = transformers.Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
    seconds = trainer.train().metrics["train_runtime"]
    trainer.save_model()
    return float(seconds)


def compute_error(model: Model, tasks: list[Task]) -> float:
    score = load_verifier(model).score
    return 1 - fmean(
        compute_classification_accuracy(
            *(
                score([(task.hypothesis, text) for text in texts])
                for texts in (task.positives, task.negatives)
            )
        )
        for task in tasks
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="train both for this many steps")
    steps = parser.parse_args().steps
    with open_database():
        from annotation.training.selectors import build_preview_snapshot

        snapshot = build_preview_snapshot(10**7)
    if not snapshot or not snapshot.list_unseen_tasks(Split.VALIDATION):
        raise SystemExit("Import a pool of at least 60 hypotheses first.")
    test_tasks = sample_tasks(snapshot.list_unseen_tasks(Split.TEST), max_tasks=100, max_per_class=10)
    models = get_base_models()
    config = TrainingConfig("verifier", models.verifier, models, get_hyperparameters("verifier", steps))
    with TemporaryDirectory() as temporary_directory:
        workspace, trainer_directory = (
            Workspace(Path(temporary_directory)),
            Path(temporary_directory) / "plain",
        )
        loop_seconds, trainer_seconds = (
            measure_loop_seconds(config, snapshot, workspace),
            measure_trainer_seconds(config, snapshot, trainer_directory),
        )
        print(
            f"Differentia {loop_seconds:.1f} s, Trainer {trainer_seconds:.1f} s: "
            f"{trainer_seconds / loop_seconds:.1f} times as fast"
        )
        for name, directory in (("Differentia", workspace.candidate), ("Trainer", trainer_directory)):
            print(
                f"{name}: error {compute_error(Model(str(directory)), test_tasks):.3f} on unseen hypotheses"
            )


if __name__ == "__main__":
    main()
