"""Retracts the votes of deleted annotations.

Any Label Studio account can delete any annotation, so bulk deletions, and those that would change a verdict,
are held for an admin's decision.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from annotation.accounts.models import User
from annotation.label_studio.models import Annotation, Outcome, Project, Retraction
from annotation.label_studio.report import SyncReport
from annotation.label_studio.selectors.annotations import get_accounts, get_held_annotations
from annotation.voting.models import Channel, Event, Question, Vote
from annotation.voting.selectors.verdicts import compute_verdict_without
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.votes import record_vote, retract_vote

# The limit applies per campaign over a sliding window, so that slow deletions cannot evade it.
MAX_AUTOMATIC_RETRACTIONS = 5
RETRACTION_WINDOW = timedelta(hours=1)


def process_retractions(project: Project, report: SyncReport) -> None:
    """Apply the project's pending retractions, or hold them for an admin."""
    pending = Annotation.objects.filter(task__project=project, retraction=Retraction.NOTICED)
    if not pending.exists():
        return
    with lock_campaign(project.campaign_id) as campaign:
        retractions = Annotation.objects.filter(task__project__campaign=campaign).exclude(retraction="")
        recent_retractions = retractions.filter(noticed_at__gt=timezone.now() - RETRACTION_WINDOW)
        if (recent_retractions | pending).count() > MAX_AUTOMATIC_RETRACTIONS:
            report.add_count("held", pending.update(retraction=Retraction.HELD_MANY))
            return
        rows_by_question = defaultdict(list)
        for row in pending:
            rows_by_question[row.task_id].append(row)
        for question in Question.objects.filter(pk__in=rows_by_question):
            rows = rows_by_question[question.pk]
            vote_ids = [vote.pk for row in rows for vote in _get_live_votes(row)]
            if question.verdict and compute_verdict_without(question, vote_ids) != question.verdict:
                report.add_count(
                    "held", pending.filter(task=question.pk).update(retraction=Retraction.HELD_VERDICT)
                )
            else:
                for row in rows:
                    _retract_annotation(row)
                report.add_count("retracted", len(vote_ids))


def resolve_held_retractions(annotation_ids: Collection[int], admin: User, *, retract: bool) -> int:
    """Retract or keep the votes of the held annotations among `annotation_ids`, and return their number."""
    annotations = get_held_annotations().filter(pk__in=annotation_ids)
    resolved_count = 0
    for campaign_id in set(annotations.values_list("task__project__campaign", flat=True)):
        with lock_campaign(campaign_id) as campaign:
            rows = list(annotations.filter(task__project__campaign=campaign))
            if retract:
                for row in rows:
                    _retract_annotation(row)
            else:
                annotations.filter(task__project__campaign=campaign).update(retraction=Retraction.KEPT)
            action = "retracted a deleted vote" if retract else "kept a deleted vote"
            Event.objects.bulk_create(
                Event(campaign=campaign, actor=admin, action=action, question_id=row.task_id) for row in rows
            )
            resolved_count += len(rows)
    return resolved_count


def _get_live_votes(row: Annotation) -> QuerySet[Vote]:
    """Return the annotation's unretracted votes, of which there is at most one."""
    return Vote.objects.filter_live().filter(
        question=row.task_id, channel=Channel.LABEL_STUDIO, external_id=row.reference
    )


def _retract_annotation(row: Annotation) -> None:
    for vote in _get_live_votes(row):
        retract_vote(vote)
        _promote_second_vote(vote)
    row.retraction = Retraction.APPLIED
    row.save(update_fields=["retraction"])


def _promote_second_vote(retracted_vote: Vote) -> None:
    """Record the same worker's earliest other annotation on the question as their vote, if there is one."""
    accounts = get_accounts().filter(worker=retracted_vote.worker_id)
    duplicates = Annotation.objects.filter(
        task=retracted_vote.question_id,
        account__in=accounts.values("external_id"),
        outcome=Outcome.SECOND_VOTE,
        deleted=False,
    )
    if duplicate := duplicates.order_by("created_at").first():
        vote = record_vote(
            retracted_vote.question,
            retracted_vote.worker,
            duplicate.choice,
            channel=Channel.LABEL_STUDIO,
            external_id=duplicate.reference,
            seconds=duplicate.seconds,
            guideline_version_id=duplicate.task.guideline_version_id,
        )
        duplicate.outcome = Outcome.SURPLUS if vote.surplus else Outcome.VOTE
        duplicate.save(update_fields=["outcome"])
