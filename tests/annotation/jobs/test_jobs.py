import socket
import time
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from botocore.config import Config
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.utils import timezone
from storages.backends.s3 import S3Storage

from annotation.jobs import registry, tasks
from annotation.jobs.execution import MAX_ATTEMPTS, MAX_OUTAGE_RETRIES, run_job, wait_for_job
from annotation.jobs.jobs import prune_jobs, recover_jobs
from annotation.jobs.models import Job, RunTime, get_job_lock_name
from annotation.jobs.services import cancel_job, retry_job, start_job
from annotation.pool.models import Hypothesis
from annotation.pool.services.hypotheses import get_or_add_hypothesis
from annotation.studies.models import Study
from annotation.studies.services.datasets import create_dataset_from_groups
from annotation.training.selectors import RETRAIN_JOB
from inference.errors import InputError


@pytest.fixture
def start_test_job(db, monkeypatch):
    def start_test_job(function, **options):
        monkeypatch.setitem(registry.JOB_KINDS, "test", registry.JobKind(function, "short"))
        return start_job("test", title="A test", **options)

    return start_test_job


def run_and_reload(job):
    run_job(job.pk)
    job.refresh_from_db()
    return job


def test_a_job_stores_its_result_and_log_and_runs_once(start_test_job):
    def count_rows(context):
        context.append_log("counted")
        return {"count": 3}

    job = run_and_reload(start_test_job(count_rows))
    assert (job.status, job.result, job.progress) == ("done", {"count": 3}, 1)
    assert not run_job(job.pk)
    assert run_and_reload(job).log.count("counted") == 1


def test_a_failed_job_stores_its_error_and_resumes_from_its_checkpoint(start_test_job):
    def fail_first_attempt(context):
        if not context.checkpoint:
            context.save_checkpoint({"done": 7})
            raise InputError("The file has a \0 in it.")
        return context.checkpoint

    job = run_and_reload(start_test_job(fail_first_attempt))
    assert (job.status, job.error) == ("failed", "The file has a \ufffd in it.")
    retry_job(job)
    assert run_and_reload(job).result == {"done": 7}


def test_cancelling_stops_a_running_job_at_its_next_report(start_test_job):
    def catch_all_exceptions(context):
        cancel_job(context.job)
        try:
            context.report_progress(0.5, "Halfway")
        except Exception:
            return "continued"

    assert run_and_reload(start_test_job(catch_all_exceptions)).status == "cancelled"


def test_a_duplicate_key_returns_the_unfinished_job(start_test_job):
    first = start_test_job(lambda context: None, key="only")
    assert start_test_job(lambda context: None, key="only") == first
    cancel_job(first)
    assert start_test_job(lambda context: None, key="only") != first
    with pytest.raises(InputError, match="already"):
        retry_job(first)


def test_a_running_job_is_requeued_only_after_its_lock_is_released(start_test_job):
    job = start_test_job(lambda context: "finished")
    Job.objects.update(status="running", attempts=1)
    with psycopg.connect(**connection.get_connection_params()) as worker:
        worker.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [get_job_lock_name(job.pk)])
        recover_jobs()
        assert not run_job(job.pk)
        assert (Job.objects.get().status, Job.objects.get().waiting_reason) == ("running", "")
        worker.execute("SELECT pg_advisory_unlock_all()")
    assert "worker stopped" in Job.objects.get().waiting_reason
    recover_jobs()
    assert Job.objects.get().status == "queued"
    assert run_and_reload(job).result == "finished"


def test_a_job_fails_after_max_attempts(start_test_job):
    job = start_test_job(lambda context: None)
    Job.objects.update(attempts=MAX_ATTEMPTS)
    with pytest.raises(InputError, match="interrupted"):
        wait_for_job(job)


def write_to_full_disk():
    with Path("/dev/full").open("wb", buffering=0) as full_device:
        full_device.write(b"x")


def raise_database_disk_full():
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")


def save_to_unreachable_storage():
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        S3Storage(
            bucket_name="files",
            endpoint_url=f"http://127.0.0.1:{closed_socket.getsockname()[1]}",
            access_key="key",
            secret_key="secret",
            region_name="local",
            client_config=Config(retries={"total_max_attempts": 1}),
        ).save("file", ContentFile(b"x"))


