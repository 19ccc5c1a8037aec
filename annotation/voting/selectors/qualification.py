"""The questions of the qualification test that a guest takes before voting."""

import random

from annotation.voting.kinds import KINDS, Kind
from annotation.voting.models import Campaign, Enrolment, Question

TEST_LENGTH = 5
PASS_THRESHOLD = 4
MAX_ATTEMPTS = 2
# With fewer gold questions, the test would reveal most of those that must stay hidden.
MIN_GOLD_COUNT = 20

# Model-written. Each "no" text shares words with its hypothesis, so that matching keywords fails the test.
STANDARD_TEST = [
    ("is about food", "The lentils need another ten minutes and a pinch of salt.", "yes"),
    ("asks for help", "Could somebody show me how to reset this router?", "yes"),
    ("is a complaint", "Third late delivery this month, and the box was crushed again.", "yes"),
    ("is about the future", "Next spring we will move to a smaller flat.", "yes"),
    ("expresses thanks", "I could not have finished without you, and I owe you one.", "yes"),
    ("praises a film", "I had heard great things about this film, but I left after an hour.", "no"),
    ("is about the weather", "Her resignation caused a storm of angry letters.", "no"),
    ("is a question", "He asked a question and then sat down.", "no"),
    ("is an apology", "You will be sorry if you miss this sale.", "no"),
    ("is about sports", "The committee’s goal is to cut the budget by spring.", "no"),
]


def get_test_questions(enrolment: Enrolment) -> list[Question]:
    """Return the questions of the enrolment's current attempt, which are the same on every call."""
    bank = _get_gold_bank(enrolment.campaign) or _build_standard_bank()
    random.Random(enrolment.pk).shuffle(bank)
    # Stratified by answer, so that a constant answer cannot pass either attempt.
    bank.sort(key=lambda question: question.gold_answer)
    questions = bank[enrolment.attempts % MAX_ATTEMPTS :: MAX_ATTEMPTS]
    random.Random(enrolment.pk).shuffle(questions)
    return questions


def _get_gold_bank(campaign: Campaign) -> list[Question]:
    """Return the campaign's first gold questions for all attempts, or [] if it has too few."""
    gold_questions = campaign.questions.exclude(gold_answer="").filter(status=Question.Status.OPEN)
    candidates = list(gold_questions.order_by("pk")[:MIN_GOLD_COUNT])
    # No answer may be correct for PASS_THRESHOLD questions of one attempt.
    max_per_answer, bank_size = (PASS_THRESHOLD - 1) * MAX_ATTEMPTS, TEST_LENGTH * MAX_ATTEMPTS
    answers = [question.gold_answer for question in candidates]
    bank = [
        question
        for index, question in enumerate(candidates)
        if answers[:index].count(question.gold_answer) < max_per_answer
    ]
    return bank[:bank_size] if len(candidates) == MIN_GOLD_COUNT and len(bank) >= bank_size else []


def _build_standard_bank() -> list[Question]:
    choices = list(KINDS[Kind.HOLDS].choices)
    return [
        Question(
            kind=Kind.HOLDS,
            subject={"hypothesis": hypothesis, "text": text},
            choices=choices,
            gold_answer=answer,
        )
        for hypothesis, text, answer in STANDARD_TEST
    ]
