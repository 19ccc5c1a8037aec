"""Bundled tasks with near misses, which are mixed into the verifier's training against forgetting.

A pool's negatives are mostly unrelated texts. Trained on those alone, a verifier accepts any text on the
topic, and the texts of one domain shift its scores for every other hypothesis.
"""

import json
import random
from collections.abc import Sequence

from inference.paths import get_fixtures_directory
from inference.runtime import Model
from inference.training.examples import Split, Task, load_general_tasks
from inference.training.families import extract_subject
from inference.training.paraphrases import find_paraphrases
from inference.training.snapshot import Snapshot

VALIDATION_TASK_COUNT = 30


def load_rehearsal_tasks(snapshot: Snapshot, embedder: Model) -> tuple[list[Task], list[Task]]:
    """Return the training and validation tasks. No training task is close to a held-out hypothesis."""
    held_out_hypotheses = [
        hypothesis for hypothesis, split in snapshot.split_by_hypothesis.items() if split != Split.TRAIN
    ]
    held_out_hypotheses += [task.hypothesis for task in load_general_tasks()]
    tasks = _read_fixture_tasks()
    random.Random(0).shuffle(tasks)
    training_tasks = _filter_unrelated_tasks(tasks[VALIDATION_TASK_COUNT:], held_out_hypotheses, embedder)
    return training_tasks, tasks[:VALIDATION_TASK_COUNT]


def _read_fixture_tasks() -> list[Task]:
    files = sorted((get_fixtures_directory() / "rehearsal").glob("*.jsonl"))
    return [Task(**json.loads(line)) for file in files for line in file.read_bytes().splitlines()]


def _filter_unrelated_tasks(tasks: Sequence[Task], hypotheses: Sequence[str], embedder: Model) -> list[Task]:
    paraphrases = find_paraphrases([task.hypothesis for task in tasks], hypotheses, embedder)
    subjects = set(map(extract_subject, hypotheses))
    return [
        task
        for task in tasks
        if task.hypothesis not in paraphrases and extract_subject(task.hypothesis) not in subjects
    ]
