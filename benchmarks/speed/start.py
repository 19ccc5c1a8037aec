"""How long the command line and the stack take to start."""

import os
import statistics
from functools import partial
from unittest import mock

from benchmarks.speed.clients import run_command
from benchmarks.speed.databases import restore_database
from benchmarks.speed.measurement import BenchmarkOptions, measure_seconds, print_result
from benchmarks.stack_start import measure_start_and_stop
from inference.paths import get_data_directory


def run_part(options: BenchmarkOptions) -> None:
    for arguments in ("--help", "describe --help", "pool --help"):
        if options.label_pattern.search(label := f"differentia {arguments}"):
            print_result(
                label,
                statistics.median(
                    measure_seconds(partial(run_command, *arguments.split())) for _ in range(5)
                ),
            )
    if options.label_pattern.search(label := "differentia up, large"):
        restore_database("large")
        with mock.patch.dict(os.environ, CELERY_BROKER_URL=""):
            print_result(label, measure_start_and_stop(str(get_data_directory()))[0])
