"""Locking, finishing, resuming and erasing a project. Both the web process and the workers use these."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from annotation.jobs.models import Job
from annotation.labelling.models import Code, Item, LabelRun, Project, RunClassifier
from annotation.labelling.selectors import get_training_questions
from annotation.labelling.services.step_requests import request_step
from annotation.notifications.events import EventType
from annotation.notifications.services import emit_event
from annotation.pool.services.verdicts import set_pool_consent
from annotation.training.services.sources import purge_source
from annotation.voting.models import Campaign, Question
from annotation.voting.services.campaigns import delete_campaign, update_campaign
from annotation.voting.services.guidelines import erase_guidelines
from annotation.voting.services.questions import erase_question_texts, restore_questions
from inference.errors import InputError
from inference.labelling.state import PlannerState, StopReason


def lock_project(project_id: int) -> Project:
    """Lock the project until the transaction ends. Take this lock before any of the pool or the campaign."""
    return Project.objects.select_for_update(no_key=True).get(pk=project_id)


def finish_project(project: Project) -> None:
    """Close the campaign and notify the owner, if the last code has just stopped."""
    reasons = [state.get("stop_reason") for state in project.codes.values_list("state", flat=True)]
    if project.finished_at or not reasons or not all(reasons):
        return
    project.finished_at = timezone.now()
    project.has_closed_campaign = project.campaign.status == Campaign.Status.OPEN
    project.save(update_fields=["finished_at", "has_closed_campaign"])
    if project.has_closed_campaign:
        update_campaign(project.campaign, status=Campaign.Status.CLOSED)
    emit_event(
        EventType.PROJECT_DONE,
        path=project.get_absolute_url(),
        data={"project": project.pk, "reason": reasons[0] if len(set(reasons)) == 1 else "mixed"},
        key=f"{project.pk}:{project.finished_at.timestamp()}",
        user_ids=[project.owner_id] if project.owner_id else [],
    )


def reopen_project(project: Project) -> None:
    """Undo `finish_project`. A campaign that an admin closed or paused stays so."""
    last_change = project.campaign.events.filter(note__contains="status = ").order_by("pk").last()
    if project.has_closed_campaign and last_change and last_change.actor_id is None:
        update_campaign(project.campaign, status=Campaign.Status.OPEN)
    project.finished_at, project.has_closed_campaign = None, False
    project.save(update_fields=["finished_at", "has_closed_campaign"])
    request_step(project.campaign_id)


def resume_codes(project: Project, codes: Iterable[Code]) -> None:
    """Return `codes` to training, and restore their withdrawn questions."""
    for code in codes:
        withdrawn_items = code.items.filter(question__status=Question.Status.WITHDRAWN)
        restore_questions(withdrawn_items.values_list("question", flat=True))
        _set_state(code, PlannerState(code.get_planner_state().next_checkpoint))
    reopen_project(project)


def retrain_codes(project: Project, codes: Iterable[Code]) -> None:
    """Refit `codes` on changed labels. A code that was stopped or in an audit is audited again."""
    for code in codes:
        state = code.get_planner_state()
        if not state.is_training and state.stop_reason != StopReason.EXACT_RULE:
            is_ended = StopReason.OWNER in (state.stop_reason, state.pending_stop_reason)
            state = PlannerState(next_checkpoint=0, pending_stop_reason=StopReason.OWNER if is_ended else "")
        _set_state(code, state)
    reopen_project(project)


def _set_state(code: Code, state: PlannerState) -> None:
    Code.objects.filter(pk=code.pk).update(state=asdict(state), watermark="")


@transaction.atomic
def sync_pool(project_id: int) -> None:
    """Add the verdicts that the pool lacks, if the owner has consented."""
    for project in Project.objects.select_for_update(no_key=True).filter(pk=project_id, pool_consent=True):
        questions = get_training_questions(project.codes.all()).filter(status=Question.Status.DECIDED)
        set_pool_consent(questions, source=project.dataset.source, has_consent=True, user=project.owner)


def remove_from_pool(project: Project, codes: QuerySet[Code]) -> list[str]:
    """Delete the pool samples of `codes`. Return the model versions that may have been trained on them."""
    source = project.dataset.source
    if set_pool_consent(get_training_questions(codes), source=source, has_consent=False, user=project.owner):
        return purge_source(source)
    return []


def erase_codes(project: Project, codes: QuerySet[Code]) -> list[str]:
    """Delete `codes` with their classifiers and their copies of the texts. Votes and pay are kept.

    Return the result of `remove_from_pool`.
    """
    version_names = remove_from_pool(project, codes)
    # A finished run keeps its labels, and no longer needs its copy of the classifier.
    project.runs.filter(finished_at=None, classifiers__code__in=codes).delete()
    RunClassifier.objects.filter(code__in=codes).update(weights=b"")
    erase_question_texts(Item.objects.filter(code__in=codes).values_list("question", flat=True))
    erase_guidelines(codes.values_list("guideline", flat=True))
    codes.delete()
    return version_names


def handle_project_deletion(instance: Project, **_: object) -> None:
    """Receive `pre_delete`: erase the project's texts, close its campaign and delete its jobs."""
    project = lock_project(instance.pk)
    erase_codes(project, project.codes.all())
    if project.campaign.status != Campaign.Status.CLOSED:
        update_campaign(project.campaign, status=Campaign.Status.CLOSED)
    # A running job stops when its row is deleted.
    Job.objects.filter(kind__startswith="labelling.", arguments__project_id=project.pk).delete()


def release_campaign(instance: Project, **_: object) -> None:
    """Receive `post_delete`: delete the project's campaign, unless it has votes or pay."""
    Campaign.objects.filter(pk=instance.campaign_id).update(source_url="")
    with suppress(InputError):
        delete_campaign(instance.campaign)


def handle_run_deletion(instance: LabelRun, **_: object) -> None:
    """Receive `pre_delete`: delete the run's jobs."""
    Job.objects.filter(kind__startswith="labelling.", arguments__run_id=instance.pk).delete()


def lock_project_or_404(project: Project) -> Project:
    """Like `lock_project`, but raise Http404 if `project` was deleted concurrently."""
    try:
        return lock_project(project.pk)
    except Project.DoesNotExist:
        raise Http404 from None
