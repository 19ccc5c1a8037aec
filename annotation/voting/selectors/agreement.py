"""Inter-annotator agreement (Krippendorff's alpha), on the votes that a question gets unconditionally.

Early stopping gives extra votes only to questions with disagreement, which would bias alpha downwards.
Questions with an expected answer get only one vote unconditionally, so they are left out.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import krippendorff
import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Q, QuerySet

from annotation.voting.kinds import KINDS
from annotation.voting.models import Question, Rule
from inference.voting.decision import AGREEMENT_SAMPLE_INTERVAL

type Scale = tuple[str, tuple[str, ...]]
"""A question kind and its choices."""


@dataclass(frozen=True)
class Agreement:
    """The field names are JSON keys of the summary."""

    kind: str
    topic: str
    questions: int
    alpha: float | None
    """None if all votes are identical, where alpha is undefined."""


def compute_agreement(questions: QuerySet[Question]) -> tuple[list[Agreement], list[Agreement]]:
    """Return the agreement by scale (most questions first) and by topic (lowest alpha first)."""
    counts_by_scale: dict[Scale, list[list[int]]] = defaultdict(list)
    counts_by_topic: dict[tuple[Scale, str], list[list[int]]] = defaultdict(list)
    for scale, topic, vote_counts in _iterate_vote_counts(questions):
        counts_by_scale[scale].append(vote_counts)
        if topic:
            counts_by_topic[scale, topic].append(vote_counts)
    by_scale = [_build_agreement(scale, "", counts) for scale, counts in counts_by_scale.items()]
    by_topic = [_build_agreement(scale, topic, counts) for (scale, topic), counts in counts_by_topic.items()]
    return (
        sorted(by_scale, key=lambda agreement: -agreement.questions),
        sorted(by_topic, key=lambda agreement: np.inf if agreement.alpha is None else agreement.alpha),
    )


def _iterate_vote_counts(questions: QuerySet[Question]) -> Iterator[tuple[Scale, str, list[int]]]:
    """Yield each eligible question's scale, topic and number of unconditional votes for each choice."""
    is_counted = Q(votes__retracted_at=None, votes__excluded=False)
    rows = (
        Question.objects.filter(is_counted, pk__in=questions.values("pk"), gold_answer="", expected_answer="")
        .annotate(vote_choices=ArrayAgg("votes__choice", order_by=("votes__cast_at", "votes__pk")))
        .values_list("pk", "kind", "choices", "topic", "rule", "vote_limit", "vote_choices")
    )
    for question_id, kind, choices, topic, rule, vote_limit, votes in rows.iterator(5000):
        votes = votes[: _count_unconditional_votes(question_id, rule, vote_limit)]
        if len(votes) > 1:
            yield (kind, tuple(choices)), topic, [votes.count(choice) for choice in choices]


def _count_unconditional_votes(question_id: int, rule: str, vote_limit: int) -> int:
    if rule == Rule.WEIGHTED:
        return 1 if question_id % AGREEMENT_SAMPLE_INTERVAL else 2
    return vote_limit if rule == Rule.FULL else vote_limit // 2 + 1


def _build_agreement(scale: Scale, topic: str, vote_counts: list[list[int]]) -> Agreement:
    counts, kind = np.array(vote_counts), scale[0]
    alpha = None
    if np.count_nonzero(counts.sum(axis=0)) > 1:
        level = "ordinal" if KINDS[kind].is_ordinal else "nominal"
        alpha = float(krippendorff.alpha(value_counts=counts, level_of_measurement=level))
    return Agreement(kind, topic, len(vote_counts), alpha)
