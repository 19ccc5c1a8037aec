"""The verified pool at one moment, divided into splits. A run reads no other data."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from inference.training.examples import Example, Split, Task, group_into_tasks, load_general_tasks
from inference.training.families import assign_families
from inference.training.splits import assign_splits, get_text_key, sample_unrelated_negatives, split_examples


@dataclass(frozen=True)
class Snapshot:
    splits: dict[Split, list[Example]]
    split_by_hypothesis: dict[str, Split]
    family_by_hypothesis: dict[str, str]
    # Wordings that analysts accepted. The verifier selected their texts, so only the proposer uses them.
    feedback: list[Task] = field(default_factory=list)

    def list_training_tasks(self) -> list[Task]:
        return group_into_tasks(self.splits[Split.TRAIN])

    def list_naming_tasks(self, min_count: int) -> tuple[list[Task], list[Task]]:
        """Return the proposer's training tasks with `min_count` texts per class: real, and written."""
        real_tasks = group_into_tasks(row for row in self.splits[Split.TRAIN] if row.real)
        real_tasks = [task for task in real_tasks if task.has_min_texts(min_count)]
        real_hypotheses = {task.hypothesis for task in real_tasks}
        written_tasks = [
            task
            for task in self.list_training_tasks()
            if task.has_min_texts(min_count) and task.hypothesis not in real_hypotheses
        ]
        return real_tasks + [task for task in self.feedback if task.has_min_texts(min_count)], written_tasks

    def list_unseen_tasks(self, split: Split) -> list[Task]:
        """Return the tasks of the hypotheses that are held out in `split` and have 2 texts per class."""
        rows = (row for row in self.splits[split] if self.split_by_hypothesis[row.hypothesis] == split)
        return [task for task in group_into_tasks(rows) if task.has_min_texts(2)]

    def list_real_text_tasks(self, split: Split) -> list[Task]:
        """Return the real texts in `split` of the training hypotheses that have 3 per class there."""
        rows = (row for row in self.splits[split] if self.split_by_hypothesis[row.hypothesis] == Split.TRAIN)
        return [task for task in group_into_tasks(rows) if task.has_min_texts(3)]

    def attach_feedback(self, tasks: Iterable[Task]) -> Snapshot:
        """Return a copy whose `feedback` is `tasks`, without the texts on which the proposer is tested."""
        test_tasks = self.list_unseen_tasks(Split.TEST) + load_general_tasks()
        test_keys = {get_text_key(text) for task in test_tasks for text in task.texts}

        def filter_texts(texts: list[str]) -> list[str]:
            return [text for text in texts if get_text_key(text) not in test_keys]

        feedback = [
            Task(task.hypothesis, filter_texts(task.positives), filter_texts(task.negatives))
            for task in tasks
        ]
        return replace(self, feedback=feedback)

    def count_examples(self) -> dict[str, dict[str, int]]:
        """Return the sizes of each split and of the feedback, as stored in `ModelVersion.data`."""
        counts: dict[str, dict[str, int]] = {
            split: {
                "hypotheses": len({row.hypothesis for row in rows}),
                "positives": sum(row.holds for row in rows),
                "negatives": sum(not row.holds for row in rows),
                "real_texts": sum(row.real for row in rows),
            }
            for split, rows in self.splits.items()
        }
        if self.feedback:
            positive_count = sum(len(task.positives) for task in self.feedback)
            negative_count = sum(len(task.negatives) for task in self.feedback)
            counts["feedback"] = {
                "hypotheses": len(self.feedback),
                "positives": positive_count,
                "negatives": negative_count,
                "real_texts": positive_count + negative_count,
            }
        return counts

    def to_bytes(self) -> bytes:
        """Return the stored form. An interrupted run resumes from it, so its keys must not change."""
        data = {
            "parts": {split: [vars(row) for row in rows] for split, rows in self.splits.items()},
            "part_of": self.split_by_hypothesis,
            "family_of": self.family_by_hypothesis,
            "feedback": [vars(task) for task in self.feedback],
        }
        return json.dumps(data, sort_keys=True).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Snapshot:
        data = json.loads(content)
        return cls(
            {split: [Example(**row) for row in data["parts"][split]] for split in Split},
            {hypothesis: Split(split) for hypothesis, split in data["part_of"].items()},
            data["family_of"],
            [Task(**task) for task in data.get("feedback", [])],
        )

    def compute_digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()


def create_snapshot(
    examples: Iterable[Example], previous_splits: Mapping[str, Split] | None = None
) -> Snapshot:
    """Return the snapshot of `examples`, whatever their order. `previous_splits` maps earlier hypotheses."""
    usable_examples = _filter_examples(examples)
    family_by_hypothesis = assign_families(usable_examples)
    split_by_hypothesis = assign_splits(usable_examples, family_by_hypothesis, previous_splits or {})
    splits = {
        # Borrowed negatives are unverified, so the test split gets none.
        split: rows if split == Split.TEST else rows + sample_unrelated_negatives(rows, family_by_hypothesis)
        for split, rows in split_examples(usable_examples, split_by_hypothesis).items()
    }
    return Snapshot(splits, split_by_hypothesis, family_by_hypothesis)


def _filter_examples(examples: Iterable[Example]) -> list[Example]:
    """Return one example per hypothesis and text, without conflicting labels or texts of the general set."""
    general_keys = {get_text_key(text) for task in load_general_tasks() for text in task.texts}
    example_by_pair: dict[tuple[str, str], Example] = {}
    conflicting_pairs = set()
    for example in sorted(examples, key=lambda row: (row.inferred, *vars(row).values())):
        pair = (example.hypothesis, example.text)
        first = example_by_pair.setdefault(pair, example)
        if first.holds != example.holds and first.inferred == example.inferred:
            conflicting_pairs.add(pair)
    return [
        row
        for pair, row in example_by_pair.items()
        if pair not in conflicting_pairs and get_text_key(row.text) not in general_keys
    ]
