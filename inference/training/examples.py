"""The labelled texts that models are trained and tested on."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from inference.paths import get_fixtures_directory


class Split(StrEnum):
    """In order of increasing strictness: where splits conflict, the later one wins."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


@dataclass(frozen=True, order=True)
class Example:
    """One labelled text. The field names are keys of stored snapshots."""

    hypothesis: str
    text: str
    holds: bool
    # The text is from a data set, and was not written for the hypothesis.
    real: bool = False
    # A rule or a model took part in the label, so the verifier is trained on it but never tested on it.
    inferred: bool = False
    contrast: str = ""
    category: str = ""


@dataclass
class Task:
    """One hypothesis, with the texts that satisfy it and those that do not."""

    hypothesis: str
    positives: list[str] = field(default_factory=list)
    negatives: list[str] = field(default_factory=list)
    category: str = ""

    @property
    def texts(self) -> list[str]:
        return self.positives + self.negatives

    @property
    def labels(self) -> list[bool]:
        """The label of each of `texts`."""
        return [True] * len(self.positives) + [False] * len(self.negatives)

    def has_min_texts(self, min_count: int) -> bool:
        """Return whether both classes have at least `min_count` texts."""
        return min(len(self.positives), len(self.negatives)) >= min_count


def group_into_tasks(examples: Iterable[Example]) -> list[Task]:
    """Return one task per hypothesis, in order of first occurrence."""
    rows_by_hypothesis = defaultdict(list)
    for example in examples:
        rows_by_hypothesis[example.hypothesis].append(example)
    return [
        Task(
            hypothesis,
            [row.text for row in rows if row.holds],
            [row.text for row in rows if not row.holds],
            rows[0].category,
        )
        for hypothesis, rows in rows_by_hypothesis.items()
    ]


def load_general_tasks() -> list[Task]:
    """Return the general set: the bundled tasks on which the gate checks for regressions."""
    content = json.loads((get_fixtures_directory() / "general_set.json").read_text(encoding="utf-8"))
    return [Task(**row) for row in content["hypotheses"]]


def sample_tasks(tasks: Sequence[Task], *, max_tasks: int, max_per_class: int) -> list[Task]:
    """Return a deterministic sample of `tasks` and their texts, which bounds the time of an evaluation."""
    rng = random.Random(0)
    return [
        replace(
            task,
            positives=sample_texts(task.positives, max_per_class, rng),
            negatives=sample_texts(task.negatives, max_per_class, rng),
        )
        for task in rng.sample(tasks, min(max_tasks, len(tasks)))
    ]


def sample_texts(texts: Sequence[str], max_count: int, rng: random.Random) -> list[str]:
    return rng.sample(texts, min(max_count, len(texts)))
