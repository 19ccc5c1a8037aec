"""An invite's URL and occupancy."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from annotation.voting.models import Campaign, Enrolment, Invite, Lease
from annotation.voting.models.workers import COMPLETED_SUBMISSION_STATUSES, ENDED_SUBMISSION_STATUSES

# Prolific substitutes these placeholders when a participant opens the study.
PROLIFIC_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


def build_invite_url(invite: Invite) -> str:
    """Return the absolute URL of `invite`, with the id placeholders if it is for Prolific."""
    query = PROLIFIC_QUERY if invite.for_prolific else ""
    return f"{settings.PUBLIC_URL}{reverse('voting:join', args=[invite.secret])}{query}"


def get_slot_holders(campaign: Campaign) -> QuerySet[Enrolment]:
    """Return the enrolments that count against their invite's `capacity`.

    All who joined by an ordinary link count. Prolific replaces participants who drop out, so its participants
    count only if they have completed (by our code or by Prolific's status), hold a lease, or joined within
    the lease time and have not left.
    """
    now = timezone.now()
    has_completed = Q(completed_at__isnull=False) | Q(prolific_status__in=COMPLETED_SUBMISSION_STATUSES)
    leases = Lease.objects.filter(campaign=campaign, worker=OuterRef("worker"), expires_at__gt=now)
    has_just_joined = Q(joined_at__gt=now - timedelta(seconds=campaign.lease_seconds), left_at=None)
    is_working = Q(status__in=[Enrolment.Status.ACTIVE, Enrolment.Status.QUALIFYING]) & (
        Exists(leases) | has_just_joined
    )
    holds_prolific_slot = (has_completed | is_working) & ~Q(prolific_status__in=ENDED_SUBMISSION_STATUSES)
    return campaign.enrolments.filter(Q(invite__for_prolific=False) | holds_prolific_slot).exclude(
        invite=None
    )


def is_full(invite: Invite) -> bool:
    return get_slot_holders(invite.campaign).filter(invite=invite).count() >= invite.capacity
