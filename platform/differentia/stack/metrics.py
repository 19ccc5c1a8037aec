"""Prometheus metrics, read from the database at each scrape, so that all web servers agree."""

import shutil
from collections.abc import Iterator

from django.db import connection
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST as CONTENT_TYPE
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from annotation.jobs.models import Job, RunTime, Status
from annotation.voting.models import Channel, Question, Vote
from differentia.stack.liveness import BEAT, QUEUES, count_live_processes
from inference.paths import get_data_directory

__all__ = ["CONTENT_TYPE", "render_metrics"]


class _SiteCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _collect_queue_metrics()
        yield from _collect_job_metrics()
        yield from _collect_vote_metrics()
        yield from _collect_disk_metrics()


def render_metrics() -> bytes:
    registry = CollectorRegistry()
    registry.register(_SiteCollector())
    return generate_latest(registry)


def _collect_queue_metrics() -> Iterator[Metric]:
    process_counts = count_live_processes()
    queued = Job.objects.filter(status=Status.QUEUED).values_list("queue").order_by()
    backlog_by_queue = {
        queue: (count, oldest_created_at)
        for queue, count, oldest_created_at in queued.annotate(Count("id"), Min("created_at"))
    }
    workers = GaugeMetricFamily(
        "differentia_queue_workers", "Workers that serve the queue.", labels=["queue"]
    )
    length = GaugeMetricFamily("differentia_queue_length", "Queued jobs.", labels=["queue"])
    age = GaugeMetricFamily(
        "differentia_queue_oldest_seconds", "Age of the oldest queued job.", labels=["queue"]
    )
    now = timezone.now()
    for queue in QUEUES:
        count, oldest_created_at = backlog_by_queue.get(queue, (0, now))
        workers.add_metric([queue], process_counts[queue])
        length.add_metric([queue], count)
        age.add_metric([queue], (now - oldest_created_at).total_seconds())
    yield from (workers, length, age)
    yield GaugeMetricFamily("differentia_beats", "Beat processes that run.", value=process_counts[BEAT])


def _collect_job_metrics() -> Iterator[Metric]:
    jobs = GaugeMetricFamily("differentia_jobs", "Jobs in each state.", labels=["kind", "status"])
    seconds = SummaryMetricFamily(
        "differentia_job_seconds",
        "Run time of the last attempt of every successful job, pruned ones included.",
        labels=["kind"],
    )
    for kind, status, count in (
        Job.objects.values_list("kind", "status").order_by().annotate(row_count=Count("id"))
    ):
        jobs.add_metric([kind, status], count)
    for total in RunTime.objects.all():
        seconds.add_metric([total.kind], total.job_count, total.seconds)
    yield from (jobs, seconds)


def _collect_vote_metrics() -> Iterator[Metric]:
    votes = CounterMetricFamily("differentia_votes", "Votes cast, edits included.", labels=["channel"])
    by_channel = dict(Vote.objects.values_list("channel").annotate(row_count=Count("*")))
    for channel in Channel.values:
        votes.add_metric([channel], by_channel.get(channel, 0))
    questions = GaugeMetricFamily("differentia_questions", "Questions in each state.", labels=["status"])
    by_status = dict(Question.objects.values_list("status").annotate(row_count=Count("*")))
    for status in Question.Status.values:
        questions.add_metric([status], by_status.get(status, 0))
    yield from (votes, questions)


def _collect_disk_metrics() -> Iterator[Metric]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        yield GaugeMetricFamily("differentia_database_bytes", "Size of the database.", cursor.fetchone()[0])
    free_bytes = shutil.disk_usage(get_data_directory()).free
    yield GaugeMetricFamily(
        "differentia_disk_free_bytes", "Free space in this server's data directory.", free_bytes
    )
