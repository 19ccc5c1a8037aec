from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.accounts.models import User
from annotation.db.advisory_locks import is_advisory_lock_held
from inference.runtime.endpoints.usage import Usage

# Longer than a worker needs to start and to take a job.
WORKER_PICKUP_TIMEOUT = timedelta(seconds=30)


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = [Status.QUEUED, Status.RUNNING]


def get_job_lock_name(job_id: int) -> str:
    """Return the name of the advisory lock that a worker holds while it runs the job."""
    return f"job {job_id}"


def is_job_locked(job_id: int) -> bool:
    return is_advisory_lock_held(get_job_lock_name(job_id))


class JobQuerySet(models.QuerySet["Job"]):
    def filter_visible_to(self, user: User) -> JobQuerySet:
        return (
            self
            if user.is_admin
            else self.filter(models.Q(owner=user) | models.Q(visible_to_role__in=user.roles))
        )

    def filter_unfinished(self) -> JobQuerySet:
        return self.filter(status__in=UNFINISHED)

    def filter_unpaused(self) -> JobQuerySet:
        return self.exclude(paused_until__gt=timezone.now())


class Job(models.Model):
    kind = models.CharField(max_length=100)
    queue = models.CharField(max_length=30)
    title = models.TextField()
    arguments = models.JSONField(default=dict)
    key = models.TextField(blank=True, help_text="At most one unfinished job has each key.")
    owner = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="jobs")
    visible_to_role = models.CharField(
        max_length=20, blank=True, help_text="The lowest role that may read it."
    )
    url = models.TextField(blank=True, help_text="The page that shows its outcome.")

    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    resumed_from = models.FloatField(default=0, help_text="The progress when this attempt began.")
    message = models.TextField(blank=True, help_text="What it is doing now.")
    log = models.TextField(blank=True)
    checkpoint = models.JSONField(default=dict, help_text="The state from which it resumes.")
    result = models.JSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    attempts = models.PositiveIntegerField(default=0)
    outage_count = models.PositiveIntegerField(db_default=0, default=0, help_text="Retries after an outage.")
    endpoint_usage = models.JSONField(
        db_default={},
        default=dict,
        help_text="Endpoint requests and tokens, over all attempts.",
    )
    cancel_requested = models.BooleanField(default=False)

    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True, blank=True, help_text="When its id was last sent.")
    paused_until = models.DateTimeField(null=True, blank=True, help_text="The end of its retry backoff.")
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["queue"], condition=models.Q(status__in=UNFINISHED), name="unfinished_jobs")
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["key"],
                condition=models.Q(status__in=UNFINISHED) & ~models.Q(key=""),
                name="one_unfinished_job_a_key",
            )
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def usage_summary(self) -> str:
        return Usage(**self.endpoint_usage).format_summary()

    @property
    def seconds_left(self) -> float | None:
        attempt_progress = self.progress - self.resumed_from
        if self.status != Status.RUNNING or self.started_at is None or attempt_progress < 0.05:
            return None
        return (timezone.now() - self.started_at).total_seconds() * (1 - self.progress) / attempt_progress

    @property
    def waiting_reason(self) -> str:
        if self.finished or is_job_locked(self.pk):
            return ""
        if self.status == Status.RUNNING:
            return "Its worker stopped. It goes on when a worker takes it up."
        if self.paused_until and self.paused_until > timezone.now() - WORKER_PICKUP_TIMEOUT:
            return self.message
        queue_jobs = Job.objects.filter(queue=self.queue)
        running_ids = queue_jobs.filter(status=Status.RUNNING).values_list("pk", flat=True)
        if any(is_job_locked(job_id) for job_id in running_ids):
            return "Waiting for other jobs to finish."
        pickup_cutoff = timezone.now() - WORKER_PICKUP_TIMEOUT
        if self.created_at > pickup_cutoff or queue_jobs.filter(finished_at__gt=pickup_cutoff).exists():
            return "Waiting for a worker."
        return f"No worker has taken this job. An admin should start one for the “{self.queue}” queue."


class RunTime(models.Model):
    """Count and total duration of the successful jobs of a kind: counters that pruning does not decrease."""

    kind = models.CharField(max_length=100, primary_key=True)
    job_count = models.PositiveBigIntegerField(default=0)
    seconds = models.FloatField(default=0)

    def __str__(self) -> str:
        return self.kind


class PeriodicTaskSchedule(models.Model):
    """The next due time of a periodic task. It is stored, so that two beat processes cannot both queue it."""

    name = models.CharField(max_length=200, primary_key=True)
    due_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
