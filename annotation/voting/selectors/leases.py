"""Reads leases, and selects the questions that a worker can lease next."""

from collections.abc import Sequence

from django.utils import timezone

from annotation.db.sql import execute_sql, fetch_instance_pairs, fetch_instances, format_id_array
from annotation.voting.models import Campaign, Enrolment, Lease, Question
from annotation.voting.models.guidelines import GuidelineVersion
from annotation.voting.selectors.budget import get_available_budget
from inference.voting.quality_checks import compute_gold_probability, get_probation_length

# Scalar subqueries, unlike NOT EXISTS, give one plan whatever the table statistics are: scan the queue's
# index, and stop at the first matching rows.
_UNSEEN_BY_WORKER = """
    AS q
    WHERE campaign_id = %(campaign)s AND status = 'open' AND author_id IS DISTINCT FROM %(worker)s
      AND (SELECT 1 FROM voting_vote
           WHERE question_id = q.id AND worker_id = %(worker)s AND retracted_at IS NULL) IS NULL
      AND (SELECT 1 FROM voting_skip WHERE question_id = q.id AND worker_id = %(worker)s) IS NULL
      AND (SELECT 1 FROM voting_lease WHERE question_id = q.id AND worker_id = %(worker)s) IS NULL
"""
_HAS_FREE_SLOT = """gold_answer = '' AND votes_needed > (
    SELECT count(*) FROM voting_lease WHERE question_id = q.id AND expires_at > %(now)s AND NOT excluded
)"""
_NEXT_QUESTION_CLAUSES = f"{_UNSEEN_BY_WORKER} AND {_HAS_FREE_SLOT} ORDER BY priority DESC, id LIMIT 1"
_RANDOM_GOLD_CLAUSES = f"{_UNSEEN_BY_WORKER} AND NOT gold_answer = '' ORDER BY random() LIMIT 1"
_SIBLING_CLAUSES = f"""{_UNSEEN_BY_WORKER}
    AND "group" = %(group)s AND id <> %(question)s AND subject ->> 'text' = %(text)s
    AND CASE WHEN %(is_gold)s THEN gold_answer <> '' ELSE {_HAS_FREE_SLOT} END
    ORDER BY -priority, id LIMIT %(limit)s
"""
_GOLD_PROGRESS_QUERY = """
    SELECT EXISTS (SELECT FROM voting_question WHERE campaign_id = %(campaign)s AND NOT gold_answer = ''),
        (SELECT count(*) FROM voting_vote WHERE worker_id = %(worker)s AND campaign_id = %(campaign)s
         AND correct IS NOT NULL AND retracted_at IS NULL)
"""


def get_next_question(campaign_id: int, worker_id: int) -> Question | None:
    """Return the highest-priority non-gold question that has a free slot and is new to the worker."""
    return next(iter(_fetch_questions(_NEXT_QUESTION_CLAUSES, campaign_id, worker_id)), None)


def get_random_gold_question(campaign_id: int, worker_id: int) -> Question | None:
    """Return a random gold question that is new to the worker."""
    return next(iter(_fetch_questions(_RANDOM_GOLD_CLAUSES, campaign_id, worker_id)), None)


def get_sibling_questions(question: Question, worker_id: int, limit: int) -> list[Question]:
    """Return up to `limit` other questions with the same group and text that the worker can lease."""
    return _fetch_questions(
        _SIBLING_CLAUSES,
        question.campaign_id,
        worker_id,
        group=question.group,
        question=question.pk,
        text=question.subject["text"],
        is_gold=bool(question.gold_answer),
        limit=limit,
    )


def _fetch_questions(clauses: str, campaign_id: int, worker_id: int, **parameters: object) -> list[Question]:
    parameters |= {"campaign": campaign_id, "worker": worker_id, "now": timezone.now()}
    return fetch_instances(Question, clauses, parameters)


def has_available_work(campaign: Campaign) -> bool:
    """Return whether a new worker could be given a question, within the budget."""
    is_funded = get_available_budget(campaign) >= campaign.pay_per_vote
    return is_funded and get_next_question(campaign.pk, worker_id=0) is not None


def get_gold_probability(campaign: Campaign, enrolment: Enrolment, leases: Sequence[Lease]) -> float:
    """Return the probability that the worker's next screen is gold. `leases` are those that they hold.

    It is `gold_share`, but higher during probation. A `gold_share` of 0 also disables probation.
    """
    screen_index = enrolment.screen_count + count_screens(leases)
    probation_length = get_probation_length(campaign.questions_per_person)
    if not campaign.gold_share or screen_index >= probation_length:
        return campaign.gold_share
    parameters = {"campaign": campaign.pk, "worker": enrolment.worker_id}
    ((has_gold, gold_count),) = execute_sql(_GOLD_PROGRESS_QUERY, parameters)
    if not has_gold:
        return 0.0
    gold_count += sum(bool(lease.question.gold_answer) for lease in leases)
    return compute_gold_probability(campaign.gold_share, probation_length, screen_index, gold_count)


def count_screens(leases: Sequence[Lease]) -> int:
    return len({lease.screen_id for lease in leases})


def get_leases(enrolment: Enrolment) -> list[Lease]:
    """Return the worker's leases, expired ones included, oldest first, with their related rows loaded."""
    clauses = "ON r.id = l.question_id WHERE l.campaign_id = %s AND l.worker_id = %s ORDER BY l.created_at"
    pairs = fetch_instance_pairs(Lease, Question, clauses, [enrolment.campaign_id, enrolment.worker_id])
    leases = [lease for lease, _ in pairs]
    versions = {}
    if version_ids := {lease.guideline_version_id for lease in leases if lease.guideline_version_id}:
        rows = fetch_instances(GuidelineVersion, "WHERE id = ANY(%s)", [format_id_array(version_ids)])
        versions = {version.pk: version for version in rows}
    for lease, question in pairs:
        lease.question = question
        if lease.guideline_version_id:
            lease.guideline_version = versions[lease.guideline_version_id]
    return leases


def has_capacity(campaign: Campaign, lease: Lease) -> bool:
    """Return whether the question has a slot, and the budget the pay, for an expired or unsaved lease."""
    question = lease.question
    if campaign.status != Campaign.Status.OPEN or question.status != Question.Status.OPEN:
        return False
    active_leases = question.leases.filter(expires_at__gt=timezone.now(), excluded=False)
    occupied_count = 0 if question.gold_answer else active_leases.count()
    return occupied_count < question.votes_needed and lease.pay <= get_available_budget(campaign)
