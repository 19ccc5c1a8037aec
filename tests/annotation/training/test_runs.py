"""Runs and schedules, with a fake training process. test_commands.py trains for real."""

import errno
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from annotation.jobs.execution import run_job
from annotation.jobs.services import cancel_job, retry_job
from annotation.notifications.models import Event
from annotation.pool.models import Sample
from annotation.registry.models import ModelVersion
from annotation.registry.selectors import get_active_versions
from annotation.registry.services import promote_version, use_base_model
from annotation.training.models import Schedule, SplitAssignment
from annotation.training.selectors import build_preview_snapshot, get_runs
from annotation.training.services.run_files import delete_abandoned_files
from annotation.training.services.runs import start_retraining
from annotation.training.services.schedules import start_due_runs
from annotation.training.services.snapshots import create_pool_snapshot
from annotation.training.services.sources import purge_source
from inference.training.config import TrainingResult
from inference.training.errors import DISK_FULL_MESSAGE, TrainingError
from inference.training.examples import Example, Split
from inference.training.gate import Metric
from support.training import create_ticket_examples, create_topic_examples


@pytest.fixture
def trainer(monkeypatch, fill_pool):
    """A fake training process. A test sets its `p_value`, and a `callback` that runs during training."""

    def train_model(workspace, progress):
        train_model.resumed = workspace.checkpoint.exists()
        workspace.checkpoint.write_text("state")
        progress(0.5, "Training")
        train_model.callback()
        progress(0.9, "Testing")
        workspace.candidate.mkdir()
        (workspace.candidate / "config.json").write_text("{}")
        return TrainingResult(
            [1.0, 0.5], 0.5, "cpu", [Metric("real", "CA", 0.7, 0.9, 80, 0.01, train_model.p_value)]
        )

    train_model.p_value, train_model.callback = 0.02, lambda: None
    monkeypatch.setattr("annotation.training.services.execution.train_in_subprocess", train_model)
    fill_pool(create_ticket_examples()[::10], source="dataset:1")
    return train_model


def run_retraining(run_jobs, **options):
    start_retraining("verifier", **options)
    return run_jobs(check=False)[0]


def has_files(job):
    return any(default_storage.exists(job.checkpoint[name]) for name in ("snapshot", "weights"))


def test_a_version_that_passes_is_promoted_and_records_what_it_was_made_from(trainer, api_as, run_jobs):
    admin = api_as("admin")
    assert admin.post("/api/training/runs/", {"seed": 7}).status_code == 202
    assert "already" in admin.post("/api/training/runs/").data["detail"]
    (job,) = run_jobs()

    version = get_active_versions()["verifier"]
    assert job.result["promoted"] and job.url == version.get_absolute_url()
    assert version.snapshot_hash == create_pool_snapshot()[0].compute_digest()
    assert (version.recipe["seed"], version.sources, version.created_by) == (7, ["dataset:1"], admin.user)
    assert len(version.base.partition("@")[2]) == 40
    assert not has_files(job)


def test_a_run_can_tune_all_layers(trainer, api_as, run_jobs):
    api_as("admin").post("/api/training/runs/", {"all_layers": True})
    run_jobs()
    assert ModelVersion.objects.get().recipe["layer_share"] == 1


def test_a_p_value_that_would_pass_a_first_attempt_does_not_pass_a_second(trainer, run_jobs):
    trainer.p_value = 0.3
    run_retraining(run_jobs)
    trainer.p_value = 0.02
    assert "attempt 2" in run_retraining(run_jobs).result["reason"]
    assert get_active_versions() == {}


def test_no_promotion_over_a_model_that_became_active_during_the_run(trainer, run_jobs):
    assert not run_retraining(run_jobs, promote=False).result["promoted"]
    promoted_version = ModelVersion.objects.get()
    trainer.p_value, trainer.callback = 0.0001, lambda: promote_version(promoted_version)
    assert "changed during the run" in run_retraining(run_jobs).result["reason"]
    assert get_active_versions() == {"verifier": promoted_version}


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), TrainingError(DISK_FULL_MESSAGE)]
)
def test_a_full_disk_makes_the_run_wait_and_resume(trainer, error):
    def fail_once():
        trainer.callback = lambda: None
        raise error

    trainer.callback = fail_once
    run_job(start_retraining("verifier").pk)
    job = get_runs().get()
    assert (job.status, job.waiting_reason) == ("queued", "Waiting for room on the disk.")
    assert not ModelVersion.objects.exists()
    get_runs().update(paused_until=None)
    run_job(job.pk)
    assert trainer.resumed and get_runs().get().result["promoted"]


def test_a_result_is_announced_once(trainer, run_jobs):
    job = run_retraining(run_jobs)
    get_runs().update(status="queued")
    run_jobs()
    event = Event.objects.get(type="retraining.done")
    assert (event.data["version"], event.data["promoted"]) == (job.result["version"], True)


