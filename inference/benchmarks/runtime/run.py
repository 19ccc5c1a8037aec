"""Runs the workloads and collects their measurements."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers

from inference.benchmarks.runtime.encoders import measure_embedder, measure_verifier
from inference.benchmarks.runtime.generation import measure_generation
from inference.benchmarks.runtime.inputs import create_random_model
from inference.benchmarks.runtime.training import measure_training
from inference.errors import InputError
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet, unload_models
from inference.runtime.devices import get_device_name, select_device

# For each workload: its model's role, its function, and its default size on a CPU and on a GPU.
WORKLOADS = {
    "generator": ("generator", measure_generation, 16, 1024),
    "verifier": ("verifier", measure_verifier, 6, 500),
    "embedder": ("embedder", measure_embedder, 500, 20_000),
    "training": ("verifier", measure_training, 8, 240),
}


def run_benchmark(
    models: ModelSet,
    workloads: Sequence[str],
    *,
    size: int | None = None,
    random_weights: bool = False,
    progress: Progress = ignore_progress,
) -> dict[str, Any]:
    """Return the environment and the measurements. `size` replaces each workload's default size."""
    device, results = select_device(), []
    for index, workload in enumerate(workloads):
        progress(index / len(workloads), f"Timing the {workload} workload")
        role, measure, cpu_size, gpu_size = WORKLOADS[workload]
        model = getattr(models, role)
        if model.endpoint:
            raise InputError(f"The {role} is an endpoint. This benchmark times local models only.")
        with TemporaryDirectory() as directory:
            timed_model = (
                create_random_model(model, Path(directory) / role, device) if random_weights else model
            )
            measurements = measure(timed_model, device, size or (cpu_size if device == "cpu" else gpu_size))
            unload_models()
        results += [{"model": str(model), **asdict(row), "speedup": row.speedup} for row in measurements]
    return {
        "device": get_device_name(device),
        "torch": torch.__version__,
        "transformers": transformers.__version__,
        "random_weights": random_weights,
        "measurements": results,
    }
