import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection as database
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.label_studio.client.rest import WEBHOOK_HEADER
from annotation.label_studio.encryption import encrypt_token
from annotation.label_studio.models import Connection
from annotation.label_studio.selectors.annotations import get_accounts, get_held_annotations
from annotation.label_studio.selectors.connection import get_connection
from annotation.label_studio.services.connection import clear_connection, update_connection
from annotation.voting.services.campaigns import get_or_create_default_campaign
from annotation.voting.services.questions import QuestionSpec, create_questions
from support.label_studio_campaigns import (
    build_annotation,
    build_exported_task,
    create_channel_campaign,
    create_sports_questions,
    get_verdict,
    get_vote_choices,
    sync_listing,
)

pytestmark = pytest.mark.django_db

API = "/api/label-studio"
PAGES = ["status", "deletions", "irregular", "accounts"]


def build_url(name, *args):
    return reverse(f"label_studio:{name}", args=args)


def create_held_deletion(hypothesis="is about sports"):
    (question,) = create_questions(
        create_channel_campaign(votes_per_question=1),
        [QuestionSpec("holds", {"hypothesis": hypothesis, "text": "x"})],
    )
    account = question.pk
    sync_listing(question, build_annotation(1, account, "yes"), build_annotation(2, account, "perhaps"))
    sync_listing(question)
    return question


@pytest.mark.label_studio
def test_an_admin_connects_sends_a_campaign_and_never_sees_the_token_again(
    proxy, server, client_as, run_jobs
):
    clear_connection()
    admin = client_as("admin")
    create_sports_questions(get_or_create_default_campaign(), 2)
    error_response = admin.post(build_url("connect"), {"url": proxy.url, "token": "a-wrong-token"})
    assert "refused the token" in error_response.text
    assert "a-wrong-token" not in error_response.text

    pages = [
        admin.post(build_url("connect"), {"url": proxy.url, "token": server.token}, follow=True),
        admin.post(build_url("check"), follow=True),
        admin.post(build_url("send"), {"campaign": get_or_create_default_campaign().pk}, follow=True),
        admin.post(build_url("sync"), follow=True),
        admin.get(build_url("connect")),
    ]
    assert f"works, as {server.username}" in pages[1].text
    assert not any(server.token in page.text for page in pages)
    assert run_jobs()[0].result["counts"]["sent"] == 2
    assert f'href="{proxy.url}/projects/' in admin.get(build_url("status")).text


@pytest.mark.label_studio
def test_an_admin_connects_and_sends_a_campaign_through_the_api(proxy, server, api_as, run_jobs):
    api = api_as("admin")
    assert api.delete(f"{API}/connection/").status_code == 204
    assert api.post(f"{API}/sync/").status_code == 400
    create_sports_questions(get_or_create_default_campaign(), 2)

    response = api.put(f"{API}/connection/", {"url": proxy.url, "token": server.token})
    assert response.json()["account"] == server.username
    assert server.token not in response.text + api.post(f"{API}/connection/check/").text
    assert api.post(f"{API}/campaigns/", {"campaign": get_or_create_default_campaign().pk}).status_code == 204
    assert api.post(f"{API}/sync/").status_code == 202
    run_jobs()
    assert api.get(f"{API}/projects/").json()["results"][0]["offered"] == 2


def test_pages_escape_texts_and_make_a_fixed_number_of_queries(client_as):
    def count_queries():
        with CaptureQueriesContext(database) as queries:
            assert all(admin.get(build_url(name)).status_code == 200 for name in PAGES)
        return len(queries)

    admin = client_as("admin")
    assert count_queries()
    update_connection(url="http://127.0.0.1:1", encrypted_token=encrypt_token("a-token"))
    create_held_deletion("<script>")
    initial_count = count_queries()
    for _ in range(3):
        create_held_deletion()
    assert count_queries() == initial_count
    for name in ("deletions", "irregular"):
        assert "&lt;script&gt;" in admin.get(build_url(name)).text