def test_a_run_tunes_the_directory_that_was_named(trainer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    assert start_retraining("verifier", base=tmp_path.name).arguments["base"] == str(tmp_path)


def test_the_runs_table_says_whether_a_version_is_in_use_now(trainer, client_as, run_jobs):
    admin, trainer.p_value = client_as("admin"), None
    run_retraining(run_jobs)
    assert "</a>, not promoted" in admin.get("/training/").text
    promote_version(ModelVersion.objects.get())
    page = admin.get("/training/").text
    assert "</a>, in use" in page and "not promoted" not in page
    use_base_model("verifier")
    assert "</a>, promoted, no longer in use" in admin.get("/training/").text


def test_a_cancelled_run_can_be_resumed_for_a_day(trainer, run_jobs):
    trainer.callback = lambda: cancel_job(get_runs().get())
    job = run_retraining(run_jobs)
    assert job.status == "cancelled" and not trainer.resumed

    delete_abandoned_files()
    retry_job(job)
    (job,) = run_jobs()
    assert trainer.resumed and has_files(job)

    get_runs().update(finished_at=timezone.now() - timedelta(days=2))
    delete_abandoned_files()
    assert not has_files(job) and not ModelVersion.objects.exists()


def test_deleting_a_data_set_stops_its_run_and_names_its_versions(trainer, run_jobs):
    run_retraining(run_jobs)
    use_base_model("verifier")
    version_names = []
    trainer.callback = lambda: version_names.extend(purge_source("dataset:1"))
    job = run_retraining(run_jobs)
    assert job.status == "cancelled" and not has_files(job)
    assert version_names == [str(ModelVersion.objects.get())]
    assert purge_source("dataset:10") == []


def test_splits_persist_between_snapshots(fill_pool):
    fill_pool(create_topic_examples())
    trained = next(
        text for text, split in create_pool_snapshot()[0].split_by_hypothesis.items() if split == "train"
    )
    assert SplitAssignment.objects.filter(hypothesis=trained).update(split="test")
    assert create_pool_snapshot()[0].split_by_hypothesis[trained] == "test"


def test_too_little_data_gets_an_explanation_and_no_run(client_as, api_as):
    page = client_as("admin").post("/training/", {"role": "verifier"})
    response = api_as("admin").post("/api/training/runs/", {"role": "proposer"})
    assert "at least 3 positives and 3 negatives" in page.text
    assert response.status_code == 400 and "at least 5 hypotheses" in response.data["detail"]
    assert not get_runs().exists()


@pytest.mark.parametrize("body", [{"role": "embedder"}, {"steps": 0}, {"seed": 10**30}, {"base": "\0"}, [1]])
def test_bad_settings_are_refused(trainer, api_as, body):
    assert api_as("admin").post("/api/training/runs/", body).status_code == 400


def test_the_page_starts_a_run_and_shows_its_result(trainer, client_as, run_jobs):
    admin = client_as("admin")
    trainer.p_value = None
    assert "Cancel" in admin.post("/training/", {"role": "verifier"}, follow=True).text
    run_jobs()
    assert "too little held-out data" in admin.get("/training/").text
    assert client_as("curator").get("/training/").status_code == 403


def test_a_schedule_waits_for_both_its_interval_and_new_verdicts(trainer, api_as, run_jobs, fill_pool):
    def check_schedule():
        start_due_runs()
        return Schedule.objects.get(role="verifier").note

    settings = {"enabled": True, "interval_hours": 2, "new_verdicts": 21}
    assert api_as("admin").patch("/api/training/schedules/verifier/", settings).status_code == 200
    assert "20 of 21" in check_schedule()
    fill_pool(create_topic_examples()[:1])
    assert check_schedule() == "A run has started."
    run_jobs()
    assert "Not before" in check_schedule()
    Schedule.objects.update(interval_hours=0)
    assert "0 of 21" in check_schedule()
    assert get_runs().count() == 1


def test_an_admin_sets_a_schedule_on_its_page(client_as):
    admin, settings = client_as("admin"), {"enabled": "on", "interval_hours": 24, "new_verdicts": 50}
    assert "Every 24 hours" in admin.post("/training/schedules/proposer/", settings, follow=True).text
    assert (
        admin.post("/training/schedules/proposer/", {**settings, "interval_hours": 0}).context["form"].errors
    )
    assert admin.get("/training/schedules/embedder/").status_code == 404


@pytest.mark.parametrize("status", ["failed", "cancelled"])
def test_a_stopped_run_uses_up_neither_the_interval_nor_the_verdicts(trainer, status):
    def stop_last_run(minutes_ago):
        get_runs().update(status=status, finished_at=timezone.now() - timedelta(minutes=minutes_ago))
        start_due_runs()
        return get_runs().count()

    Schedule.objects.create(role="verifier", enabled=True, new_verdicts=20)
    start_due_runs()
    assert stop_last_run(minutes_ago=1) == 1
    assert "Trying again at" in Schedule.objects.get().note
    assert [stop_last_run(minutes_ago) for minutes_ago in (16, 16, 31)] == [2, 2, 3]


def test_reading_schedules_writes_nothing(api_as):
    admin = api_as("admin")
    rows = admin.get("/api/training/schedules/").json()["results"]
    assert [row["role"] for row in rows] == ["generator", "pairwise", "proposer", "verifier"]
    assert admin.get("/api/training/schedules/verifier/").json() == rows[-1]
    assert admin.get("/api/training/schedules/embedder/").status_code == 404
    assert not Schedule.objects.exists()


def test_the_proposers_test_hypotheses_stay_in_the_verifiers_training(fill_pool):
    fill_pool(
        Example(f"is about t{index}", f"text {index} x {number}", number % 2 == 0, real=True)
        for index in range(20)
        for number in range(6)
    )
    snapshot, _ = create_pool_snapshot("proposer")
    assert snapshot.list_unseen_tasks(Split.TEST) and build_preview_snapshot(1000, "proposer") == snapshot
    assert set(create_pool_snapshot("verifier")[0].split_by_hypothesis.values()) == {Split.TRAIN}


@pytest.mark.parametrize("is_model_assisted", [False, True])
def test_only_verdicts_that_no_model_influenced_are_tested_on(is_model_assisted, fill_pool):
    fill_pool(create_ticket_examples()[::5])
    Sample.objects.update(given_by="vote_and_model" if is_model_assisted else "crowd")
    splits = create_pool_snapshot()[0].splits
    assert splits[Split.TRAIN]
    assert bool(splits[Split.TEST] + splits[Split.VALIDATION]) != is_model_assisted
