"""The payout ledger: what each worker has earned, has been paid and is owed."""

from collections import defaultdict
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from annotation.voting.models import Campaign, Enrolment, Payout, PayoutBatch, SubmissionStatus
from annotation.voting.models.workers import ERASED_USERNAME_PATTERN
from annotation.voting.money import truncate_to_cent


class Balance(NamedTuple):
    earned: Decimal
    paid: Decimal
    owed: Decimal


def get_campaign_balance(campaign: Campaign) -> Balance:
    """Return the totals over all of the campaign's workers."""
    paid = campaign.payout_batches.filter(status=PayoutBatch.Status.PAID).aggregate(
        paid=Sum("total", default=0)
    )["paid"]
    return Balance(campaign.spent, paid, campaign.spent - paid)


def annotate_balances(enrolments: QuerySet[Enrolment]) -> QuerySet[Any]:
    """Add `paid` and `owed` to each enrolment. An amount is owed until its batch is marked paid."""
    return enrolments.annotate(paid=_build_payout_total(Q(batch__status=PayoutBatch.Status.PAID))).annotate(
        owed=F("earned") - F("paid")
    )


def get_amounts_outside_files(campaign: Campaign) -> QuerySet[Enrolment, tuple[str, Decimal]]:
    """Return (Prolific id, amount) for what is owed and is not in the file of an unpaid batch."""
    is_in_unpaid_file = Q(batch__status=PayoutBatch.Status.UNPAID, batch__is_opening_balance=False)
    amount = F("earned") - _build_payout_total(Q(batch__status=PayoutBatch.Status.PAID) | is_in_unpaid_file)
    return get_payable_enrolments(campaign).annotate(amount=amount).values_list("prolific_pid", "amount")


def _build_payout_total(condition: Q) -> Coalesce:
    payouts = Payout.objects.filter(condition, enrolment=OuterRef("pk"))
    totals = payouts.values("enrolment").annotate(total=Sum("amount")).values("total")
    return Coalesce(Subquery(totals), Decimal(0))


def get_payable_enrolments(campaign: Campaign, *, include_rejected: bool = False) -> QuerySet[Enrolment]:
    """Return the enrolments with earnings, except erased and unmatched ones, whose ids Prolific rejects."""
    enrolments = (
        campaign.enrolments.filter(earned__gt=0)
        .exclude(prolific_matched=False)
        .exclude(worker__username__regex=ERASED_USERNAME_PATTERN)
        .order_by("pk")
    )
    return enrolments if include_rejected else enrolments.exclude(prolific_status=SubmissionStatus.REJECTED)


def get_unbatched_payouts(campaign: Campaign, *, include_rejected: bool = False) -> dict[str, list[Payout]]:
    """Return unsaved payouts for the earnings that are in no batch, by Prolific study id ("" for none)."""
    enrolments = get_payable_enrolments(campaign, include_rejected=include_rejected)
    payouts = defaultdict(list)
    batched = _build_payout_total(Q(batch__status__in=[PayoutBatch.Status.UNPAID, PayoutBatch.Status.PAID]))
    for enrolment in enrolments.annotate(batched=batched).defer("confusion_matrices"):
        if (amount := truncate_to_cent(enrolment.earned - enrolment.batched)) > 0:
            payouts[enrolment.prolific_study].append(Payout(enrolment=enrolment, amount=amount))
    return dict(payouts)


def get_unconfirmed_batches() -> QuerySet[PayoutBatch]:
    """Return the opening balances that no admin has marked paid or voided."""
    return PayoutBatch.objects.filter(is_opening_balance=True, status=PayoutBatch.Status.UNPAID)
