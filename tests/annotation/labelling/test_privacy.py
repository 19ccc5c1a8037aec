import pytest
from django.apps import apps
from django.db import connection

from annotation.labelling.import_export.codebook import CodeSpec
from annotation.labelling.models import Item, LabelRun
from annotation.labelling.services import runs
from annotation.labelling.services.projects import delete_project, set_pool_consent
from annotation.pool.models import Sample
from annotation.studies.services.deletion import delete_dataset
from annotation.voting.models import Vote
from annotation.voting.selectors.questions import get_answerable_questions
from support.labelling import submit_answers_until_finished, submit_open_answers
from support.texts import SPORTS


def find_tables_containing(phrase):
    with connection.cursor() as cursor:
        tables = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT 1 FROM "{table}" AS row WHERE row::text LIKE %s LIMIT 1', [f"%{phrase}%"])
            tables += [table] * cursor.rowcount
    return tables


@pytest.mark.parametrize("deleted", ["dataset", "project"])
def test_deletion_erases_texts_and_classifiers_and_keeps_votes(
    make_project, make_dataset, owner, run_jobs, deleted
):
    project = make_project(CodeSpec("is about sports", yes_examples=SPORTS[:1]))
    set_pool_consent(project, owner, True)
    vote_count = submit_open_answers(project, [owner])
    runs.start_run(project, owner, make_dataset(["Another text", "And one more text"]))
    run_jobs()
    asked_texts = [item.question.subject["text"] for item in Item.objects.all()]

    delete_dataset(project.dataset, owner) if deleted == "dataset" else delete_project(project)

    tables = {table for text in [*asked_texts, SPORTS[0]] for table in find_tables_containing(text)}
    assert tables == (set() if deleted == "dataset" else {"studies_dataset"})
    assert not any(model.objects.exists() for model in apps.get_app_config("labelling").get_models())
    assert Vote.objects.count() == vote_count


def test_deleting_the_other_data_set_deletes_its_run(project, make_dataset, owner):
    run = runs.start_run(project, owner, dataset := make_dataset(SPORTS))

    delete_dataset(dataset, owner)

    assert not LabelRun.objects.exists()
    assert not type(run.job).objects.filter(pk=run.job_id).exists()


def test_only_training_verdicts_enter_the_pool_and_only_with_consent(make_project, owner):
    project = make_project(training_budget=20)
    submit_open_answers(project, [owner])
    assert not Sample.objects.exists()

    set_pool_consent(project, owner, True)
    submit_answers_until_finished(project, [owner])
    assert Item.objects.filter(is_audit=True).exists()
    training_ids = set(Item.objects.filter(is_audit=False).values_list("question", flat=True))
    assert set(Sample.objects.filter(origin="real").values_list("question", flat=True)) == training_ids

    set_pool_consent(project, owner, False)
    assert not Sample.objects.exists()


def test_another_user_has_no_access_to_a_project(project, owner, make_user, client_as, api_as):
    project.dataset.shared = True
    project.dataset.save()
    run, code = runs.start_run(project, owner, project.dataset), project.codes.get()
    other_user = make_user("curator")
    client, api = client_as(other_user), api_as(other_user)

    for path in ("", "start/", "settings/", "import/", "export/", "codebook/", "apply/", "hypotheses/new/"):
        assert client.get(f"/labelling/{project.pk}/{path}").status_code == 404
    for path in ("finish", "team", "consent", "delete"):
        assert client.post(f"/labelling/{project.pk}/{path}/").status_code == 404
    for path in ("", "correct/", "finish/", "resume/", "delete/"):
        assert client.post(f"/labelling/hypotheses/{code.pk}/{path}").status_code == 404
    assert client.get(f"/labelling/runs/{run.pk}/export/").status_code == 404
    assert client.get(f"/labelling/new/?dataset={project.dataset_id}").status_code == 403
    assert (
        api.get("/api/labelling-projects/").json()["count"]
        == api.get("/api/labelling-runs/").json()["count"]
        == 0
    )
    assert api.get(f"/api/labelling-codes/{code.pk}/review/").status_code == 404
    assert api.post(f"/api/labelling-projects/{project.pk}/predict/", {"texts": ["a"]}).status_code == 404
    assert not get_answerable_questions(other_user).exists()


def test_an_admin_cannot_consent_or_invite_for_the_owner(project, api_as):
    api = api_as("admin")

    assert api.post(f"/api/labelling-projects/{project.pk}/consent/", {"given": True}).status_code == 403
    assert api.post(f"/api/labelling-projects/{project.pk}/team/").status_code == 403


def test_a_team_sees_nothing_before_an_admin_approves(project, owner, api_as, make_user):
    response = api_as(owner).post(f"/api/labelling-projects/{project.pk}/team/")

    assert response.json()["status"] == "campaign_pending"
    assert not get_answerable_questions(make_user()).exists()


def test_a_run_is_hidden_when_its_data_set_is_no_longer_shared(
    project, owner, make_dataset, make_user, api_as
):
    dataset = make_dataset(SPORTS, make_user("analyst"))
    dataset.shared = True
    dataset.save()
    run = runs.start_run(project, owner, dataset)

    dataset.shared = False
    dataset.save()

    assert api_as(owner).get(f"/api/labelling-runs/{run.pk}/export/").status_code == 404
