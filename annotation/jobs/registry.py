"""The job kinds and periodic tasks that each app declares in its `jobs` module."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Queue = Literal["short", "models", "training"]
type CallEstimator = Callable[..., Mapping[str, int]]


@dataclass(frozen=True)
class JobKind:
    function: Callable[..., Any]
    queue: Queue
    is_retained: bool = False
    estimate_calls: CallEstimator | None = None


@dataclass(frozen=True)
class PeriodicTask:
    function: Callable[[], object]
    interval_seconds: float


JOB_KINDS: dict[str, JobKind] = {}
PERIODIC_TASKS: dict[str, PeriodicTask] = {}


def register_job[Function: Callable[..., Any]](
    name: str,
    queue: Queue = "short",
    *,
    is_retained: bool = False,
    estimate_calls: CallEstimator | None = None,
) -> Callable[[Function], Function]:
    """Register `function(context, **arguments)` as the job kind `name`. Its return value is the result.

    `name` and the function's parameter names are stored in each job, so renaming them needs a migration.
    After a crash the function is called again, so it must be idempotent or resume from `context.checkpoint`.
    With `is_retained`, jobs of this kind are never pruned.
    `estimate_calls(**arguments)` returns the expected number of model calls by role. A job whose calls to
    endpoints would exceed the request limit fails before it sends any.
    """

    def register_function(function: Function) -> Function:
        JOB_KINDS[name] = JobKind(function, queue, is_retained, estimate_calls)
        return function

    return register_function


def register_periodic_task[Function: Callable[..., Any]](
    interval_seconds: float,
) -> Callable[[Function], Function]:
    """Register a function for the short queue to call about every `interval_seconds`, never concurrently."""

    def register_function(function: Function) -> Function:
        PERIODIC_TASKS[f"{function.__module__}.{function.__name__}"] = PeriodicTask(
            function, interval_seconds
        )
        return function

    return register_function
