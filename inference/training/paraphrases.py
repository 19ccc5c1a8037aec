"""Keeps paraphrases of test hypotheses out of training.

A snapshot's families join hypotheses by their words and samples. This uses the embedder, so it runs in the
training process, and a version's counts still include what it drops.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inference.runtime import Model, load_embedder
from inference.training.examples import Split, load_general_tasks
from inference.training.snapshot import Snapshot

# On a scale from the cosine of unrelated hypotheses (0) to that of identical ones (1), because embedders
# differ widely in the former. For the default embedder this is a cosine of 0.7.
MIN_PARAPHRASE_SIMILARITY = 0.657


def find_paraphrases(hypotheses: Sequence[str], references: Sequence[str], embedder: Model) -> set[str]:
    """Return those of `hypotheses` that are close in meaning to any of `references`."""
    if not (hypotheses and references):
        return set()
    embed = load_embedder(embedder).embed_texts
    unrelated_vectors = embed([task.hypothesis for task in load_general_tasks()])
    baseline = np.median(unrelated_vectors @ unrelated_vectors.T)
    similarities = ((embed(hypotheses) @ embed(references).T).max(axis=1) - baseline) / (1 - baseline)
    return {hypotheses[index] for index in np.flatnonzero(similarities >= MIN_PARAPHRASE_SIMILARITY).tolist()}


def exclude_paraphrases(snapshot: Snapshot, embedder: Model) -> Snapshot:
    """Return a snapshot in which no training hypothesis paraphrases a test hypothesis.

    The training hypothesis is dropped, unless it has real texts or is feedback. People gave those for the
    model to learn from, so the test hypothesis is dropped instead.
    """
    training, test = snapshot.splits[Split.TRAIN], snapshot.splits[Split.TEST]
    test_hypotheses = sorted(
        {row.hypothesis for row in test if snapshot.split_by_hypothesis[row.hypothesis] == Split.TEST}
    )
    real_hypotheses = {row.hypothesis for row in training if row.real}
    written_hypotheses = {row.hypothesis for row in training} - real_hypotheses
    real_hypotheses |= {task.hypothesis for task in snapshot.feedback}
    excluded = find_paraphrases(test_hypotheses, sorted(real_hypotheses), embedder)
    excluded |= find_paraphrases(sorted(written_hypotheses), sorted({*test_hypotheses} - excluded), embedder)
    splits = {
        split: [row for row in rows if row.hypothesis not in excluded]
        for split, rows in snapshot.splits.items()
    }
    return replace(snapshot, splits=splits)
