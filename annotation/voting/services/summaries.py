"""Caches the dashboard's statistics in `Summary` rows."""

from datetime import timedelta

from django.utils import timezone

from annotation.voting.models import Campaign, Summary
from annotation.voting.selectors.summaries import compute_summary

# Refreshing one campaign's summary uses at most this fraction of one core.
MAX_CPU_FRACTION = 0.05


def refresh_summary_if_stale(campaign: Campaign) -> None:
    """Store a new summary if there is none, or if the campaign has changed and MAX_CPU_FRACTION allows."""
    if cached := Summary.objects.filter(campaign=campaign).first():
        min_interval = timedelta(seconds=cached.statistics["seconds"] / MAX_CPU_FRACTION)
        if timezone.now() < cached.computed_at + min_interval or not _is_stale(campaign, cached):
            return
    Summary.objects.bulk_create(
        [compute_summary(campaign)],
        update_conflicts=True,
        unique_fields=["campaign"],
        update_fields=["statistics", "computed_at"],
    )


def _is_stale(campaign: Campaign, summary: Summary) -> bool:
    return (
        campaign.votes.filter(pk__gt=summary.statistics["last_vote"]).exists()
        or campaign.questions.filter(updated_at__gt=summary.computed_at).exists()
        or campaign.events.filter(created_at__gt=summary.computed_at).exists()
    )
