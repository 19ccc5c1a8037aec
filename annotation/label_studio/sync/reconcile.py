"""Reconciles Label Studio's task queue with the votes that are still needed.

Label Studio offers a task while it has fewer annotations and locks than its `overlap`. Annotations that
gave no vote count too, so the required overlap is the task's annotation count plus the needed votes.
"""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.label_studio.client.errors import NotFoundError
from annotation.label_studio.client.rest import Client
from annotation.label_studio.models import Project, Task
from annotation.label_studio.report import SyncReport
from annotation.label_studio.selectors.tasks import (
    get_outdated_tasks,
    get_tasks_to_close,
    get_tasks_to_erase,
    get_tasks_with_demand,
)
from annotation.label_studio.services.tasks import detach_tasks

DELETE_BATCH_SIZE = 1000
# An update is one request. The rest are left for the next sync, so that they do not delay pulling votes.
MAX_UPDATES_PER_SYNC = 500
STALL_TIMEOUT = timedelta(minutes=15)
MAX_STALLED_TASK_COUNT = 20


def delete_erased_tasks(client: Client, project: Project, report: SyncReport) -> None:
    """Delete the remote tasks whose question's texts were erased, even if they have annotations."""
    report.add_count("erased", _delete_tasks(client, project, get_tasks_to_erase(project), answer_count=None))


def reconcile_queue(client: Client, project: Project, report: SyncReport) -> None:
    """Close the remote tasks that need no votes, and raise the overlap of those that need more."""
    # One request deletes a whole batch. A deleted task is pushed again if it needs votes.
    unanswered_tasks = get_tasks_to_close(project).filter(answer_count=0)
    report.add_count("closed", _delete_tasks(client, project, unanswered_tasks, answer_count=0))
    if project.has_guidelines:
        # Tasks are replaced and never edited, so every annotation was made with the recorded version.
        outdated_tasks = get_outdated_tasks(project)
        report.add_count("outdated", _delete_tasks(client, project, outdated_tasks, answer_count=0))
    for task in get_tasks_to_close(project)[:MAX_UPDATES_PER_SYNC]:
        _set_overlap(client, task, 0)
        report.add_count("closed")

    open_tasks = get_tasks_with_demand(project).exclude(remote_id=None).filter(needed_vote_count__gt=0)
    extra_slot_count = project.campaign.votes_per_question if _is_stalled(project, open_tasks) else 0
    tasks_to_requeue = open_tasks.annotate(
        required_overlap=F("answer_count") + F("needed_vote_count") + extra_slot_count
    ).filter(Q(is_labeled=True) | Q(overlap__lt=F("required_overlap")))
    for task in tasks_to_requeue[:MAX_UPDATES_PER_SYNC]:
        _set_overlap(client, task, task.required_overlap)
        report.add_count("requeued")


def _is_stalled(project: Project, open_tasks: QuerySet[Task, Any]) -> bool:
    """Return whether few tasks are open and no annotation has changed for STALL_TIMEOUT.

    Those tasks may be locked: an abandoned lock lasts for a day, and the API does not expose locks.
    """
    is_idle = project.active_at is not None and project.active_at < timezone.now() - STALL_TIMEOUT
    return is_idle and open_tasks[: MAX_STALLED_TASK_COUNT + 1].count() <= MAX_STALLED_TASK_COUNT


def _set_overlap(client: Client, task: Task, overlap: int) -> None:
    assert task.remote_id is not None
    # If the task has just been deleted, the next sync detects that.
    with suppress(NotFoundError):
        client.set_overlap(task.remote_id, overlap)
    Task.objects.filter(pk=task.pk).update(overlap=overlap, is_labeled=overlap == 0)


def _delete_tasks(
    client: Client, project: Project, tasks: QuerySet[Task, Any], answer_count: int | None
) -> int:
    """Delete the remote copies of `tasks` with `Client.delete_tasks`, and return their number."""
    assert project.remote_id is not None
    deleted_count = 0
    while batch := dict(tasks.values_list("pk", "remote_id")[:DELETE_BATCH_SIZE]):
        remote_ids = [remote_id for remote_id in batch.values() if remote_id]
        client.delete_tasks(project.remote_id, remote_ids, answer_count=answer_count)
        # A task that Label Studio kept makes the task counts differ, so the next sync attaches it again.
        deleted_count += detach_tasks(Task.objects.filter(pk__in=batch))
    return deleted_count
