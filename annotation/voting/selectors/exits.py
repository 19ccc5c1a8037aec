"""Determines how a Prolific participant who gets no more questions should end their submission."""

from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from annotation.voting.models import Campaign, Enrolment, Skip
from annotation.voting.selectors.eligibility import WorkerState

PROLIFIC_COMPLETION_URL = "https://app.prolific.com/submissions/complete?cc="

RETURN_ADVICE = "Please return your submission on Prolific."

# An adaptive campaign counts as out of work only this long after its last vote, since it may add questions.
NEXT_BATCH_TIMEOUT = timedelta(minutes=1)


class ProlificExit(NamedTuple):
    message: str
    code: str = ""
    is_completion: bool = False

    @property
    def url(self) -> str:
        return PROLIFIC_COMPLETION_URL + self.code if self.code else ""


def get_prolific_exit(campaign: Campaign, enrolment: Enrolment, state: WorkerState) -> ProlificExit | None:
    """Return the participant's message and code, or None outside Prolific and while they can continue."""
    if not enrolment.prolific_pid or state in (
        WorkerState.VOTING,
        WorkerState.CONSENT,
        WorkerState.QUALIFYING,
    ):
        return None
    if state == WorkerState.WAITING and _is_next_batch_expected(campaign):
        return None
    bonus_note = " What you earned is paid as a bonus." if enrolment.earned else ""
    if state == WorkerState.SUBMISSION_ENDED:
        return ProlificExit(
            "You can close this page. If this is a mistake, message the researcher on Prolific."
        )
    if campaign.completion_code and _has_completed(enrolment, state):
        message = "To finish, use the button, or enter this completion code on Prolific."
        return ProlificExit(message + bonus_note, campaign.completion_code, is_completion=True)
    if campaign.screen_out_code:
        message = "To leave, use the button, or enter this code on Prolific."
        return ProlificExit(message + bonus_note, campaign.screen_out_code)
    return ProlificExit("To leave, return your submission on Prolific." + bonus_note)


def _is_next_batch_expected(campaign: Campaign) -> bool:
    if not campaign.is_adaptive:
        return False
    last_vote_at = campaign.votes.order_by("-pk").values_list("cast_at", flat=True).first()
    return last_vote_at is not None and last_vote_at > timezone.now() - NEXT_BATCH_TIMEOUT


def _has_completed(enrolment: Enrolment, state: WorkerState) -> bool:
    """Return whether the participant passed any test and did all the work that was available."""
    if enrolment.status != Enrolment.Status.ACTIVE:
        return False
    if state not in (WorkerState.FINISHED, WorkerState.WAITING, WorkerState.CLOSED):
        return False
    skips = Skip.objects.filter(
        worker=enrolment.worker_id, question__campaign=enrolment.campaign_id, lease__isnull=False
    )
    return enrolment.answered > 0 or not skips.exists()
