"""Creates, withdraws, restores and erases questions."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import batched
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.db.bulk import allocate_ids, format_text_array, open_row_writer
from annotation.voting.kinds import KINDS, Kind
from annotation.voting.models import Campaign, Event, Question, Skip, Summary
from annotation.voting.models.campaigns import MAX_VOTES
from annotation.voting.models.questions import MAX_CHOICE_LENGTH
from annotation.voting.selectors.verdicts import BATCH_SIZE, count_initial_votes_needed
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.verdicts import refresh_verdicts_in_batches
from inference.errors import InputError
from inference.text import replace_invalid_characters, sanitize_text

MAX_CHOICES = 7
MAX_TEXT_LENGTH = 100_000
# Reserved values that the voting page sends instead of a choice.
SKIP, REPORT = "skip", "report"

_encode_json = json.JSONEncoder(ensure_ascii=False).encode
# The order in which `insert_questions` writes them. The other columns follow, with their defaults.
_SPECIFIED_COLUMNS = (
    *("id", "kind", "subject", "topic", "author_id", "priority", "guideline_id", "group"),
    *("gold_answer", "expected_answer", "choices", "votes_needed"),
)


class QuestionSpec(NamedTuple):
    kind: str
    subject: Mapping[str, str]
    choices: Sequence[str] = ()
    """From lowest to highest. The default is the kind's choices."""
    author_id: int | None = None
    """The author is never assigned the question."""
    priority: float = 0.0
    """Questions with a higher priority are assigned first."""
    gold_answer: str = ""
    expected_answer: str = ""
    """A confident model's prediction: a first vote that agrees with it decides the question."""
    guideline_id: int | None = None
    group: int | None = None
    """Open `holds` questions with the same campaign, group and text are shown on one screen."""


def create_questions(campaign: Campaign, specs: Iterable[QuestionSpec]) -> list[Question]:
    """Create and return a question for each of `specs`. If one is invalid, raise InputError and add none."""
    return list(Question.objects.filter(pk__in=insert_questions(campaign, specs)).order_by("pk"))


@transaction.atomic
def insert_questions(campaign: Campaign, specs: Iterable[QuestionSpec]) -> list[int]:
    """Like `create_questions`, but return only the ids, which is several times faster."""
    rule_fields = {"rule": campaign.rule, "vote_limit": campaign.votes_per_question}
    prototype = Question(campaign=campaign, **rule_fields)
    default_columns = [
        field.attname for field in Question._meta.fields if field.attname not in _SPECIFIED_COLUMNS
    ]
    defaults = [getattr(prototype, name) for name in default_columns]
    columns = ", ".join(f'"{name}"' for name in (*_SPECIFIED_COLUMNS, *default_columns))

    @cache
    def format_row_suffix(
        kind: str, choices: tuple[str, ...], gold: str, expected: str
    ) -> tuple[object, ...]:
        """Return the columns from `gold_answer` on, which depend only on these arguments."""
        question = Question(
            kind=kind, choices=choices, gold_answer=gold, expected_answer=expected, **rule_fields
        )
        votes_needed = count_initial_votes_needed(campaign, question)
        values = (gold, expected, format_text_array(choices), votes_needed, *defaults)
        return tuple(None if value is None else str(value) for value in values)

    question_ids: list[int] = []
    for batch in batched(specs, BATCH_SIZE):
        batch_ids = allocate_ids(Question, len(batch))
        with open_row_writer("voting_question", columns) as write_row:
            for question_id, spec in zip(batch_ids, batch, strict=True):
                validate_question(spec)
                template = KINDS[spec.kind]
                texts = _encode_json(dict(spec.subject)), spec.subject[next(iter(template.fields))]
                choices = tuple(spec.choices or template.choices)
                suffix = format_row_suffix(spec.kind, choices, spec.gold_answer, spec.expected_answer)
                options = spec.author_id, float(spec.priority), spec.guideline_id, spec.group
                write_row(
                    (question_id, str(spec.kind), *map(replace_invalid_characters, texts), *options, *suffix)
                )
        question_ids += batch_ids
    return question_ids


