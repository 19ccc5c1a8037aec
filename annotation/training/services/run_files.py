"""A run's snapshot and checkpoint. They are in storage, so that any worker can resume the run."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotation.jobs.context import JobContext
from annotation.jobs.models import Status
from annotation.jobs.storage import delete_file
from annotation.registry.models import ModelVersion
from annotation.registry.storage import delete_stored_directory, download_file, get_storage_path
from annotation.training.selectors import get_runs
from inference.paths import get_data_directory
from inference.progress import Progress
from inference.training.config import Workspace

# For this long, retrying a failed or cancelled run resumes from its checkpoint.
CHECKPOINT_RETENTION = timedelta(days=1)


def get_run_prefix(key: str) -> str:
    """Return the storage directory of the run with `key`."""
    return f"training/{key}/"


@contextmanager
def restore_workspace(context: JobContext, role: str) -> Iterator[Workspace]:
    """Yield a local workspace with the stored snapshot and checkpoint of `context`, and then delete it."""
    # A role has one run at a time, so existing files were left by a killed worker.
    workspace = Workspace(get_data_directory() / "training" / role)
    shutil.rmtree(workspace.directory, ignore_errors=True)
    workspace.directory.mkdir(parents=True)
    try:
        download_file(context.checkpoint["snapshot"], workspace.snapshot)
        if "weights" in context.checkpoint:
            download_file(context.checkpoint["weights"], workspace.checkpoint)
            context.append_log("Resuming from the last checkpoint.")
        yield workspace
    finally:
        shutil.rmtree(workspace.directory, ignore_errors=True)


def wrap_with_checkpoint_upload(context: JobContext, workspace: Workspace, progress: Progress) -> Progress:
    """Return a callback that uploads each new checkpoint of `workspace`, and then calls `progress`."""

    def get_checkpoint_mtime() -> int:
        return workspace.checkpoint.stat().st_mtime_ns if workspace.checkpoint.exists() else 0

    uploaded_mtime = get_checkpoint_mtime()

    def report_progress(fraction: float, message: str) -> None:
        nonlocal uploaded_mtime
        if (mtime := get_checkpoint_mtime()) != uploaded_mtime:
            uploaded_mtime, previous_path = mtime, context.checkpoint.get("weights")
            # A new name, so that a crash during the upload leaves the previous checkpoint intact.
            path = f"{get_run_prefix(context.checkpoint['key'])}{uuid.uuid4().hex}.safetensors"
            with workspace.checkpoint.open("rb") as file:
                context.save_checkpoint(
                    {**context.checkpoint, "weights": default_storage.save(path, File(file))}
                )
            if previous_path:
                delete_file(previous_path)
        progress(fraction, message)

    return report_progress


def delete_run_files(key: str) -> None:
    """Delete the snapshot and checkpoint of the run with `key`, and its model unless a version owns it."""
    delete_stored_directory(get_run_prefix(key))
    if not ModelVersion.objects.filter(key=key).exists():
        delete_stored_directory(get_storage_path(key))


def delete_abandoned_files() -> None:
    """Delete the files of runs that succeeded, or that stopped more than CHECKPOINT_RETENTION ago."""
    is_expired = Q(status=Status.DONE) | Q(finished_at__lt=timezone.now() - CHECKPOINT_RETENTION)
    with transaction.atomic():
        for job in get_runs().filter(is_expired, checkpoint__has_key="key").select_for_update():
            delete_run_files(job.checkpoint["key"])
            get_runs().filter(pk=job.pk).update(checkpoint={})
