"""The questions that a worker may answer, and those that a curator may review."""

from django.db.models import Exists, OuterRef, QuerySet

from annotation.accounts.models import User
from annotation.voting.models import Question, Skip, Vote
from annotation.voting.models.questions import CLOSE_CALL
from annotation.voting.selectors.campaigns import get_answerable_campaigns


def get_unanswered_questions(worker: User) -> QuerySet[Question]:
    """Return the open, non-gold questions that `worker` did not write, answer or skip."""
    return Question.objects.filter(
        ~Exists(Vote.objects.filter_live().filter(question=OuterRef("pk"), worker=worker)),
        ~Exists(Skip.objects.filter(question=OuterRef("pk"), worker=worker)),
        status=Question.Status.OPEN,
        gold_answer="",
    ).exclude(author=worker)


def get_answerable_questions(worker: User) -> QuerySet[Question]:
    """Return the questions that `worker` may answer on the voting page. Leases are ignored."""
    campaign_ids = list(get_answerable_campaigns(worker).values_list("pk", flat=True))
    return get_unanswered_questions(worker).filter(campaign__in=campaign_ids)


def get_reviewable_questions(curator: User) -> QuerySet[Question]:
    """Return the questions that `curator` may read. Only admins see those of an unapproved campaign."""
    questions = Question.objects.order_by("pk")
    return questions if curator.is_admin else questions.filter(campaign__approved=True)


def get_flagged_questions(curator: User) -> QuerySet[Question]:
    """Return the review queue: the reported, often skipped and disputed questions, oldest first."""
    return get_reviewable_questions(curator).exclude(flag="").filter(campaign__is_private=False)


def get_close_calls(curator: User) -> QuerySet[Question]:
    """Return the decided questions with low support, newest first."""
    return get_reviewable_questions(curator).filter(CLOSE_CALL).order_by("-pk")
