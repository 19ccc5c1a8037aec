"""Grades the qualification test."""

from collections.abc import Sequence

from annotation.accounts.models import User
from annotation.voting.models import Enrolment, Skip
from annotation.voting.selectors.qualification import MAX_ATTEMPTS, PASS_THRESHOLD, get_test_questions
from annotation.voting.services.locks import lock_enrolment


def submit_test(campaign_id: int, worker: User, attempt: int, answers: Sequence[str]) -> Enrolment:
    """Grade `answers` to `get_test_questions`, and return the updated enrolment.

    `attempt` is zero-based. Any but the current one is ignored, so a resubmitted form uses no second attempt.
    """
    with lock_enrolment(campaign_id, worker) as (_, enrolment):
        if enrolment.status != Enrolment.Status.QUALIFYING or attempt != enrolment.attempts:
            return enrolment
        questions = get_test_questions(enrolment)
        correct_count = sum(
            question.gold_answer == answer for question, answer in zip(questions, answers, strict=False)
        )
        # A skip keeps a gold question that was in the test from being assigned to this worker.
        skips = [
            Skip(question=question, worker=worker, reviewed=True) for question in questions if question.pk
        ]
        Skip.objects.bulk_create(skips, ignore_conflicts=True)
        enrolment.attempts += 1
        if correct_count >= PASS_THRESHOLD:
            enrolment.status = Enrolment.Status.ACTIVE
        elif enrolment.attempts >= MAX_ATTEMPTS:
            enrolment.status = Enrolment.Status.FAILED
        enrolment.save(update_fields=["attempts", "status"])
        return enrolment
