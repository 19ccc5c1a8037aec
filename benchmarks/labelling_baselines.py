"""Compares the votes that three methods need to reach one F1, with the same simulated voters and embedder.

    pip install small-text
    python benchmarks/labelling_baselines.py CORPUS.jsonl

Both baselines decide every text by a majority of three. Each is run with several settings, and gets the best
of them at every budget, as judged by the true labels.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from differentia.cli.benchmarks.labelling import load_benchmark
from inference.benchmarks.labelling.tasks import Benchmark, Task
from inference.benchmarks.labelling.trials import VOTES_PER_QUESTION, build_voters, run_trial
from inference.labelling.evidence import UNLABELLED, Labels, merge_labels
from inference.labelling.features import Floats
from inference.labelling.learner import fit_classifier
from inference.labelling.planning import compute_f1

BUDGETS = (25, 50, 75, 100, 150, 200, 300, 400, 600, 1000, 2000, 4000, 8000)
MAX_ACTIVE_BUDGET = 600
THRESHOLDS = (-2, -1, 0, 1)
WEIGHT_SCALES = (0.5, 1.5)
SMALL_TEXT_PENALTIES = (10, 100)  # scikit-learn's C.
BATCH_SIZE = 10


def collect_verdicts(task: Task, seed: int) -> tuple[Labels, Any]:
    """Return the verdict that each text would get, and its number of votes."""
    voters = build_voters(seed)
    outcomes = [voters(bool(truth), "", VOTES_PER_QUESTION, []) for truth in task.truth]
    return np.array([verdict for verdict, _ in outcomes], np.int8), np.array(
        [len(votes) for _, votes in outcomes]
    )


def score_settings(task: Task, labels: Labels, logits: Floats) -> list[float]:
    """Return the F1 at each threshold, with the verdicts overriding the classifier and without."""
    return [
        compute_f1(merge_labels(labels, logits - threshold) if overrides else logits >= threshold, task.truth)
        for threshold, overrides in product(THRESHOLDS, (True, False))
    ]


def run_random(benchmark: Benchmark, task: Task, seed: int) -> Iterator[list[float]]:
    corpus, (verdicts, vote_counts) = benchmark.build_corpus(seed), collect_verdicts(task, seed)
    for budget in BUDGETS:
        indices = corpus.random_order[vote_counts[corpus.random_order].cumsum() <= budget]
        labels = np.full(len(corpus), UNLABELLED, np.int8)
        labels[indices] = verdicts[indices]
        classifiers = [
            fit_classifier(corpus, task.prior, labels, weight_scale=scale) for scale in WEIGHT_SCALES
        ]
        yield [
            f1
            for classifier in classifiers
            for f1 in score_settings(task, labels, classifier.compute_logits(corpus.features))
        ]


def run_small_text(benchmark: Benchmark, task: Task, seed: int, penalty: float) -> Iterator[list[float]]:
    """Least-confidence sampling, started from the texts nearest the hypothesis and as many random ones."""
    from sklearn.linear_model import LogisticRegression
    from small_text import LeastConfidence, PoolBasedActiveLearner, SklearnClassifierFactory, SklearnDataset

    verdicts, vote_counts = collect_verdicts(task, seed)
    embeddings = benchmark.features.embeddings.astype(np.float32)
    factory = SklearnClassifierFactory(LogisticRegression(C=penalty, class_weight="balanced"), 2)
    dataset = SklearnDataset(embeddings, verdicts.astype(int), target_labels=np.arange(2))
    learner = PoolBasedActiveLearner(factory, LeastConfidence(), dataset)
    nearest = np.argsort(-task.prior.similarity.compute_logits(benchmark.features))
    start_order = np.column_stack([nearest, benchmark.build_corpus(seed).random_order]).ravel()

    labels, logits = np.full(len(verdicts), UNLABELLED, np.int8), np.full(len(verdicts), -9.0)
    for budget in (budget for budget in BUDGETS if budget <= MAX_ACTIVE_BUDGET):
        # The last batch may pass the budget by half a batch, in the baseline's favour.
        while vote_counts[labels != UNLABELLED].sum() + BATCH_SIZE <= budget:
            if learner.classifier is not None:
                indices = learner.query(num_samples=BATCH_SIZE)
                labels[indices] = verdicts[indices]
                learner.update(verdicts[indices].astype(int))
            else:
                indices = start_order[labels[start_order] == UNLABELLED][:BATCH_SIZE]
                labels[indices] = verdicts[indices]
                if (labels == 0).any() and (labels == 1).any():
                    indices = np.flatnonzero(labels != UNLABELLED)
                    learner.initialize_data(indices, verdicts[indices].astype(int))
        if learner.classifier is not None:
            logits = learner.classifier.model.decision_function(embeddings)
        yield score_settings(task, labels, logits)


def compare_methods(benchmark: Benchmark, seed: int) -> dict[str, dict[int, float]]:
    """Return each method's mean F1 by its budget of training votes."""
    seeded_tasks = [(task, seed + index) for index, task in enumerate(benchmark.tasks)]
    runs = run_trial(benchmark, MAX_ACTIVE_BUDGET, 1, seed)
    product_curve = [
        np.mean([[point.f1 for point in run.curve if point.vote_count <= budget][-1] for run in runs])
        for budget in BUDGETS
        if budget <= MAX_ACTIVE_BUDGET
    ]
    random_curves = np.mean([list(run_random(benchmark, *item)) for item in seeded_tasks], axis=0)
    small_text_curves = np.hstack(
        [
            np.mean([list(run_small_text(benchmark, *item, penalty)) for item in seeded_tasks], axis=0)
            for penalty in SMALL_TEXT_PENALTIES
        ]
    )
    curves: dict[str, Any] = {
        "differentia": product_curve,
        "random": random_curves.max(axis=1),
        "small_text": small_text_curves.max(axis=1),
    }
    return {
        name: {budget: round(float(f1), 3) for budget, f1 in zip(BUDGETS, curve, strict=False)}
        for name, curve in curves.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--hypotheses", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    benchmark = load_benchmark(arguments.corpus, arguments.hypotheses, arguments.seed)
    print(json.dumps(compare_methods(benchmark, arguments.seed), indent=2))


if __name__ == "__main__":
    main()
