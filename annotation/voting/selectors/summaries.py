"""The dashboard's statistics. `services.summaries` caches them for large campaigns."""

import time
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db.models import Aggregate, Count, F, FloatField, Min, Q, Sum, Value
from django.db.models.functions import Least, Trunc
from django.utils import timezone

from annotation.voting.models import Campaign, Question, Rule, Summary
from annotation.voting.selectors.agreement import compute_agreement

# A campaign with at most this many questions plus votes is aggregated on every request.
MAX_LIVE_ROW_COUNT = 5000
MAX_TOPIC_COUNT = 1000
MIN_QUESTIONS_PER_TOPIC = 3
MIN_VERDICTS_FOR_RATE = 30

type Statistics = dict[str, Any]
"""The keys are stored in `Summary.statistics`, and most are keys of the API's summary."""


class Median(Aggregate):
    function = "percentile_cont"
    template = "%(function)s(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


def get_summary(campaign: Campaign) -> Summary:
    """Return the cached summary of a large campaign, or else a newly computed, unsaved one."""
    cached = Summary.objects.filter(campaign=campaign).first()
    return cached if cached and cached.statistics["size"] > MAX_LIVE_ROW_COUNT else compute_summary(campaign)


def compute_summary(campaign: Campaign) -> Summary:
    """Return an unsaved summary of the campaign's progress, timeline, workers and agreement."""
    start_time, now = time.perf_counter(), timezone.now()
    last_vote_id = campaign.votes.order_by("-pk").values_list("pk", flat=True).first() or 0
    by_scale, by_topic = compute_agreement(campaign.questions.all())
    by_topic = [agreement for agreement in by_topic if agreement.questions >= MIN_QUESTIONS_PER_TOPIC]
    statistics: Statistics = {
        **_compute_progress(campaign),
        "timeline": _compute_timeline(campaign),
        "workers": _compute_worker_statistics(campaign),
        "agreement": list(map(asdict, by_scale)),
        "agreement_by_topic": list(map(asdict, by_topic[:MAX_TOPIC_COUNT])),
        "last_vote": last_vote_id,
    }
    statistics["size"] = statistics["questions"] + statistics["votes"]
    statistics["seconds"] = time.perf_counter() - start_time
    return Summary(campaign=campaign, statistics=statistics, computed_at=now)


def _compute_progress(campaign: Campaign) -> Statistics:
    """Return the counts of questions and votes, and estimates of the remaining votes."""
    is_non_gold = Q(gold_answer="")
    is_open = is_non_gold & Q(status=Question.Status.OPEN)
    question_counts = campaign.questions.aggregate(
        questions=Count("pk", filter=is_non_gold),
        gold=Count("pk", filter=~is_non_gold & Q(status=Question.Status.OPEN)),
        total_needed=Sum("votes_needed", filter=is_open, default=0),
        total_limit=Sum("vote_limit", filter=is_open, default=0),
        **{status: Count("pk", filter=is_non_gold & Q(status=status)) for status in Question.Status.values},
    )
    vote_counts = campaign.votes.filter_counted().aggregate(
        total=Count("pk"),
        on_decided=Count("pk", filter=Q(question__status=Question.Status.DECIDED)),
        on_open=Count("pk", filter=Q(question__status=Question.Status.OPEN, question__gold_answer="")),
    )
    decided_count = question_counts["decided"]
    observed_rate = vote_counts["on_decided"] / decided_count if decided_count else None
    if observed_rate and decided_count >= MIN_VERDICTS_FOR_RATE:
        expected_rate = observed_rate
    else:
        expected_rate = _estimate_votes_per_verdict(campaign)
    min_remaining = question_counts.pop("total_needed")
    max_remaining = question_counts.pop("total_limit") - vote_counts["on_open"]
    expected_remaining = expected_rate * question_counts["open"] - vote_counts["on_open"]
    gold_factor = 1 / (1 - campaign.gold_share) if question_counts["gold"] else 1
    return {
        **question_counts,
        "votes": vote_counts["total"],
        "votes_per_verdict": observed_rate,
        "votes_expected": round(min(max_remaining, max(min_remaining, expected_remaining)) * gold_factor),
        "votes_at_most": round(max_remaining * gold_factor),
    }


