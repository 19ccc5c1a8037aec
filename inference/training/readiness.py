"""Checks whether a snapshot has enough data to train on, and enough for the gate to test a gain."""

from collections.abc import Sequence

from inference.training.examples import Split, Task
from inference.training.snapshot import Snapshot

MIN_TEXTS_PER_CLASS = 3
MIN_PROPOSER_HYPOTHESES = 5
MIN_GENERATOR_SAMPLES = 20
MIN_TEST_FAMILIES = 10
MIN_TEST_TEXTS_PER_CLASS = 10


def describe_missing_data(role: str, snapshot: Snapshot) -> str:
    """Return why `snapshot` is too small to train `role` on, or "" if it is large enough."""
    rows = snapshot.splits[Split.TRAIN]
    positive_count = sum(row.holds for row in rows)
    negative_count = len(rows) - positive_count
    classes = f"{MIN_TEXTS_PER_CLASS} positives and {MIN_TEXTS_PER_CLASS} negatives"
    if role == "generator":
        min_count, count = MIN_GENERATOR_SAMPLES, sum(row.holds and not row.real for row in rows)
        requirement = f"{min_count} accepted samples that were written for their hypothesis"
    elif role == "proposer":
        min_count = MIN_PROPOSER_HYPOTHESES
        count = sum(map(len, snapshot.list_naming_tasks(MIN_TEXTS_PER_CLASS)))
        requirement = f"{min_count} hypotheses with {classes} each"
    elif role == "pairwise":
        min_count = 1
        count = sum(task.has_min_texts(MIN_TEXTS_PER_CLASS) for task in snapshot.list_training_tasks())
        requirement = f"1 hypothesis with {classes}"
    else:
        min_count, count, requirement = MIN_TEXTS_PER_CLASS, min(positive_count, negative_count), classes
    if count >= min_count:
        return ""
    available = f"{positive_count} and {negative_count}" if role == "verifier" else count
    return (
        f"Too little data to retrain the {role} model: it needs at least {requirement} to train on, "
        f"and the verified pool gives {available}. Add a hypothesis and vote on its samples."
    )


def describe_missing_evidence(role: str, snapshot: Snapshot) -> str:
    """Return why the test split is too small for the gate to pass any candidate, or "" if it is not."""
    family_count = count_families(snapshot, snapshot.list_unseen_tasks(Split.TEST))
    if family_count >= MIN_TEST_FAMILIES:
        return ""
    message = (
        f"The gate needs {MIN_TEST_FAMILIES} unrelated held-out hypotheses and has {family_count}; "
        "about 60 hypotheses with two positive and two negative verdicts each give that many."
    )
    if role != "verifier":
        return message
    text_count = count_minority_class(snapshot.list_real_text_tasks(Split.TEST))
    if text_count >= MIN_TEST_TEXTS_PER_CLASS:
        return ""
    return (
        f"{message} Or it needs {MIN_TEST_TEXTS_PER_CLASS} held-out real texts that fit their hypothesis "
        f"and as many that do not, and has {text_count}; about 100 verdicts on real texts give that many."
    )


def count_families(snapshot: Snapshot, tasks: Sequence[Task]) -> int:
    return len({snapshot.family_by_hypothesis[task.hypothesis] for task in tasks})


def count_minority_class(tasks: Sequence[Task]) -> int:
    """Return the total number of positives or of negatives, whichever is smaller."""
    return min(sum(len(task.positives) for task in tasks), sum(len(task.negatives) for task in tasks))
