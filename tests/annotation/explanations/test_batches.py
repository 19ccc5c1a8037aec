import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.accounts.models import Role
from annotation.explanations.models import Batch
from annotation.explanations.services.batches import start_batch
from annotation.files import read_table
from annotation.jobs.models import Job
from annotation.jobs.services import retry_job
from inference.explain.plausibility import CALIBRATED_THRESHOLD
from inference.explain.results import Statement
from support.forms import get_form_data

pytestmark = pytest.mark.django_db

PREMISE = "A dog runs across a green field."
FALSE, TRUE = "A dog runs across a beach.", "A dog is running."


def test_statements_are_explained_through_the_api(api_as, run_jobs):
    api = api_as(Role.ANALYST)
    created = api.post("/api/explanations/", {"statements": [FALSE, TRUE], "premise": PREMISE})
    assert created.status_code == 201
    url = f"/api/explanations/{created.data['id']}/"
    assert api.get(f"{url}statements/").data["results"][0]["result"] is None
    run_jobs()

    false, true = (row["result"] for row in api.get(f"{url}statements/").data["results"])
    assert false["outcome"] == "explained"
    assert false["conflict"] == ["beach"]
    assert "field" in false["instantiations"][0]
    assert true["outcome"] == "no_conflict"
    assert false["plausibility"] < CALIBRATED_THRESHOLD <= true["plausibility"]
    exported = read_table(b"".join(api.get(f"{url}export/").streaming_content), "export.csv")
    assert exported.get_column("explanation") == [false["explanation"], true["explanation"]]
    assert exported.get_column("plausibility") == [str(false["plausibility"]), str(true["plausibility"])]


def test_retried_job_keeps_finished_results(api_as, run_jobs):
    api_as(Role.ANALYST).post("/api/explanations/", {"statements": [TRUE, TRUE], "premise": PREMISE})
    run_jobs()
    first, second = Batch.objects.get().items.all()
    first.result["explanation"], second.result = "From the first attempt.", None
    first.save()
    second.save()
    Job.objects.update(status="failed")
    retry_job(Job.objects.get())
    run_jobs()
    first, second = first.batch.items.all()
    assert (first.result["explanation"], second.result["outcome"]) == (
        "From the first attempt.",
        "no_conflict",
    )


def test_upload_provides_premises_and_demonstrations(api_as):
    files = {
        "file": SimpleUploadedFile(
            "mine.csv", f"Premise;Statement \r\n{PREMISE};{FALSE}\r\n;Cows fly.".encode("utf-16")
        ),
        "demonstrations": SimpleUploadedFile("shown.csv", b"statement,correct\nIce is hot.,Ice is cold."),
    }
    assert api_as(Role.ANALYST).post("/api/explanations/", files, format="multipart").status_code == 201
    batch = Batch.objects.get()
    assert [(item.statement, item.premise) for item in batch.items.all()] == [
        (FALSE, PREMISE),
        ("Cows fly.", ""),
    ]
    assert batch.options.demonstrations[0].instantiations == ["Ice is cold."]


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"statements": ["?!"]},
        {"statements": ["a\0b"]},
        {"statements": ["a" * 501]},
        {"statements": "text"},
        {"statements": [FALSE], "premises": ["a", "b"]},
        {"statements": [FALSE], "method": "magic"},
        {"statements": [FALSE], "seed": 10**30},
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(api_as, body):
    assert api_as(Role.ANALYST).post("/api/explanations/", body).status_code == 400
    assert not Batch.objects.exists()


def test_batch_is_visible_only_to_its_owner_and_admins(api_as, client_as):
    pk = api_as(Role.ANALYST).post("/api/explanations/", {"statements": [FALSE]}).data["id"]
    assert api_as(Role.CURATOR).get(f"/api/explanations/{pk}/statements/").status_code == 404
    assert client_as(Role.CURATOR).post(reverse("explanations:delete", args=[pk])).status_code == 404
    assert client_as(Role.ADMIN).get(reverse("explanations:batch", args=[pk])).status_code == 200


@pytest.mark.django_db(transaction=True)
def test_the_page_marks_the_conflict_and_the_changes(page_as, run_jobs):
    page = page_as(Role.ANALYST)
    page.goto(reverse("explanations:home"))
    page.get_by_label("Statement", exact=True).fill(f"{FALSE} <>")
    page.get_by_label("Premise").fill(PREMISE)
    page.get_by_role("button", name="Explain").click()
    page.get_by_text("Not explained yet.").wait_for()
    run_jobs()
    page.get_by_text("Why it is false").wait_for()
    assert page.locator(".statement").inner_text() == f"{FALSE} <>"
    assert "beach" in page.locator(".statement mark").first.inner_text()
    assert page.locator(".instantiations mark").count()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,premise\n1,A dog runs on the grass.", "no column 'statement'"),
        (b"statement\nIce is hot.\n???", "line 3"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(api_as, content, message):
    body = {"file": SimpleUploadedFile("mine.csv", content)}
    assert message in api_as(Role.ANALYST).post("/api/explanations/", body, format="multipart").data["detail"]


def store_result(owner, **fields):
    """Return a batch whose one result has the keys that the first release stored, and `fields`."""
    batch = start_batch(owner, statements=[Statement(TRUE)])
    result = {"statement": TRUE, "premise": "", "true": False, "instantiations": [], "conflict": []}
    batch.items.update(result=result | {"method": "ranked", "models": {}, "outcome": "no_conflict"} | fields)
    return batch


def test_page_marks_a_low_confidence_explanation(client_as):
    client = client_as(Role.ANALYST)
    batch = store_result(client.user, explanation="Dogs only walk.", plausibility=0.93)
    page = client.get(batch.get_absolute_url()).text
    assert "Doubted" in page and "Dogs only walk." in page and "plausibility 93%" in page
    assert "Why it is false" not in page


def test_a_result_stored_without_plausibility_still_opens(client_as):
    client = client_as(Role.ANALYST)
    batch = store_result(client.user, explanation="No conflict found.")
    page = client.get(batch.get_absolute_url()).text
    assert "No conflict found." in page and "Doubted" not in page
    url = f"/api/explanations/{batch.pk}/"
    assert client.get(f"{url}statements/").json()["results"][0]["result"]["plausibility"] is None
    assert b"No conflict found." in b"".join(client.get(f"{url}export/").streaming_content)


def test_a_bad_statement_is_named_by_its_line_or_index(client_as, api_as):
    client, url = client_as(Role.ANALYST), reverse("explanations:home")
    data = get_form_data(client.get(url), "statements") | {"statements": f"\r\n{FALSE}\r\n\r\n???"}
    assert "Line 4 (“???”): The statement has no words." in client.post(url, data).text
    response = api_as(Role.ANALYST).post("/api/explanations/", {"statements": [FALSE, "???"]})
    assert "index 1" in response.data["detail"] and not Batch.objects.exists()


def test_a_repeated_submission_starts_one_batch_and_one_judging(client_as):
    client = client_as(Role.ANALYST)

    def submit_twice(url, control_name, **values):
        data = get_form_data(client.get(url), control_name) | values
        assert client.post(url, data).url == client.post(url, data).url

    submit_twice(reverse("explanations:home"), "statements", statements=FALSE)
    batch = Batch.objects.get()
    batch.items.update(result={"outcome": "explained"})
    Job.objects.update(status="done")
    submit_twice(reverse("explanations:judge", args=[batch.pk]), "votes")
    assert batch.judgings.count() == 1
