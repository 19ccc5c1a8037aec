"""Writes to the local task rows, which mirror the remote tasks."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotation.label_studio.models import Annotation, Project, Task
from annotation.voting.models import Campaign, Channel, Question


def create_task_rows() -> None:
    """Create a Task, and its Project, for each open question on the Label Studio channel that has none."""
    new_questions = Question.objects.filter(
        ~Exists(Task.objects.filter(question=OuterRef("pk"))),
        campaign__channel=Channel.LABEL_STUDIO,
        campaign__status=Campaign.Status.OPEN,
        status=Question.Status.OPEN,
    )
    for campaign_id, kind, choices in new_questions.values_list("campaign", "kind", "choices").distinct():
        # Questions with and without a guideline share a project, since a separate one would reveal the
        # gold questions.
        project_fields: dict[str, Any] = {"campaign_id": campaign_id, "kind": kind, "choices": choices}
        has_guidelines = (
            Project.objects.filter(**project_fields, has_guidelines=True).exists()
            or new_questions.filter(**project_fields, guideline__isnull=False).exists()
        )
        project, _ = Project.objects.get_or_create(**project_fields, has_guidelines=has_guidelines)
        # The key is deterministic, so that a database restored from a backup matches its remote tasks.
        # It is a salted hash, because consecutive ids would reveal the gold questions.
        with connection.cursor() as cursor:
            cursor.execute(
                """
                INSERT INTO label_studio_task (question_id, project_id, key)
                SELECT id, %s, left(encode(sha256(convert_to(%s || id || subject::text, 'UTF8')), 'hex'), 32)
                FROM voting_question
                WHERE campaign_id = %s AND status = 'open' AND kind = %s AND choices = %s::varchar[]
                    AND NOT EXISTS (SELECT FROM label_studio_task WHERE question_id = id)
                ON CONFLICT DO NOTHING
                """,
                [project.pk, project.salt, campaign_id, kind, choices],
            )


def confirm_tasks(question_ids: Sequence[int], remote_ids: Sequence[int], overlap: int) -> None:
    """Store the remote id of each question's task, and mark its import as confirmed."""
    with connection.cursor() as cursor:
        cursor.execute(
            """
            UPDATE label_studio_task
            SET remote_id = sent.remote_id, unconfirmed_until = NULL, overlap = %s
            FROM unnest(%s::bigint[], %s::bigint[]) AS sent (question_id, remote_id)
            WHERE label_studio_task.question_id = sent.question_id
            """,
            [overlap, list(question_ids), list(remote_ids)],
        )


@transaction.atomic
def detach_tasks(tasks: QuerySet[Task]) -> int:
    """Mark `tasks` as absent from Label Studio, and return their number.

    Their votes are kept, and those that still need votes are pushed again.
    """
    Annotation.objects.filter(task__in=tasks).update(remote_task_id=None)
    return tasks.update(remote_id=None, unconfirmed_until=None, overlap=0, answer_count=0, is_labeled=False)
