from collections.abc import Mapping

from celery import current_app
from django.db import IntegrityError, transaction
from django.utils import timezone

from annotation.accounts.models import User
from annotation.jobs.models import Job, Status
from annotation.jobs.registry import JOB_KINDS
from inference.errors import InputError


def start_job(
    kind: str,
    arguments: Mapping[str, object] | None = None,
    *,
    title: str,
    owner: User | None = None,
    visible_to_role: str = "",
    url: str = "",
    key: str = "",
) -> Job:
    """Create a job of `kind`, queue it when the transaction commits, and return it.

    `visible_to_role` may read it besides `owner` and admins. `url` is the page of its result. If an
    unfinished job has the same non-empty `key`, that job is returned instead.
    """
    fields = {
        "kind": kind,
        "queue": JOB_KINDS[kind].queue,
        "arguments": dict(arguments or {}),
        "title": title,
        "owner": owner,
        "visible_to_role": visible_to_role,
        "url": url,
    }
    if key:
        job, created = Job.objects.filter_unfinished().get_or_create(key=key, defaults=fields)
    else:
        job, created = Job.objects.create(**fields), True
    if created:
        send_on_commit(job)
    return job


def cancel_job(job: Job) -> None:
    """Cancel a queued job at once, and a running job at its next `report_progress`."""
    row = Job.objects.filter(pk=job.pk)
    row.filter(status=Status.QUEUED).update(status=Status.CANCELLED, finished_at=timezone.now())
    row.filter(status=Status.RUNNING).update(cancel_requested=True)
    job.refresh_from_db()


def retry_job(job: Job) -> None:
    """Requeue a failed or cancelled job, which resumes from its checkpoint.

    Raises InputError if it has another status, or if an unfinished job has its key.
    """
    retryable_row = Job.objects.filter(pk=job.pk, status__in=[Status.FAILED, Status.CANCELLED])
    try:
        with transaction.atomic():
            updated_count = retryable_row.update(
                status=Status.QUEUED,
                error="",
                attempts=0,
                outage_count=0,
                paused_until=None,
                cancel_requested=False,
                sent_at=None,
                finished_at=None,
            )
    except IntegrityError:
        raise InputError("Another job is already doing this work.") from None
    if not updated_count:
        raise InputError("Only a failed or cancelled job can be tried again.")
    job.refresh_from_db()
    send_on_commit(job)


def send_on_commit(job: Job) -> None:
    """Send the job's id to the broker after the commit. If that fails, `recover_jobs` sends it later."""
    transaction.on_commit(lambda: _send_job(job), robust=True)


def _send_job(job: Job) -> None:
    current_app.send_task("jobs.run", args=[job.pk], queue=job.queue, retry=False, ignore_result=True)
    Job.objects.filter(pk=job.pk).update(sent_at=timezone.now())
