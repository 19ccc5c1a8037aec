from collections.abc import Collection
from dataclasses import dataclass

from inference.errors import InputError

FIELDS = ("human_annotations", "positive_samples", "negative_samples")


@dataclass(frozen=True)
class Task:
    id: str
    references: list[str]  # what people wrote about group A
    a: list[str]
    b: list[str]


def parse_tasks(document: object, name: str, only: Collection[str] = ()) -> list[Task]:
    """Return the tasks of the authors' `benchmark.json`, or those in `only`. `id` defaults to the index.

    Raises `InputError`, naming the file as `name`, if `document` has another format.
    """
    if not isinstance(document, list) or not document:
        raise InputError(f"{name} must hold a list of tasks, each with {', '.join(FIELDS)}.")
    tasks: dict[str, Task] = {}
    for index, entry in enumerate(document):
        for field in FIELDS:
            texts = entry.get(field) if isinstance(entry, dict) else None
            if not isinstance(texts, list) or not texts or not all(isinstance(text, str) for text in texts):
                raise InputError(f"{name}, task {index + 1}: {field} must be a list of texts.")
        task = Task(str(entry.get("id", index)), *(entry[field] for field in FIELDS))
        if tasks.setdefault(task.id, task) is not task:
            raise InputError(f"{name}, task {index + 1}: an earlier task has the id {task.id} too.")
    if unknown := sorted(set(only) - tasks.keys()):
        raise InputError(f"{name} has no task with the id {unknown[0]}.")
    return [task for task in tasks.values() if not only or task.id in only]
