"""Enrolment by an invite link, consent, and resume links.

A request that signs a guest in carries a `browser_key`, a secret from a cookie that the response deletes.
If that response is lost, the browser repeats the request with the same key and gets the same account.
"""

import hashlib
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from annotation.accounts.models import Role, User
from annotation.voting import prolific_client
from annotation.voting.models import Campaign, Channel, Enrolment, Event, Invite
from annotation.voting.models.campaigns import new_secret
from annotation.voting.selectors.exits import RETURN_ADVICE
from annotation.voting.selectors.invites import is_full
from annotation.voting.selectors.leases import has_available_work
from annotation.voting.services.locks import lock_campaign, lock_enrolment
from annotation.voting.services.prolific import ProlificIds, sync_submissions, verify_submission
from annotation.voting.services.workers import add_crowdworker
from inference.errors import InputError

STANDARD_CONSENT = (
    "You will read short texts and answer a question about each. Some texts were written by a computer, and "
    "some may be unpleasant: you can skip or report any of them.\n\n"
    "We store your answers, how long they took and, if you come from Prolific, your Prolific ids. The "
    "answers are used for research and to train computer models. Some questions check attention.\n\n"
    "You can stop at any time and keep what you have earned. To have your ids erased, ask the researcher."
)

RESUME_LINK_HOURS = 24


def find_enrolment(invite: Invite, user: User | None, ids: ProlificIds, browser_key: str) -> Enrolment | None:
    """Return the enrolment that this browser already has. Prolific ids alone do not authenticate."""
    if user is None:
        enrolment = _find_by_browser_key(invite.secret, browser_key, invite.campaign_id)
    else:
        enrolment = user.enrolments.filter(campaign=invite.campaign_id).first()
        if enrolment and not enrolment.invite_id and invite.campaign.requires_invite:
            return None
    if enrolment and enrolment.prolific_pid != ids.participant and invite.for_prolific:
        raise InputError("Someone else has joined this study in this browser. Open it in a private window.")
    return enrolment


def check_invite(invite: Invite, ids: ProlificIds, *, check_capacity: bool = True) -> None:
    """Raise InputError, with a message for the participant, if `invite` cannot admit a new one."""
    campaign = invite.campaign
    if ids.participant and campaign.enrolments.filter(prolific_pid=ids.participant).exists():
        raise InputError(
            "This Prolific id has already joined. Go on in the browser where you started, message the "
            "researcher for a link to resume, or return your submission."
        )
    if not invite.is_valid:
        reason = "This link has expired or was withdrawn."
    elif campaign.status != Campaign.Status.OPEN or campaign.channel != Channel.PAGE:
        reason = "This study is not open just now."
    elif check_capacity and is_full(invite):
        reason = "All places in this study are taken."
    elif (invite.for_prolific or campaign.qualify) and not has_available_work(campaign):
        reason = "This study has no work for you just now."
    else:
        return
    raise InputError(f"{reason} {RETURN_ADVICE if invite.for_prolific else 'Ask whoever sent you the link.'}")


def check_invite_before_consent(invite: Invite, ids: ProlificIds) -> None:
    """Check `invite` before consent. With a Prolific token, capacity is checked later, after a sync."""
    check_invite(invite, ids, check_capacity=not (invite.for_prolific and prolific_client.is_configured()))


def join_campaign(invite: Invite, user: User | None, ids: ProlificIds, browser_key: str = "") -> Enrolment:
    """Enrol a participant who has consented, as a new guest if `user` is None, or raise InputError."""
    # Requests to Prolific must not hold the campaign's lock.
    prolific_status = verify_submission(invite.campaign, ids)
    if prolific_status and is_full(invite):
        sync_submissions(invite.campaign_id)
    with lock_campaign(invite.campaign_id) as campaign:
        invite.refresh_from_db()
        invite.campaign = campaign
        if enrolment := find_enrolment(invite, user, ids, browser_key):
            return enrolment
        check_invite(invite, ids)
        common_fields = {
            "invite": invite,
            "consented_at": timezone.now(),
            "prolific_pid": ids.participant,
            "prolific_study": ids.study,
            "prolific_session": ids.submission,
            "prolific_status": prolific_status,
            "prolific_matched": True if prolific_status else None,
        }
        new_fields = {
            "status": Enrolment.Status.QUALIFYING if campaign.qualify else Enrolment.Status.ACTIVE,
            "is_guest": user is None,
            "browser_hash": _hash_browser_key(invite.secret, browser_key) if user is None else "",
        }
        enrolment, _ = campaign.enrolments.update_or_create(
            worker=user or add_crowdworker("guest"),
            defaults=common_fields,
            create_defaults=common_fields | new_fields,
        )
        return enrolment


def record_consent(campaign_id: int, worker: User) -> None:
    """Store the time of the worker's first consent. Raise Http404 if they may not enrol."""
    with lock_enrolment(campaign_id, worker) as (_, enrolment):
        enrolment.consented_at = enrolment.consented_at or timezone.now()
        enrolment.save(update_fields=["consented_at"])


@transaction.atomic
def create_resume_url(enrolment: Enrolment, actor: User) -> str:
    """Return a single-use sign-in link for a guest, and end their sessions. Raise InputError for others."""
    worker = enrolment.worker
    if not _is_active_guest(worker):
        raise InputError(f"{worker} is not an active guest. Give them a password link under People.")
    secret = new_secret()
    worker.enrolments.update(resume_hash="", browser_hash="")
    enrolment.resume_hash = _hash_secret(secret)
    enrolment.resume_expires_at = timezone.now() + timedelta(hours=RESUME_LINK_HOURS)
    enrolment.save(update_fields=["resume_hash", "resume_expires_at"])
    # Changing the password hash invalidates the sessions, and each unusable password is random.
    worker.set_unusable_password()
    worker.save(update_fields=["password"])
    worker.tokens.all().delete()
    Event.objects.create(campaign=enrolment.campaign, actor=actor, action="reissued a link to", worker=worker)
    return f"{settings.PUBLIC_URL}{reverse('voting:resume', args=[secret])}"


def consume_resume_secret(secret: str, browser_key: str) -> Enrolment:
    """Consume a resume link and return its enrolment. Raise InputError if it is used or expired."""
    redeemable = Enrolment.objects.filter(
        resume_hash=_hash_secret(secret), resume_expires_at__gt=timezone.now()
    )
    enrolment = redeemable.first()
    if not (
        enrolment and redeemable.update(resume_hash="", browser_hash=_hash_browser_key(secret, browser_key))
    ):
        enrolment = _find_by_browser_key(secret, browser_key)
    if not (enrolment and _is_active_guest(enrolment.worker)):
        raise InputError("This link has been used or has expired. Ask the researcher for a new one.")
    return enrolment


def _find_by_browser_key(
    link_secret: str, browser_key: str, campaign_id: int | None = None
) -> Enrolment | None:
    if not browser_key:
        return None
    enrolments = Enrolment.objects.filter(browser_hash=_hash_browser_key(link_secret, browser_key))
    enrolment = (enrolments.filter(campaign=campaign_id) if campaign_id else enrolments).first()
    return enrolment if enrolment and _is_active_guest(enrolment.worker) else None


def _is_active_guest(worker: User) -> bool:
    is_passwordless_worker = (
        worker.is_active and worker.role == Role.CROWDWORKER and not worker.has_usable_password()
    )
    return is_passwordless_worker and worker.enrolments.filter(is_guest=True).exists()


def _hash_browser_key(link_secret: str, browser_key: str) -> str:
    return _hash_secret(f"{link_secret} {browser_key}") if browser_key else ""


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
