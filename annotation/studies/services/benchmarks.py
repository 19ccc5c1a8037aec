"""Run benchmark tasks as jobs. A job's arguments contain its texts, so workers need no shared disk."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from hashlib import blake2b
from typing import Any

from annotation.jobs.models import Job, Status
from annotation.jobs.services import cancel_job, retry_job, start_job
from inference.benchmarks.descriptions.tasks import Task
from inference.errors import InputError
from inference.progress import Progress

UNSUCCESSFUL_STATUSES = (Status.FAILED, Status.CANCELLED)


@contextmanager
def run_tasks_on_workers(
    kind: str, tasks: Sequence[Task], options: Mapping[str, object], progress: Progress
) -> Iterator[list[dict[str, Any]]]:
    """Start a job of `kind` for each task, wait for all of them, and yield their results.

    `options` are further job arguments. A repeated call reuses the jobs until the `with` block has exited
    without an error. KeyboardInterrupt cancels them. Raises InputError if a job fails or is cancelled.
    """
    job_ids: list[int] = []
    try:
        for task in tasks:
            job_ids.append(_get_or_start_job(kind, task, options))
        jobs = _wait_for_jobs(job_ids, progress)
    except KeyboardInterrupt:
        for job in Job.objects.filter_unfinished().filter(pk__in=job_ids):
            cancel_job(job)
        raise
    yield [json.loads(job.result or "") for job in jobs]
    Job.objects.filter(pk__in=job_ids).update(key="", arguments={})


def _get_or_start_job(kind: str, task: Task, options: Mapping[str, object]) -> int:
    arguments = {"task": asdict(task), **options}
    key = f"{kind} {blake2b(json.dumps(arguments).encode(), digest_size=12).hexdigest()}"
    job = Job.objects.filter(key=key).first()
    if job is None:
        job = start_job(kind, arguments, title=f"Benchmark task {task.id}", key=key)
    elif job.status in UNSUCCESSFUL_STATUSES:
        retry_job(job)
    return job.pk


def _wait_for_jobs(job_ids: list[int], progress: Progress) -> list[Job]:
    while True:
        jobs_by_id = Job.objects.defer("arguments").in_bulk(job_ids)
        jobs = [jobs_by_id[pk] for pk in job_ids]
        if not (unfinished_jobs := [job for job in jobs if not job.finished]):
            break
        summary = f"{len(jobs) - len(unfinished_jobs)} of {len(jobs)} tasks have ended."
        progress(
            sum(job.progress for job in jobs) / len(jobs), f"{summary} {unfinished_jobs[0].waiting_reason}"
        )
        time.sleep(0.5)
    if unsuccessful_jobs := [job for job in jobs if job.status in UNSUCCESSFUL_STATUSES]:
        raise InputError(
            f"{unsuccessful_jobs[0]}: {unsuccessful_jobs[0].error or 'It was cancelled.'} "
            f"Run the command again to repeat the tasks that have no result ({len(unsuccessful_jobs)})."
        )
    return jobs
