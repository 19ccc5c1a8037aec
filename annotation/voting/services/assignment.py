"""The voting page's requests: get questions, answer, undo and leave.

Each is idempotent, and raises Http404 if the worker may not enrol in the campaign.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation.accounts.models import User
from annotation.db.sql import execute_sql
from annotation.voting.models import Campaign, Enrolment, Lease, Question, Skip, Vote
from annotation.voting.selectors.budget import get_available_budget
from annotation.voting.selectors.eligibility import WorkerState, get_blocking_state
from annotation.voting.selectors.exits import ProlificExit, get_prolific_exit
from annotation.voting.selectors.leases import count_screens, get_leases, has_capacity
from annotation.voting.services.leases import (
    build_leases,
    create_screen_leases,
    extend_expired_lease,
    update_guideline_versions,
)
from annotation.voting.services.locks import lock_enrolment
from annotation.voting.services.quality import pause_if_skipping
from annotation.voting.services.questions import REPORT, SKIP
from annotation.voting.services.votes import (
    VoteInput,
    cast_votes,
    record_skip,
    retract_vote,
    update_skip_flag,
)

# The number of screens that a worker has leased: the current one and the next.
PREFETCH_COUNT = 2


class RequestResult(StrEnum):
    OK = "ok"
    TOO_LATE = "too_late"


@dataclass(frozen=True)
class Assignment:
    campaign: Campaign
    enrolment: Enrolment
    state: WorkerState
    leases: list[Lease]
    result: RequestResult = RequestResult.OK
    exit: ProlificExit | None = None


def request_assignment(campaign_id: int, worker: User) -> Assignment:
    """Return the worker's leases, extended to PREFETCH_COUNT screens, with the current guidelines."""
    with lock_enrolment(campaign_id, worker) as (campaign, enrolment):
        leases = get_leases(enrolment)
        update_guideline_versions(leases)
        return _assign_questions(campaign, enrolment, leases)


def submit_answers(campaign_id: int, worker: User, choices: Mapping[UUID, str], note: str = "") -> Assignment:
    """Record a vote, skip or report for each lease id in `choices`, and return the next assignment.

    `note` is stored with each report. An expired lease counts if its slot and its pay are still available.
    """
    with lock_enrolment(campaign_id, worker) as (campaign, enrolment):
        leases = get_leases(enrolment)
        answered_leases = [lease for lease in leases if lease.pk in choices]
        is_counted = _is_retry(worker, choices.keys() - {lease.pk for lease in answered_leases})
        if answered_leases:
            is_counted &= _record_answers(campaign, enrolment, worker, answered_leases, choices, note)
        remaining_leases = [lease for lease in leases if lease.pk not in choices]
        return _assign_questions(
            campaign, enrolment, remaining_leases, RequestResult.OK if is_counted else RequestResult.TOO_LATE
        )


def _is_retry(worker: User, lease_ids: set[UUID]) -> bool:
    """Return whether each of these leases already has the worker's vote or skip."""
    return not lease_ids or len(lease_ids) <= sum(
        model.objects.filter(lease__in=lease_ids, worker=worker).count() for model in (Vote, Skip)
    )


def _record_answers(
    campaign: Campaign,
    enrolment: Enrolment,
    worker: User,
    leases: list[Lease],
    choices: Mapping[UUID, str],
    note: str,
) -> bool:
    """Store the answers and delete their leases. Return False if a vote came too late."""
    now = timezone.now()
    # Timed on the server, since the worker controls the browser's clock.
    displayed_at = max(leases[0].created_at, enrolment.last_answered_at or leases[0].created_at)
    seconds = (now - displayed_at).total_seconds() / len(leases)
    enrolment.last_leases, enrolment.last_answered_at = [lease.pk for lease in leases], now
    vote_inputs: list[VoteInput] = []
    skip_count = 0
    for lease in leases:
        if (choice := choices[lease.pk]) in (SKIP, REPORT):
            reported = choice == REPORT
            record_skip(lease.question, worker, reported=reported, note=note if reported else "", lease=lease)
            skip_count += 1
        elif lease.expires_at > now or (
            not get_blocking_state(campaign, enrolment) and extend_expired_lease(campaign, lease)
        ):
            version_id = lease.guideline_version_id
            vote_inputs.append(
                VoteInput(
                    lease.question,
                    enrolment,
                    choice,
                    seconds=seconds,
                    lease=lease,
                    guideline_version_id=version_id,
                )
            )
    if vote_inputs:
        enrolment.screen_count += 1
        cast_votes(campaign, vote_inputs)
    if skip_count:
        enrolment.save(update_fields=["last_leases", "last_answered_at"])
        pause_if_skipping(enrolment)
    execute_sql("DELETE FROM voting_lease WHERE id = ANY(%s)", [enrolment.last_leases])
    return len(vote_inputs) + skip_count == len(leases)


