"""An uploaded file is previewed and imported by a job, so that no web process reads it."""

from dataclasses import asdict
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models.functions import Now
from django.urls import reverse

from annotation.accounts.models import User
from annotation.files import ReadOptions
from annotation.jobs.context import JobContext
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.jobs.storage import delete_file
from annotation.pool.import_export.parsing import read_pool_file
from annotation.pool.import_export.preview import preview_import
from annotation.pool.models import Upload
from annotation.pool.services.imports import import_pool
from annotation.voting.models import Campaign
from inference.errors import InputError

IMPORT_JOB = "pool.import"
MISSING_UPLOAD_MESSAGE = "That file is no longer waiting. It was imported, or is over a day old."


def store_upload(
    file: UploadedFile[bytes], owner: User, read_options: ReadOptions, campaign: Campaign | None
) -> Upload:
    return Upload.objects.create(
        owner=owner,
        name=file.name or "the file",
        file=file,
        read_options=asdict(read_options),
        campaign=campaign,
    )


@transaction.atomic
def start_import(upload: Upload, *, preview: bool) -> Job:
    """Return the job that previews or imports `upload`. Starting it twice gives the same job."""
    verb = "Preview" if preview else "Import"
    job = start_job(
        IMPORT_JOB,
        {"upload_id": upload.pk, "preview": preview},
        title=f"{verb} {upload.name}",
        owner=upload.owner,
        key=f"{verb} upload {upload.pk}",
    )
    job.url = reverse("pool:exchange", query={"job": job.pk})
    job.save(update_fields=["url"])
    return job


def process_upload(context: JobContext, upload_id: int, *, preview: bool) -> dict[str, Any]:
    """Preview or import the upload in a job, and return the fields of its `ImportReport`."""
    upload = Upload.objects.filter(pk=upload_id).first()
    if not context.checkpoint:
        if upload is None:
            raise InputError(MISSING_UPLOAD_MESSAGE)
        context.report_progress(0, "Reading the file")
        with upload.file.open("rb") as file:
            pool = read_pool_file(file, upload.name, ReadOptions.from_mapping(upload.read_options))
        context.report_progress(0.2, "Comparing it with the pool" if preview else "Importing")
        with transaction.atomic():
            if preview:
                Upload.objects.filter(pk=upload_id).update(previewed_at=Now())
                report = preview_import(pool)
            else:
                report = import_pool(
                    pool, context.job.owner, campaign=upload.campaign, previewed_at=upload.previewed_at
                )
            context.save_checkpoint(asdict(report))
    if upload and (not preview or context.checkpoint["errors"]):
        delete_upload(upload)
    return context.checkpoint


@transaction.atomic
def delete_upload(upload: Upload) -> None:
    delete_file(str(upload.file.name))
    upload.delete()
