"""Stores the state that each question's votes imply. No other module writes a verdict."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import batched
from operator import attrgetter

from django.db.models import QuerySet
from django.utils import timezone

from annotation.db.sql import build_id_subquery, execute_sql, format_id_array
from annotation.voting.models import Campaign, Question, Vote
from annotation.voting.selectors.verdicts import (
    BATCH_SIZE,
    QuestionLike,
    QuestionState,
    derive_state,
    get_ballots,
    get_question_rows,
    load_worker_model,
)
from annotation.voting.signals import verdicts_changed
from inference.voting.decision import Ballot

_get_state = attrgetter(*QuestionState._fields)


def refresh_verdicts(
    campaign: Campaign,
    questions: Sequence[QuestionLike],
    ballots: Mapping[int, Sequence[Ballot]] | None = None,
) -> None:
    """Recompute `questions`, in the database and in memory, and send `verdicts_changed`.

    The caller holds the campaign's lock and has read `questions` under it. `ballots`, by question id, saves
    a query.
    """
    if ballots is None:
        question_ids = build_id_subquery(question.pk for question in questions)
        ballots = get_ballots(Vote.objects.filter(question__in=question_ids))
    model = load_worker_model(campaign, questions, ballots)
    now = timezone.now()
    ids_by_update: dict[tuple[QuestionState, bool], list[int]] = defaultdict(list)
    for question in questions:
        state = derive_state(campaign, question, ballots.get(question.pk, ()), model)
        if state != _get_state(question):
            ids_by_update[state, state.verdict != question.verdict].append(question.pk)
            for field, value in zip(QuestionState._fields, state, strict=True):
                setattr(question, field, value)
    changed_ids: list[int] = []
    for (state, has_new_verdict), ids in ids_by_update.items():
        values = {**state._asdict(), "status": str(state.status), "flag": str(state.flag), "updated_at": now}
        if has_new_verdict:
            values["decided_at"] = now if state.verdict else None
            changed_ids += ids
        assignments = ", ".join(f"{name} = %s" for name in values)
        statement = f"UPDATE voting_question SET {assignments} WHERE id = ANY(%s)"
        execute_sql(statement, [*values.values(), format_id_array(ids)])
    if changed_ids:
        verdicts_changed.send(Campaign, campaign=campaign, question_ids=changed_ids)


def refresh_verdicts_in_batches(campaign: Campaign, questions: QuerySet[Question]) -> None:
    """Call `refresh_verdicts` on BATCH_SIZE of `questions` at a time. The caller holds the lock."""
    for question_ids in batched(questions.values_list("pk", flat=True), BATCH_SIZE):
        refresh_verdicts(campaign, get_question_rows(question_ids))
