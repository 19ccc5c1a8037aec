"""Looks up a worker's enrolment, without creating one."""

from django.db.models import QuerySet
from django.http import Http404

from annotation.accounts.models import User
from annotation.db.sql import fetch_instances
from annotation.voting.models import Campaign, Enrolment
from annotation.voting.selectors.campaigns import get_visible_campaigns


def get_or_build_enrolment(campaign_id: int, worker: User) -> Enrolment:
    """Return the worker's enrolment, or an unsaved one. Raise Http404 if they have none and may not enrol."""
    clauses = "WHERE campaign_id = %s AND worker_id = %s"
    if enrolments := fetch_instances(Enrolment, clauses, [campaign_id, worker.pk]):
        return enrolments[0]
    if not get_visible_campaigns(worker).filter(pk=campaign_id).exists():
        raise Http404
    return Enrolment(campaign_id=campaign_id, worker=worker)


def get_unmatched_enrolments(campaign: Campaign) -> QuerySet[Enrolment]:
    """Return the enrolments whose ids Prolific does not list, and that are not excluded yet."""
    return campaign.enrolments.filter(prolific_matched=False).exclude(status=Enrolment.Status.EXCLUDED)
