"""Measures what near misses do for the verifier, on the hypotheses of the general set.

    python benchmarks/near_misses.py write FILE     # then fill in its column `holds` with yes or no
    python benchmarks/near_misses.py measure FILE

The verifier is tuned on half of the hypotheses and tested on the others, in both directions: once on ordinary
samples, and once with as many of their negatives replaced by near misses.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch

from annotation.files import read_table, write_rows
from inference.explain.models import ExplanationModels
from inference.explain.samples import generate_near_misses
from inference.metrics import compute_classification_accuracy
from inference.progress import ignore_progress
from inference.runtime import VerifierSettings, get_base_models
from inference.training.classifier import Classifier, Pair
from inference.training.config import TrainingConfig, get_hyperparameters
from inference.training.examples import Task, load_general_tasks
from inference.training.loop import plan_steps, run_training_loop
from inference.training.trainable_model import TrainableModel

EDITED_POSITIVE_COUNT, EXAMPLES_PER_LABEL = 2, 3
type LabelledPair = tuple[Pair, bool]


def write_edits(path: Path) -> None:
    positives = [
        (task.hypothesis, text)
        for task in load_general_tasks()
        for text in task.positives[:EDITED_POSITIVE_COUNT]
    ]
    edits = generate_near_misses(positives, ExplanationModels.load_models(get_base_models()))
    rows = [(*positive, edit, "") for positive, edit in zip(positives, edits, strict=True) if edit]
    write_rows(path, ("hypothesis", "positive", "edit", "holds"), rows)
    print(f"{len(rows)} of {len(positives)} positives gave an edit")


def measure_verifier(path: Path) -> None:
    table, tasks = read_table(path), load_general_tasks()
    valid_edits = [(hypothesis, edit) for hypothesis, _, edit, holds in table.iter_rows() if holds == "no"]
    print(f"{len(valid_edits)} of {len(table)} edits no longer hold")
    near_misses = {
        task.hypothesis: [edit for edit_hypothesis, edit in valid_edits if edit_hypothesis == task.hypothesis]
        for task in tasks
    }
    for condition in ("base", "ordinary samples", "with near misses"):
        ordinary_accuracies, near_miss_accuracies, false_positive_count = [], [], 0
        for train, test in ((tasks[0::2], tasks[1::2]), (tasks[1::2], tasks[0::2])):
            training_near_misses = near_misses if condition == "with near misses" else {}
            classifier = train_classifier(
                []
                if condition == "base"
                else [item for task in train for item in build_examples(task, training_near_misses)]
            )
            for task in test:
                groups = (
                    task.positives[:EXAMPLES_PER_LABEL],
                    task.negatives[:EXAMPLES_PER_LABEL],
                    near_misses[task.hypothesis],
                )
                with torch.no_grad():
                    scores = classifier.compute_log_odds(
                        [(task.hypothesis, text) for group in groups for text in group]
                    )
                positives, negatives, edits = scores.cpu().split([len(group) for group in groups])
                ordinary_accuracies.append(compute_classification_accuracy(positives, negatives))
                near_miss_accuracies += [compute_classification_accuracy(positives, [edit]) for edit in edits]
                false_positive_count += int((edits > 0).sum())
        print(
            f"{condition}: CA {fmean(ordinary_accuracies):.3f} against ordinary negatives, "
            f"{fmean(near_miss_accuracies):.3f} against near misses, "
            f"of which {false_positive_count} are false positives",
            flush=True,
        )


def build_examples(task: Task, near_misses: dict[str, list[str]]) -> list[LabelledPair]:
    negatives = [*near_misses.get(task.hypothesis, ()), *task.negatives]
    groups = ((task.positives, True), (negatives, False))
    return [
        ((task.hypothesis, text), holds) for texts, holds in groups for text in texts[:EXAMPLES_PER_LABEL]
    ]


def train_classifier(items: list[LabelledPair]) -> Classifier:
    models, hyperparameters = get_base_models(), replace(get_hyperparameters("verifier"), epochs=2)
    model = TrainableModel(TrainingConfig("verifier", models.verifier, models, hyperparameters), "classifier")
    classifier = Classifier(model, VerifierSettings())

    def get_length(item: LabelledPair) -> int:
        return classifier.count_tokens(item[0])

    def compute_loss(batch: Sequence[LabelledPair]) -> torch.Tensor:
        odds = classifier.compute_log_odds([pair for pair, _ in batch])
        labels = odds.new_tensor([holds for _, holds in batch])
        return torch.nn.functional.binary_cross_entropy_with_logits(odds, labels, reduction="sum")

    if items:
        with TemporaryDirectory() as directory:
            steps = plan_steps(lambda _: items, get_length, hyperparameters)
            run_training_loop(
                model,
                steps,
                get_length,
                compute_loss,
                hyperparameters,
                Path(directory) / "checkpoint",
                ignore_progress,
            )
    return classifier


if __name__ == "__main__":
    {"write": write_edits, "measure": measure_verifier}[sys.argv[1]](Path(sys.argv[2]))
