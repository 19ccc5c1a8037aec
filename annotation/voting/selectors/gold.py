"""Finds the existing questions that have given texts."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from annotation.db.sql import build_id_subquery
from annotation.voting.kinds import KINDS
from annotation.voting.models import Campaign
from annotation.voting.selectors.owners import list_owner_fields
from annotation.voting.selectors.verdicts import BATCH_SIZE

type QuestionKey = tuple[str, ...]

"""The kind, then the texts in the order of the kind's fields."""


class QuestionMatch(NamedTuple):
    question_id: int
    gold_answer: str


def get_question_key(kind: str, subject: Mapping[str, str]) -> QuestionKey:
    return (kind, *(subject.get(field, "") for field in KINDS[kind].fields))


def find_matches(campaign: Campaign, keys: Collection[QuestionKey]) -> dict[QuestionKey, list[QuestionMatch]]:
    """Return for each key its gold questions in the campaign or, if it has none, its first non-gold one."""
    questions = campaign.questions.filter(topic__in={key[1] for key in keys}, erased_at=None)
    rows = questions.order_by("-gold_answer", "pk").values_list("pk", "kind", "subject", "gold_answer")
    matches: dict[QuestionKey, list[QuestionMatch]] = {}
    for question_id, kind, subject, gold_answer in rows.iterator(BATCH_SIZE):
        if (key := get_question_key(kind, subject)) in keys and (gold_answer or key not in matches):
            matches.setdefault(key, []).append(QuestionMatch(question_id, gold_answer))
    return matches


def get_ids_in_use(matches: Mapping[QuestionKey, Sequence[QuestionMatch]]) -> set[int]:
    """Return the ids of the non-gold questions among `matches` to which another app's rows refer."""
    non_gold_ids = [
        match.question_id for group in matches.values() for match in group if not match.gold_answer
    ]
    ids_in_use: set[int] = set()
    for field in list_owner_fields() if non_gold_ids else ():
        rows = field.model._base_manager.filter(**{f"{field.name}__in": build_id_subquery(non_gold_ids)})
        ids_in_use.update(rows.values_list(field.name, flat=True))
    return ids_in_use
