"""Derives a question's state from its votes. `services.verdicts` stores it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

from annotation.db.sql import build_id_subquery
from annotation.voting.kinds import KINDS
from annotation.voting.models import Campaign, Question, Rule, Vote
from annotation.voting.models.questions import VoteQuerySet
from inference.voting.dawid_skene import DawidSkeneModel
from inference.voting.decision import AGREEMENT_SAMPLE_INTERVAL, Ballot, Policy, decide_question

BATCH_SIZE = 2000


class QuestionState(NamedTuple):
    """The derived columns of `Question`."""

    status: str
    verdict: str = ""
    support: float = 0.0
    votes_needed: int = 0
    flag: str = ""
    model_assisted: bool = False


@dataclass(slots=True)
class QuestionRow:
    """The columns of `Question` that votes and verdicts need. It loads faster than a model instance."""

    pk: int
    kind: str
    choices: list[str]
    author_id: int | None
    gold_answer: str
    expected_answer: str
    rule: str
    vote_limit: int
    ruling: str
    hold: str
    status: str
    verdict: str
    support: float
    votes_needed: int
    flag: str
    model_assisted: bool


QuestionLike = Question | QuestionRow


def derive_state(
    campaign: Campaign, question: QuestionLike, ballots: Sequence[Ballot], model: DawidSkeneModel
) -> QuestionState:
    """Return the state that `question` has with `ballots`, which are in the order cast. It runs no query."""
    flag = "" if question.flag == Question.Flag.DISPUTED else question.flag
    is_withdrawn = question.hold == Question.Hold.WITHDRAWN
    if question.hold == Question.Hold.DISCARDED or (question.gold_answer and is_withdrawn):
        return QuestionState(Question.Status.WITHDRAWN)
    if question.gold_answer:
        return QuestionState(Question.Status.OPEN, votes_needed=1, flag=flag)
    if question.ruling:
        return QuestionState(Question.Status.DECIDED, question.ruling, 1.0)

    is_sampled = bool(question.pk) and question.pk % AGREEMENT_SAMPLE_INTERVAL == 0
    policy = Policy(
        question.rule, question.vote_limit, campaign.confidence, is_sampled, question.expected_answer
    )
    outcome = decide_question(policy, question.choices, KINDS[question.kind].is_ordinal, ballots, model)
    if outcome.verdict:
        support = round(outcome.support, 2)
        return QuestionState(
            Question.Status.DECIDED, outcome.verdict, support, 0, flag, outcome.model_assisted
        )
    if is_withdrawn:
        return QuestionState(Question.Status.WITHDRAWN)
    if not outcome.votes_needed or question.hold == Question.Hold.REVIEW:
        return QuestionState(Question.Status.REVIEW, flag=flag or Question.Flag.DISPUTED)
    return QuestionState(Question.Status.OPEN, votes_needed=outcome.votes_needed, flag=flag)


def count_initial_votes_needed(campaign: Campaign, question: Question) -> int:
    """Return `votes_needed` for `question` before its first vote."""
    return derive_state(campaign, question, (), DawidSkeneModel()).votes_needed


def get_question_rows(question_ids: Iterable[int]) -> list[QuestionRow]:
    questions = Question.objects.filter(pk__in=build_id_subquery(question_ids))
    return [
        QuestionRow(*row) for row in questions.values_list(*(field.name for field in fields(QuestionRow)))
    ]


def compute_verdict_without(question: Question, vote_ids: Collection[int]) -> str:
    """Return the verdict that `question` would have if the votes in `vote_ids` were retracted."""
    ballots = get_ballots(Vote.objects.filter(question=question).exclude(pk__in=vote_ids))
    model = load_worker_model(question.campaign, [question], ballots)
    return derive_state(question.campaign, question, ballots.get(question.pk, ()), model).verdict


def get_ballots(votes: VoteQuerySet) -> dict[int, list[Ballot]]:
    """Return the counted ones of `votes` by question id, in the order cast."""
    ballots: dict[int, list[Ballot]] = defaultdict(list)
    ordered_votes = votes.filter_counted().order_by("cast_at", "pk")
    for question_id, worker_id, choice in ordered_votes.values_list("question", "worker", "choice"):
        ballots[question_id].append(Ballot(worker_id, choice))
    return ballots


def load_worker_model(
    campaign: Campaign, questions: Sequence[QuestionLike], ballots: Mapping[int, Sequence[Ballot]]
) -> DawidSkeneModel:
    """Return the campaign's model for the workers in `ballots`, or the prior if `questions` need none."""
    if not campaign.crowd_parameters or all(question.rule != Rule.WEIGHTED for question in questions):
        return DawidSkeneModel()
    worker_ids = {ballot.worker_id for group in ballots.values() for ballot in group}
    rows = campaign.enrolments.filter(worker__in=worker_ids).values_list("worker", "confusion_matrices")
    return DawidSkeneModel.from_json(campaign.crowd_parameters, dict(rows))
