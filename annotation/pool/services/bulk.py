"""Bulk actions on hypotheses, shared by the pages, the API and the commands."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import QuerySet, TextChoices

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.pool.models import Hypothesis
from annotation.pool.services.generation import start_generation, stop_generation
from annotation.pool.services.hypotheses import change_tags, restore_hypotheses, retire_hypotheses
from annotation.pool.services.sending import send_to_campaign
from annotation.pool.validation import DEFAULT_SAMPLE_COUNT
from annotation.voting.models import Campaign
from inference.errors import InputError


class Action(TextChoices):
    GENERATE = "generate", "Generate"
    STOP = "stop", "Stop generating"
    SEND = "send", "Send to campaign"
    TAG = "tag", "Add tags"
    UNTAG = "untag", "Remove tags"
    RETIRE = "retire", "Retire"
    RESTORE = "restore", "Restore"


SUMMARY_PREFIXES = {
    "generate": "Generating samples for",
    "stop": "Stopped generating for",
    "send": "Changed the campaign of",
    "tag": "Tagged",
    "untag": "Removed tags from",
    "retire": "Retired",
    "restore": "Restored",
}


@dataclass(frozen=True)
class ActionResult:
    action: str
    changed: int
    jobs: list[Job] = field(default_factory=list)
    sent_samples: int = 0

    def __str__(self) -> str:
        summary = (
            f"{SUMMARY_PREFIXES[self.action]} {self.changed:,} hypothes{'i' if self.changed == 1 else 'e'}s."
        )
        if self.action == Action.SEND:
            summary += f" Samples sent there: {self.sent_samples:,}."
        return summary


def apply_action(
    action: str,
    hypotheses: QuerySet[Hypothesis],
    user: User | None,
    *,
    tags: Sequence[str] = (),
    count: int = DEFAULT_SAMPLE_COUNT,
    campaign: Campaign | None = None,
) -> ActionResult:
    """Apply `action`, an `Action` value, to `hypotheses`. Raises `InputError` if it lacks an argument."""
    match action:
        case Action.GENERATE:
            jobs = start_generation(hypotheses, user, count, campaign)
            return ActionResult(action, sum(job.arguments["total"] for job in jobs), jobs)
        case Action.SEND:
            if campaign is None:
                raise InputError("Choose the campaign to send the samples to.")
            hypothesis_count, sample_count = send_to_campaign(hypotheses, campaign, user)
            return ActionResult(action, hypothesis_count, sent_samples=sample_count)
        case Action.TAG:
            return ActionResult(action, change_tags(hypotheses, user, add=tags))
        case Action.UNTAG:
            return ActionResult(action, change_tags(hypotheses, user, remove=tags))
    service = {"stop": stop_generation, "retire": retire_hypotheses, "restore": restore_hypotheses}[action]
    return ActionResult(action, service(hypotheses, user))