@pytest.mark.parametrize(
    ("trigger_outage", "expected_reason"),
    [
        (write_to_full_disk, "disk"),
        (raise_database_disk_full, "disk"),
        (save_to_unreachable_storage, "storage"),
    ],
)
def test_outage_retries_do_not_count_towards_max_attempts(start_test_job, trigger_outage, expected_reason):
    pending_outages = [trigger_outage] * (MAX_ATTEMPTS + 1)
    job = start_test_job(lambda context: pending_outages.pop()() if pending_outages else "finished")
    while pending_outages:
        assert expected_reason in run_and_reload(job).waiting_reason
        assert (job.status, job.finished_at) == ("queued", None)
        assert not run_job(job.pk)
        Job.objects.update(paused_until=timezone.now())
    assert run_and_reload(job).result == "finished"


def test_a_job_fails_after_max_outage_retries(start_test_job):
    job = start_test_job(lambda context: write_to_full_disk())
    Job.objects.update(outage_count=MAX_OUTAGE_RETRIES)
    assert "No space left" in run_and_reload(job).error


def test_a_job_page_reports_a_queue_without_workers(start_test_job, client_as):
    client = client_as("analyst")
    job = start_test_job(lambda context: None, owner=client.user)
    assert "No worker" not in client.get(job.get_absolute_url()).text
    Job.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    assert "No worker has taken this job" in client.get(job.get_absolute_url()).text


def test_a_job_is_private_unless_visible_to_a_role(start_test_job, make_user, api_as):
    private = start_test_job(lambda context: None, owner=make_user("analyst"))
    shared = start_test_job(lambda context: None, visible_to_role="curator")

    def list_visible_ids(role):
        return {job["id"] for job in api_as(role).get("/api/jobs/").json()["results"]}

    assert list_visible_ids("analyst") == set()
    assert list_visible_ids("curator") == {shared.pk}
    assert list_visible_ids("admin") == {private.pk, shared.pk}
    assert api_as("curator").post(f"/api/jobs/{private.pk}/cancel/").status_code == 404


def test_a_periodic_task_runs_once_per_interval(db, monkeypatch):
    started = []
    monkeypatch.setattr(
        tasks, "PERIODIC_TASKS", {"hourly": registry.PeriodicTask(lambda: started.append(1), 3600)}
    )
    monkeypatch.setattr(
        tasks.run_periodic_task, "apply_async", lambda args, expires: tasks.run_periodic_task(*args)
    )
    tasks.dispatch_periodic_tasks()
    tasks.dispatch_periodic_tasks()
    assert started == [1]


def test_a_queued_periodic_task_that_was_renamed_is_skipped(db):
    assert tasks.run_periodic_task.apply(["renamed.module.function"]).successful()


def test_a_cancelled_job_ends_though_its_worker_died(start_test_job):
    job = start_test_job(lambda context: None)
    Job.objects.update(status="running")
    cancel_job(job)
    recover_jobs()
    assert Job.objects.get().status == "cancelled"


def test_remaining_time_is_estimated_from_the_current_attempt():
    started = timezone.now() - timedelta(seconds=100)
    job = Job(status="running", started_at=started, resumed_from=0.8, progress=0.9)
    assert job.seconds_left == pytest.approx(100, rel=0.1)


def test_expired_jobs_are_pruned_unless_retained_or_referenced(start_test_job, make_user, settings):
    def create_finished_job(days_ago, kind="test", status="done"):
        return Job.objects.create(kind=kind, status=status, finished_at=timezone.now() - timedelta(days_ago))

    owner = make_user("curator")
    dataset = create_dataset_from_groups(owner, ["a"], ["b"])
    study = Study.objects.create(
        dataset=dataset, settings={}, options={}, job=create_finished_job(31, status="failed")
    )
    study.related_jobs.add(tested := create_finished_job(31))
    get_or_add_hypothesis("is about sports", owner)
    Hypothesis.objects.update(job=(stopped := create_finished_job(31, status="cancelled")))
    retry_job(retried := create_finished_job(31, status="failed"))
    retained_jobs = {
        study.job,
        tested,
        stopped,
        retried,
        create_finished_job(29),
        create_finished_job(400, RETRAIN_JOB),
    }
    for status in ("done", "failed", "cancelled"):
        create_finished_job(31, status=status)
    prune_jobs()
    assert Job.objects.count() == len(retained_jobs) + 3
    settings.KEEP_JOBS_DAYS = 30
    prune_jobs()
    assert set(Job.objects.all()) == retained_jobs


def test_run_time_counts_successful_jobs_and_survives_their_deletion(start_test_job):
    run_and_reload(start_test_job(lambda context: time.sleep(0.02)))
    run_and_reload(start_test_job(lambda context: None))
    run_and_reload(start_test_job(lambda context: 1 / 0))
    Job.objects.all().delete()
    assert RunTime.objects.get(kind="test").job_count == 2
    assert RunTime.objects.get(kind="test").seconds >= 0.02
