"""The Celery tasks. Queued messages hold their `name`s, which therefore never change."""

from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from annotation.db.advisory_locks import try_advisory_lock
from annotation.jobs.execution import run_job
from annotation.jobs.models import PeriodicTaskSchedule
from annotation.jobs.registry import PERIODIC_TASKS


@shared_task(name="jobs.run")
def run_queued_job(job_id: int) -> None:
    run_job(job_id)


@shared_task(name="jobs.tick")
def dispatch_periodic_tasks() -> None:
    """Queue each periodic task that is due."""
    now, schedules = timezone.now(), PeriodicTaskSchedule.objects
    schedules.bulk_create(
        [PeriodicTaskSchedule(name=name, due_at=now) for name in PERIODIC_TASKS], ignore_conflicts=True
    )
    for name, task in PERIODIC_TASKS.items():
        # One second early, so that a task whose interval equals the beat's does not skip every second tick.
        next_due_at = now + timedelta(seconds=task.interval_seconds - 1)
        if schedules.filter(name=name, due_at__lte=now).update(due_at=next_due_at):
            run_periodic_task.apply_async((name,), expires=max(task.interval_seconds, 60))


@shared_task(name="jobs.chore")
def run_periodic_task(name: str) -> None:
    if name not in PERIODIC_TASKS:
        return  # An earlier release queued it. Under its current name, the task has a schedule of its own.
    with try_advisory_lock(name) as is_acquired:
        if is_acquired:
            PERIODIC_TASKS[name].function()
