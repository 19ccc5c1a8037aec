"""Counts a job's endpoint requests and tokens, and enforces its request limit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Lock

from inference.errors import RequestLimitError
from inference.runtime.models import ModelSet
from inference.settings import EndpointSettings

_lock = Lock()
_current_usage: ContextVar[Usage | None] = ContextVar("endpoint_usage", default=None)


@dataclass
class Usage:
    """Counters that `dataclasses.asdict` and `Usage(**fields)` convert to and from JSON."""

    # Requests that were answered. Cache hits and rejected requests cost nothing and are not included.
    request_count: int = 0
    cache_hit_count: int = 0
    filtered_count: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def increment_counters(self, **increments: int) -> None:
        """Increment the named counters. Thread-safe."""
        with _lock:
            for name, increment in increments.items():
                setattr(self, name, getattr(self, name) + increment)

    def format_summary(self) -> str:
        """Return one line for a job's log, or "" if no endpoint was used."""
        if not self.request_count and not self.cache_hit_count:
            return ""
        summary = (
            f"Endpoint requests: {self.request_count:,} sent, {self.cache_hit_count:,} cached. "
            f"Tokens: {self.input_tokens:,} input, {self.output_tokens:,} output."
        )
        if self.filtered_count:
            summary += f" Blocked by the provider's content filter: {self.filtered_count:,}."
        return summary


@contextmanager
def track_usage(usage: Usage | None = None) -> Iterator[Usage]:
    """Count the requests made in the block, and limit them. Pass `usage` to continue an earlier attempt."""
    usage = usage or Usage()
    with _current_usage.set(usage):
        yield usage


def get_current_usage() -> Usage | None:
    return _current_usage.get()


def get_max_requests() -> int:
    return EndpointSettings.load().endpoint_max_requests


def check_request_limit(request_count: int) -> None:
    """Raise `RequestLimitError` if `request_count` exceeds the limit of one job."""
    if request_count > (max_requests := get_max_requests()):
        raise RequestLimitError(
            f"This job needs {request_count:,} or more endpoint requests, and the limit is {max_requests:,}. "
            "Use less input, or raise DIFFERENTIA_ENDPOINT_MAX_REQUESTS."
        )


def count_endpoint_requests(models: ModelSet, calls_by_role: Mapping[str, int]) -> int:
    """Return how many of a workload's estimated model calls go to endpoints."""
    return sum(call_count for role, call_count in calls_by_role.items() if getattr(models, role).endpoint)
