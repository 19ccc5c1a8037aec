"""Builds campaigns on the Label Studio channel and remote data for them, and reads the results."""

from datetime import UTC, datetime, timedelta

from annotation.label_studio.client.schemas import RemoteTask
from annotation.label_studio.models import Annotation, Project, Task
from annotation.label_studio.report import SyncReport
from annotation.label_studio.services.annotations import sync_annotations
from annotation.label_studio.services.retractions import process_retractions
from annotation.label_studio.services.tasks import create_task_rows
from annotation.voting.kinds import Kind
from annotation.voting.models import Channel, Vote
from annotation.voting.services.campaigns import create_campaign
from annotation.voting.services.questions import QuestionSpec, create_questions
from support.label_studio import build_result


def create_channel_campaign(**fields):
    return create_campaign("Sports", None, approved=True, channel=Channel.LABEL_STUDIO, **fields)


def create_sports_questions(campaign, count, **fields):
    start = campaign.questions.count()
    subjects = ({"hypothesis": "is about sports", "text": f"Text {start + n}"} for n in range(count))
    return create_questions(campaign, [QuestionSpec(Kind.HOLDS, subject, **fields) for subject in subjects])


def get_remote_project_id():
    return Project.objects.get().remote_id


def get_remote_task_id(question):
    return Task.objects.get(question=question).remote_id


def get_verdict(question):
    question.refresh_from_db()
    return question.verdict


def get_vote_choices(question):
    return list(
        Vote.objects.filter_live()
        .filter(question=question)
        .order_by("cast_at")
        .values_list("choice", flat=True)
    )


def get_outcomes(question):
    rows = Annotation.objects.filter(task=question.pk).order_by("created_at")
    return list(rows.values_list("outcome", flat=True))


def get_counts(report):
    """Return the nonzero counts of `report`."""
    return dict(+report.counts)


def build_annotation(number, account, *choices, edit_count=0, **fields):
    """Return an annotation as Label Studio lists it."""
    created = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=number)
    return {
        "id": number,
        "created_at": created.isoformat(),
        "updated_at": (created + timedelta(minutes=edit_count)).isoformat(),
        "completed_by": account,
        "updated_by": account,
        "result": build_result(*choices),
        **fields,
    }


def build_exported_task(question, *annotations):
    create_task_rows()
    key = Task.objects.get(question=question).key
    return {"id": question.pk, "meta": {"differentia": key}, "annotations": list(annotations)}


def sync_listing(question, *annotations):
    """Process a live listing in which the question's task has `annotations`. Return the counts."""
    remote = RemoteTask(**build_exported_task(question, *annotations))
    task, report = Task.objects.get(question=question), SyncReport()
    account_emails = {
        item.completed_by: f"account{item.completed_by}@example.com" for item in remote.annotations
    }
    sync_annotations(task.project, [(task, remote)], account_emails, report, is_live_listing=True)
    process_retractions(task.project, report)
    return get_counts(report)
