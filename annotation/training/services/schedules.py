"""Starts runs at an interval, once there are enough new verdicts."""

from datetime import timedelta

from django.db.models import Max
from django.utils import timezone

from annotation.jobs.models import Status
from annotation.pool.selectors.verified import count_verdicts_since
from annotation.registry.models import ModelRole
from annotation.training.base_models import check_base_model
from annotation.training.models import Schedule
from annotation.training.selectors import count_feedback_tasks, get_run_key, get_runs, resolve_base_model
from annotation.training.services.runs import start_retraining
from inference.errors import InputError

RETRY_BACKOFF = timedelta(minutes=15)
MAX_DOUBLINGS = 16


def save_schedule(schedule: Schedule) -> None:
    """Save `schedule`. Raise InputError if its base model cannot be tuned, unless it is only disabled."""
    is_base_unchanged = Schedule.objects.filter(role=schedule.role, base=schedule.base).exists()
    if schedule.base and (schedule.enabled or not is_base_unchanged):
        check_base_model(resolve_base_model(schedule.role, schedule.base))
    elif schedule.enabled:
        resolve_base_model(schedule.role, "")
    schedule.note = ""
    schedule.save()


def start_due_runs() -> None:
    """Start a run for each enabled schedule that is due, and update the note of each."""
    for schedule in Schedule.objects.filter(enabled=True):
        Schedule.objects.filter(pk=schedule.pk).update(note=_start_run_if_due(schedule))


def _start_run_if_due(schedule: Schedule) -> str:
    """Return the schedule's note: that a run has started, or why none has."""
    role_runs = get_runs().filter(key=get_run_key(schedule.role))
    interval = timedelta(hours=schedule.interval_hours)
    last_success = role_runs.filter(status=Status.DONE).values_list("created_at", flat=True).first()
    if last_success and (due_at := last_success + interval) > timezone.now():
        return f"Not before {due_at:%Y-%m-%d %H:%M} UTC."
    verdict_count = count_verdicts_since(last_success)
    if schedule.role == ModelRole.PROPOSER:
        verdict_count += count_feedback_tasks(last_success)
    if verdict_count < schedule.new_verdicts:
        return f"Waiting for verdicts: {verdict_count:,} of {schedule.new_verdicts:,} have come in."
    stopped_runs = role_runs.filter(status__in=[Status.FAILED, Status.CANCELLED])
    if last_success:
        stopped_runs = stopped_runs.filter(created_at__gt=last_success)
    if last_stop := stopped_runs.aggregate(time=Max("finished_at"))["time"]:
        # Without a backoff, a persistent failure would repeat every minute, and Cancel would start a new run.
        backoff = RETRY_BACKOFF * 2 ** min(stopped_runs.count() - 1, MAX_DOUBLINGS)
        if (due_at := last_stop + min(backoff, interval)) > timezone.now():
            return f"The last run failed or was cancelled. Trying again at {due_at:%Y-%m-%d %H:%M} UTC."
    try:
        start_retraining(schedule.role, base=schedule.base)
    except InputError as error:
        return str(error)
    return "A run has started."
