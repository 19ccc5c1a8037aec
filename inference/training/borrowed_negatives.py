"""Borrows real positives of other hypotheses as the verifier's training negatives.

Active learning asks about texts near a hypothesis, so its verdicts cover a small part of the data set.
Borrowed negatives cover the rest, which also improves hypotheses that have no verdicts.
"""

import random
from collections.abc import Callable, Sequence

from inference.describe.results import HOLDS
from inference.runtime.verifier import Scores
from inference.training.examples import Example, Split, group_into_tasks, sample_texts
from inference.training.snapshot import Snapshot
from inference.training.splits import get_text_key

MAX_BORROWED_COUNT = 1100
# The base model scores this many borrowed texts of each hypothesis.
PROBE_COUNT = 20
# If it accepts more, the hypothesis is common or overlaps the others, and too many negatives would be wrong.
MAX_ACCEPTED_FRACTION = 0.25


def sample_borrowed_negatives(
    snapshot: Snapshot, score_pairs: Callable[[Sequence[tuple[str, str]]], Scores], rng: random.Random
) -> list[Example]:
    """Return inferred negatives for the training split. A hypothesis gets no more than it has verdicts.

    `score_pairs` returns the base model's probability for each (hypothesis, text).
    """
    rows, families = [row for row in snapshot.splits[Split.TRAIN] if row.real], snapshot.family_by_hypothesis
    tasks, negatives = group_into_tasks(rows), []
    for task in rng.sample(tasks, len(tasks)):
        task_keys = set(map(get_text_key, task.texts))
        other_positives = dict.fromkeys(
            row.text for row in rows if row.holds and families[row.hypothesis] != families[task.hypothesis]
        )
        max_count = min(len(task.texts), max(MAX_BORROWED_COUNT // len(tasks), PROBE_COUNT))
        texts = sample_texts(
            [text for text in other_positives if get_text_key(text) not in task_keys], max_count, rng
        )
        if not texts:
            continue
        scores = score_pairs([(task.hypothesis, text) for text in texts[:PROBE_COUNT]])
        if (scores >= HOLDS).mean() <= MAX_ACCEPTED_FRACTION:
            negatives += [Example(task.hypothesis, text, False, real=True, inferred=True) for text in texts]
        if len(negatives) >= MAX_BORROWED_COUNT:
            break
    return negatives[:MAX_BORROWED_COUNT]
