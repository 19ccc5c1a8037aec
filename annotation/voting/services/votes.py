"""Records votes and skips from every channel."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from operator import attrgetter
from typing import NamedTuple

from django.utils import timezone

from annotation.accounts.models import User
from annotation.db.bulk import open_row_writer, update_rows
from annotation.db.sql import execute_sql
from annotation.voting.models import Campaign, Channel, Enrolment, Lease, Question, Skip, Vote
from annotation.voting.selectors.budget import get_available_budget
from annotation.voting.selectors.verdicts import QuestionLike
from annotation.voting.selectors.vote_rows import VOTE_COLUMNS, VoteRow, build_ballots, get_vote_rows
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.quality import pause_if_low_quality
from annotation.voting.services.verdicts import refresh_verdicts
from inference.errors import InputError

MIN_SKIPS_FOR_REVIEW = 3
# One report only flags a question. Otherwise a single worker could stop a whole campaign.
MIN_REPORTS_FOR_HOLD = 2

_get_column_values = attrgetter(*VOTE_COLUMNS)


class UnknownChoiceError(InputError):
    """The choice is not one of the question's."""


class SelfVoteError(InputError):
    """The worker is the question's author."""


class VoteInput(NamedTuple):
    question: QuestionLike
    enrolment: Enrolment
    choice: str
    channel: str = Channel.PAGE
    external_id: str = ""
    seconds: float | None = None
    lease: Lease | None = None
    guideline_version_id: int | None = None


def record_vote(
    question: Question,
    worker: User,
    choice: str,
    *,
    channel: str = Channel.PAGE,
    external_id: str = "",
    seconds: float | None = None,
    guideline_version_id: int | None = None,
) -> Vote:
    """Record and return one vote without a lease, as `cast_votes` does. It enrols `worker` if needed."""
    with lock_campaign(question.campaign_id) as campaign:
        question.refresh_from_db()
        enrolment, _ = Enrolment.objects.get_or_create(campaign=campaign, worker=worker)
        vote = VoteInput(
            question, enrolment, choice, channel, external_id, seconds, None, guideline_version_id
        )
        cast_votes(campaign, [vote])
        return Vote.objects.filter_live().get(question=question, worker=worker)


def cast_votes(campaign: Campaign, inputs: Sequence[VoteInput]) -> list[VoteRow]:
    """Store and pay votes and refresh their verdicts, in a bounded number of queries.

    A worker's second vote on a question replaces the first, and is not paid again. Return the live vote for
    each of `inputs`. Raise UnknownChoiceError or SelfVoteError before anything is stored.
    The caller holds the campaign's lock, and has read the questions and enrolments under it.
    """
    questions = {vote_input.question.pk: vote_input.question for vote_input in inputs}
    votes_by_question, now = get_vote_rows(questions), timezone.now()
    needs_budget = any(vote_input.lease is None for vote_input in inputs)
    available_budget = get_available_budget(campaign) if needs_budget else Decimal(0)
    live_votes: list[VoteRow] = []
    new_votes: list[VoteRow] = []
    replaced_ids: list[int] = []
    for vote_input in inputs:
        enrolment, worker_id = vote_input.enrolment, vote_input.enrolment.worker_id
        validate_vote(vote_input.question, worker_id, vote_input.choice)
        question_votes = votes_by_question[vote_input.question.pk]
        worker_votes = [vote for vote in question_votes if vote.worker_id == worker_id]
        previous = (
            next((vote for vote in worker_votes if not vote.retracted_at), None) if worker_votes else None
        )
        if previous and previous.choice == vote_input.choice:
            live_votes.append(previous)
            continue
        vote = _build_vote(campaign, vote_input, previous, question_votes, now)
        if previous:
            previous.retracted_at = now
            replaced_ids += [previous.id] if previous.id else []
        else:
            enrolment.answered += 1
        pay = _compute_pay(campaign, vote_input, vote, available_budget)
        if pay and not any(worker_vote.pay for worker_vote in worker_votes):
            vote.pay = pay
            available_budget -= pay
            enrolment.earned += pay
        question_votes.append(vote)
        live_votes.append(vote)
        new_votes.append(vote)

    if replaced_ids:
        Vote.objects.filter(pk__in=replaced_ids).update(retracted_at=now)
    _insert_votes(campaign, new_votes)
    ballots = {question_id: build_ballots(votes) for question_id, votes in votes_by_question.items()}
    refresh_verdicts(campaign, list(questions.values()), ballots)
    enrolments = {vote_input.enrolment.worker_id: vote_input.enrolment for vote_input in inputs}
    _update_enrolments(campaign, enrolments, new_votes)
    return live_votes


def validate_choice(question: QuestionLike, choice: str) -> None:
    """Raise UnknownChoiceError unless `choice` is one of the question's choices."""
    if choice not in question.choices:
        raise UnknownChoiceError(f"“{choice}” is not one of the choices: {', '.join(question.choices)}.")


