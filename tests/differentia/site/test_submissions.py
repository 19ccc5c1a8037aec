"""A form that is submitted twice takes effect once, and a stale form overwrites nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from playwright.sync_api import expect

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.studies.models import Dataset
from annotation.training.models import Schedule
from support.forms import get_form_data

SCHEDULE_URL = "/training/schedules/verifier/"


def test_a_resubmitted_form_creates_nothing_but_a_new_page_does(client_as):
    client = client_as("analyst")
    data = get_form_data(client.get("/account/"), "name") | {"name": "laptop"}
    assert "dfa_" in client.post("/account/", data).text
    replay = client.post("/account/", data, follow=True, headers={"Referer": "http://testserver/account/"})
    assert "already submitted" in replay.text
    assert client.user.tokens.count() == 1

    client.post("/account/", data | {"name": "desktop"})
    client.post("/account/", get_form_data(client.get("/account/"), "name") | {"name": "laptop"})
    assert client.user.tokens.count() == 3


def test_a_refused_form_can_be_submitted_again(client_as, make_user):
    client, existing_user = client_as("admin"), make_user(username="ada")
    data = get_form_data(client.get("/people/"), "username") | {"username": "ada"}
    assert client.post("/people/", data).context["form"].errors
    existing_user.delete()
    client.post("/people/", data)
    assert User.objects.filter(username="ada").exists()


def test_concurrent_uploads_create_one_dataset_and_share_its_redirect(transactional_db, client_as, make_user):
    user = make_user("analyst")
    clients = [client_as(user) for _ in range(4)]
    data = get_form_data(clients[0].get("/datasets/upload/"), "file")

    def upload_file(client, last_row=b"b,Where is it?"):
        file = SimpleUploadedFile("a.csv", b"group,text\na,It came late\n" + last_row)
        try:
            return client.post("/datasets/upload/", data | {"file": file}).url
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as executor:
        assert len(set(executor.map(upload_file, clients))) == 1
        assert Dataset.objects.count() == 1
        executor.submit(upload_file, clients[0], b"b,Another file of that name").result()
    assert Dataset.objects.count() == 2


def test_a_stale_edit_form_shows_the_change_and_then_saves_only_its_own_edit(client_as):
    first, second = client_as("admin"), client_as("admin")
    stale_data = get_form_data(first.get(SCHEDULE_URL), "base") | {"interval_hours": "5"}
    edits = {"new_verdicts": "7", "enabled": "on"}
    second.post(SCHEDULE_URL, get_form_data(second.get(SCHEDULE_URL), "base") | edits)

    conflict = first.post(SCHEDULE_URL, stale_data)
    assert "New verdicts: was “200”, is now “7”." in conflict.text
    assert "Retrain by itself: was no, is now yes." in conflict.text
    assert Schedule.objects.get().interval_hours == 168

    first.post(SCHEDULE_URL, get_form_data(conflict, "base"))
    assert Schedule.objects.values_list("interval_hours", "new_verdicts", "enabled").get() == (5, 7, True)


def test_a_stale_form_does_not_reactivate_a_user(client_as, make_user):
    first, second, user = client_as("admin"), client_as("admin"), make_user("analyst")
    url = f"/people/{user.pk}/"
    stale_data = get_form_data(first.get(url), "role") | {"role": "curator"}
    second.post(url, {"role": "analyst"})
    first.post(url, get_form_data(first.post(url, stale_data), "role"))
    user.refresh_from_db()
    assert (user.role, user.is_active) == ("curator", False)


def test_only_one_of_several_concurrent_edits_is_saved(transactional_db, client_as):
    clients = [client_as("admin") for _ in range(4)]
    forms = [get_form_data(client.get(SCHEDULE_URL), "base") for client in clients]

    def save_form(index):
        try:
            return clients[index].post(SCHEDULE_URL, forms[index] | {"new_verdicts": index + 1}).status_code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as executor:
        statuses = list(executor.map(save_form, range(4)))
    assert sorted(statuses) == [200, 200, 200, 302]
    assert Schedule.objects.get().new_verdicts == statuses.index(302) + 1


@pytest.fixture
def training_page(page_as):
    """Return the retraining page with an unfinished run, and the list of the pages' POST requests."""
    page, posts = page_as("admin"), []
    arguments = {"role": "verifier"}
    start_job("training.retrain", arguments, title="Retrain the verifier", key="retrain verifier")
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.goto("/training/")
    return page, posts


def test_cancelling_a_run_does_not_resubmit_a_refused_form(training_page):
    page, posts = training_page
    page.get_by_role("button", name="Start retraining").dblclick()
    expect(page.get_by_role("alert")).to_contain_text("being retrained already")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("was cancelled")).to_be_visible()
    page.reload()
    expect(page.get_by_text("being retrained already")).to_have_count(0)
    assert sum(url.endswith("/training/") for url in posts) == 1
    assert Job.objects.count() == 1


def test_the_end_of_a_job_refreshes_only_a_page_without_unsaved_input(training_page):
    edited_page, _ = training_page
    unedited_page = edited_page.context.new_page()
    unedited_page.goto("/training/")
    edited_page.get_by_text("More settings").click()
    edited_page.get_by_label("Base model").fill("typed/model")
    Job.objects.update(status="done", result={"version": 1})
    expect(unedited_page.get_by_text("The last run stored")).to_be_visible()
    expect(edited_page.get_by_role("button", name="Refresh")).to_be_visible()
    expect(edited_page.get_by_label("Base model")).to_have_value("typed/model")
    edited_page.get_by_role("button", name="Refresh").click()
    expect(edited_page.get_by_text("The last run stored")).to_be_visible()


def test_enter_submits_only_through_a_default_button(page_as):
    page = page_as("analyst")
    page.goto("/account/")
    page.evaluate("""() => {
        window.submitters = [];
        addEventListener("submit", (event) => {
            submitters.push(event.submitter.textContent);
            event.preventDefault();
        });
        document.body.innerHTML = `
            <form><input><button name="status">named</button></form>
            <form><input><button class="danger">dangerous</button></form>
            <form><input><button formaction="/">elsewhere</button></form>
            <form><input><button>first</button><button name="later">second</button></form>
            <form><input><button>unmarked</button><button name="action" data-default>marked</button></form>`;
    }""")
    for field in page.locator("input").all():
        field.press("Enter")
    assert page.evaluate("submitters") == ["first", "marked"]