def test_deciding_on_all_deletions_excludes_those_noticed_after_the_page_was_rendered(client_as):
    admin = client_as("admin")
    seen = create_held_deletion()
    as_of = admin.get(build_url("deletions")).context["as_of"]
    unseen = create_held_deletion()
    admin.post(build_url("deletions"), {"retract": "true", "as_of": as_of})
    assert (get_verdict(seen), get_verdict(unseen)) == ("", "yes")

    as_of = admin.get(build_url("deletions")).context["as_of"]
    admin.post(
        build_url("deletions"),
        {"retract": "false", "as_of": as_of, "annotation": get_held_annotations().get().pk},
    )
    assert get_verdict(unseen) == "yes"
    assert not get_held_annotations()


def test_the_api_lists_and_decides_deletions(api_as):
    api, question = api_as("admin"), create_held_deletion()
    (held_annotation,) = api.get(f"{API}/deletions/").json()["results"]
    assert (held_annotation["question"], held_annotation["retraction"]) == (question.pk, "held_verdict")
    assert api.get(f"{API}/annotations/?outcome=unknown_choice").json()["count"] == 1
    assert api.get(f"{API}/annotations/?outcome=%00").status_code == 400

    decided = api.post(f"{API}/deletions/decide/", {"annotations": [held_annotation["id"]], "retract": True})
    assert (decided.json(), get_verdict(question)) == ({"decided": 1}, "")


def test_an_account_is_linked_on_the_page_or_through_the_api(client_as, api_as, make_user):
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    sync_listing(question, build_annotation(1, 5, "yes"), build_annotation(2, 6, "yes"))
    first, second = get_accounts().order_by("pk")
    user, admin = make_user(username="both"), client_as("admin")

    assert "Nobody here" in admin.post(build_url("link", first.pk), {"username": "nobody"}, follow=True).text
    admin.post(build_url("link", first.pk), {"username": "Both"})
    assert (
        api_as("admin").put(f"{API}/accounts/{second.pk}/", {"worker": user.pk}).json()["worker"] == user.pk
    )
    assert get_vote_choices(question) == ["yes"]


def test_an_export_is_uploaded_on_the_page_or_through_the_api(client_as, api_as):
    def build_upload(content):
        return {"file": SimpleUploadedFile("project-1.json", content.encode())}

    (question,) = create_sports_questions(create_channel_campaign(), 1)
    export = json.dumps([build_exported_task(question, build_annotation(1, 5, "yes"))])
    admin = client_as("admin")
    assert (
        "project-1.json"
        in admin.post(build_url("import"), build_upload(export[:-5])).context["form"].errors["file"][0]
    )
    assert "Votes recorded: 1" in admin.post(build_url("import"), build_upload(export), follow=True).text
    repeated_response = api_as("admin").post(f"{API}/import/", build_upload(export), format="multipart")
    assert repeated_response.json()["counts"]["known"] == 1


def test_a_webhook_needs_the_secret_and_can_only_request_a_sync():
    update_connection()
    anonymous_client = Client(enforce_csrf_checks=True)
    for headers in ({}, {WEBHOOK_HEADER: "wrong-é"}):
        assert anonymous_client.post(build_url("webhook"), headers=headers).status_code == 403
    assert not get_connection().is_sync_requested

    headers = {WEBHOOK_HEADER: get_connection().webhook_secret}
    assert (
        anonymous_client.post(
            build_url("webhook"), "{not json", "application/json", headers=headers
        ).status_code
        == 204
    )
    assert get_connection().is_sync_requested


def test_reading_the_status_writes_no_connection_row(client_as, api_as):
    assert client_as("admin").get(build_url("status")).status_code == 200
    assert api_as("admin").get(f"{API}/connection/").json()["configured"] is False
    assert Client().post(build_url("webhook")).status_code == 403
    assert not Connection.objects.exists()


def test_only_admins_have_access(client_as, api_as):
    curator, api = client_as("curator"), api_as("curator")
    assert {curator.get(build_url(name)).status_code for name in [*PAGES, "connect", "import", "sync"]} == {
        403
    }
    assert {api.get(f"{API}/{path}/").status_code for path in ["connection", "projects", "accounts"]} == {403}
