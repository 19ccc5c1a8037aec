from datetime import timedelta

from django.utils import timezone

from annotation.jobs.registry import register_job, register_periodic_task
from annotation.voting.imports.uploads import IMPORT_JOB, delete_abandoned_uploads, run_import
from annotation.voting.models import Campaign, Lease, Rule
from annotation.voting.services.notifications import emit_due_events
from annotation.voting.services.prolific import sync_all_submissions
from annotation.voting.services.summaries import refresh_summary_if_stale
from annotation.voting.services.worker_models import fit_worker_model_if_due

register_job(IMPORT_JOB)(run_import)
register_periodic_task(3600)(delete_abandoned_uploads)
register_periodic_task(60)(emit_due_events)
register_periodic_task(60)(sync_all_submissions)


@register_periodic_task(15)
def fit_worker_models() -> None:
    for campaign in Campaign.objects.filter(rule=Rule.WEIGHTED):
        fit_worker_model_if_due(campaign)


@register_periodic_task(30)
def refresh_summaries() -> None:
    for campaign in Campaign.objects.all():
        refresh_summary_if_stale(campaign)


@register_periodic_task(3600)
def delete_expired_leases() -> None:
    """Delete the leases that expired over a day ago. Until then a delayed answer can still count."""
    Lease.objects.filter(expires_at__lt=timezone.now() - timedelta(days=1)).delete()
