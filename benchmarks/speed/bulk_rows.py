"""Grows the example database to a given number of votes, by cloning rows in SQL."""

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from annotation.accounts.models import User
from annotation.explanations.models import Batch, Item
from annotation.jobs.models import Job
from annotation.label_studio.models import Annotation, Project, Task
from annotation.pool.models import Change, Idea
from annotation.pool.services.counters import refresh_stale_counters
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples
from annotation.registry.models import ModelVersion
from annotation.studies.models import Check, Dataset, RatingRound, Scoring, Study
from annotation.voting.models import Channel, Enrolment, Event, Invite, Question
from annotation.voting.services.campaigns import get_or_create_default_campaign
from annotation.voting.services.summaries import refresh_summary_if_stale
from annotation.voting.services.votes import record_vote
from annotation.voting.services.workers import get_or_create_external_worker
from benchmarks.voting_load import insert_copies, run_query

# Clones have consecutive ids from here on, so that SQL can compute their foreign keys.
FIRST_CLONE_ID = 100_000
SAMPLES_PER_HYPOTHESIS = 50
VOTES_PER_WORKER = 500
TEXT_SQL = "'A sentence of a usual length, about word' || mod(n, 9973) || ' and thing ' || n"
TOPIC_SQL = f"'is about topic ' || n / {SAMPLES_PER_HYPOTHESIS}"


def add_bulk_rows(vote_count: int) -> None:
    """Add about `vote_count` votes, with their questions, workers and related rows.

    A tenth of the questions are open, and a third of the others have a third vote: 2.1 votes each.
    """
    question_count, worker_count = vote_count * 10 // 21, vote_count // VOTES_PER_WORKER
    with transaction.atomic():
        # Checking the foreign keys would take most of the time.
        run_query("SET LOCAL session_replication_role = replica")
        _fill_voting(question_count, worker_count)
        _fill_label_studio(question_count // 5, worker_count)
        _fill_lists(vote_count)
        for statement in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
            run_query(statement)
    run_query("ANALYZE")
    refresh_stale_counters()
    refresh_summary_if_stale(get_or_create_default_campaign())
    run_query("VACUUM (FREEZE, ANALYZE)")


def _fill_voting(question_count: int, worker_count: int) -> None:
    worker = get_or_create_external_worker(Channel.LABEL_STUDIO, "first", "First")
    hypothesis = add_hypothesis("is about any topic", None)
    (sample,) = add_written_samples(hypothesis, ["A sentence."], None, holds=True)
    question = Question.objects.get(samples=sample)
    vote = record_vote(question, worker, "yes")
    clone_id = f"{FIRST_CLONE_ID} + n"
    timestamp = f"now() - interval '1 day' - ({question_count} - n) * interval '3 seconds'"
    insert_copies(worker, worker_count, id=clone_id, username="'worker-' || n")
    insert_copies(
        worker.outside_accounts.get(),
        worker_count,
        worker_id=clone_id,
        external_id="n",
        name="'Worker ' || n",
    )
    insert_copies(
        Enrolment.objects.get(worker=worker), worker_count, worker_id=clone_id, answered=str(VOTES_PER_WORKER)
    )
    insert_copies(
        hypothesis,
        question_count // SAMPLES_PER_HYPOTHESIS + 1,
        id=clone_id,
        text="'is about topic ' || n",
        tags="ARRAY['tag' || mod(n, 10)]",
    )
    insert_copies(
        question,
        question_count,
        id=clone_id,
        subject=f"jsonb_build_object('hypothesis', {TOPIC_SQL}, 'text', {TEXT_SQL})",
        topic=TOPIC_SQL,
        priority="random()",
        status="CASE mod(n, 10) WHEN 0 THEN 'open' ELSE 'decided' END",
        verdict="CASE WHEN mod(n, 10) = 0 THEN '' WHEN mod(n, 2) = 0 THEN 'yes' ELSE 'no' END",
        support="CASE WHEN mod(n, 10) = 0 THEN 0 WHEN mod(n, 3) = 0 THEN 0.67 ELSE 1 END",
        votes_needed="CASE mod(n, 10) WHEN 0 THEN 2 ELSE 0 END",
        flag="CASE mod(n, 1000) WHEN 0 THEN 'reported' ELSE '' END",
        updated_at=timestamp,
        decided_at=f"CASE WHEN mod(n, 10) > 0 THEN {timestamp} END",
    )
    insert_copies(
        sample,
        question_count,
        id=clone_id,
        question_id=clone_id,
        text=TEXT_SQL,
        hypothesis_id=f"{clone_id} / {SAMPLES_PER_HYPOTHESIS}",
    )
    # Here n / 3 is the question, and the remainder is the voter. Of three voters, the first dissents.
    insert_copies(
        vote,
        3 * question_count,
        where="mod(n / 3, 10) > 0 AND (mod(n, 3) < 2 OR mod(n / 3, 3) = 0)",
        question_id=f"{clone_id} / 3",
        worker_id=f"{FIRST_CLONE_ID} + mod(n / 3 * 7 + mod(n, 3), {worker_count})",
        choice="CASE WHEN (mod(n / 3, 2) = 0) <> (mod(n, 9) = 0) THEN 'yes' ELSE 'no' END",
        lease="gen_random_uuid()",
        pay="0.04",
        seconds="round((2 + 9 * random())::numeric, 6)",
        cast_at=f"now() - interval '1 day' - ({3 * question_count} - n) * interval '1.000001 seconds'",
    )


def _fill_label_studio(task_count: int, worker_count: int) -> None:
    question, now = Question.objects.get(pk=FIRST_CLONE_ID), timezone.now()
    project = Project.objects.create(campaign=question.campaign, kind=question.kind, choices=question.choices)
    task = Task.objects.create(question=question, project=project, key="first", remote_id=0, is_labeled=True)
    insert_copies(
        task, task_count, question_id=f"{FIRST_CLONE_ID} + 1 + n", key="md5(n::text)", remote_id="1 + n"
    )
    insert_copies(
        Annotation.objects.create(task=task, choice="yes", outcome="vote", created_at=now, updated_at=now),
        2 * task_count,
        task_id=f"{FIRST_CLONE_ID} + 1 + n / 2",
        reference="n",
        account=f"mod(n, {worker_count})",
        outcome="CASE mod(n, 100) WHEN 0 THEN 'surplus' ELSE 'vote' END",
        retraction="CASE mod(n, 1000) WHEN 0 THEN 'held_many' ELSE '' END",
    )


def _fill_lists(vote_count: int) -> None:
    """Fill the list pages. Most have under one page in the small database, which exposes N+1 queries."""
    small_count, large_count = vote_count // 10_000, vote_count // 50
    for model in (Dataset, Study, Check, RatingRound, Batch, Item, Invite, Change, ModelVersion, Scoring):
        unique_column = {Invite: "secret", ModelVersion: "key", Scoring: "description"}.get(model)
        insert_copies(
            model._default_manager.earliest("pk"),
            small_count,
            **{unique_column: "'copy-' || n"} if unique_column else {},
        )
    insert_copies(get_or_create_default_campaign(), small_count, is_default="false", name="'Campaign ' || n")
    insert_copies(Idea.objects.create(text="is an idea"), small_count, text="'is idea ' || n")
    insert_copies(User.objects.earliest("pk"), small_count, username="'analyst-' || n", role="'analyst'")
    insert_copies(Job.objects.earliest("pk"), large_count)
    insert_copies(Event.objects.filter(campaign=get_or_create_default_campaign()).earliest("pk"), large_count)
