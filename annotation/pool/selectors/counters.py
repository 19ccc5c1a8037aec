"""The status and counters of hypotheses, including the verdicts that are not stored in them yet."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import Count, Q, Sum

from annotation.jobs.models import Job
from annotation.pool.models import CounterWatermark, Hypothesis, Sample
from annotation.voting.models import Question

# A hypothesis is ready with this many positives and as many negatives.
MIN_SAMPLES_PER_LABEL = 5
# A request computes live counters for this many of the last changed questions. A periodic task stores all.
LIVE_QUESTION_COUNT = 100
UNDECIDED_STATUSES = (Question.Status.OPEN, Question.Status.REVIEW)
Status = Hypothesis.Status


class Counters(NamedTuple):
    """The derived fields of a hypothesis."""

    status: str
    positives: int
    negatives: int
    waiting: int


@dataclass(frozen=True)
class PoolCounts:
    hypotheses: int
    not_started: int
    generating: int
    in_voting: int
    short: int
    ready: int
    samples: int
    positives: int
    negatives: int


def get_pool_counts() -> PoolCounts:
    """Return the totals over the hypotheses that are not retired."""
    live_counters = get_live_counters()
    stored = Hypothesis.objects.exclude(pk__in=live_counters).values_list("status")
    rows = [
        *stored.annotate(Sum("positives"), Sum("negatives"), Sum("waiting"), Count("pk")),
        *((*counters, 1) for counters in live_counters.values()),
    ]
    statuses, samples = Counter[str](), Counter[str]()
    for status, positives, negatives, waiting, hypothesis_count in rows:
        if status != Status.RETIRED:
            statuses[status] += hypothesis_count
            samples.update(positives=positives, negatives=negatives, waiting=waiting)
    return PoolCounts(
        hypotheses=statuses.total(),
        not_started=statuses[Status.NEW],
        generating=statuses[Status.GENERATING],
        in_voting=statuses[Status.VOTING],
        short=statuses[Status.SHORT],
        ready=statuses[Status.READY],
        samples=samples.total(),
        positives=samples["positives"],
        negatives=samples["negatives"],
    )


def get_live_counters(question_limit: int = LIVE_QUESTION_COUNT) -> dict[int, Counters]:
    """Return the counters, by id, of the hypotheses that changed since the watermark."""
    return compute_counters(get_stale_ids(question_limit))


def apply_live_counters(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Return `hypotheses`, with the stale ones' counters replaced in memory."""
    rows, live_counters = list(hypotheses), get_live_counters()
    for hypothesis in rows:
        if counters := live_counters.get(hypothesis.pk):
            vars(hypothesis).update(counters._asdict())
    return rows


def get_stale_ids(question_limit: int | None) -> list[int]:
    """Return the hypotheses whose job or whose last `question_limit` changed questions make them stale."""
    since = CounterWatermark.objects.values_list("counted_until", flat=True).first() or datetime.min.replace(
        tzinfo=UTC
    )
    questions = Question.objects.filter(updated_at__gte=since)
    latest = questions.order_by("-updated_at")[:question_limit] if question_limit else questions
    voted_on = Sample.objects.filter(question__in=latest).values_list("hypothesis")
    running = Q(job__in=Job.objects.filter_unfinished())
    generating = Q(status=Status.GENERATING)
    job_changed = Hypothesis.objects.filter(generating & ~running | running & ~generating).values_list("pk")
    return [pk for (pk,) in voted_on.union(job_changed)]


def compute_counters(hypothesis_ids: list[int]) -> dict[int, Counters]:
    """Return the counters of each hypothesis by id, computed from its samples and verdicts."""
    samples = (
        Sample.objects.filter_active()
        .annotate_labels()
        .filter(hypothesis__in=hypothesis_ids)
        .values("hypothesis")
    )
    aggregates = {
        "positives": Count("pk", filter=Q(label=True)),
        "negatives": Count("pk", filter=Q(label=False)),
        "waiting": Count("pk", filter=Q(question__status__in=UNDECIDED_STATUSES)),
    }
    counts = {pk: row for pk, *row in samples.annotate(**aggregates).values_list("hypothesis", *aggregates)}
    hypotheses = Hypothesis.objects.filter(pk__in=hypothesis_ids).annotate(
        is_generating=Q(job__in=Job.objects.filter_unfinished())
    )
    counters = {}
    for pk, retired_at, is_generating, round_count in hypotheses.values_list(
        "pk", "retired_at", "is_generating", "rounds"
    ):
        positives, negatives, waiting = counts.get(pk, (0, 0, 0))
        if retired_at:
            status = Status.RETIRED
        elif is_generating:
            status = Status.GENERATING
        elif waiting:
            status = Status.VOTING
        elif min(positives, negatives) >= MIN_SAMPLES_PER_LABEL:
            status = Status.READY
        else:
            status = Status.SHORT if positives or negatives or round_count else Status.NEW
        counters[pk] = Counters(status.value, positives, negatives, waiting)
    return counters
