"""Derives notification events from the campaigns' state, which keeps them off the voting path.

Each event's key identifies its cause, and an event with a known key is dropped. Keys are pruned with the
delivery log, so causes older than MAX_CAUSE_AGE are ignored.
"""

from datetime import datetime, timedelta

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from annotation.accounts.models import Role
from annotation.notifications.events import EventType
from annotation.notifications.services import emit_event
from annotation.voting.models import Campaign, Channel, Enrolment, Question
from annotation.voting.selectors.counts import count_flagged_questions

MAX_CAUSE_AGE = timedelta(days=7)


def emit_due_events() -> None:
    """Emit the approval, work, budget, completion and review events that are due. It is idempotent."""
    statuses = [Campaign.Status.PENDING, Campaign.Status.OPEN]
    for campaign in Campaign.objects.filter(status__in=statuses, is_private=False):
        if campaign.status == Campaign.Status.PENDING:
            if _is_recent(_get_last_status_change(campaign)):
                _emit_campaign_event(EventType.APPROVAL_WAITING, campaign, "")
            continue
        is_funded = campaign.budget is None or campaign.budget - campaign.spent >= campaign.pay_per_vote
        if is_funded:
            _emit_work_waiting(campaign)
        elif _is_recent(campaign.votes.order_by("-pk").values_list("cast_at", flat=True).first()):
            _emit_campaign_event(EventType.BUDGET_SPENT, campaign, campaign.budget)
        _emit_campaign_done(campaign)
    if question_count := count_flagged_questions():
        emit_event(
            EventType.REVIEW_WAITING,
            path=reverse("voting:review"),
            data={"question_count": question_count},
            key=str(timezone.now().date()),
            role=Role.CURATOR,
        )


def _is_recent(time: datetime | None) -> bool:
    return time is not None and time > timezone.now() - MAX_CAUSE_AGE


def _get_last_status_change(campaign: Campaign) -> datetime:
    is_change = Q(action__in=["approved", "asked for approval"]) | Q(
        action="changed", note__contains="status = "
    )
    events = campaign.events.filter(is_change).order_by("-pk")
    return events.values_list("created_at", flat=True).first() or campaign.created_at


def _emit_campaign_event(event_type: EventType, campaign: Campaign, cause: object) -> None:
    path = campaign.get_absolute_url()
    emit_event(event_type, path=path, data={"campaign": campaign.pk}, key=f"{campaign.pk}:{cause}")


def _emit_work_waiting(campaign: Campaign) -> None:
    """Emit at most one event for each day on which the campaign was opened or given questions."""
    questions = campaign.questions.filter(status=Question.Status.OPEN, gold_answer="")
    added_at = questions.order_by("-pk").values_list("created_at", flat=True).first()
    if added_at is None or not _is_recent(since := max(added_at, _get_last_status_change(campaign))):
        return
    is_public = campaign.open_to_all and campaign.channel == Channel.PAGE
    enrolments = campaign.enrolments.filter(status=Enrolment.Status.ACTIVE)
    if campaign.requires_invite:
        enrolments = enrolments.exclude(invite=None)
    emit_event(
        EventType.WORK_WAITING,
        path=reverse("voting:vote", args=[campaign.pk]) if is_public else reverse("voting:home"),
        data={"campaign": campaign.pk, "question_count": questions.count()},
        key=f"{campaign.pk}:{since.date()}",
        role=Role.CROWDWORKER if is_public else Role.ADMIN,
        user_ids=enrolments.values_list("worker", flat=True),
    )


def _emit_campaign_done(campaign: Campaign) -> None:
    """Skip adaptive campaigns, whose queue is empty between batches: their app emits the event."""
    questions = campaign.questions.filter(gold_answer="")
    undecided = questions.filter(status__in=[Question.Status.OPEN, Question.Status.REVIEW])
    if campaign.is_adaptive or undecided.exists():
        return
    decided = questions.filter(status=Question.Status.DECIDED)
    if decided.filter(updated_at__gt=timezone.now() - MAX_CAUSE_AGE).exists():
        _emit_campaign_event(EventType.CAMPAIGN_DONE, campaign, decided.latest("pk").pk)
