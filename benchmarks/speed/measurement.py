"""Measures and prints the time and the peak memory of an operation."""

import os
import re
import resource
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

type Operation = Callable[[], object]
type OperationsByInterface = Mapping[str, Operation]

SIZES = ("small", "large")


@dataclass(frozen=True)
class BenchmarkOptions:
    """The command-line options `--only` and `--rows`."""

    label_pattern: re.Pattern[str]
    row_count: int

    def select_operations(
        self, features: Mapping[str, OperationsByInterface], size: str
    ) -> Iterator[tuple[str, Operation]]:
        """Yield the (label, operation) pairs whose label matches `label_pattern`."""
        for feature, operations in features.items():
            for interface, operation in operations.items():
                if self.label_pattern.search(label := f"{feature}, {interface}, {size}"):
                    yield label, operation


def measure_seconds(operation: Operation) -> float:
    start = time.perf_counter()
    operation()
    return time.perf_counter() - start


def measure_in_subprocess(operation: Operation) -> tuple[float, float]:
    """Run `operation` in a forked process. Return its seconds and its peak memory in MB."""
    from django.db import connections

    connections.close_all()
    read_fd, write_fd = os.pipe()
    if (child_pid := os.fork()) == 0:
        try:
            seconds = measure_seconds(operation)
            usages = (resource.getrusage(scope) for scope in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
            os.write(write_fd, f"{seconds} {max(usage.ru_maxrss for usage in usages) / 1024}".encode())
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(write_fd)
    with os.fdopen(read_fd) as pipe:
        output = pipe.read()
    os.waitpid(child_pid, 0)
    if not output:
        sys.exit("The measured operation failed.")
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def print_result(
    label: str, seconds: float, megabytes: float | None = None, copy_seconds: float | None = None
) -> None:
    memory = f"{megabytes:7.0f} MB" if megabytes else ""
    comparison = f"   COPY {copy_seconds:6.2f} s {seconds / copy_seconds:5.1f}×" if copy_seconds else ""
    print(f"{label:<52}{seconds:8.2f} s{memory}{comparison}", flush=True)
