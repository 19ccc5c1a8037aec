"""Timing helpers and the result type."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import torch

from inference.runtime.memory import release_memory


@dataclass(frozen=True)
class Measurement:
    workload: str
    # Items per second.
    rate: float
    baseline: str
    baseline_rate: float
    # Agreement with the baseline, and other figures.
    details: dict[str, float] = field(default_factory=dict)

    @property
    def speedup(self) -> float:
        return self.rate / self.baseline_rate


def measure_call[Result](function: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result of `function` and its wall-clock seconds. It must wait for the device's results."""
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def measure_warm_call[Result](function: Callable[[], Result], device: str) -> tuple[Result, float]:
    """As `measure_call`. On a GPU, the first call loads kernels, so the faster of two calls counts."""
    return min((measure_call(function) for _ in range(1 if device == "cpu" else 2)), key=lambda run: run[1])


def find_best_batch_size(measure_rate: Callable[[int], float], sizes: Iterable[int]) -> tuple[int, float]:
    """Return the fastest of ascending `sizes` and its rate, stopping at the first that runs out of memory."""
    rates = {}
    for size in sizes:
        try:
            rates[size] = measure_rate(size)
        except torch.OutOfMemoryError:
            if not rates:
                raise
            break
    release_memory()
    return max(rates.items(), key=lambda item: item[1])


def get_baseline_precision(precision: str) -> str:
    return "float32" if precision == "int8" else precision
