"""Validates an upload during the request, so that errors are immediate, and imports it in a job."""

import re
import tempfile
import uuid
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from annotation.accounts.models import User
from annotation.db.advisory_locks import hold_advisory_lock
from annotation.db.staging import StagingTable, create_staging_table
from annotation.files import DEFAULT_OPTIONS, ReadOptions, read_chunks
from annotation.jobs.context import JobContext
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.jobs.storage import delete_file, list_stored_files
from annotation.voting.imports import questions, votes
from annotation.voting.models import Campaign, Event
from inference.errors import InputError

IMPORT_JOB = "voting.import"
IMPORTERS = {"questions": questions, "votes": votes}
STORAGE_PREFIX = "voting"
# How long the rows of a failed or cancelled import are stored for a retry. They can hold personal data.
RETENTION_PERIOD = timedelta(days=7)


@dataclass(frozen=True)
class ImportRequest:
    campaign_id: int
    row_type: str
    """A key of IMPORTERS."""
    storage_name: str
    file_name: str
    validation_result: dict[str, Any] | None = None
    """None in jobs queued by release 0.1.0, whose stored file is the raw upload and not staged rows."""


# The key of each field of ImportRequest in `Job.arguments`.
_ARGUMENT_KEYS = {
    "campaign_id": "campaign_id",
    "row_type": "what",
    "storage_name": "stored",
    "file_name": "name",
    "validation_result": "checked",
}


def start_import(
    campaign: Campaign,
    row_type: str,
    upload: UploadedFile[bytes],
    actor: User,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Job:
    """Validate `upload`, store its rows, and return the queued job. Raise InputError for an invalid file."""
    file_name = upload.name or "the file"
    with create_staging_table(IMPORTERS[row_type].STAGING_COLUMNS) as table, tempfile.TemporaryFile() as dump:
        validation_result = _stage_upload(campaign, row_type, upload, file_name, table, options)
        table.dump_rows(dump)
        storage_name = default_storage.save(f"{STORAGE_PREFIX}/{uuid.uuid4().hex}", File(dump))
    request = ImportRequest(campaign.pk, row_type, storage_name, file_name, validation_result)
    return start_job(
        IMPORT_JOB,
        {key: getattr(request, field) for field, key in _ARGUMENT_KEYS.items()},
        title=f"Import {row_type} into {campaign.name}"[:200],
        owner=actor,
        url=campaign.get_absolute_url(),
    )


def run_import(context: JobContext, **arguments: Any) -> dict[str, Any]:
    """Run the job that `start_import` queued, delete its stored file, and return its counts and notes."""
    request = ImportRequest(
        **{field: arguments[key] for field, key in _ARGUMENT_KEYS.items() if key in arguments}
    )
    # The checkpoint has "rows" only once all rows are imported.
    if "rows" not in context.checkpoint:
        _import_stored_file(context, request)
    delete_file(request.storage_name)
    return context.checkpoint


def _import_stored_file(context: JobContext, request: ImportRequest) -> None:
    def record_count(count_name: str, count: int) -> None:
        context.save_checkpoint(
            {**context.checkpoint, count_name: context.checkpoint.get(count_name, 0) + count}
        )

    if not default_storage.exists(request.storage_name):
        raise InputError(
            f"{request.file_name} was deleted after {RETENTION_PERIOD.days} days. Upload it again."
        )
    campaign, importer = Campaign.objects.filter(pk=request.campaign_id).first(), IMPORTERS[request.row_type]
    if campaign is None:
        raise InputError(f"Campaign {request.campaign_id} has been deleted.")
    # Without the lock, concurrent imports of one file would each treat all of its rows as new.
    with (
        hold_advisory_lock(f"import into campaign {campaign.pk}"),
        create_staging_table(importer.STAGING_COLUMNS) as table,
    ):
        with default_storage.open(request.storage_name) as file:
            if validation_result := request.validation_result:
                table.load_rows(file)
            else:
                validation_result = _stage_upload(campaign, request.row_type, file, request.file_name, table)
        importer.import_rows(campaign, table, context.job.owner_id, context.report_progress, record_count)
    with transaction.atomic():
        result = {"added": 0, **context.checkpoint, **validation_result}
        action, note = f"imported {request.row_type}", f"{result['added']:,} new, of {result['rows']:,} rows"
        Event.objects.create(campaign=campaign, actor=context.job.owner, action=action, note=note)
        context.save_checkpoint(result)


def _stage_upload(
    campaign: Campaign,
    row_type: str,
    upload: File[bytes],
    file_name: str,
    staging_table: StagingTable,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> dict[str, Any]:
    file = read_chunks(upload, file_name, expect=IMPORTERS[row_type].COLUMNS, options=options)
    IMPORTERS[row_type].stage_rows(campaign, file, staging_table)
    return {"rows": len(file), "notes": file.notes}


def delete_abandoned_uploads() -> None:
    """Delete the stored files that are older than RETENTION_PERIOD and belong to no recent job."""
    cutoff = timezone.now() - RETENTION_PERIOD
    recent_jobs = Job.objects.filter(kind=IMPORT_JOB).exclude(finished_at__lt=cutoff)
    names_in_use = set(recent_jobs.values_list(f"arguments__{_ARGUMENT_KEYS['storage_name']}", flat=True))
    for name in list_stored_files(f"{STORAGE_PREFIX}/"):
        # The bucket may hold other programs' files too.
        is_upload = re.fullmatch(f"{STORAGE_PREFIX}/[0-9a-f]{{32}}", name)
        if is_upload and name not in names_in_use and default_storage.get_modified_time(name) < cutoff:
            delete_file(name)
