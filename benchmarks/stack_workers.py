"""Times generation, an audit and a benchmark on one worker and on two.

Run `python benchmarks/stack_workers.py`. It works in a temporary data directory, with the configured models.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from annotation.files import read_table
from differentia.stack.session import open_database
from inference.benchmarks.descriptions.tasks import Task
from inference.paths import get_cache_directory, get_fixtures_directory
from inference.progress import ignore_progress
from inference.runtime import get_base_models

SAMPLE_COUNT = 6
CONFIGURATIONS = [(1, 1), (2, 1), (1, 2)]  # (worker count, threads per worker)


@contextmanager
def run_workers(worker_count: int, thread_count: int) -> Iterator[list[psutil.Process]]:
    from django.conf import settings

    from differentia.stack.liveness import count_live_processes

    command = [sys.executable, "-m", "differentia", "service", "worker", "--queue", "models"]
    env = os.environ | {"DATABASE_URL": settings.DATABASE_URL, "OMP_NUM_THREADS": str(thread_count)}
    with ExitStack() as exit_stack:
        processes = [
            exit_stack.enter_context(subprocess.Popen(command, env=env)) for _ in range(worker_count)
        ]
        for process in processes:
            exit_stack.callback(process.terminate)
        while count_live_processes()["models"] != worker_count:
            time.sleep(0.1)
        yield [psutil.Process(process.pid) for process in processes]


def wait_for_jobs() -> None:
    from annotation.jobs.models import Job

    while Job.objects.filter_unfinished().exists():
        time.sleep(0.1)
    if failed_job := Job.objects.exclude(error="").first():
        sys.exit(failed_job.error)


def run_generation(job_count: int = 4) -> str:
    from django.db import connection

    from annotation.jobs.models import Job
    from annotation.pool.models import Hypothesis, Sample
    from annotation.pool.services.generation import start_generation

    Sample.objects.all().delete()
    Hypothesis.objects.update(rounds=0)
    # A job's id seeds its sampling, and every configuration must do the same work.
    Job.objects.all().delete()
    connection.cursor().execute("ALTER TABLE jobs_job ALTER id RESTART")
    for pk in Hypothesis.objects.order_by("id").values_list("id", flat=True)[:job_count]:
        start_generation(Hypothesis.objects.filter(pk=pk), None, SAMPLE_COUNT)
    wait_for_jobs()
    return f"{job_count} jobs, {Sample.objects.count()} samples"


def load_tickets() -> dict[str, list[str]]:
    """Return four classes of 30 texts."""
    table = read_table(get_fixtures_directory() / "examples" / "support_tickets.csv")
    texts = [text for _, text in sorted(zip(table.get_column("team"), table.get_column("text"), strict=True))]
    return {name: texts[30 * index : 30 * (index + 1)] for index, name in enumerate("abcd")}


def run_audit() -> str:
    from django.core.files.base import ContentFile

    from annotation.accounts.models import User
    from annotation.studies.selectors.studies import get_result
    from annotation.studies.services.datasets import upload_dataset
    from annotation.studies.services.studies import start_study

    owner, _ = User.objects.get_or_create(username="analyst")
    rows = [{"label": name, "text": text} for name, texts in load_tickets().items() for text in texts]
    dataset = upload_dataset(owner, ContentFile(json.dumps(rows).encode(), name="tickets.json"))
    study = start_study(dataset, owner, {"tool": "audit", "column": "label", "effort": "quick"})
    wait_for_jobs()
    study.refresh_from_db()
    return f"{len(get_result(study).groups)} classes"


def run_description_tasks(job_count: int = 4) -> str:
    from annotation.studies.services.benchmarks import run_tasks_on_workers

    groups = list(load_tickets().values())
    tasks = [
        Task(str(index), ["is a ticket"], groups[index], groups[index - 2]) for index in range(job_count)
    ]
    choices = {"options": {"effort": "quick"}, "models": get_base_models().to_dict(), "verify": True}
    with run_tasks_on_workers("benchmark.descriptions", tasks, choices, ignore_progress) as results:
        return f"{len(results)} tasks, {sum(item['verifier_passes'] for item in results)} verifier passes"


WORKLOADS = {"generation": run_generation, "audit": run_audit, "benchmark": run_description_tasks}


def create_cache_without_scores(directory: Path, default_cache: Path) -> str:
    """Create a cache with the prepared models only, since cached scores would bias a later run."""
    directory.mkdir()
    for prepared in (*default_cache.glob("prepared"), *default_cache.glob("concepts-*")):
        (directory / prepared.name).symlink_to(prepared)
    return str(directory)


def main() -> None:
    for name in ("DATABASE_URL", "CELERY_BROKER_URL", "DIFFERENTIA_S3_BUCKET"):
        os.environ.pop(name, None)
    default_cache = get_cache_directory()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["DIFFERENTIA_DATA_DIR"] = directory
        with open_database():
            from annotation.pool.services.starter import load_starter_pool

            load_starter_pool()
            for worker_count, thread_count in CONFIGURATIONS:
                cache = Path(directory, f"cache {worker_count} {thread_count}")
                os.environ["DIFFERENTIA_CACHE_DIR"] = create_cache_without_scores(cache, default_cache)
                print(f"Workers: {worker_count}. Threads each: {thread_count}.")
                with run_workers(worker_count, thread_count) as processes:
                    run_description_tasks(worker_count)  # Each worker loads its models.
                    run_generation(worker_count)
                    for name, run_workload in WORKLOADS.items():
                        started_at = time.monotonic()
                        summary = run_workload()
                        print(f"  {name}: {time.monotonic() - started_at:.1f} s for {summary}", flush=True)
                    print(
                        f"  memory: {max(item.memory_info().rss for item in processes) / 1e9:.1f} GB a worker"
                    )


if __name__ == "__main__":
    main()
