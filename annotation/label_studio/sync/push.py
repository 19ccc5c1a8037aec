"""Pushes new tasks to Label Studio, without creating duplicates after a crash or a lost response."""

import random
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.utils import timezone

from annotation.label_studio.client.errors import LabelStudioError
from annotation.label_studio.client.labelling_config import build_task_data
from annotation.label_studio.client.rest import Client
from annotation.label_studio.client.schemas import META_KEY
from annotation.label_studio.models import Project, Task
from annotation.label_studio.report import SyncReport
from annotation.label_studio.selectors.tasks import count_affordable_tasks, get_unsent_tasks
from annotation.label_studio.services.tasks import confirm_tasks
from annotation.voting.models import Question
from annotation.voting.selectors.guidelines import get_current_versions
from annotation.voting.services.guidelines import copy_guideline_from_topic
from inference.progress import Progress

BATCH_SIZE = 10_000
MAX_BATCH_CHARACTERS = 10_000_000
# An import without a response may still be running. Its tasks are not pushed again within this period.
GRACE_PERIOD = timedelta(seconds=20)
GRACE_PERIOD_PER_TASK = timedelta(milliseconds=10)
MAX_REFUSED_TASKS = 5

type TaskPayload = tuple[int, dict[str, Any]]  # A question id and the JSON of its task.


def push_tasks(client: Client, project: Project, report: SyncReport, progress: Progress) -> None:
    """Import the unsent tasks that the campaign's budget covers, highest priority first."""
    ordered_keys = get_unsent_tasks(project).order_by("-question__priority", "key").values_list("pk", "key")
    unsent_keys = list(ordered_keys[: count_affordable_tasks(project.campaign)])
    for start in range(0, len(unsent_keys), BATCH_SIZE):
        progress(start / len(unsent_keys), f"Sending {len(unsent_keys):,} questions")
        keys = dict(unsent_keys[start : start + BATCH_SIZE])
        guideline_texts = _assign_guideline_versions(project, keys) if project.has_guidelines else {}
        # No join: on rows too new to have statistics, PostgreSQL plans one that takes quadratic time.
        subjects = Question.objects.filter(pk__in=keys).values_list("pk", "subject")
        payloads = [
            (
                pk,
                {
                    "data": build_task_data(project.kind, subject, guideline_texts.get(pk)),
                    "meta": {META_KEY: keys[pk]},
                },
            )
            for pk, subject in subjects
            # Its texts may have been erased concurrently.
            if subject
        ]
        # The order of tasks would reveal gold questions and each sample's intended label.
        random.shuffle(payloads)
        if payloads:
            _push_batch(client, project, payloads, report)


def _assign_guideline_versions(project: Project, question_ids: Collection[int]) -> dict[int, str]:
    """Record the current version on each task, and return its text by question id ("" if it has none)."""
    questions = Question.objects.filter(pk__in=question_ids)
    for gold in questions.filter(guideline=None).exclude(gold_answer=""):
        copy_guideline_from_topic(gold)
    guideline_groups = questions.exclude(guideline=None).values_list("guideline").annotate(ids=ArrayAgg("pk"))
    ids_by_guideline = dict(guideline_groups)
    texts = dict.fromkeys(question_ids, "")
    for guideline_id, version in get_current_versions(ids_by_guideline).items():
        project.tasks.filter(pk__in=ids_by_guideline[guideline_id]).update(guideline_version=version)
        texts |= dict.fromkeys(ids_by_guideline[guideline_id], version.format_text())
    return texts


def _push_batch(
    client: Client, project: Project, payloads: Sequence[TaskPayload], report: SyncReport
) -> None:
    character_count = sum(len(text) for _, task in payloads for text in task["data"].values())
    is_within_limit = len(payloads) == 1 or character_count <= MAX_BATCH_CHARACTERS
    if is_within_limit and _try_import(client, project, payloads, report):
        return
    # One invalid task fails its whole batch, and a proxy may limit the request size. Bisection handles both.
    if len(payloads) > 1:
        _push_batch(client, project, payloads[: len(payloads) // 2], report)
        _push_batch(client, project, payloads[len(payloads) // 2 :], report)
        return
    Task.objects.filter(pk=payloads[0][0]).update(refused=True)
    report.add_count("refused")
    if project.tasks.filter(refused=True).count() >= MAX_REFUSED_TASKS:
        raise LabelStudioError(
            "Label Studio refuses the project's tasks. If its labelling config was edited, it must use the "
            "same fields as before. Each full sync retries them."
        )


def _try_import(
    client: Client, project: Project, payloads: Sequence[TaskPayload], report: SyncReport
) -> bool:
    """Import `payloads` in one request. Return False if Label Studio rejects them with HTTP 400 or 413."""
    assert project.remote_id is not None
    question_ids = [pk for pk, _ in payloads]
    tasks = Task.objects.filter(pk__in=question_ids)
    started_at, grace_period = timezone.now(), GRACE_PERIOD + GRACE_PERIOD_PER_TASK * len(question_ids)
    # Committed before the request, and with a longer period, since a crash may occur late in the request.
    tasks.update(unconfirmed_until=started_at + 3 * grace_period)
    try:
        remote_ids = client.import_tasks(project.remote_id, [task for _, task in payloads])
    except LabelStudioError as error:
        # The grace period is extended by the duration of the failed request.
        failed_at = timezone.now()
        deadline = failed_at + (failed_at - started_at) + grace_period
        tasks.update(unconfirmed_until=deadline if error.may_have_succeeded else None)
        if error.status in {400, 413}:
            return False
        raise
    if len(remote_ids) == len(question_ids):
        confirm_tasks(question_ids, remote_ids, project.campaign.votes_per_question)
    report.add_count("sent", len(question_ids))
    return True
