"""The status of a check by people, for the result page, the check's page, the list and the API."""

from dataclasses import dataclass

from annotation.jobs.models import Status
from annotation.studies.models import Check
from annotation.studies.selectors.checks import CheckMeasurement
from annotation.voting.models import Campaign


@dataclass(frozen=True)
class CheckStatus:
    name: str
    message: str
    css_class: str = "warning"  # of its badge or notice

    @property
    def is_active(self) -> bool:
        """Whether the check takes votes, or will after its job has run or an admin has acted."""
        return self in (DRAWING, PENDING, RUNNING, PAUSED, EXHAUSTED)


DRAWING = CheckStatus("drawing", "The texts for a check by people are being drawn.", "info")
FAILED = CheckStatus(
    "failed", "Drawing the texts failed or was cancelled, so nobody is being asked.", "error"
)
PENDING = CheckStatus(
    "pending", "Nobody is asked until an admin has approved the campaign’s budget and channel."
)
DECLINED = CheckStatus("declined", "An admin declined this check, so nobody was asked.")
RUNNING = CheckStatus("running", "People are checking this.", "info")
PAUSED = CheckStatus("paused", "The campaign is paused, so nobody is being asked.")
EXHAUSTED = CheckStatus("exhausted", "The campaign’s budget is spent, so nobody is being asked.")
CLOSED = CheckStatus("closed", "The campaign was closed before every question was decided.")
STOPPED = CheckStatus("stopped", "The undecided questions were withdrawn or wait for a curator.")
FINISHED = CheckStatus("finished", "People have finished checking this.", "success")
STATUSES = (DRAWING, FAILED, PENDING, DECLINED, RUNNING, PAUSED, EXHAUSTED, CLOSED, STOPPED, FINISHED)


def get_campaign_status(campaign: Campaign) -> CheckStatus:
    """Return whether the open questions of `campaign` are being asked, and otherwise why not."""
    if campaign.status == Campaign.Status.PENDING:
        return PENDING
    if campaign.status == Campaign.Status.CLOSED:
        return CLOSED if campaign.approved else DECLINED
    if campaign.status == Campaign.Status.PAUSED:
        return PAUSED
    if campaign.budget is not None and campaign.budget - campaign.spent < campaign.pay_per_vote:
        return EXHAUSTED
    return RUNNING


def get_check_status(check: Check, measurement: CheckMeasurement) -> CheckStatus:
    """Return the status of `check`, from its `measurement`, its job and its campaign."""
    campaign_status = get_campaign_status(check.campaign)
    if measurement.question_count and measurement.decided_count == measurement.question_count:
        return FINISHED
    if campaign_status in (DECLINED, CLOSED):
        return campaign_status
    if not measurement.question_count:
        return DRAWING if check.job and check.job.status in (Status.QUEUED, Status.RUNNING) else FAILED
    return campaign_status if measurement.open_count else STOPPED


def explain_question_count(check: Check, measurement: CheckMeasurement) -> str:
    """Return why the check asks fewer questions than were requested, or "" if it does not."""
    if not 0 < measurement.question_count < check.count:
        return ""
    groups_per_item = 1 if check.mode == Check.Mode.PAIRS else 2
    texts_per_group = measurement.sample_size // groups_per_item
    sentences = [f"It asks {measurement.question_count} of the {check.count} questions that were requested."]
    if measurement.sample_size < check.count:
        sentences.append("Both groups give the same number of texts.")
    if texts_per_group < check.count // groups_per_item:
        sentences.append(
            f"The smaller group has only {texts_per_group} held-out texts that people can be shown."
        )
    if copy_count := measurement.sample_size - measurement.question_count:
        sentences.append(f"Copies of a question are asked once and counted each time ({copy_count} copies).")
    return " ".join(sentences)