def undo_answers(campaign_id: int, worker: User, lease_id: UUID) -> Assignment:
    """Undo the worker's last submission, which must include `lease_id`, and assign its questions again."""
    with lock_enrolment(campaign_id, worker) as (campaign, enrolment):
        is_undone = (
            lease_id in enrolment.last_leases
            and get_blocking_state(campaign, enrolment) in (None, WorkerState.FINISHED)
            and _undo_last_submission(campaign, enrolment)
        )
        result = RequestResult.OK if is_undone else RequestResult.TOO_LATE
        return _assign_questions(campaign, enrolment, get_leases(enrolment), result)


@transaction.atomic
def _undo_last_submission(campaign: Campaign, enrolment: Enrolment) -> bool:
    """Undo all votes and skips in `last_leases` and lease their questions again, or return False."""
    lease_ids = enrolment.last_leases
    votes = list(Vote.objects.filter_live().filter(lease__in=lease_ids).select_related("question"))
    skips = list(Skip.objects.filter(lease__in=lease_ids).select_related("question"))
    if any(vote.question.hold in (Question.Hold.WITHDRAWN, Question.Hold.DISCARDED) for vote in votes):
        return False
    answers: list[Vote | Skip] = [*votes, *skips]
    indices: dict[UUID | None, int] = {lease_id: index for index, lease_id in enumerate(lease_ids)}
    answers.sort(key=lambda answer: indices[answer.lease])
    leases = build_leases(campaign, [answer.question for answer in answers], enrolment.worker_id)
    for lease, answer in zip(leases, answers, strict=True):
        lease.created_at -= timedelta(days=2)  # Sorts before every lease that has not been deleted.
        if isinstance(answer, Vote):
            lease.pay = answer.pay
        else:
            answer.delete()
            update_skip_flag(campaign, lease.question)
            if not has_capacity(campaign, lease):
                transaction.set_rollback(True)
                return False
            lease.save(force_insert=True)
    for lease, answer in zip(leases, answers, strict=True):
        if isinstance(answer, Vote):
            retract_vote(answer)
            lease.save(force_insert=True)
    update_guideline_versions(leases)
    if votes:
        _cancel_vote_pay(campaign, enrolment, votes)
    return True


def _cancel_vote_pay(campaign: Campaign, enrolment: Enrolment, votes: list[Vote]) -> None:
    """Remove the pay of `votes`, which the new leases reserve. It must be earned again."""
    pay = sum(vote.pay for vote in votes)
    Vote.objects.filter(pk__in=[vote.pk for vote in votes]).update(pay=Decimal(0))
    enrolment.refresh_from_db()
    enrolment.earned -= pay
    enrolment.screen_count = max(0, enrolment.screen_count - 1)
    enrolment.save(update_fields=["earned", "screen_count"])
    campaign.spent -= pay
    campaign.save(update_fields=["spent"])


def release_leases(campaign_id: int, worker: User) -> None:
    """Expire the worker's leases, so that others need not wait for their questions or their invite slot."""
    with lock_enrolment(campaign_id, worker) as (campaign, enrolment):
        enrolment.left_at = timezone.now()
        enrolment.save(update_fields=["left_at"])
        campaign.leases.filter(worker=worker).update(expires_at=enrolment.left_at)


def _assign_questions(
    campaign: Campaign, enrolment: Enrolment, leases: list[Lease], result: RequestResult = RequestResult.OK
) -> Assignment:
    """Renew `leases` and add new ones. If the worker gets none, return the reason as the state."""
    if not (state := get_blocking_state(campaign, enrolment)):
        now = timezone.now()
        leases = [
            lease
            for lease in leases
            if not (lease.question.erased_at or lease.question.status == Question.Status.WITHDRAWN)
            and (lease.expires_at > now or extend_expired_lease(campaign, lease))
        ]
        while count_screens(leases) < PREFETCH_COUNT and (
            screen := create_screen_leases(campaign, enrolment, leases)
        ):
            leases += screen
        if leases:
            return Assignment(campaign, enrolment, WorkerState.VOTING, leases, result)
        state = (
            WorkerState.CLOSED
            if get_available_budget(campaign) < campaign.pay_per_vote
            else WorkerState.WAITING
        )
    prolific_exit = get_prolific_exit(campaign, enrolment, state)
    if prolific_exit and prolific_exit.is_completion and not enrolment.completed_at:
        enrolment.completed_at = timezone.now()
        enrolment.save(update_fields=["completed_at"])
    return Assignment(campaign, enrolment, state, [], result, prolific_exit)
