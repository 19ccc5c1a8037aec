"""Runs jobs, in a worker or in a command."""

import logging
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F
from django.utils import timezone

from annotation.db.advisory_locks import try_advisory_lock
from annotation.jobs.context import JobCancelled, JobContext
from annotation.jobs.models import Job, RunTime, Status, get_job_lock_name
from annotation.jobs.outages import Outage, find_outage
from annotation.jobs.registry import JOB_KINDS
from annotation.jobs.services import cancel_job
from annotation.notifications.events import EventType
from annotation.notifications.services import emit_event
from inference.errors import EndpointOutageError, InputError
from inference.progress import Progress, ignore_progress
from inference.runtime import current_models
from inference.runtime.endpoints.usage import check_request_limit, count_endpoint_requests, track_usage
from inference.text import replace_invalid_characters

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
RETRY_BACKOFF, MAX_RETRY_BACKOFF = timedelta(seconds=15), timedelta(minutes=10)
MAX_OUTAGE_RETRIES = 160  # About one day.
MAX_REQUESTED_DELAY_SECONDS = 24 * 3600
POLL_INTERVAL_SECONDS = 0.5


def run_job(job_id: int, on_progress: Progress = ignore_progress) -> bool:
    """Make one attempt at the job in this process. Return False if it is finished, paused or locked."""
    with try_advisory_lock(get_job_lock_name(job_id)) as is_acquired:
        row = Job.objects.filter(pk=job_id)
        if not is_acquired or not row.filter_unfinished().filter_unpaused().update(
            paused_until=None,
            status=Status.RUNNING,
            attempts=F("attempts") + 1,
            started_at=timezone.now(),
            resumed_from=F("progress"),
        ):
            return False
        job, start_time = row.get(), time.monotonic()
        result_fields = _run_attempt(context := JobContext(job, on_progress))
        with transaction.atomic():
            fields = {"message": "", "finished_at": timezone.now(), "endpoint_usage": asdict(context.usage)}
            job_exists = row.update(**(fields | result_fields))
            if result_fields["status"] == Status.FAILED and job_exists:
                # Without the title and the error, which may quote a text.
                data: dict[str, int | str] = {"job": job.pk, "kind": job.kind}
                emit_event(
                    EventType.JOB_FAILED, path=job.get_absolute_url(), data=data, user_ids=[job.owner_id]
                )
            if result_fields["status"] == Status.DONE:
                _record_run_time(job.kind, time.monotonic() - start_time)
        return True


def wait_for_job(job: Job, on_progress: Progress = ignore_progress) -> Job:
    """Run `job` in this process, or poll it if a worker has it, and return it when it has succeeded.

    Ctrl-C cancels it. Raises InputError if it failed or was cancelled.
    """
    try:
        while not job.finished:
            if not run_job(job.pk, on_progress):
                on_progress(job.progress, job.message)
                time.sleep(POLL_INTERVAL_SECONDS)
            job.refresh_from_db()
    except KeyboardInterrupt:
        cancel_job(job)
        run_job(job.pk)
        raise
    if job.status != Status.DONE:
        raise InputError(job.error or "The job was cancelled.")
    return job


def _record_run_time(kind: str, seconds: float) -> None:
    RunTime.objects.get_or_create(kind=kind)
    RunTime.objects.filter(kind=kind).update(job_count=F("job_count") + 1, seconds=F("seconds") + seconds)


def _run_attempt(context: JobContext) -> dict[str, object]:
    """Call the job's function, and return the job's new field values."""
    job = context.job
    if job.cancel_requested:
        return {"status": Status.CANCELLED}
    if job.attempts > MAX_ATTEMPTS:
        error = f"It was interrupted {MAX_ATTEMPTS} times. See its log, and check memory and disk space."
        return {"status": Status.FAILED, "error": error}
    try:
        if job.attempts > 1:
            context.append_log("Resumed after an interruption.")
        _check_request_estimate(context)
        with track_usage(context.usage):
            result = JOB_KINDS[job.kind].function(context, **job.arguments)
        # Stored here, so that a result that is not JSON fails the job like any other error.
        Job.objects.filter(pk=job.pk).update(result=result)
    except JobCancelled:
        return {"status": Status.CANCELLED}
    except Exception as error:
        if (outage := find_outage(error)) and job.outage_count < MAX_OUTAGE_RETRIES:
            return _requeue_after_outage(context, outage)
        if isinstance(error, InputError | EndpointOutageError):
            return {"status": Status.FAILED, "error": replace_invalid_characters(str(error))}
        if isinstance(error, OperationalError | InterfaceError):
            # An outage or a deadlock is transient. The job stays running until `recover_jobs` requeues it.
            with suppress(OperationalError, InterfaceError):
                context.append_log(f"The database failed: {error}")
            raise
        logger.exception("Job %s (%s) failed", job.pk, job.kind)
        return {
            "status": Status.FAILED,
            "error": replace_invalid_characters(f"{type(error).__name__}: {error}"),
        }
    return {"status": Status.DONE, "progress": 1}


def _check_request_estimate(context: JobContext) -> None:
    estimate_calls = JOB_KINDS[context.job.kind].estimate_calls
    # An attempt that resumes has only part of the work left, and the limit itself still applies to it.
    if estimate_calls is None or context.usage.request_count:
        return
    if request_count := count_endpoint_requests(current_models(), estimate_calls(**context.job.arguments)):
        context.append_log(f"Estimated endpoint requests: {request_count:,}.")
        check_request_limit(request_count)


def _requeue_after_outage(context: JobContext, outage: Outage) -> dict[str, object]:
    """Return the job's new fields. The backoff grows, since each attempt may fill the disk again."""
    job, message = context.job, f"Waiting for {outage.condition}."
    logger.warning("Job %s (%s) waits for %s", job.pk, job.kind, outage.condition)
    context.append_log(message)
    backoff = min((job.outage_count + 1) * RETRY_BACKOFF, MAX_RETRY_BACKOFF)
    requested_delay = timedelta(seconds=min(outage.min_delay_seconds, MAX_REQUESTED_DELAY_SECONDS))
    return {
        "status": Status.QUEUED,
        "message": message,
        "attempts": job.attempts - 1,
        "outage_count": job.outage_count + 1,
        "paused_until": timezone.now() + max(backoff, requested_delay),
        "sent_at": None,
        "finished_at": None,
    }
