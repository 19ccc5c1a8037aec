"""Sends many requests concurrently, and skips those whose replies are cached."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import islice
from typing import Any

from inference.progress import Progress
from inference.runtime.endpoints.reply_cache import CacheKey, ReplyCache, derive_cache_key
from inference.runtime.endpoints.transport import Json, in_flight_count
from inference.runtime.endpoints.usage import check_request_limit, get_current_usage
from inference.settings import EndpointSettings

# `progress` raises when a job is cancelled, so it is called even while no reply arrives.
PROGRESS_INTERVAL_SECONDS = 0.5


def send_batch[Reply](
    requests: Sequence[Json],
    send: Callable[[Json], Reply],
    *,
    fingerprint: str,
    is_cacheable: Callable[[Reply], bool],
    progress: Progress,
    message: str,
) -> list[Reply]:
    """Return `send(request)` for each request, as JSON-compatible data.

    Each reply is cached on arrival. After an error no new request starts, and those in flight complete
    before it is raised, so a repeated call sends only what is missing.
    """
    if not requests:
        return []
    cache = ReplyCache()
    keys = [derive_cache_key(fingerprint, request) for request in requests]
    replies: dict[CacheKey, Any] = cache.read_replies(keys)
    missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in replies}
    if usage := get_current_usage():
        check_request_limit(usage.request_count + len(missing))
        usage.increment_counters(cache_hit_count=len(replies))

    concurrency = EndpointSettings.load().endpoint_concurrency

    def send_and_cache(key: CacheKey) -> None:
        in_flight_count.set(min(concurrency, len(missing)))
        replies[key] = send(missing[key])
        if is_cacheable(replies[key]):
            cache.write_reply(key, replies[key])

    total_count, unsent = len(replies) + len(missing), iter(missing)
    executor = ThreadPoolExecutor(concurrency)
    in_flight: set[Future[None]] = set()
    try:
        while True:
            progress(len(replies) / total_count, message)
            for key in islice(unsent, concurrency - len(in_flight)):
                in_flight.add(executor.submit(copy_context().run, send_and_cache, key))
            if not in_flight:
                return [replies[key] for key in keys]
            completed, in_flight = wait(in_flight, PROGRESS_INTERVAL_SECONDS, FIRST_COMPLETED)
            for future in completed:
                if error := future.exception():
                    wait(in_flight)
                    raise error
    finally:
        executor.shutdown(wait=False)
