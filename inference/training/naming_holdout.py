"""Holds out hypotheses of real texts, analysts' feedback included, as the proposer's test.

The verifier is trained on every hypothesis that has real texts and tested on other texts of it. That is no
test for the proposer, whose output is the hypothesis itself.
"""

from inference.training.examples import Example, Split, Task, group_into_tasks, sample_tasks
from inference.training.families import assign_families
from inference.training.snapshot import Snapshot
from inference.training.splits import MIN_TRAINING_FAMILIES, draw_split, get_text_key

# For training and validation. The proposer is not validated, so the test has all the rest.
REAL_FAMILY_FRACTIONS = (0.7, 0.0)
MAX_TEST_TEXTS_PER_CLASS = 10


def split_real_hypotheses(snapshot: Snapshot) -> Snapshot:
    """Return a copy of `snapshot` in which some families with real texts are in the test split.

    A family's hash selects it, once there are more than MIN_TRAINING_FAMILIES such families. Its test
    positives are removed from all training data. Its feedback becomes examples with `inferred` set.
    """
    rows = [row for split_rows in snapshot.splits.values() for row in split_rows if not row.inferred]
    feedback_rows = [
        Example(task.hypothesis, text, holds, real=True, inferred=True)
        for task in snapshot.feedback
        for text, holds in zip(task.texts, task.labels, strict=True)
    ]
    inferred_rows = [row for row in snapshot.splits[Split.TRAIN] if row.inferred]
    families = assign_families(rows + feedback_rows + [row for row in inferred_rows if row.real or row.holds])
    real_families = {families[row.hypothesis] for row in rows + feedback_rows if row.real}
    if len(real_families) <= MIN_TRAINING_FAMILIES:
        return snapshot
    test_families = {name for name in real_families if draw_split(name, REAL_FAMILY_FRACTIONS) == Split.TEST}
    test_hypotheses = {hypothesis for hypothesis, family in families.items() if family in test_families}

    tasks = group_into_tasks(row for row in rows + feedback_rows if row.hypothesis in test_hypotheses)
    tasks = sample_tasks(tasks, max_tasks=len(tasks), max_per_class=MAX_TEST_TEXTS_PER_CLASS)
    test_pairs = {(task.hypothesis, text) for task in tasks for text in task.texts}
    test_keys = {get_text_key(text) for task in tasks for text in task.positives}

    def filter_texts(texts: list[str]) -> list[str]:
        return [text for text in texts if get_text_key(text) not in test_keys]

    splits = {
        split: [row for row in split_rows if row.hypothesis not in test_hypotheses]
        for split, split_rows in snapshot.splits.items()
    }
    splits[Split.TRAIN] = [row for row in splits[Split.TRAIN] if get_text_key(row.text) not in test_keys]
    splits[Split.TEST] += [row for row in rows + feedback_rows if (row.hypothesis, row.text) in test_pairs]
    return Snapshot(
        splits,
        snapshot.split_by_hypothesis | dict.fromkeys(sorted(test_hypotheses), Split.TEST),
        snapshot.family_by_hypothesis | {hypothesis: families[hypothesis] for hypothesis in test_hypotheses},
        [
            Task(task.hypothesis, filter_texts(task.positives), filter_texts(task.negatives))
            for task in snapshot.feedback
            if task.hypothesis not in test_hypotheses
        ],
    )
