"""Creates, resizes and revokes invite links."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from annotation.accounts.models import User
from annotation.voting.models import Campaign, Event, Invite
from annotation.voting.services.campaigns import check_prolific_currency
from annotation.voting.services.locks import lock_campaign
from inference.errors import InputError


@transaction.atomic
def create_invite(campaign: Campaign, actor: User, *, days: int, capacity: int, for_prolific: bool) -> Invite:
    """Create a link that expires after `days`. Raise InputError if the campaign cannot use it."""
    if campaign.is_private:
        raise InputError("This campaign is private to its creator, who must first submit it for approval.")
    if for_prolific:
        if not campaign.completion_code:
            raise InputError("Enter Prolific’s completion code in the campaign’s settings first.")
        check_prolific_currency(campaign)
    expires_at = timezone.now() + timedelta(days=days)
    invite = campaign.invites.create(expires_at=expires_at, capacity=capacity, for_prolific=for_prolific)
    Event.objects.create(campaign=campaign, actor=actor, action="made an invite link", note=str(invite))
    return invite


def set_invite_capacity(invite: Invite, capacity: int, actor: User) -> None:
    """Set the invite's `capacity`. Lowering it does not remove existing enrolments."""
    with lock_campaign(invite.campaign_id) as campaign:
        if Invite.objects.filter(pk=invite.pk).exclude(capacity=capacity).update(capacity=capacity):
            note = f"{invite}: places = {capacity}"
            Event.objects.create(campaign=campaign, actor=actor, action="changed", note=note)
    invite.capacity = capacity


@transaction.atomic
def revoke_invite(invite: Invite, actor: User) -> None:
    """Refuse further enrolments by `invite`. Existing enrolments remain."""
    if Invite.objects.filter(pk=invite.pk, revoked_at=None).update(revoked_at=timezone.now()):
        Event.objects.create(campaign=invite.campaign, actor=actor, action="revoked", note=str(invite))