def validate_vote(question: QuestionLike, worker_id: int, choice: str) -> None:
    """Raise UnknownChoiceError or SelfVoteError if the worker may not cast this vote."""
    validate_choice(question, choice)
    if question.author_id == worker_id:
        raise SelfVoteError("A worker cannot vote on a sample that they wrote.")


def _build_vote(
    campaign: Campaign,
    vote_input: VoteInput,
    replaced_vote: VoteRow | None,
    question_votes: Sequence[VoteRow],
    now: datetime,
) -> VoteRow:
    question, seconds = vote_input.question, vote_input.seconds
    is_at_limit = (
        len(question_votes) >= question.vote_limit
        and sum(vote.is_counted for vote in question_votes) >= question.vote_limit
    )
    return VoteRow(
        question_id=question.pk,
        campaign_id=campaign.pk,
        worker_id=vote_input.enrolment.worker_id,
        choice=vote_input.choice,
        channel=str(vote_input.channel),
        external_id=vote_input.external_id,
        lease=vote_input.lease.pk if vote_input.lease else None,
        seconds=seconds if seconds is not None and math.isfinite(seconds) and seconds >= 0 else None,
        correct=vote_input.choice == question.gold_answer if question.gold_answer else None,
        excluded=vote_input.enrolment.status == Enrolment.Status.EXCLUDED,
        surplus=replaced_vote.surplus if replaced_vote else is_at_limit and not question.gold_answer,
        cast_at=replaced_vote.cast_at if replaced_vote else now,
        guideline_version_id=vote_input.guideline_version_id,
    )


def _compute_pay(
    campaign: Campaign, vote_input: VoteInput, vote: VoteRow, available_budget: Decimal
) -> Decimal:
    if vote_input.lease:
        return vote_input.lease.pay
    # Imported votes were paid where they were cast.
    is_unpaid = vote_input.channel == Channel.FILE or vote.surplus or vote.excluded
    return Decimal(0) if is_unpaid or available_budget < campaign.pay_per_vote else campaign.pay_per_vote


def _insert_votes(campaign: Campaign, votes: Sequence[VoteRow]) -> None:
    """Insert `votes`, and add their pay to `campaign.spent`."""
    if not votes:
        return
    with open_row_writer("voting_vote", ", ".join(VOTE_COLUMNS)) as write_row:
        for vote in votes:
            write_row(_get_column_values(vote))
    if total_pay := sum(vote.pay for vote in votes if vote.pay):
        campaign.spent += total_pay
        execute_sql("UPDATE voting_campaign SET spent = %s WHERE id = %s", [campaign.spent, campaign.pk])


def _update_enrolments(
    campaign: Campaign, enrolments: Mapping[int, Enrolment], new_votes: Sequence[VoteRow]
) -> None:
    """Save the counters of `enrolments`, which is keyed by worker id, and run the quality checks."""
    columns = ["answered", "screen_count", "earned", "last_leases", "last_answered_at"]
    update_rows(list(enrolments.values()), columns)
    votes_by_worker: dict[int, list[VoteRow]] = defaultdict(list)
    for vote in new_votes:
        votes_by_worker[vote.worker_id].append(vote)
    for worker_id, votes in votes_by_worker.items():
        pause_if_low_quality(campaign, enrolments[worker_id], votes)


def retract_vote(vote: Vote) -> None:
    """Stop counting `vote`, and refresh its verdict. The row and its pay are retained. It is idempotent."""
    with lock_campaign(vote.campaign_id) as campaign:
        now = timezone.now()
        if not Vote.objects.filter_live().filter(pk=vote.pk).update(retracted_at=now):
            return
        vote.retracted_at = now
        enrolment = campaign.enrolments.get(worker__votes=vote.pk)
        enrolment.answered -= 1
        enrolment.save(update_fields=["answered"])
        refresh_verdicts(campaign, [Question.objects.get(pk=vote.question_id)])


def record_skip(
    question: Question, worker: User, *, reported: bool = False, note: str = "", lease: Lease | None = None
) -> None:
    """Record a skip or a report, so that `worker` is not assigned `question` again. It is idempotent."""
    with lock_campaign(question.campaign_id) as campaign:
        defaults = {"reported": reported, "note": note, "lease": lease.pk if lease else None}
        Skip.objects.get_or_create(question=question, worker=worker, defaults=defaults)
        update_skip_flag(campaign, question)


def update_skip_flag(campaign: Campaign, question: Question) -> None:
    """Set the question's flag and review hold from its unreviewed skips. The caller holds the lock."""
    question.refresh_from_db()
    are_reports = list(question.skips.filter(reviewed=False).values_list("reported", flat=True))
    report_count, is_often_skipped = sum(are_reports), len(are_reports) >= MIN_SKIPS_FOR_REVIEW
    question.flag = (
        Question.Flag.REPORTED if report_count else Question.Flag.SKIPPED if is_often_skipped else ""
    )
    if question.hold in ("", Question.Hold.REVIEW):
        question.hold = (
            Question.Hold.REVIEW if is_often_skipped or report_count >= MIN_REPORTS_FOR_HOLD else ""
        )
    question.save(update_fields=["flag", "hold"])
    refresh_verdicts(campaign, [question])
