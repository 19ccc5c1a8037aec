"""Read-only queries: the votes of a judging, and the positives that explanations use."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Model, Q, QuerySet

from annotation.explanations.models import COMPARISONS, RATINGS, Judging
from annotation.pool.models import Hypothesis, Sample, SampleQuerySet
from annotation.pool.selectors.verified import get_verified_samples
from annotation.voting.models import Vote
from inference.errors import InputError


@dataclass(frozen=True)
class CriterionSummary:
    criterion: str
    questions: int
    votes: int
    # The fraction of votes by choice. In a comparison the choices are the two methods and "tie".
    shares: dict[str, float]
    kappa: float | None


def summarize_votes(judging: Judging) -> list[CriterionSummary]:
    """Return a summary of each criterion that has questions, in two queries."""
    methods = [judging.batch.method, "tie", judging.other_method]
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    counted = Vote.objects.filter_counted().filter(campaign=judging.campaign_id, surplus=False)
    for question, choice in counted.values_list("question", "choice"):
        votes[question][choice] += 1

    rows: dict[str, list[list[int]]] = defaultdict(list)
    labels: dict[str, list[str]] = {}
    judgements = judging.judgements.values_list("criterion", "swapped", "question", "question__choices")
    for criterion, swapped, question, choices in judgements:
        labels[criterion] = methods if criterion in COMPARISONS else choices
        rows[criterion].append(
            [votes[question][choice] for choice in (choices[::-1] if swapped else choices)]
        )
    return [
        _summarize_criterion(name, labels[name], rows[name])
        for name in [*COMPARISONS, *RATINGS]
        if name in rows
    ]


def compute_fleiss_kappa(rows: Sequence[Sequence[int]]) -> float | None:
    """Return Fleiss' kappa over the `rows` of vote counts with the highest total, or None if undefined."""
    rater_count = max(map(sum, rows), default=0)
    complete_rows = [row for row in rows if sum(row) == rater_count]
    if rater_count < 2:
        return None
    agreement = sum(count * (count - 1) for row in complete_rows for count in row) / (
        len(complete_rows) * rater_count * (rater_count - 1)
    )
    chance_agreement = sum(
        (sum(column) / (len(complete_rows) * rater_count)) ** 2 for column in zip(*complete_rows, strict=True)
    )
    return (agreement - chance_agreement) / (1 - chance_agreement) if chance_agreement < 1 else None


def _summarize_criterion(
    criterion: str, labels: Sequence[str], rows: Sequence[Sequence[int]]
) -> CriterionSummary:
    totals = [sum(column) for column in zip(*rows, strict=True)]
    shares = {label: total / (sum(totals) or 1) for label, total in zip(labels, totals, strict=True)}
    return CriterionSummary(criterion, len(rows), sum(totals), shares, compute_fleiss_kappa(rows))


def _get_positives(hypothesis: Hypothesis) -> SampleQuerySet:
    return get_verified_samples().filter(Q(label=True), hypothesis=hypothesis).order_by("pk")


def get_contrast_positives(sample: Sample) -> QuerySet[Sample]:
    """Return the positives that an explanation may quote: none that can be erased without `sample`."""
    has_same_lifetime = Q(source="") | Q(imported=True) | Q(source=sample.source)
    return _get_positives(sample.hypothesis).filter(has_same_lifetime).exclude(pk=sample.pk)


def get_unedited_positives(hypothesis: Hypothesis) -> QuerySet[Sample]:
    """Return the positives that voters may see and that have no near miss yet."""
    return _get_positives(hypothesis).exclude_private().exclude(derived__kind=Sample.Kind.NEAR_MISS)


def get_job_subject[Row: Model](rows: QuerySet[Row]) -> Row:
    """Return the first of `rows`, or raise `InputError` if it was deleted after its job was queued."""
    if row := rows.first():
        return row
    raise InputError("What this job was about has been deleted.")
