import html
import re

import pytest
from django.core.files.storage import default_storage

from annotation.registry.models import ModelVersion
from annotation.studies.models import Feedback
from annotation.studies.services.datasets import update_resource
from annotation.training.models import FeedbackTask, Schedule
from annotation.training.selectors import get_runs
from annotation.training.services.runs import start_retraining
from annotation.training.services.schedules import start_due_runs
from annotation.training.services.snapshots import create_pool_snapshot
from inference.training.config import TrainingResult
from support.forms import get_form_data

LINK, WORDING = "contains a link", "advertises a website"


@pytest.fixture
def post_feedback(api_as, owner, study):
    def post_body(user=owner, **fields):
        body = {"study": study.pk, "description": LINK, "decision": "reword", "wording": WORDING}
        return api_as(user).post("/api/feedback/", body | fields)

    return post_body


@pytest.fixture
def retrain_proposer(monkeypatch, run_jobs):
    """Return a function that runs a retraining job, with `callback` in place of the training process."""
    monkeypatch.setattr("inference.training.readiness.MIN_PROPOSER_HYPOTHESES", 1)

    def run_retraining(callback=lambda: None):
        def train_model(workspace, progress):
            callback()
            progress(0.5, "Training")
            workspace.candidate.mkdir()
            (workspace.candidate / "config.json").write_text("{}")
            return TrainingResult([1.0], 1, "cpu")

        monkeypatch.setattr("annotation.training.services.execution.train_in_subprocess", train_model)
        start_retraining("proposer")
        return run_jobs()[0]

    return run_retraining


def get_link(client, study, label):
    pattern = rf'href="([^"]*description=contains%20a%20link[^"]*)">{label}<'
    return html.unescape(re.search(pattern, client.get(study.get_absolute_url()).text)[1])


def test_only_consented_feedback_reaches_a_snapshot_of_the_proposer(post_feedback, study):
    assert post_feedback().json()["feedback"]["training_consent"] is False
    assert not FeedbackTask.objects.exists()

    post_feedback(training_consent=True, wording="The text advertises a website.")
    snapshot, sources = create_pool_snapshot("proposer")
    (task,) = snapshot.feedback
    assert (task.hypothesis, len(task.positives), len(task.negatives)) == (WORDING, 24, 40)
    assert all("www." in text for text in task.positives)
    assert not any("www." in text for text in task.negatives)
    assert study.dataset.source in sources
    assert create_pool_snapshot("verifier")[0].feedback == create_pool_snapshot("generator")[1] == []

    post_feedback(training_consent=True, decision="accept", wording="")
    assert (Feedback.objects.get().decision, FeedbackTask.objects.get().hypothesis) == ("accept", LINK)


@pytest.mark.parametrize("action", ["withdraw", "reject", "feedback", "studies", "datasets"])
def test_withdrawal_or_deletion_erases_the_texts_and_cancels_a_run(
    action, post_feedback, retrain_proposer, api_as, owner, study
):
    feedback_id = post_feedback(training_consent=True).json()["feedback"]["id"]
    ids = {"feedback": feedback_id, "studies": study.pk, "datasets": study.dataset_id}

    def erase_feedback():
        assert default_storage.exists(get_runs().get().checkpoint["snapshot"])
        if action in ids:
            api_as(owner).delete(f"/api/{action}/{ids[action]}/")
        else:
            post_feedback(**({"decision": "reject", "wording": ""} if action == "reject" else {}))

    job = retrain_proposer(erase_feedback)
    assert job.status == "cancelled"
    assert not default_storage.exists(job.checkpoint["snapshot"])
    assert not FeedbackTask.objects.exists() and not ModelVersion.objects.exists()


def test_withdrawal_names_the_versions_trained_on_it(post_feedback, retrain_proposer, client_as):
    post_feedback(training_consent=True)
    retrain_proposer()
    version = ModelVersion.objects.get()
    assert version.data["feedback"]["real_texts"] == 64
    page = client_as("analyst").get(version.get_absolute_url()).text
    assert "<td>Feedback</td>" in page and WORDING not in page
    assert post_feedback(training_consent=True).json()["trained_versions"] == []
    assert post_feedback().json()["trained_versions"] == [str(version)]


def test_feedback_counts_towards_the_proposers_schedule_only(post_feedback, monkeypatch):
    monkeypatch.setattr("inference.training.readiness.MIN_PROPOSER_HYPOTHESES", 1)
    for role in ("proposer", "verifier"):
        Schedule.objects.create(role=role, enabled=True, new_verdicts=1)
    post_feedback(training_consent=True)
    start_due_runs()
    assert get_runs().get().arguments["role"] == "proposer"
    assert "0 of 1" in Schedule.objects.get(role="verifier").note


def test_other_analysts_need_the_result_and_cannot_consent(post_feedback, make_user, api_as, owner, study):
    other, url = make_user("analyst"), f"/api/feedback/{post_feedback().json()['feedback']['id']}/"
    assert post_feedback(other).status_code == api_as(other).get(url).status_code == 404
    assert api_as(other).get("/api/feedback/").json()["count"] == 0

    update_resource(study, owner, shared=True)
    update_resource(study.dataset, owner, shared=True)
    for user in (other, make_user("admin")):
        assert post_feedback(user, training_consent=True).status_code == 403
    assert api_as(other).delete(url).status_code == 403
    assert post_feedback(other).status_code == 200
    counts = [api_as(other).get(f"/api/feedback/?study={pk}").json()["count"] for pk in (study.pk, 0)]
    assert counts == [2, 0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"description": "is absent"}, "not in this result"),
        ({"wording": " "}, "The new wording"),
        ({"wording": "x" * 1000}, "The new wording"),
        ({"wording": "Contains a link."}, "equals the description"),
        ({"decision": "accept"}, "needs the decision 'reword'"),
        ({"decision": "reject", "wording": "", "training_consent": True}, "no wording to train on"),
    ],
)
def test_invalid_feedback_is_refused(post_feedback, fields, message):
    assert message in post_feedback(**fields).json()["detail"]
    assert not Feedback.objects.exists()


def test_the_page_saves_feedback_and_a_stale_tab_restores_no_consent(client_as, owner, study):
    client = client_as(owner)
    url = get_link(client, study, "Reword")
    data = get_form_data(client.get(url), "decision")
    assert data["decision"] == "reword" and "training_consent" not in data
    page = client.post(
        url, data | {"wording": "is a <b>link</b>", "training_consent": "on"}, follow=True
    ).text
    assert "is a &lt;b&gt;link" in page and "given to training" in page

    url = get_link(client, study, "Change my feedback")
    stale_data, data = (get_form_data(client.get(url), "decision") for _ in range(2))
    del data["training_consent"]
    assert "rejected this" in client.post(url, data | {"decision": "reject"}, follow=True).text
    assert "Nothing was saved" in client.post(url, stale_data).text
    assert not FeedbackTask.objects.exists()

    client.post(f"/studies/feedback/{Feedback.objects.get().pk}/delete/")
    assert not Feedback.objects.exists()
