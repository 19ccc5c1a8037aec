"""Times a push against a direct SDK import, and a sync with no changes.

    python benchmarks/label_studio_sync.py [--questions N] [--sizes N N] [--repeats N]

It starts its own PostgreSQL and Label Studio, on loopback, in a temporary directory.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from annotation.label_studio.local_server import LocalServer, run_label_studio
from differentia.cli.output import print_json

if TYPE_CHECKING:
    from annotation.voting.models import Campaign


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=10_000)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, 50_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        # PostgreSQL runs as another user when we are root.
        Path(directory).chmod(0o711)
        os.environ["DIFFERENTIA_DATA_DIR"] = f"{directory}/data"
        for name in ("DATABASE_URL", "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"):
            os.environ.pop(name, None)
        from differentia.stack.session import open_database

        with open_database(), run_label_studio(Path(directory, "label-studio"), port=0) as server:
            from annotation.label_studio.services.connection import connect_local_server

            connect_local_server(server)
            # The first calls load code on both sides.
            compare_push_times(server, 10, 1)
            push_times = compare_push_times(server, options.questions, options.repeats)
            print_json(
                {"feeding": push_times, "no_changes": [measure_idle_sync(size) for size in options.sizes]}
            )


def compare_push_times(server: LocalServer, question_count: int, repeat_count: int) -> dict[str, object]:
    """Time one SDK import, a sync into an existing project, and a sync that creates the project."""
    from label_studio_sdk import LabelStudio

    from annotation.label_studio.client.labelling_config import build_labelling_config
    from annotation.label_studio.sync.runner import run_sync
    from annotation.voting.services.questions import QuestionSpec, create_questions

    sdk = LabelStudio(base_url=server.url, api_key=server.token, timeout=600, max_retries=0)
    tasks = [{"data": subject} for subject in build_subjects(question_count)]

    def measure_sdk_import() -> float:
        config = build_labelling_config("holds", ["yes", "no"])
        project = sdk.projects.create(title="Bare import", label_config=config, maximum_annotations=3)
        response, seconds = measure_call(lambda: sdk.projects.import_tasks(project.id, request=tasks))
        assert response.task_count == question_count
        return seconds

    def measure_first_sync() -> float:
        create_benchmark_campaign(question_count)
        return measure_sync()

    def measure_push() -> float:
        campaign = create_benchmark_campaign(1)
        run_sync()
        create_questions(
            campaign, (QuestionSpec("holds", subject) for subject in build_subjects(question_count))
        )
        return measure_sync()

    def measure_sync() -> float:
        report, seconds = measure_call(run_sync)
        assert report.counts["sent"] == question_count
        return seconds

    runs = [("bare", measure_sdk_import), ("feed", measure_push), ("first_sync", measure_first_sync)]
    times: dict[str, list[float]] = {name: [] for name, _ in runs}
    for repeat in range(repeat_count):
        # The order rotates, since Label Studio slows down as its database grows.
        for name, run in runs[repeat % 3 :] + runs[: repeat % 3]:
            times[name].append(run())
    ratios = {
        name: round(statistics.median(durations) / statistics.median(times["bare"]), 2)
        for name, durations in times.items()
    }
    return {"questions": question_count, "seconds": times, "ratio_of_medians": ratios}


def measure_idle_sync(size: int) -> dict[str, float]:
    from annotation.label_studio.sync.runner import run_sync

    create_benchmark_campaign(size)
    assert run_sync().counts["sent"] == size
    runs = [measure_call(run_sync) for _ in range(5)]
    assert not any(+report.counts for report, _ in runs)
    full, full_seconds = measure_call(lambda: run_sync(full=True))
    return {
        "tasks": size,
        "requests": max(report.request_count for report, _ in runs),
        "seconds": statistics.median(seconds for _, seconds in runs),
        "full_comparison_requests": full.request_count,
        "full_comparison_seconds": full_seconds,
    }


def create_benchmark_campaign(question_count: int) -> Campaign:
    """Create a campaign with `question_count` questions, and close all others."""
    from annotation.label_studio.models import Project
    from annotation.voting.models import Campaign, Channel
    from annotation.voting.services.campaigns import create_campaign
    from annotation.voting.services.questions import QuestionSpec, create_questions

    Campaign.objects.update(status=Campaign.Status.CLOSED)
    Project.objects.all().delete()
    campaign = create_campaign("Benchmark", None, approved=True, channel=Channel.LABEL_STUDIO)
    create_questions(campaign, (QuestionSpec("holds", subject) for subject in build_subjects(question_count)))
    return campaign


def build_subjects(count: int) -> list[dict[str, str]]:
    return [
        {
            "hypothesis": f"is about topic {n % 300}",
            "text": f"Sample {n}: the keeper saved a late penalty at home.",
        }
        for n in range(count)
    ]


def measure_call[Result](run: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    result = run()
    return result, round(time.perf_counter() - start, 3)


if __name__ == "__main__":
    main()
