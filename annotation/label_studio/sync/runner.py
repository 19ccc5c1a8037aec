"""Runs one sync of every project under an advisory lock: pull, then reconcile, then push."""

import time
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from annotation.db.advisory_locks import try_advisory_lock
from annotation.label_studio.client.errors import LabelStudioError, UnavailableError
from annotation.label_studio.client.rest import Client, open_client
from annotation.label_studio.models import Project, Task
from annotation.label_studio.report import SyncReport
from annotation.label_studio.selectors.connection import get_connection, get_credentials, is_configured
from annotation.label_studio.selectors.tasks import (
    get_tasks_to_close,
    get_tasks_to_erase,
    get_unsent_tasks,
    is_accepting_votes,
)
from annotation.label_studio.services.connection import update_connection
from annotation.label_studio.services.tasks import create_task_rows
from annotation.label_studio.sync.projects import (
    attach_remote_project,
    fetch_remote_project,
    push_settings,
    register_webhook,
)
from annotation.label_studio.sync.pull import is_full_sync_due, pull_tasks, should_sync_fully
from annotation.label_studio.sync.push import push_tasks
from annotation.label_studio.sync.reconcile import delete_erased_tasks, reconcile_queue
from inference.errors import InputError
from inference.progress import Progress, ignore_progress

LOCK_NAME = "label_studio.sync"
POLL_INTERVAL = timedelta(seconds=15)


def run_sync(progress: Progress = ignore_progress, *, full: bool = False) -> SyncReport:
    """Wait for any running sync, then sync every project. With `full`, list unchanged tasks too.

    Raise InputError if the server or the token is unusable. A single project's error goes in the report.
    """
    while True:
        with try_advisory_lock(LOCK_NAME) as is_acquired:
            if is_acquired:
                return _sync_projects(progress, full=full, include_idle=True)
        progress(0, "Waiting for another sync to finish")
        time.sleep(0.5)


def run_sync_if_due() -> None:
    """Sync if one was requested or POLL_INTERVAL has elapsed, unless another sync is running."""
    connection = get_connection()
    has_elapsed = connection.tried_at is None or connection.tried_at < timezone.now() - POLL_INTERVAL
    if not is_configured() or not (connection.is_sync_requested or has_elapsed):
        return
    with try_advisory_lock(LOCK_NAME) as is_acquired:
        if is_acquired:
            # The error is stored on the connection, and the next poll retries.
            with suppress(InputError):
                _sync_projects(ignore_progress, full=False, include_idle=connection.is_sync_requested)


def _sync_projects(progress: Progress, *, full: bool, include_idle: bool) -> SyncReport:
    report = SyncReport()
    # Cleared first, so that a webhook call during this sync requests another one.
    update_connection(is_sync_requested=False, tried_at=timezone.now())
    try:
        with open_client(get_credentials()) as client:
            update_connection(account=client.get_account_email())
            create_task_rows()
            for project in Project.objects.select_related("campaign").order_by("pk"):
                if include_idle or not _is_idle(project):
                    _try_sync_project(client, project, report, progress, full)
            report.request_count = client.request_count
    except InputError as error:
        update_connection(error=str(error))
        raise
    update_connection(error="", synced_at=timezone.now())
    report.add_count("unconfirmed", Task.objects.exclude(unconfirmed_until=None).count())
    return report


def _is_idle(project: Project) -> bool:
    """Return whether polling can skip `project` until its next full sync, as its campaign has ended."""
    return not (
        is_accepting_votes(project.campaign)
        or project.error
        or is_full_sync_due(project)
        or get_tasks_to_close(project).exists()
        or get_tasks_to_erase(project).exists()
        or project.tasks.exclude(unconfirmed_until=None).exists()
    )


def _try_sync_project(
    client: Client, project: Project, report: SyncReport, progress: Progress, full: bool
) -> None:
    """Sync `project` and store its error. Raise only the errors that affect every project."""
    message = ""
    try:
        _sync_project(client, project, report, progress, full)
    except LabelStudioError as error:
        # A 500 may be specific to this project, and must not block the others.
        if isinstance(error, UnavailableError) and error.status != 500:
            raise
        message = str(error)
        report.problems.append(f"{project}: {message}")
    Project.objects.filter(pk=project.pk).update(error=message)


def _sync_project(
    client: Client, project: Project, report: SyncReport, progress: Progress, full: bool
) -> None:
    if project.remote_id is None:
        can_create = get_unsent_tasks(project).exists()
        if not attach_remote_project(client, project, report, can_create=can_create):
            Project.objects.filter(pk=project.pk).update(compared_at=timezone.now())
            return
    remote_project, server_time = fetch_remote_project(client, project)
    settings_error = None
    try:
        push_settings(client, project)
    except LabelStudioError as error:
        # Raised last, so that a rejected title or instruction does not block votes and erasures.
        settings_error = error
    if full or is_full_sync_due(project):
        register_webhook(client, project)
    # Pull first, so that no task is pushed twice and none is deleted with unread annotations.
    full = full or should_sync_fully(project, remote_project)
    pull_tasks(client, project, server_time, report, progress, full=full)
    # The pulled votes were paid from the campaign's budget.
    project.campaign.refresh_from_db()
    delete_erased_tasks(client, project, report)
    reconcile_queue(client, project, report)
    push_tasks(client, project, report, progress)
    if settings_error:
        raise settings_error
