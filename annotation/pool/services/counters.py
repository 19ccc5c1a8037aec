"""Locks hypotheses, and stores the status and counters that derive from their samples and verdicts."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import QuerySet

from annotation.db.bulk import update_rows
from annotation.pool.models import CounterWatermark, Hypothesis
from annotation.pool.selectors.counters import Counters, compute_counters, get_stale_ids

# Questions are stamped by the application's clock, and transactions by the database's.
CLOCK_SKEW = timedelta(seconds=10)


def lock_hypotheses(hypotheses: QuerySet[Hypothesis]) -> list[Hypothesis]:
    """Lock and return `hypotheses`, in id order to prevent deadlocks. Every write starts here."""
    return list(hypotheses.order_by("pk").select_for_update(of=["self"], no_key=True))


def lock_hypothesis(hypothesis_id: int) -> Hypothesis:
    return lock_hypotheses(Hypothesis.objects.filter(pk=hypothesis_id))[0]


def store_counters(hypothesis_ids: Iterable[int]) -> None:
    """Store the counters of hypotheses that the caller has locked."""
    counters = compute_counters(list(hypothesis_ids))
    update_rows([Hypothesis(pk=pk, **values._asdict()) for pk, values in counters.items()], Counters._fields)


def refresh_stale_counters() -> None:
    """Store the counters of every hypothesis that votes or jobs changed since the watermark."""
    # An open transaction may still commit verdicts, with any timestamp since its start.
    with connection.cursor() as cursor:
        cursor.execute("SELECT min(xact_start) FROM pg_stat_activity WHERE datname = current_database()")
        (oldest_transaction_start,) = cursor.fetchone()
    with transaction.atomic():
        stale_ids = get_stale_ids(question_limit=None)
        unlocked = Hypothesis.objects.filter(pk__in=stale_ids).select_for_update(
            no_key=True, skip_locked=True
        )
        store_counters(locked_ids := list(unlocked.values_list("pk", flat=True)))
    # The watermark stays if a hypothesis was locked, so that the next run refreshes it.
    if len(locked_ids) == len(stale_ids):
        CounterWatermark.objects.update_or_create(
            pk=1, defaults={"counted_until": oldest_transaction_start - CLOCK_SKEW}
        )
