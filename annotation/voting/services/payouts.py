"""Creates and settles payout batches."""

from django.utils import timezone

from annotation.accounts.models import User
from annotation.voting.models import Campaign, Event, Payout, PayoutBatch
from annotation.voting.money import format_money
from annotation.voting.selectors.payouts import get_unbatched_payouts
from annotation.voting.services.locks import lock_campaign
from inference.errors import InputError


def create_batch(
    campaign: Campaign, actor: User, prolific_study: str = "", *, include_rejected: bool = False
) -> PayoutBatch:
    """Batch the unbatched earnings in `prolific_study`, or outside Prolific if it is "".

    Raise InputError if nobody is owed a whole cent.
    """
    with lock_campaign(campaign.pk) as current:
        payouts = get_unbatched_payouts(current, include_rejected=include_rejected).get(prolific_study)
        if not payouts:
            recipients = f"in Prolific study {prolific_study}" if prolific_study else "outside Prolific"
            raise InputError(f"Nobody {recipients} is owed a cent or more that is not already in a batch.")
        batch = current.payout_batches.create(
            prolific_study=prolific_study,
            currency=current.currency,
            total=sum(payout.amount for payout in payouts),
        )
        for payout in payouts:
            payout.batch = batch
        Payout.objects.bulk_create(payouts)
        # An undo would return pay to the budget after the batch has claimed it.
        current.enrolments.filter(payouts__batch=batch).update(last_leases=[])
        _record_event(batch, actor, "created a payout batch")
    return batch


def set_batch_status(batch: PayoutBatch, status: str, actor: User) -> None:
    """Mark a batch paid or voided, which is final. A voided batch's amounts can be batched again."""
    with lock_campaign(batch.campaign_id):
        batch.refresh_from_db()
        if batch.status == status:
            return
        if batch.status != PayoutBatch.Status.UNPAID:
            raise InputError(f"{batch} is already {batch.status}, and cannot be marked {status}.")
        batch.status, batch.settled_at, batch.settled_by = status, timezone.now(), actor
        batch.save(update_fields=["status", "settled_at", "settled_by"])
        _record_event(batch, actor, f"marked a payout batch {status}")


def _record_event(batch: PayoutBatch, actor: User, action: str) -> None:
    note = f"{batch}: {format_money(batch.total, batch.currency)}"
    Event.objects.create(campaign_id=batch.campaign_id, actor=actor, action=action, note=note)
