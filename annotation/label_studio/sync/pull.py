"""Pulls tasks and annotations from Label Studio. Polling is the source of truth; a webhook only triggers it.

An incremental sync lists the tasks that changed since a cursor. A full sync lists all of them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone

from annotation.label_studio.client.rest import Client
from annotation.label_studio.client.schemas import RemoteProject, RemoteTask
from annotation.label_studio.models import Annotation, Project, Task
from annotation.label_studio.report import SyncReport
from annotation.label_studio.services.annotations import sync_annotations
from annotation.label_studio.services.retractions import process_retractions
from annotation.label_studio.services.tasks import confirm_tasks, detach_tasks
from annotation.label_studio.services.votes import update_account_names
from inference.progress import Progress

FULL_SYNC_INTERVAL = timedelta(hours=1)
# A change gets its timestamp shortly before it is committed, so consecutive listings must overlap.
CURSOR_MARGIN = timedelta(seconds=10)


@dataclass
class TaskListing:
    """What the pages of one listing have contained so far."""

    present_task_ids: set[int] = field(default_factory=set)
    duplicates: list[tuple[Task, RemoteTask]] = field(default_factory=list)
    unmanaged_count: int = 0


def is_full_sync_due(project: Project) -> bool:
    return project.compared_at is None or project.compared_at < timezone.now() - FULL_SYNC_INTERVAL


def should_sync_fully(project: Project, remote: RemoteProject) -> bool:
    """Return whether a task may have been deleted, duplicated or imported late, which needs a full sync."""
    return (
        is_full_sync_due(project)
        or remote.task_number != project.tasks.exclude(remote_id=None).count() + project.unmanaged_task_count
        or project.tasks.filter(unconfirmed_until__lte=timezone.now()).exists()
    )


def pull_tasks(
    client: Client,
    project: Project,
    server_time: datetime,
    report: SyncReport,
    progress: Progress,
    *,
    full: bool,
) -> None:
    """Record the annotations and queue state of the changed tasks or, with `full`, of all tasks."""
    assert project.remote_id is not None
    started_at = timezone.now()
    if full:
        # Cleared first, so that an interrupted full sync stays due.
        Project.objects.filter(pk=project.pk).update(compared_at=None)
    listing = TaskListing()
    account_emails: dict[int, str] = {}
    for page in client.iter_task_pages(project.remote_id, None if full else project.changes_since):
        pairs = _match_tasks(project, page, listing)
        progress(0, f"Read {len(listing.present_task_ids):,} tasks")
        if not account_emails and any(remote.annotations for _, remote in pairs):
            account_emails = client.get_account_emails()
            update_account_names(project, account_emails)
        if sync_annotations(project, pairs, account_emails, report, is_live_listing=True):
            project.active_at = timezone.now()
            project.save(update_fields=["active_at"])
        _store_queue_state(pairs)

    # An incomplete listing has raised by now, so it retracts no vote and detaches no task.
    process_retractions(project, report)
    if full:
        _detach_missing_tasks(project, listing, started_at, report)
        _remove_duplicates(client, project, listing, report)
        project.unmanaged_task_count, project.compared_at = listing.unmanaged_count, started_at
    project.changes_since = server_time - CURSOR_MARGIN
    project.save(update_fields=["unmanaged_task_count", "compared_at", "changes_since"])


def _match_tasks(
    project: Project, page: Sequence[RemoteTask], listing: TaskListing
) -> list[tuple[Task, RemoteTask]]:
    """Pair remote tasks with local rows by key. Label Studio on SQLite reuses the ids of deleted tasks."""
    tasks_by_key = project.tasks.in_bulk([remote.key for remote in page], field_name="key")
    pairs, new_remote_ids = [], {}
    for remote in page:
        task = tasks_by_key.get(remote.key)
        if task is None:
            listing.unmanaged_count += 1
            continue
        if task.remote_id is None:
            task.remote_id = new_remote_ids[task.pk] = remote.id
        if task.remote_id == remote.id:
            listing.present_task_ids.add(task.pk)
        else:
            listing.duplicates.append((task, remote))
        pairs.append((task, remote))
    if new_remote_ids:
        confirm_tasks(list(new_remote_ids), list(new_remote_ids.values()), overlap=0)
    return pairs


def _store_queue_state(pairs: Sequence[tuple[Task, RemoteTask]]) -> None:
    task_ids_by_state = defaultdict(list)
    for task, remote in pairs:
        state = (remote.overlap, remote.answer_count, remote.is_labeled)
        if task.remote_id == remote.id and state != (task.overlap, task.answer_count, task.is_labeled):
            task_ids_by_state[state].append(task.pk)
    for (overlap, answer_count, is_labeled), task_ids in task_ids_by_state.items():
        Task.objects.filter(pk__in=task_ids).update(
            overlap=overlap, answer_count=answer_count, is_labeled=is_labeled
        )


def _detach_missing_tasks(
    project: Project, listing: TaskListing, started_at: datetime, report: SyncReport
) -> None:
    attached_task_ids = set(project.tasks.exclude(remote_id=None).values_list("pk", flat=True))
    report.add_count(
        "tasks_lost", detach_tasks(Task.objects.filter(pk__in=attached_task_ids - listing.present_task_ids))
    )
    project.tasks.filter(unconfirmed_until__lte=started_at).update(unconfirmed_until=None)
    project.tasks.filter(refused=True).update(refused=False)


def _remove_duplicates(client: Client, project: Project, listing: TaskListing, report: SyncReport) -> None:
    """Delete duplicate tasks, whose annotations are already recorded. One replaces a missing original."""
    assert project.remote_id is not None
    copies_by_answer_count = defaultdict(list)
    for task, remote in listing.duplicates:
        if task.pk in listing.present_task_ids:
            copies_by_answer_count[remote.answer_count].append((task.pk, remote.id))
        else:
            listing.present_task_ids.add(task.pk)
            Task.objects.filter(pk=task.pk).update(
                remote_id=remote.id,
                overlap=remote.overlap,
                answer_count=remote.answer_count,
                is_labeled=remote.is_labeled,
            )
    for answer_count, copies in copies_by_answer_count.items():
        task_ids, remote_ids = zip(*copies, strict=True)
        Annotation.objects.filter(task__in=task_ids, remote_task_id__in=remote_ids).update(
            remote_task_id=None
        )
        client.delete_tasks(project.remote_id, remote_ids, answer_count=answer_count)
        report.add_count("duplicates", len(copies))
