from datetime import timedelta

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.db.models import Exists, ManyToOneRel, OuterRef, Q
from django.utils import timezone

from annotation.db.advisory_locks import try_advisory_lock
from annotation.jobs.models import Job, Status, get_job_lock_name
from annotation.jobs.registry import JOB_KINDS, register_periodic_task
from annotation.jobs.services import send_on_commit
from annotation.notifications import outbox

# A broker may lose a message. A duplicate is harmless, because the job is then locked or finished.
RESEND_AFTER = timedelta(minutes=1)
PRUNE_BATCH_SIZE = 5000

register_periodic_task(5)(outbox.send_due_deliveries)
register_periodic_task(24 * 3600)(outbox.prune_delivery_log)


@register_periodic_task(5)
def recover_jobs() -> None:
    """Requeue the jobs whose worker died or whose message was lost."""
    running_jobs = Job.objects.filter(status=Status.RUNNING)
    for job_id in running_jobs.values_list("pk", flat=True):
        with try_advisory_lock(get_job_lock_name(job_id)) as is_abandoned:
            if is_abandoned:
                running_jobs.filter(pk=job_id).update(status=Status.QUEUED, sent_at=None)

    Job.objects.filter(status=Status.QUEUED, cancel_requested=True).update(
        status=Status.CANCELLED, finished_at=timezone.now()
    )

    needs_sending = Q(sent_at=None) | Q(sent_at__lt=timezone.now() - RESEND_AFTER)
    for job in (
        Job.objects.filter_unpaused().filter(needs_sending, status=Status.QUEUED).order_by("id").only("queue")
    ):
        send_on_commit(job)


@register_periodic_task(3600)
def prune_jobs() -> None:
    """Delete the jobs that finished over KEEP_JOBS_DAYS ago, unless retained or referenced by any row."""
    if settings.KEEP_JOBS_DAYS is None:
        return
    expired_jobs = Job.objects.filter(
        finished_at__lt=timezone.now() - timedelta(days=settings.KEEP_JOBS_DAYS)
    )
    expired_jobs = expired_jobs.exclude(
        kind__in=[name for name, kind in JOB_KINDS.items() if kind.is_retained]
    )
    for relation in Job._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            referencing_rows = relation.field.model._base_manager.filter(
                **{relation.field.name: OuterRef("pk")}
            )
            expired_jobs = expired_jobs.exclude(Exists(referencing_rows))
    with transaction.atomic():
        # The row lock keeps a job that is retried concurrently from being deleted while it runs.
        job_ids = list(expired_jobs.select_for_update().values_list("pk", flat=True)[:PRUNE_BATCH_SIZE])
        Job.objects.filter(pk__in=job_ids).only("pk").delete()


@register_periodic_task(24 * 3600)
def delete_expired_sessions() -> None:
    call_command("clearsessions")
