"""Imports votes from a JSON export of a project, for when its server is unreachable."""

from collections import defaultdict

from django.db import transaction
from pydantic import TypeAdapter, ValidationError

from annotation.files import Source, get_source_name, read_json
from annotation.label_studio.client.rest import PAGE_SIZE
from annotation.label_studio.client.schemas import RemoteTask
from annotation.label_studio.models import Project, Task
from annotation.label_studio.report import SyncReport
from annotation.label_studio.services.annotations import sync_annotations
from annotation.label_studio.services.retractions import process_retractions
from inference.errors import InputError

EXPORT_HINT = "In Label Studio choose Export, then JSON (not JSON-MIN)."


def import_export_file(source: Source) -> SyncReport:
    """Record the annotations in `source` in one transaction. Raise InputError if the file is invalid.

    The rules are those of a sync, except that an annotation that the file lacks is not treated as deleted.
    """
    name = get_source_name(source)
    remote_tasks = _parse_export(read_json(source), name)
    tasks_by_key = Task.objects.in_bulk([remote.key for remote in remote_tasks], field_name="key")
    pairs_by_project = defaultdict(list)
    for remote in remote_tasks:
        if task := tasks_by_key.get(remote.key):
            pairs_by_project[task.project_id].append((task, remote))
    if not pairs_by_project:
        raise InputError(
            f"None of the tasks in {name} was created by this install. To import votes on other tasks, "
            "use the vote import on a campaign's page."
        )
    report = SyncReport()
    report.add_count("other_tasks", sum(remote.key not in tasks_by_key for remote in remote_tasks))
    with transaction.atomic():
        for project in Project.objects.filter(pk__in=pairs_by_project).order_by("campaign"):
            pairs = pairs_by_project[project.pk]
            for start in range(0, len(pairs), PAGE_SIZE):
                sync_annotations(project, pairs[start : start + PAGE_SIZE], {}, report, is_live_listing=False)
            process_retractions(project, report)
    return report


def _parse_export(document: object, name: str) -> list[RemoteTask]:
    tasks = [document] if isinstance(document, dict) else document
    if not isinstance(tasks, list) or not tasks:
        raise InputError(f"{name} holds no tasks. {EXPORT_HINT}")
    try:
        return TypeAdapter(list[RemoteTask]).validate_python(tasks)
    except ValidationError as error:
        first_error = error.errors()[0]
        task_index, *path = first_error["loc"]
        location = ", ".join([f"task {int(task_index) + 1}", *(_format_path_item(item) for item in path)])
        raise InputError(f"{name}, {location}: {first_error['msg'].lower()}. {EXPORT_HINT}") from None


def _format_path_item(item: str | int) -> str:
    return f"number {item + 1}" if isinstance(item, int) else f"“{item}”"
