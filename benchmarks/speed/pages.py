"""Measures the time and the query count of every route that accepts a GET."""

import logging
import re
import statistics
from collections.abc import Iterator
from functools import partial

from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver

from annotation.accounts.password_links import build_password_link
from annotation.explanations.models import SampleExplanation
from annotation.jobs.models import Job
from annotation.pool.services.counters import refresh_stale_counters
from annotation.voting.models import Enrolment, Invite
from annotation.voting.services.campaigns import get_or_create_default_campaign
from benchmarks.speed.bulk_rows import FIRST_CLONE_ID
from benchmarks.speed.clients import InterfaceClients
from benchmarks.speed.databases import restore_database
from benchmarks.speed.measurement import SIZES, BenchmarkOptions, measure_seconds

TARGET_MS, REPEAT_COUNT = 200, 3
# The part `exports` times these.
WHOLE_EXPORTS = ("/pool/export/", "/api/pool/export/")
# Filters and last pages, which the URL list does not show.
VARIANTS = {
    "/pool/": ["status=voting&tag=tag3", "q=topic+77", "page=99999"],
    "/pool/samples/": ["q=about", "q=word4242", "q=nowhere", "label=negative", "label=undecided"],
    "/review/": ["flag=close", "flag=close&page=99999"],
    "/campaigns/<int:pk>/questions/": ["show=open", "show=decided", "show=gold", "page=99999"],
    "/campaigns/<int:pk>/workers/": ["q=77"],
    "/api/hypotheses/": ["q=topic"],
    "/api/samples/": ["q=word42", "label=inferred"],
    "/api/questions/": ["status=open", "status=review", "page=last"],
}


def run_part(options: BenchmarkOptions) -> None:
    logging.getLogger("django.request").setLevel(logging.ERROR)  # It warns of each POST-only route.
    small, large = (dict(_measure_routes(size, options)) for size in SIZES)
    print(f"{'':<56}{'queries':>9}{'small':>10}{'large':>10}")
    for route, (ms, queries) in sorted(large.items(), key=lambda item: -item[1][0]):
        small_ms, small_query_count = small[route]
        print(f"{route:<56}{small_query_count:>5}{queries:>4}{small_ms:>7.0f} ms{ms:>7.0f} ms")
    times = [ms for ms, _ in large.values()]
    print(
        f"{len(times)} requests: median {statistics.median(times):.0f} ms, "
        f"{sum(ms > TARGET_MS for ms in times)} over {TARGET_MS} ms, "
        f"{sum(large[route][1] > small[route][1] for route in large)} with more queries when large."
    )


def _measure_routes(size: str, options: BenchmarkOptions) -> Iterator[tuple[str, tuple[float, int]]]:
    restore_database(size)
    refresh_stale_counters()
    clients = InterfaceClients()
    for route, path in _iter_paths(clients):
        if (
            not options.label_pattern.search(route)
            or (status := clients.get_response(path).status_code) == 405
        ):
            continue
        if status == 404:
            print(f"Not measured, because examples.py adds no row for it: {route}")
            continue
        assert status in (200, 302), (path, status)
        with CaptureQueriesContext(connection) as queries:
            clients.get_response(path)
        count = len(queries)
        seconds = statistics.median(
            measure_seconds(partial(clients.get_response, path)) for _ in range(REPEAT_COUNT)
        )
        yield route, (1000 * seconds, count)


def _iter_paths(clients: InterfaceClients) -> Iterator[tuple[str, str]]:
    parameters = _get_path_parameters(clients)
    for _, pattern, *_ in extract_views_from_urlpatterns(get_resolver().url_patterns):
        route = simplify_regex(str(pattern))
        # Labelling has its own hypotheses, whose ids are not those of the pool.
        path = _fill_route(route, {} if route.startswith("/labelling/") else parameters)
        if route not in WHOLE_EXPORTS:
            yield route, path
        for query in VARIANTS.get(route, ()):
            yield f"{route}?{query}", f"{path}?{query}"


def _fill_route(route: str, parameters: dict[str, object]) -> str:
    return re.sub(r"([\w-]+)(/<[^>]+>)+", lambda match: f"{match[1]}/{parameters.get(match[1], 1)}", route)


def _get_path_parameters(clients: InterfaceClients) -> dict[str, object]:
    """Return each path parameter's value, by the path segment before it. The default is the id 1.

    Where several rows qualify, this is the one with the most related rows.
    """
    advice = Job.objects.create(kind="pool.contrasts", status="done", result={"contrasts": ["is short"]})
    values_by_segments = {
        "datasets studies scorings checks ratings rating-rounds explanations judgings models": 1,
        "jobs tokens accounts invites payouts payout-batches ideas brainstorm exchange": 1,
        "people users pool hypotheses near-misses review questions": FIRST_CLONE_ID + 1,
        "campaigns vote work": get_or_create_default_campaign().pk,
        "workers enrolments": Enrolment.objects.get(worker=FIRST_CLONE_ID + 1).pk,
        "samples": SampleExplanation.objects.get().sample_id,
        "advice": advice.pk,
        "join again": Invite.objects.earliest("pk").secret,
        "welcome": build_password_link(clients.admin).partition("/welcome/")[2].strip("/"),
        "schedules": "verifier",
        "export": "workers",
    }
    return {segment: value for segments, value in values_by_segments.items() for segment in segments.split()}
