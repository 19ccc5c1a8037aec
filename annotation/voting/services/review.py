"""A curator's actions on a question."""

from django.utils import timezone

from annotation.accounts.models import User
from annotation.voting.models import Event, Question
from annotation.voting.models.campaigns import MAX_VOTES
from annotation.voting.services.gold import set_gold_answer
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.verdicts import refresh_verdicts
from annotation.voting.services.votes import validate_choice
from inference.errors import InputError

# Each action, with the verb that the audit trail records.
REVIEW_ACTIONS = {"rule": "ruled on", "return": "returned", "discard": "discarded"}


def review_question(question: Question, curator: User, action: str, choice: str = "", note: str = "") -> None:
    """Apply one of REVIEW_ACTIONS, which overrides any earlier one.

    "rule" makes `choice` the verdict or the gold answer, "return" reopens the question to the crowd, and
    "discard" removes its verdict. Raise InputError for an erased question or an unknown choice.
    """
    with lock_campaign(question.campaign_id) as campaign:
        question.refresh_from_db()
        if question.erased_at:
            raise InputError("This question’s texts were erased.")
        previous_result = _get_result(question)
        if action == "rule":
            validate_choice(question, choice)
        if question.gold_answer and action == "rule":
            question.hold = "" if question.hold == Question.Hold.DISCARDED else question.hold
            set_gold_answer(question, choice)
        else:
            question.ruling = choice if action == "rule" else ""
        if action == "discard":
            question.hold = Question.Hold.DISCARDED
            # A discarded gold question does not count towards any worker's accuracy.
            question.votes.update(correct=None)
        elif question.hold != Question.Hold.WITHDRAWN:
            question.hold = ""
        question.flag, question.updated_at = "", timezone.now()
        question.save(update_fields=["gold_answer", "ruling", "hold", "flag", "updated_at"])
        question.skips.update(reviewed=True)
        refresh_verdicts(campaign, [question])
        # A returned tie gets one more vote, or it would stay in the review queue.
        if question.flag == Question.Flag.DISPUTED and question.vote_limit < MAX_VOTES:
            question.vote_limit += 1
            question.save(update_fields=["vote_limit"])
            refresh_verdicts(campaign, [question])
        Event.objects.create(
            campaign=campaign,
            actor=curator,
            action=REVIEW_ACTIONS[action],
            question=question,
            note=f"{previous_result} → {_get_result(question)}. {note}".strip(),
        )


def _get_result(question: Question) -> str:
    return question.verdict or question.gold_answer or question.status
