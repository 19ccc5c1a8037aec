"""A study with many groups, split into shards for several workers."""

import threading

import pytest
from django.db import connection

from annotation.files import read_table
from annotation.jobs.execution import run_job
from annotation.jobs.services import cancel_job, retry_job
from annotation.studies.services import execution
from annotation.studies.services.datasets import upload_dataset
from annotation.studies.services.studies import start_study

SUFFIXES = {"a": "?", "b": "!", "c": " $", "d": " 7", "e": " #tag"}


@pytest.fixture
def interrupted_study(owner, messages, build_csv_file, exact_rules_only, monkeypatch):
    """Return an audit with three shards whose job failed after the first, and the groups described."""
    rows = [(name, row[3] + suffix) for name, suffix in SUFFIXES.items() for row in messages[:60]]
    rows = [(name, f"{name}{'x' * (n % 60)} {text}") for n, (name, text) in enumerate(rows)]
    study = start_study(
        upload_dataset(owner, build_csv_file(rows, "label,text")), owner, {"tool": "audit", "column": "label"}
    )
    described_groups, original_describe_groups = [], execution.describe_groups

    def describe_groups(texts, grouping, names, *arguments):
        if described_groups == ["a", "b"]:
            described_groups.append("crash")
            raise RuntimeError("the worker failed")
        described_groups.extend(names)
        return original_describe_groups(texts, grouping, names, *arguments)

    monkeypatch.setattr(execution, "describe_groups", describe_groups)
    run_job(study.job_id)
    assert described_groups == ["a", "b", "crash"]
    retry_job(study.job)
    return study, described_groups


def test_a_shard_job_processes_only_the_pending_shards(interrupted_study, run_jobs):
    study, described_groups = interrupted_study
    run_job(study.related_jobs.first().pk)
    assert described_groups == ["a", "b", "crash", "c", "d", "e"]
    run_jobs()
    study.refresh_from_db()
    assert len(described_groups) == 6
    assert [group_result.name for group_result in study.parsed_result.groups] == list(SUFFIXES)
    assert "contains a question mark" in [shortcut.text for shortcut in study.parsed_result["a"].shortcuts]
    assert not study.shards.exists()


def test_shard_jobs_stop_when_the_study_is_cancelled(interrupted_study, run_jobs):
    study, _ = interrupted_study
    cancel_job(study.job)
    assert {job.status for job in run_jobs()} == {"cancelled"}
    assert study.shards.filter(group_results__isnull=True).count() == 2


@pytest.mark.django_db(transaction=True)
def test_two_workers_name_clusters_concurrently_without_duplicates(
    api_as, owner, messages, build_csv_file, exact_rules_only, monkeypatch, read_download
):
    # Clusters 1 and 9 fall into different shards, and both are marked by their links.
    texts = [row[3].split(" www.")[0] for row in messages]
    rows = [(1 + n % 10, text + " www.example.org" * (n % 10 in (0, 8))) for n, text in enumerate(texts)]
    dataset = upload_dataset(owner, build_csv_file(rows, "cluster,text"))
    study = start_study(dataset, owner, {"tool": "clusters", "column": "cluster"})
    barrier, calls, original_describe_groups = threading.Barrier(2, timeout=30), [], execution.describe_groups

    def run_shard_job():
        run_job(study.related_jobs.get().pk)
        connection.close()

    def describe_groups(texts, grouping, names, *arguments):
        calls.append(names)
        if len(calls) == 1:
            shard_worker.start()
        barrier.wait()
        return original_describe_groups(texts, grouping, names, *arguments)

    shard_worker = threading.Thread(target=run_shard_job)
    monkeypatch.setattr(execution, "describe_groups", describe_groups)
    run_job(study.job_id)
    shard_worker.join()

    study.refresh_from_db()
    assert [len(names) for names in calls] == [8, 2]
    names = study.parsed_result.names
    assert study.parsed_result["1"].descriptions
    assert len(set(names.values())) == len(names)
    table = read_table(read_download(api_as(owner).get(f"/api/studies/{study.pk}/rows/")), "rows.csv")
    assert table.get_column("cluster_name")[0] == names["1"]
