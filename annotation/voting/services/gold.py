"""Sets or corrects the gold answers of existing questions, so that gold never duplicates a question."""

from collections.abc import Mapping, Sequence

from django.utils import timezone

from annotation.db.sql import build_id_subquery
from annotation.voting.models import Campaign, Event, Question
from annotation.voting.selectors.gold import QuestionKey, find_matches, get_ids_in_use, get_question_key
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.questions import QuestionSpec, insert_questions, validate_question
from annotation.voting.services.verdicts import refresh_verdicts_in_batches
from inference.errors import InputError

IN_USE_MESSAGE = (
    "question {} has these texts, and a sample, study or project needs its verdict, so it cannot become "
    "gold. Use another text, or give the verdict on the question’s page."
)


def set_gold_answer(question: Question, gold_answer: str) -> None:
    """Store `gold_answer` and regrade the votes. The caller holds the lock and refreshes the verdict."""
    question.gold_answer, question.ruling, question.updated_at = gold_answer, "", timezone.now()
    question.save(update_fields=["gold_answer", "ruling", "updated_at"])
    if question.hold != Question.Hold.DISCARDED:
        question.votes.exclude(choice=gold_answer).update(correct=False)
        question.votes.filter(choice=gold_answer).update(correct=True)


def update_gold_answers(campaign: Campaign, answers: Mapping[QuestionKey, str], actor_id: int | None) -> int:
    """Apply `answers` to the campaign's questions with those keys, and return how many changed.

    Raise InputError if another app needs a question's verdict, or an answer is not one of its choices.
    """
    with lock_campaign(campaign.pk) as current:
        matches = find_matches(current, answers)
        if ids_in_use := get_ids_in_use(matches):
            raise InputError(IN_USE_MESSAGE.format(min(ids_in_use)).capitalize())
        changes = {
            match.question_id: answers[key]
            for key, group in matches.items()
            for match in group
            if match.gold_answer != answers[key]
        }
        questions = Question.objects.filter(pk__in=build_id_subquery(changes))
        for question in questions:
            if (answer := changes[question.pk]) not in question.choices:
                raise InputError(f"Question {question.pk} has these texts, but no choice “{answer}”.")
            note = f"{question.gold_answer or 'none'} → {answer}"
            set_gold_answer(question, answer)
            Event.objects.create(
                campaign=current,
                actor_id=actor_id,
                action="set the gold answer of",
                question=question,
                note=note,
            )
        # The actor knows the answer, and an author is never assigned the question.
        questions.filter(author=None).update(author=actor_id)
        refresh_verdicts_in_batches(current, questions)
    return len(changes)


def add_or_update_questions(campaign: Campaign, specs: Sequence[QuestionSpec], actor_id: int) -> list[int]:
    """Return a question id for each of `specs`. Texts that are or become gold reuse their question."""
    for spec in specs:
        validate_question(spec)
    keys = [get_question_key(spec.kind, spec.subject) for spec in specs]
    gold_specs: dict[QuestionKey, QuestionSpec] = {}
    for index, (key, spec) in enumerate(zip(keys, specs, strict=True)):
        if spec.gold_answer and gold_specs.setdefault(key, spec).gold_answer != spec.gold_answer:
            raise InputError(f"questions[{index}] repeats an earlier question with another gold answer.")
    with lock_campaign(campaign.pk) as current:
        update_gold_answers(current, {key: spec.gold_answer for key, spec in gold_specs.items()}, actor_id)
        matches = find_matches(current, set(keys))
        gold_ids = {key: group[0].question_id for key, group in matches.items() if group[0].gold_answer}
        new_keys = [key for key in gold_specs if key not in gold_ids]
        gold_ids.update(
            zip(new_keys, insert_questions(current, [gold_specs[key] for key in new_keys]), strict=True)
        )
        non_gold_specs = [spec for key, spec in zip(keys, specs, strict=True) if key not in gold_ids]
        non_gold_ids = iter(insert_questions(current, non_gold_specs))
        return [gold_ids.get(key) or next(non_gold_ids) for key in keys]
