import pytest

from annotation.jobs.execution import run_job
from annotation.jobs.models import Job
from annotation.labelling.import_export.codebook import CodeSpec
from annotation.labelling.selectors import copy_classifiers
from annotation.labelling.services import runs
from annotation.labelling.services.labels import correct_label
from annotation.labelling.services.projects import create_project
from inference.errors import InputError
from inference.progress import ignore_progress
from support.labelling import TEXTS, read_csv_response, submit_open_answers

NEW_TEXTS = [
    "The striker won the tennis final yesterday.",
    "",
    "The clerk paid the lease.",
    "A chef is here.",
]


@pytest.fixture
def trained_project(make_project, owner):
    project = make_project(
        CodeSpec("is about sports", "sports"), CodeSpec('contains the word "chef"', "chef")
    )
    for _ in range(3):
        submit_open_answers(project, [owner])
    return project


def test_a_run_labels_another_data_set_with_the_classifiers_at_its_start(
    trained_project, make_dataset, owner, api_as, run_jobs, monkeypatch
):
    monkeypatch.setattr(runs, "RUN_SHARD_SIZE", 2)
    api, code = api_as(owner), trained_project.codes.first()
    correct_label(code, owner, len(TEXTS) - 1, True)
    dataset, version = make_dataset([*NEW_TEXTS, TEXTS[-1]]), code.versions.last().number
    run = api.post("/api/labelling-runs/", {"project": trained_project.pk, "dataset": dataset.pk}).json()
    url = f"/api/labelling-runs/{run['id']}/export/"
    assert api.get(url).status_code == 400
    submit_open_answers(trained_project, [owner])

    run_jobs()

    rows = read_csv_response(api.get(url))
    assert run["classifiers"][0]["version"] == version < code.versions.last().number
    assert [row["sports_label"] for row in rows] == ["yes", "", "no", "no", "yes"]
    assert [row["sports_source"] for row in rows] == ["model", "", "model", "model", "people"]
    assert [row["chef_label"] for row in rows] == ["no", "", "no", "yes", "no"]


def test_a_run_resumes_and_shard_jobs_process_its_shards(project, make_dataset, owner, monkeypatch):
    monkeypatch.setattr(runs, "RUN_SHARD_SIZE", 2)
    run = runs.start_run(project, owner, make_dataset(TEXTS[:6]))

    def crash_in_second_shard(fraction, message):
        if run.shards.exists():
            raise SystemExit

    with pytest.raises(SystemExit):
        runs.process_shards(run, crash_in_second_shard)
    first_shard = run.shards.get()
    run_job(Job.objects.filter(kind="labelling.apply_shards").first().pk)

    assert run.shards.earliest("index") == first_shard
    assert run.shards.count() == 3
    assert runs.process_shards(run, ignore_progress)


def test_predict_answers_from_a_worker_and_keeps_no_text(
    trained_project, owner, api_as, run_jobs, monkeypatch
):
    monkeypatch.setattr(runs.time, "sleep", lambda seconds: run_jobs())
    api, url = api_as(owner), f"/api/labelling-projects/{trained_project.pk}/predict/"

    predictions = api.post(url, {"texts": NEW_TEXTS}).json()["predictions"]

    assert [row["sports"]["label"] for row in predictions] == ["yes", None, "no", "no"]
    assert predictions[3]["chef"] == {"label": "yes", "probability": 1}
    assert not Job.objects.filter(kind="labelling.predict").exists()
    assert api.post(url, {"texts": ["a"] * 101}).status_code == 400


def test_predict_without_a_worker_times_out(project, owner, api_as, monkeypatch):
    monkeypatch.setattr(runs, "PREDICT_TIMEOUT_SECONDS", 0)

    response = api_as(owner).post(f"/api/labelling-projects/{project.pk}/predict/", {"texts": ["a"]})

    assert response.status_code == 503
    assert not Job.objects.filter(kind="labelling.predict").exists()


def test_classifiers_refuse_another_embedder(project):
    project.embedder["probe"].reverse()

    with pytest.raises(InputError, match=r"fitted on the embedder .*MiniLM"):
        runs.load_predictor(project, copy_classifiers(project))


def test_an_unprepared_project_cannot_be_applied(make_dataset, owner, api_as):
    project = create_project(make_dataset(), owner, [CodeSpec("is about sports")])
    api = api_as(owner)

    for response in (
        api.post("/api/labelling-runs/", {"project": project.pk, "dataset": project.dataset_id}),
        api.get(f"/api/labelling-projects/{project.pk}/export/"),
        api.post(f"/api/labelling-projects/{project.pk}/predict/", {"texts": ["a"]}),
    ):
        assert "still scoring" in response.json()["detail"]
