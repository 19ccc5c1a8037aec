"""The desired state of each task, derived from its question and its campaign's budget."""

from typing import TYPE_CHECKING, Any, TypedDict

from django.db.models import Case, Exists, F, IntegerField, OuterRef, QuerySet, Sum, Value, When
from django.db.models.functions import Greatest

from annotation.label_studio.models import Project, Task
from annotation.voting.models import Campaign, Channel, GuidelineVersion
from annotation.voting.selectors.budget import get_available_budget

if TYPE_CHECKING:
    from django_stubs_ext import WithAnnotations


class DesiredTaskState(TypedDict):
    needed_vote_count: int


def is_accepting_votes(campaign: Campaign) -> bool:
    """Return whether `campaign` is open on the Label Studio channel and can pay for another vote."""
    is_open = campaign.channel == Channel.LABEL_STUDIO and campaign.status == Campaign.Status.OPEN
    return is_open and get_available_budget(campaign) >= campaign.pay_per_vote


def get_tasks_with_demand(project: Project) -> QuerySet[WithAnnotations[Task, DesiredTaskState]]:
    """Return the project's tasks, annotated with `needed_vote_count`, the votes still to be collected."""
    if not is_accepting_votes(project.campaign):
        return project.tasks.annotate(needed_vote_count=Value(0))
    needed_vote_count = Case(
        When(question__votes_needed=0, then=0),
        When(question__gold_answer="", then="question__votes_needed"),
        # Annotators could recognize a gold question if it never closed.
        default=Greatest(F("question__vote_limit") - F("answer_count"), 0),
        output_field=IntegerField(),
    )
    return project.tasks.annotate(needed_vote_count=needed_vote_count)


def get_unsent_tasks(project: Project) -> QuerySet[Task, Any]:
    """Return the tasks that need votes and are neither in Label Studio, nor in flight, nor refused."""
    tasks = get_tasks_with_demand(project).filter(needed_vote_count__gt=0)
    return tasks.filter(remote_id=None, unconfirmed_until=None, refused=False)


def get_tasks_to_close(project: Project) -> QuerySet[Task, Any]:
    """Return the tasks that Label Studio still offers although they need no votes."""
    remote_tasks = get_tasks_with_demand(project).exclude(remote_id=None)
    return remote_tasks.filter(needed_vote_count=0, is_labeled=False)


def get_tasks_to_erase(project: Project) -> QuerySet[Task]:
    """Return the tasks in Label Studio whose question's texts were erased."""
    return project.tasks.exclude(remote_id=None).exclude(question__erased_at=None)


def get_outdated_tasks(project: Project) -> QuerySet[Task]:
    """Return the unanswered tasks in Label Studio whose guideline has a newer version."""
    newer_versions = GuidelineVersion.objects.filter(
        guideline=OuterRef("guideline_version__guideline"), number__gt=OuterRef("guideline_version__number")
    )
    return project.tasks.exclude(remote_id=None).filter(Exists(newer_versions), answer_count=0)


def count_affordable_tasks(campaign: Campaign) -> int | None:
    """Return how many tasks the budget covers beyond those on offer, or None if there is no limit."""
    funds = get_available_budget(campaign)
    if funds.is_infinite() or not campaign.pay_per_vote:
        return None
    tasks = Task.objects.filter(project__campaign=campaign)
    free_slots = Sum(Greatest(F("overlap") - F("answer_count"), 0), default=0)
    reserved_vote_count = tasks.filter(is_labeled=False).aggregate(total=free_slots)["total"]
    reserved_vote_count += tasks.exclude(unconfirmed_until=None).count() * campaign.votes_per_question
    affordable_vote_count = max(0, int(funds // campaign.pay_per_vote) - int(reserved_vote_count))
    return affordable_vote_count // campaign.votes_per_question
