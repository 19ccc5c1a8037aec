"""Erases a crowdworker's personal data. Their votes and pay remain."""

import secrets

from axes.utils import reset as reset_sign_in_attempts
from django.db import transaction
from django.utils.crypto import salted_hmac

from annotation.accounts.models import Role, User
from annotation.files import normalize_text
from annotation.notifications.services import delete_subscription
from annotation.voting.models import Channel, Event, OutsideAccount, PayoutBatch, Skip
from annotation.voting.signals import worker_erased
from inference.errors import InputError

ERASED_ID_PATTERN = "^erased [0-9a-f]{64}$"


@transaction.atomic
def erase_worker(user: User, actor: User | None = None) -> None:
    """Remove the user's names, ids and notes, and deactivate the account.

    Raise InputError if they are not a crowdworker, or are in a payout batch that awaits payment.
    """
    if user.role != Role.CROWDWORKER:
        raise InputError(f"{user} is not a crowdworker. Change their role first.")
    # The batch's file would lose their line, and marking the batch paid would still count their amount.
    unpaid_batches = PayoutBatch.objects.filter(status=PayoutBatch.Status.UNPAID, is_opening_balance=False)
    if batch := unpaid_batches.filter(payouts__enrolment__worker=user).first():
        raise InputError(
            f"{batch} of “{batch.campaign}” includes {user} and is awaiting payment. "
            "Mark it paid or void it first."
        )
    # Enrolments are locked before the user's row, as a vote locks them, to avoid a deadlock.
    user.enrolments.update(
        prolific_pid="", prolific_study="", prolific_session="", resume_hash="", browser_hash="", reason=""
    )
    name = user.username
    reset_sign_in_attempts(username=name.lower())
    user.username, user.is_active, user.last_login = f"erased-{secrets.token_hex(5)}", False, None
    user.set_unusable_password()
    user.save()
    user.tokens.all().delete()
    delete_subscription(user)
    # Ids from imported files can be names. Label Studio's ids are numbers, which its sync still needs.
    file_accounts = user.outside_accounts.filter(channel=Channel.FILE).exclude(
        external_id__regex=ERASED_ID_PATTERN
    )
    tombstones = [
        OutsideAccount(channel=Channel.FILE, external_id=hash_erased_name(alias), worker=user)
        for alias in (name, *file_accounts.values_list("external_id", flat=True))
    ]
    file_accounts.delete()
    OutsideAccount.objects.bulk_create(tombstones, ignore_conflicts=True)
    user.outside_accounts.update(name="")
    Skip.objects.filter(worker=user).update(note="")
    Event.objects.filter(worker=user).update(note="")
    Event.objects.bulk_create(
        Event(campaign_id=enrolment.campaign_id, actor=actor, action="erased", worker=user)
        for enrolment in user.enrolments.all()
    )
    worker_erased.send(User, name=name, new_name=user.username)


def hash_erased_name(name: str) -> str:
    """Return a keyed hash of `name`, by which a later import recognizes the erased worker's votes."""
    return "erased " + salted_hmac("erased worker", normalize_text(name), algorithm="sha256").hexdigest()
