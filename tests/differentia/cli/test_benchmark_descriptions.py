import json
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from annotation.jobs.models import Job
from annotation.studies.services import benchmarks
from differentia.cli.main import build_app
from differentia.stack import liveness, session
from inference.benchmarks.descriptions import judge, run
from inference.benchmarks.descriptions.tasks import parse_tasks
from inference.errors import InputError
from inference.metrics import compute_bertscores
from inference.runtime import get_base_models
from support.texts import COOKING, SPORTS

TASKS = [
    {"human_annotations": ["is about sports"], "positive_samples": SPORTS, "negative_samples": COOKING},
    {"human_annotations": ["is about food"], "positive_samples": COOKING, "negative_samples": SPORTS},
]


@pytest.fixture
def benchmark(tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "JUDGE_MODELS", get_base_models())
    monkeypatch.setattr(run, "get_cache_directory", lambda: tmp_path)
    (tmp_path / "tasks.json").write_text(json.dumps(TASKS))

    def run_command(command, *options):
        arguments = ["benchmark", command, str(tmp_path / "tasks.json"), *options, "--json"]
        return json.loads(CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout)

    return run_command


@pytest.fixture
def no_workers(db, monkeypatch):
    monkeypatch.setattr(session, "open_database", nullcontext)


@pytest.fixture
def workers(no_workers, run_jobs, monkeypatch):
    """The jobs are done while the command waits for them."""
    monkeypatch.setattr(liveness, "count_live_processes", lambda: {"models": 1})
    monkeypatch.setattr(benchmarks, "time", SimpleNamespace(sleep=lambda _: run_jobs(check=False)))


@pytest.mark.parametrize(("where", "failure"), [([], RuntimeError), (["--workers"], InputError)])
def test_a_stopped_run_resumes_and_rates(benchmark, workers, monkeypatch, tmp_path, where, failure):
    options = [
        "--pool-only",
        "--effort",
        "quick",
        "--bertscore-model",
        get_base_models().embedder.name,
        *where,
    ]
    started, compare = [], run.compare_groups

    def stop_once(a, *rest):
        started.append(a)
        if len(started) == 2:
            raise RuntimeError("stopped")
        return compare(a, *rest)

    monkeypatch.setattr(run, "compare_groups", stop_once)
    with pytest.raises(failure, match="stopped"):
        benchmark("descriptions", *options)
    report = benchmark("descriptions", *options)
    assert started == [SPORTS, COOKING, COOKING]
    assert report["summary"]["top_5_a"] == 2
    assert report["tasks"][0]["bertscore"] == pytest.approx(1)
    assert list(report["tasks"][0])[:3] == ["id", "references", "descriptions"]
    # Nothing is left for a later run to mistake for its own, and the jobs no longer hold the texts.
    assert list((tmp_path / "benchmark").iterdir()) == []
    assert list(Job.objects.values_list("key", "arguments")) == [("", {})] * 2 * len(where)


def test_the_verifier_is_scored_on_the_human_descriptions(benchmark, workers):
    report = benchmark("verifier", "--texts", "8")
    assert report["mean_accuracy"] > 0.9
    assert benchmark("verifier", "--texts", "8", "--workers") == report
    assert Job.objects.filter(status="done", queue="models").count() == len(TASKS)


def test_a_run_on_workers_needs_one(benchmark, no_workers):
    with pytest.raises(InputError, match="No worker"):
        benchmark("verifier", "--workers")
    assert not Job.objects.exists()


def test_ctrl_c_cancels_the_tasks_that_wait(db):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    sharing = benchmarks.run_tasks_on_workers(
        "benchmark.verifier", parse_tasks(TASKS, ""), {}, raise_interrupt
    )
    with pytest.raises(KeyboardInterrupt), sharing:
        pass
    assert [job.status for job in Job.objects.all()] == ["cancelled"] * 2


@pytest.mark.parametrize(
    "document", [{}, [], [3], [TASKS[0] | {"positive_samples": [1]}], [TASKS[0] | {"id": 1}] * 2]
)
def test_a_file_in_another_format_is_refused(document):
    with pytest.raises(InputError, match=r"tasks\.json"):
        parse_tasks(document, "tasks.json")


def test_agreement_is_measured_on_tasks_that_were_not_fitted():
    ratings, tasks = list("DCBA" * 10), [str(row // 8) for row in range(40)]
    features = np.array([[row % 4 + row / 1000] for row in range(40)])
    assert judge.measure_agreement(features, ratings, tasks)["weighted_kappa"] > 0.8
    # A feature for each row would fit perfectly, and says nothing about any other.
    assert judge.measure_agreement(np.eye(40), ratings, tasks)["weighted_kappa"] < 0.2


def test_bertscore_takes_the_closest_reference():
    items = [
        ("is about football", ["is rude", "is about soccer"]),
        ("is about football", ["is rude"]),
        ("", ["a"]),
    ]
    close, far, empty = compute_bertscores(items, get_base_models().embedder)
    assert 1 > close > far > empty == 0