def _estimate_votes_per_verdict(campaign: Campaign) -> float:
    """Return the approximate rate of the campaign's rule on public crowd data."""
    vote_limit = campaign.votes_per_question
    if campaign.rule == Rule.WEIGHTED:
        return min(vote_limit, 2.7)
    return vote_limit if campaign.rule == Rule.FULL else 0.8 * vote_limit


def _compute_timeline(campaign: Campaign) -> list[Statistics]:
    """Return the cumulative votes, verdicts and spend at each minute, hour or day with activity."""
    first_vote_at = campaign.votes.aggregate(first_vote_at=Min("cast_at"))["first_vote_at"]
    if first_vote_at is None:
        return []
    age = timezone.now() - first_vote_at
    unit = "minute" if age < timedelta(hours=6) else "hour" if age < timedelta(days=10) else "day"
    vote_rows = campaign.votes.values(bucket=Trunc("cast_at", unit)).annotate(
        count=Count("pk", filter=Q(retracted_at=None, excluded=False)), spent=Sum("pay")
    )
    decided_questions = campaign.questions.filter(status=Question.Status.DECIDED)
    verdict_rows = decided_questions.values(bucket=Trunc("decided_at", unit)).annotate(count=Count("pk"))
    vote_totals = {row["bucket"]: (row["count"], float(row["spent"])) for row in vote_rows}
    verdict_counts = {row["bucket"]: row["count"] for row in verdict_rows}
    buckets = sorted(vote_totals.keys() | verdict_counts.keys())
    points: list[Statistics] = [{"at": buckets[0].timestamp() - 60, "votes": 0, "verdicts": 0, "spent": 0.0}]
    for bucket in buckets:
        previous, (vote_count, spent) = points[-1], vote_totals.get(bucket, (0, 0.0))
        points.append(
            {
                "at": bucket.timestamp(),
                "votes": previous["votes"] + vote_count,
                "verdicts": previous["verdicts"] + verdict_counts.get(bucket, 0),
                "spent": previous["spent"] + spent,
            }
        )
    return points


def _compute_worker_statistics(campaign: Campaign) -> dict[str, Statistics]:
    """Return each worker's accuracy, agreement, speed and hourly pay, by user id."""
    is_live = Q(retracted_at=None)
    is_timed = is_live & Q(seconds__isnull=False)
    is_decided = is_live & Q(question__status=Question.Status.DECIDED)
    rows = campaign.votes.values("worker").annotate(
        gold_count=Count("correct", filter=is_live),
        correct_count=Count("pk", filter=is_live & Q(correct=True)),
        decided_count=Count("pk", filter=is_decided),
        agreeing_count=Count("pk", filter=is_decided & Q(choice=F("question__verdict"))),
        median_seconds=Median("seconds", filter=is_timed),
        # Each duration is capped at the lease time, so that a break does not count as work.
        total_seconds=Sum(Least("seconds", Value(float(campaign.lease_seconds))), filter=is_timed),
        total_pay=Sum("pay", filter=is_timed),
    )
    return {
        str(row["worker"]): {
            "gold_seen": row["gold_count"],
            "gold_accuracy": row["correct_count"] / row["gold_count"] if row["gold_count"] else None,
            "agreement": row["agreeing_count"] / row["decided_count"] if row["decided_count"] else None,
            "median_seconds": row["median_seconds"],
            "hourly_pay": round(float(row["total_pay"]) / row["total_seconds"] * 3600, 2)
            if (row["total_seconds"] or 0) >= 1
            else None,
        }
        for row in rows
    }
