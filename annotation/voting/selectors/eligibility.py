"""Determines whether a worker may be assigned questions in a campaign."""

from enum import StrEnum

from annotation.voting.models import Campaign, Channel, Enrolment
from annotation.voting.selectors.leases import has_available_work


class WorkerState(StrEnum):
    CONSENT = "consent"
    QUALIFYING = "qualifying"
    FAILED = "failed"
    VOTING = "voting"
    WAITING = "waiting"
    FINISHED = "finished"
    CLOSED = "closed"
    PAUSED = "paused"
    EXCLUDED = "excluded"
    CAMPAIGN_PAUSED = "campaign_paused"
    INVITE_REQUIRED = "invite_required"
    SUBMISSION_ENDED = "submission_ended"


_STATES_BY_ENROLMENT_STATUS: dict[str, WorkerState] = {
    Enrolment.Status.PAUSED: WorkerState.PAUSED,
    Enrolment.Status.EXCLUDED: WorkerState.EXCLUDED,
    Enrolment.Status.FAILED: WorkerState.FAILED,
}


def get_blocking_state(campaign: Campaign, enrolment: Enrolment) -> WorkerState | None:
    """Return the state that blocks the worker from new questions, or None."""
    if enrolment.has_ended_submission:
        return WorkerState.SUBMISSION_ENDED
    if state := _STATES_BY_ENROLMENT_STATUS.get(enrolment.status):
        return state
    if campaign.questions_per_person and enrolment.answered >= campaign.questions_per_person:
        return WorkerState.FINISHED
    if campaign.status == Campaign.Status.CLOSED or campaign.channel != Channel.PAGE:
        return WorkerState.CLOSED
    if campaign.status != Campaign.Status.OPEN:
        return WorkerState.CAMPAIGN_PAUSED
    if campaign.requires_invite and not enrolment.invite_id:
        return WorkerState.INVITE_REQUIRED
    if campaign.consent and not enrolment.consented_at:
        return WorkerState.CONSENT
    if enrolment.status == Enrolment.Status.QUALIFYING:
        return WorkerState.QUALIFYING if has_available_work(campaign) else WorkerState.WAITING
    return None
