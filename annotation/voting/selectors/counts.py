"""Uncached counts for the home page."""

from django.db.models import Sum

from annotation.voting.models import Campaign, Enrolment, Question
from annotation.voting.selectors.payouts import get_unconfirmed_batches


def count_open_questions() -> int:
    return Question.objects.filter(
        status=Question.Status.OPEN, gold_answer="", campaign__status=Campaign.Status.OPEN
    ).count()


def count_live_votes() -> int:
    return int(Enrolment.objects.aggregate(votes=Sum("answered", default=0))["votes"])


def count_flagged_questions() -> int:
    return Question.objects.exclude(flag="").filter(campaign__approved=True).count()


def count_pending_campaigns() -> int:
    return Campaign.objects.filter(status=Campaign.Status.PENDING).count()


def count_unconfirmed_payout_batches() -> int:
    return get_unconfirmed_batches().count()
