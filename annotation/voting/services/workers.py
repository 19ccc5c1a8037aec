"""Changes a worker's status, and maps accounts on other channels to users."""

import secrets

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.utils import timezone

from annotation.accounts.models import Role, User
from annotation.accounts.services import create_user
from annotation.voting.models import Campaign, Enrolment, Event, OutsideAccount, Question, Skip, Vote
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.verdicts import refresh_verdicts_in_batches
from inference.errors import InputError

# The statuses that an admin can set, with the action that the audit trail records.
STATUS_ACTIONS: dict[str, str] = {
    Enrolment.Status.ACTIVE.value: "resumed",
    Enrolment.Status.PAUSED.value: "paused",
    Enrolment.Status.EXCLUDED.value: "excluded",
}


def set_enrolment_status(enrolment: Enrolment, status: str, actor: User | None, reason: str = "") -> None:
    """Pause, exclude or resume a worker. Exclusion recomputes their verdicts, and leaves their pay."""
    with lock_campaign(enrolment.campaign_id) as campaign:
        enrolment.refresh_from_db()
        if enrolment.status == status:
            return
        if Enrolment.Status.EXCLUDED in (status, enrolment.status):
            _set_votes_excluded(campaign, enrolment.worker_id, status == Enrolment.Status.EXCLUDED)
        enrolment.status, enrolment.reason = status, reason
        if status == Enrolment.Status.ACTIVE:
            enrolment.reason, enrolment.resumed_at = "", timezone.now()
        enrolment.save(update_fields=["status", "reason", "resumed_at"])
        Event.objects.create(
            campaign=campaign,
            actor=actor,
            action=STATUS_ACTIONS[status],
            worker=enrolment.worker,
            note=reason,
        )


def _set_votes_excluded(campaign: Campaign, worker_id: int, is_excluded: bool) -> None:
    votes, leases = campaign.votes.filter(worker=worker_id), campaign.leases.filter(worker=worker_id)
    votes.update(excluded=is_excluded)
    if is_excluded:
        leases.update(excluded=True)
    else:
        leases.delete()  # Their slots may have been leased to other workers.
    refresh_verdicts_in_batches(campaign, Question.objects.filter(pk__in=votes.values("question")))
    # Forces a refit, since the other workers' confusion matrices depend on these votes.
    campaign.fitted_vote_count = 0
    campaign.save(update_fields=["fitted_vote_count"])


def add_crowdworker(prefix: str) -> User:
    """Create a crowdworker without a password, whose username is `prefix` and a random suffix."""
    return create_user(f"{prefix}-{secrets.token_hex(5)}", Role.CROWDWORKER)


@transaction.atomic
def get_or_create_external_worker(channel: str, external_id: str, name: str = "") -> User:
    """Return the user of an account on another channel. A new account gets a placeholder user."""
    defaults = {"name": name[:200], "worker": lambda: add_crowdworker(channel.replace("_", "-"))}
    accounts = OutsideAccount.objects.select_related("worker")
    return accounts.get_or_create(channel=channel, external_id=external_id, defaults=defaults)[0].worker


@transaction.atomic
def link_account(account: OutsideAccount, user: User) -> None:
    """Transfer the account's votes, skips and pay to `user`. Of two votes on a question, the earlier counts.

    Raise InputError if the account is already linked to another user.
    """
    account.refresh_from_db()
    placeholder = account.worker
    if placeholder == user:
        return
    if account.linked:
        raise InputError(
            f"{account} is already linked to {placeholder}, and their votes cannot be separated."
        )
    for enrolment in placeholder.enrolments.order_by("campaign"):
        _merge_enrolment(enrolment, user)
    skipped_ids = Skip.objects.filter(worker=user).values("question")
    Skip.objects.filter(worker=placeholder).exclude(question__in=skipped_ids).update(worker=user)
    Skip.objects.filter(worker=placeholder).delete()
    placeholder.outside_accounts.update(worker=user, linked=True)
    placeholder.is_active = False
    placeholder.save(update_fields=["is_active"])
    account.refresh_from_db()


def _merge_enrolment(source: Enrolment, user: User) -> None:
    """Merge `source` into the enrolment of `user` in the same campaign, and delete it."""
    with lock_campaign(source.campaign_id) as campaign:
        source.refresh_from_db()
        target, _ = Enrolment.objects.get_or_create(campaign=campaign, worker=user)
        votes = Vote.objects.filter(campaign=campaign, worker__in=[source.worker_id, user.pk])
        eligible_votes = (
            votes.filter_live().exclude(question__author=user).order_by("question", "cast_at", "pk")
        )
        earliest_ids = eligible_votes.distinct("question").values("pk")
        votes.filter_live().exclude(pk__in=earliest_ids).update(retracted_at=timezone.now())
        if source.status == Enrolment.Status.EXCLUDED:
            target.status, target.reason = source.status, source.reason
        votes.update(worker=user, excluded=target.status == Enrolment.Status.EXCLUDED)
        totals = votes.aggregate(
            earned=Sum("pay", default=0), answered=Count("pk", filter=Q(retracted_at=None))
        )
        target.earned, target.answered = totals["earned"], totals["answered"]
        target.save()
        source.payouts.update(enrolment=target)
        source.delete()
        refresh_verdicts_in_batches(campaign, Question.objects.filter(pk__in=votes.values("question")))
        Event.objects.create(campaign=campaign, action="linked an account to", worker=user)