def validate_question(spec: QuestionSpec) -> None:
    """Raise InputError if the kind, texts, choices, group or priority of `spec` is invalid."""
    if spec.kind not in KINDS:
        raise InputError(f"Unknown question kind “{spec.kind}”. The kinds are {', '.join(KINDS)}.")
    template = KINDS[spec.kind]
    if spec.subject.keys() != template.fields.keys():
        raise InputError(
            f"For kind “{spec.kind}”, 'subject' must have exactly these keys: {', '.join(template.fields)}."
        )
    for field, text in spec.subject.items():
        sanitize_text(text, f"The {field}")
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(
                f"The {field} has {len(text):,} characters; the limit for a question is {MAX_TEXT_LENGTH:,}."
            )
    _validate_choices(tuple(spec.choices or template.choices), spec.gold_answer, spec.expected_answer)
    if spec.group is not None and (spec.kind != Kind.HOLDS or spec.choices):
        raise InputError("Only questions of kind “holds” with the default choices can have a group.")
    if not math.isfinite(spec.priority):
        raise InputError(f"Parameter 'priority' must be a finite number, not {spec.priority}.")


@lru_cache
def _validate_choices(choices: tuple[str, ...], gold_answer: str, expected_answer: str) -> None:
    if not 2 <= len(set(choices)) == len(choices) <= MAX_CHOICES:
        raise InputError(f"Parameter 'choices' must have from 2 to {MAX_CHOICES} values, all distinct.")
    if any(not 0 < len(choice) <= MAX_CHOICE_LENGTH or choice in (SKIP, REPORT) for choice in choices):
        raise InputError(
            f"A choice must have 1 to {MAX_CHOICE_LENGTH} characters, and not be “{SKIP}” or “{REPORT}”."
        )
    for name, answer in (("gold", gold_answer), ("expected", expected_answer)):
        if answer and answer not in choices:
            raise InputError(f"The {name} answer “{answer}” is not one of {', '.join(choices)}.")


@transaction.atomic
def set_vote_limit(question_ids: Iterable[int], vote_limit: int) -> None:
    """Apply the questions' rule to `vote_limit` votes. A verdict that is then uncertain is reopened."""
    if not 1 <= vote_limit <= MAX_VOTES:
        raise InputError(f"vote_limit must be from 1 to {MAX_VOTES}, not {vote_limit}.")
    for campaign, questions in _lock_by_campaign(question_ids):
        questions.update(vote_limit=vote_limit, updated_at=timezone.now())
        refresh_verdicts_in_batches(campaign, questions)


@transaction.atomic
def withdraw_questions(question_ids: Iterable[int]) -> None:
    """Stop assigning the questions. Verdicts remain, and a vote under an existing lease is still paid."""
    for campaign, questions in _lock_by_campaign(question_ids):
        questions.exclude(hold=Question.Hold.DISCARDED).update(hold=Question.Hold.WITHDRAWN)
        refresh_verdicts_in_batches(campaign, questions)


@transaction.atomic
def restore_questions(question_ids: Iterable[int]) -> None:
    """Undo `withdraw_questions`, except for questions whose texts were erased."""
    for campaign, questions in _lock_by_campaign(question_ids):
        questions.filter(hold=Question.Hold.WITHDRAWN, erased_at=None).update(hold="")
        refresh_verdicts_in_batches(campaign, questions)


@transaction.atomic
def erase_question_texts(question_ids: Iterable[int]) -> None:
    """Withdraw questions and erase their texts, with any note that may quote them. Votes and pay remain."""
    ids = list(question_ids)
    withdraw_questions(ids)
    now = timezone.now()
    Question.objects.filter(pk__in=ids).update(subject={}, topic="", flag="", erased_at=now, updated_at=now)
    Skip.objects.filter(question__in=ids).update(note="")
    Event.objects.filter(question__in=ids).update(note="")
    Summary.objects.filter(campaign__questions__in=ids).delete()


def _lock_by_campaign(question_ids: Iterable[int]) -> Iterator[tuple[Campaign, QuerySet[Question]]]:
    """Yield each campaign, locked, with its subset of the questions. Locking in id order avoids deadlocks."""
    questions = Question.objects.filter(pk__in=list(question_ids))
    for campaign_id in sorted(questions.values_list("campaign", flat=True).distinct()):
        with lock_campaign(campaign_id) as campaign:
            yield campaign, questions.filter(campaign=campaign)
