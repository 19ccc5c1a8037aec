"""Measures what verdicts on some hypotheses do for a model on others, with corpus labels as verdicts."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.benchmarks.descriptions.judge import compute_similarity_features, load_judge
from inference.benchmarks.labelling.tasks import build_hypothesis
from inference.describe.scoring import Scorer
from inference.errors import InputError
from inference.metrics import compute_classification_accuracy
from inference.progress import Progress, scale_progress
from inference.runtime import Model, get_base_models, load_embedder, load_verifier
from inference.training.config import TrainingConfig, Workspace
from inference.training.examples import Example, Task
from inference.training.gate import decide_promotion
from inference.training.naming_holdout import split_real_hypotheses
from inference.training.naming_prompts import PromptKind, build_naming_prompts
from inference.training.process import train_in_subprocess
from inference.training.proposer import generate_task_names
from inference.training.readiness import describe_missing_data, describe_missing_evidence
from inference.training.snapshot import create_snapshot
from inference.training.splits import get_text_key

MAX_VOTED_ROWS, MAX_TEST_ROWS = 4000, 2000
# A label needs this many positives and negatives among the test rows.
MIN_TEST_TEXTS = 8
# For each test hypothesis: its positives, as many random negatives, and as many near misses.
MAX_TEST_TEXTS = 20


@dataclass(frozen=True)
class LabelledRows:
    texts: list[str]
    labels: list[Sequence[str]]
    embedder: Model

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        return load_embedder(self.embedder).embed_texts(self.texts)

    def rank_rows(self, label: str) -> list[int]:
        """Return all row indices, those nearest to the hypothesis of `label` first."""
        (query,) = load_embedder(self.embedder).embed_texts([build_hypothesis(label)])
        return list(np.argsort(-self.vectors @ query, kind="stable"))


@dataclass(frozen=True)
class CorpusSplit:
    """Two sets of rows that share no text, and two sets of labels that share no label."""

    voted_rows: LabelledRows
    voted_labels: list[str]
    test_rows: LabelledRows
    test_labels: list[str]


@dataclass(frozen=True)
class EvaluationTask:
    hypothesis: str
    positives: list[str]
    negatives: list[str]
    near_misses: list[str]

    @property
    def texts(self) -> list[str]:
        return self.positives + self.negatives + self.near_misses


def split_corpus(
    texts: Sequence[str], labels: Sequence[Sequence[str]], hypothesis_count: int, seed: int, embedder: Model
) -> CorpusSplit:
    """Draw the rows and up to `hypothesis_count` labels of each side."""
    rng = random.Random(seed)
    rows = list({get_text_key(text): index for index, text in enumerate(texts)}.values())
    rng.shuffle(rows)
    test_count = min(len(rows) // 3, MAX_TEST_ROWS)
    test_rows, voted_rows = (
        LabelledRows([texts[row] for row in side], [labels[row] for row in side], embedder)
        for side in (rows[:test_count], rows[test_count:][:MAX_VOTED_ROWS])
    )
    counts = Counter(label for row_labels in test_rows.labels for label in set(row_labels))
    eligible = sorted(
        name for name, count in counts.items() if min(count, test_count - count) >= MIN_TEST_TEXTS
    )
    if len(eligible) < 2:
        raise InputError(
            f"A corpus needs 2 labels with {MIN_TEST_TEXTS} positives and {MIN_TEST_TEXTS} negatives "
            f"among its {test_count} test rows, and has {len(eligible)}."
        )
    rng.shuffle(eligible)
    return CorpusSplit(
        voted_rows, eligible[::2][:hypothesis_count], test_rows, eligible[1::2][:hypothesis_count]
    )


def simulate_verdicts(corpus: CorpusSplit, verdict_count: int) -> list[Example]:
    """Return verdicts on the rows nearest to each voted hypothesis, which are chosen without their labels."""
    rows = corpus.voted_rows
    return [
        Example(build_hypothesis(label), rows.texts[row], label in rows.labels[row], real=True)
        for label in corpus.voted_labels
        for row in rows.rank_rows(label)[:verdict_count]
    ]


def build_evaluation_tasks(corpus: CorpusSplit) -> list[EvaluationTask]:
    """Return a task for each test label, from the test rows."""
    rows, tasks = corpus.test_rows, []
    for label in corpus.test_labels:
        positives = [text for text, labels in zip(rows.texts, rows.labels, strict=True) if label in labels]
        ranked = [rows.texts[row] for row in rows.rank_rows(label) if label not in rows.labels[row]]
        negatives = random.Random(label).sample(ranked, len(ranked))
        sides = (texts[:MAX_TEST_TEXTS] for texts in (positives, negatives, ranked))
        tasks.append(EvaluationTask(build_hypothesis(label), *sides))
    return tasks


def measure_transfer(
    config: TrainingConfig,
    examples: Sequence[Example],
    tasks: Sequence[EvaluationTask],
    workspace: Workspace,
    progress: Progress,
) -> dict[str, Any]:
    """Retrain on `examples` and score `tasks` before and after. A run in `workspace` is resumed."""
    test_texts = {get_text_key(text) for task in tasks for text in task.texts}
    test_hypotheses = {task.hypothesis for task in tasks}
    snapshot = create_snapshot(
        row
        for row in examples
        if row.hypothesis not in test_hypotheses and get_text_key(row.text) not in test_texts
    )
    if config.role == "proposer":
        snapshot = split_real_hypotheses(snapshot)
    if message := describe_missing_data(config.role, snapshot):
        raise InputError(message)
    for path, content in ((workspace.config, config.to_bytes()), (workspace.snapshot, snapshot.to_bytes())):
        if path.exists() and path.read_bytes() != content:
            raise InputError(
                f"{workspace.directory} holds a run with other options or data. Name an empty directory."
            )
        path.write_bytes(content)
    result = train_in_subprocess(workspace, scale_progress(progress, 0, 0.85))

    compute_errors = _compute_proposer_errors if config.role == "proposer" else _compute_verifier_errors
    before = compute_errors(config.baseline, tasks, scale_progress(progress, 0.85, 0.92))
    after = compute_errors(Model(str(workspace.candidate)), tasks, scale_progress(progress, 0.92, 1))
    results = [
        {"hypothesis": task.hypothesis}
        | {f"{name}_before": value for name, value in errors_before.items()}
        | {f"{name}_after": value for name, value in errors_after.items()}
        for task, errors_before, errors_after in zip(tasks, before, after, strict=True)
    ]
    means = {
        f"{name}_{suffix}": fmean(errors[name] for errors in model_errors)
        for suffix, model_errors in (("before", before), ("after", after))
        for name in before[0]
    }
    return means | {
        "hypotheses": results,
        "data": snapshot.count_examples(),
        "gate": asdict(decide_promotion(result.metrics, 1, describe_missing_evidence(config.role, snapshot))),
        "measures": [asdict(metric) for metric in result.metrics],
    }


def _compute_verifier_errors(
    model: Model, tasks: Sequence[EvaluationTask], progress: Progress
) -> list[dict[str, float]]:
    """Return each task's 1 - CA, against its random negatives and against its near misses."""
    pairs = list(dict.fromkeys((task.hypothesis, text) for task in tasks for text in task.texts))
    scores = dict(zip(pairs, load_verifier(model).score(pairs, progress).tolist(), strict=True))

    def compute_error(task: EvaluationTask, negatives: list[str]) -> float:
        sides = ([scores[task.hypothesis, text] for text in texts] for texts in (task.positives, negatives))
        return 1 - compute_classification_accuracy(*sides)

    return [
        {
            "error": compute_error(task, task.negatives),
            "near_miss_error": compute_error(task, task.near_misses),
        }
        for task in tasks
    ]


def _compute_proposer_errors(
    model: Model, tasks: Sequence[EvaluationTask], progress: Progress
) -> list[dict[str, float]]:
    """Return each task's fraction of names that are not rated A, and 1 if it has no name that is."""
    scorer = Scorer(get_base_models())
    prompts = [
        build_naming_prompts(
            Task(task.hypothesis, task.positives, task.near_misses + task.negatives),
            PromptKind.NARROW,
            scorer,
            random.Random(task.hypothesis),
        )
        for task in tasks
    ]
    names_by_task = generate_task_names(model, prompts, progress)
    items = [
        (name, [task.hypothesis]) for task, names in zip(tasks, names_by_task, strict=True) for name in names
    ]
    ratings = iter(load_judge().predict_ratings(compute_similarity_features(items)) if items else ())
    errors = []
    for names in names_by_task:
        a_count = list(islice(ratings, len(names))).count("A")
        errors.append({"error": 1 - a_count / max(len(names), 1), "miss_rate": float(not a_count)})
    return errors
