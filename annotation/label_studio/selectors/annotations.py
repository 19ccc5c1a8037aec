from dataclasses import dataclass
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery

from annotation.label_studio.models import HELD_RETRACTIONS, Annotation, Outcome
from annotation.voting.models import Channel, OutsideAccount
from annotation.voting.services.votes import MIN_SKIPS_FOR_REVIEW

# How `services.votes` handles each irregular outcome, as the page explains it.
OUTCOME_RULES = {
    Outcome.SKIP: f"No vote. A question that {MIN_SKIPS_FOR_REVIEW} people skip goes to a curator.",
    Outcome.EMPTY: "No vote. The question is offered to someone else.",
    Outcome.UNKNOWN_CHOICE: "No vote. The question is offered to someone else.",
    Outcome.SECOND_VOTE: "The person’s first vote stands. The second counts only if the first is deleted.",
    Outcome.SURPLUS: "Kept unpaid. It counts only if an earlier vote goes.",
    Outcome.OWN_SAMPLE: "No vote. The question is offered to someone else.",
    Outcome.SOMEONE_ELSE: "The author’s own last answer stands. If we never saw one, there is no vote.",
}


@dataclass(frozen=True)
class OutcomeSummary:
    outcome: str
    label: str
    rule: str
    count: int


def get_accounts() -> QuerySet[OutsideAccount]:
    return OutsideAccount.objects.filter(channel=Channel.LABEL_STUDIO)


def get_held_annotations() -> QuerySet[Annotation]:
    """Return the deleted or emptied annotations whose retraction waits for an admin's decision."""
    return Annotation.objects.filter(retraction__in=HELD_RETRACTIONS)


def get_irregular_annotations() -> QuerySet[Annotation]:
    """Return the annotations that did not become an ordinary vote."""
    return Annotation.objects.exclude(outcome=Outcome.VOTE)


def summarize_irregular_outcomes() -> list[OutcomeSummary]:
    counts = dict(get_irregular_annotations().values_list("outcome").annotate(Count("pk")))
    return [
        OutcomeSummary(outcome.value, str(outcome.label), rule, counts.get(outcome, 0))
        for outcome, rule in OUTCOME_RULES.items()
    ]


def add_display_fields(annotations: QuerySet[Annotation]) -> QuerySet[Annotation, Any]:
    """Return `annotations` newest first, with `account_name`, and with their question and campaign joined."""
    account_names = get_accounts().filter(external_id=OuterRef("account")).values("name")
    annotated = annotations.annotate(account_name=Subquery(account_names))
    return annotated.select_related("task__project__campaign", "task__question").order_by("-pk")
