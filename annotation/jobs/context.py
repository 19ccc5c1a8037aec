"""The interface between a job's function and its database row."""

import time
from dataclasses import asdict
from typing import Any

from django.db.models import F, Value
from django.db.models.functions import Concat, Right
from django.utils import timezone

from annotation.jobs.models import Job
from inference.progress import Progress, ignore_progress
from inference.runtime.endpoints.usage import Usage
from inference.text import replace_invalid_characters

MAX_LOG_LENGTH = 50_000
PROGRESS_INTERVAL_SECONDS = 0.5


class JobCancelled(BaseException):
    """Unwinds a cancelled job. It is not an Exception, so that no library's `except Exception` catches it."""


class JobContext:
    """The first argument of a job's function: its progress, log, checkpoint and endpoint usage."""

    def __init__(self, job: Job, on_progress: Progress = ignore_progress) -> None:
        self.job = job
        self.usage = Usage(**job.endpoint_usage)
        self._on_progress = on_progress
        self._row = Job.objects.filter(pk=job.pk)
        self._reported_at = float("-inf")

    @property
    def checkpoint(self) -> dict[str, Any]:
        """The last saved checkpoint of any attempt, or {}."""
        checkpoint: dict[str, Any] = self.job.checkpoint
        return checkpoint

    def save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store `checkpoint`. Call it in the transaction that stores a batch, for exactly-once work."""
        self._row.update(checkpoint=checkpoint)
        self.job.checkpoint = checkpoint

    def report_progress(self, fraction: float, message: str) -> None:
        """Store the completed `fraction`, at most every PROGRESS_INTERVAL_SECONDS for one `message`.

        Raises JobCancelled if the job was cancelled or deleted.
        """
        self._on_progress(fraction, message)
        if time.monotonic() - self._reported_at < PROGRESS_INTERVAL_SECONDS and message == self.job.message:
            return
        self._reported_at, self.job.message = time.monotonic(), message
        uncancelled_row = self._row.filter(cancel_requested=False)
        if not uncancelled_row.update(
            progress=min(max(fraction, 0), 1),
            message=replace_invalid_characters(message),
            endpoint_usage=asdict(self.usage),
        ):
            raise JobCancelled

    def append_log(self, line: str) -> None:
        """Append `line` to the job's log, which keeps its last MAX_LOG_LENGTH characters."""
        entry = f"{timezone.now():%H:%M:%S} {replace_invalid_characters(line)}\n"
        self._row.update(
            log=Right(Concat(F("log"), Value(entry), output_field=Job.log.field), MAX_LOG_LENGTH)
        )
