"""Creates and renews leases. The caller holds the campaign's lock.

A lease reserves one vote slot on a question and that vote's pay. An excluded worker's lease reserves only
the pay. A screen is one question, or the questions of one group.
"""

import secrets
import uuid
from collections.abc import Collection, Sequence
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from annotation.db.bulk import insert_rows
from annotation.voting.models import Campaign, Enrolment, Lease, Question
from annotation.voting.selectors.budget import get_available_budget
from annotation.voting.selectors.guidelines import get_current_versions
from annotation.voting.selectors.leases import (
    get_gold_probability,
    get_next_question,
    get_random_gold_question,
    get_sibling_questions,
    has_capacity,
)
from annotation.voting.services.guidelines import copy_guideline_from_topic

# One for each digit key.
MAX_QUESTIONS_PER_SCREEN = 9

_RANDOM = secrets.SystemRandom()


def create_screen_leases(
    campaign: Campaign, enrolment: Enrolment, current_leases: Sequence[Lease]
) -> list[Lease]:
    """Create and return the leases of the worker's next screen, or [] if there is none.

    The screen shrinks to fit the available budget and `questions_per_person`.
    """
    capacity = MAX_QUESTIONS_PER_SCREEN
    if campaign.questions_per_person:
        capacity = min(capacity, campaign.questions_per_person - enrolment.answered - len(current_leases))
    if campaign.pay_per_vote:
        capacity = int(min(Decimal(capacity), get_available_budget(campaign) / campaign.pay_per_vote))
    if capacity <= 0 or not (first_question := get_next_question(campaign.pk, enrolment.worker_id)):
        return []
    # Gold only replaces an available question, so that an empty queue does not reveal which are gold.
    if _RANDOM.random() < get_gold_probability(campaign, enrolment, current_leases) and (
        gold_question := get_random_gold_question(campaign.pk, enrolment.worker_id)
    ):
        if first_question.guideline_id is not None and gold_question.guideline_id is None:
            copy_guideline_from_topic(gold_question)
        first_question = gold_question
    questions = [first_question]
    if first_question.group is not None:
        questions += get_sibling_questions(first_question, enrolment.worker_id, capacity - 1)
        # A fixed order keeps each hypothesis in its position, and does not reveal the priorities.
        questions.sort(key=lambda question: (question.guideline_id or 0, question.topic))
    leases = build_leases(campaign, questions, enrolment.worker_id)
    _set_current_guideline_versions(leases)
    insert_rows(leases)
    return leases


def build_leases(campaign: Campaign, questions: Sequence[Question], worker_id: int) -> list[Lease]:
    """Return the unsaved leases of one screen. Their `created_at` values keep the order of `questions`."""
    now = timezone.now()
    screen = uuid.uuid4() if len(questions) > 1 else None
    return [
        Lease(
            campaign=campaign,
            question=question,
            worker_id=worker_id,
            screen=screen,
            pay=campaign.pay_per_vote,
            created_at=now + timedelta(microseconds=index),
            expires_at=now + timedelta(seconds=campaign.lease_seconds),
        )
        for index, question in enumerate(questions)
    ]


def _set_current_guideline_versions(leases: Collection[Lease]) -> None:
    pairs = [(lease, lease.question.guideline_id) for lease in leases if lease.question.guideline_id]
    versions = get_current_versions([guideline_id for _, guideline_id in pairs])
    for lease, guideline_id in pairs:
        lease.guideline_version = versions[guideline_id]


def update_guideline_versions(leases: Collection[Lease]) -> None:
    """Move stored leases to the current guideline versions. Call it only before they are displayed again."""
    previous_ids = [lease.guideline_version_id for lease in leases]
    _set_current_guideline_versions(leases)
    for lease, previous_id in zip(leases, previous_ids, strict=True):
        if lease.guideline_version_id != previous_id:
            lease.save(update_fields=["guideline_version"])


def extend_expired_lease(campaign: Campaign, lease: Lease) -> bool:
    """Extend an expired lease. If its slot or pay is no longer available, delete it and return False."""
    if not has_capacity(campaign, lease):
        Lease.objects.filter(pk=lease.pk).delete()
        return False
    lease.expires_at, lease.excluded = timezone.now() + timedelta(seconds=campaign.lease_seconds), False
    lease.save(update_fields=["expires_at", "excluded"])
    return True
