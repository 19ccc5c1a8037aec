"""The campaign's row lock, which every write to its votes, leases or verdicts takes first.

A single lock keeps budgets and vote counts exact, and cannot be acquired in the wrong order.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.http import Http404

from annotation.accounts.models import User
from annotation.db.sql import fetch_instances
from annotation.voting.models import Campaign, Enrolment
from annotation.voting.selectors.enrolments import get_or_build_enrolment


@contextmanager
def lock_campaign(campaign_id: int) -> Iterator[Campaign]:
    """Yield the campaign, locked until the outermost transaction ends. Raise Campaign.DoesNotExist."""
    with transaction.atomic():
        # NO KEY does not block inserting questions, whose foreign key takes a share lock on this row.
        campaigns = fetch_instances(Campaign, "WHERE id = %s FOR NO KEY UPDATE", [campaign_id])
        if not campaigns:
            raise Campaign.DoesNotExist
        yield campaigns[0]


@contextmanager
def lock_enrolment(campaign_id: int, worker: User) -> Iterator[tuple[Campaign, Enrolment]]:
    """Lock the campaign and get or create the worker's enrolment. Raise Http404 if they may not enrol."""
    try:
        with lock_campaign(campaign_id) as campaign:
            enrolment = get_or_build_enrolment(campaign_id, worker)
            if enrolment.pk is None:
                enrolment.save()
            yield campaign, enrolment
    except Campaign.DoesNotExist:
        raise Http404 from None
