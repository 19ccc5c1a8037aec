"""The labelling benchmark's tasks: a sample of a labelled corpus, and hypotheses made from label names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inference.describe.languages import select_models
from inference.errors import InputError
from inference.labelling.corpus import Corpus
from inference.labelling.features import Features, extract_features
from inference.labelling.learner import Prior
from inference.labelling.zero_shot import build_prior
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import ModelSet, load_embedder

ROW_COUNT = 4000
MIN_PREVALENCE, MAX_PREVALENCE = 0.01, 0.05


class Task(NamedTuple):
    label: str
    hypothesis: str
    truth: NDArray[np.bool_]
    prior: Prior


@dataclass(frozen=True)
class Benchmark:
    features: Features
    tasks: list[Task]

    def build_corpus(self, seed: int) -> Corpus:
        return Corpus(self.features, np.ones(len(self.features), np.int64), seed)


def build_hypothesis(label: str) -> str:
    """Return the hypothesis for a label name, such as "is about lost card" for "lost_card"."""
    return f"is about {' '.join(re.sub('[_:?]', ' ', label).split())}"


def build_benchmark(
    texts: Sequence[str],
    labels: Sequence[Sequence[str]],
    hypothesis_count: int,
    seed: int,
    models: ModelSet,
    progress: Progress = ignore_progress,
) -> Benchmark:
    """Draw ROW_COUNT rows, and at most `hypothesis_count` of the labels that 1% to 5% of them have."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(texts))[:ROW_COUNT].tolist()
    texts, labels = [texts[row] for row in rows], [labels[row] for row in rows]
    counts = Counter(label for row_labels in labels for label in set(row_labels))
    eligible = sorted(
        name for name, count in counts.items() if MIN_PREVALENCE <= count / len(rows) <= MAX_PREVALENCE
    )
    if not eligible:
        raise InputError(f"No label has from {MIN_PREVALENCE:.0%} to {MAX_PREVALENCE:.0%} of the rows.")
    selected = [eligible[index] for index in rng.permutation(len(eligible))[:hypothesis_count]]

    models = select_models(models, texts)
    embedder = load_embedder(models.embedder, progress=progress)
    benchmark = Benchmark(extract_features(texts, embedder, scale_progress(progress, 0, 0.3)), [])
    corpus = benchmark.build_corpus(seed)
    for index, label in enumerate(selected):
        progress(0.3 + 0.7 * index / len(selected), "Scoring texts with the verifier")
        hypothesis = build_hypothesis(label)
        truth = np.array([label in row_labels for row_labels in labels])
        benchmark.tasks.append(
            Task(label, hypothesis, truth, build_prior(corpus, texts, hypothesis, embedder, models))
        )
    return benchmark
