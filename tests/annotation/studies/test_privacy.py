import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.studies.services.checks import start_check
from annotation.studies.services.datasets import update_resource
from annotation.studies.services.studies import rerun_study, start_scoring
from annotation.voting.services.campaigns import update_campaign


@pytest.fixture
def urls_by_kind(study, owner, run_jobs):
    check = start_check(study, owner, description="contains a link", notice_accepted=True)
    scoring = start_scoring(study, owner, "contains a link")
    run_jobs()
    return {
        "result": [f"/studies/{study.pk}/", f"/studies/{study.pk}/export/", f"/checks/{check.pk}/"],
        "data": [f"/datasets/{study.dataset_id}/"],
        "rows": f"/scorings/{scoring.pk}/rows/",
        "rows page": f"/studies/scorings/{scoring.pk}/",
    }


def test_resources_are_private_to_the_owner_and_admins_until_shared(client_as, owner, study, urls_by_kind):
    def get_statuses(client, kind):
        return {client.get(prefix + url).status_code for url in urls_by_kind[kind] for prefix in ("", "/api")}

    def get_row_statuses(client):
        return {
            client.get(url).status_code for url in ("/api" + urls_by_kind["rows"], urls_by_kind["rows page"])
        }

    curator = client_as("curator")
    for client in (client_as(owner), client_as("admin")):
        assert (
            get_statuses(client, "result")
            == get_statuses(client, "data")
            == get_row_statuses(client)
            == {200}
        )
    assert (
        get_statuses(curator, "result") == get_statuses(curator, "data") == get_row_statuses(curator) == {404}
    )

    update_resource(study, owner, shared=True)
    assert (get_statuses(curator, "result"), get_statuses(curator, "data"), get_row_statuses(curator)) == (
        {200},
        {404},
        {403},
    )
    update_resource(study.dataset, owner, shared=True)
    assert get_statuses(curator, "data") == get_row_statuses(curator) == {200}


def test_sharing_gives_no_right_to_change_or_to_send_texts_out(api_as, owner, study):
    update_resource(study, owner, shared=True)
    update_resource(study.dataset, owner, shared=True)
    api = api_as("curator")
    check = {"study": study.pk, "description": "contains a link", "notice_accepted": True}
    for url in (f"/api/studies/{study.pk}/", f"/api/datasets/{study.dataset_id}/"):
        assert api.patch(url, {"shared": False}).status_code == api.delete(url).status_code == 403
    assert api.post("/api/checks/", check).status_code == 403


@pytest.fixture
def other_study(make_user, owner, study, run_jobs):
    """Another analyst's study of the owner's shared data set."""
    update_resource(study.dataset, owner, shared=True)
    other_study = rerun_study(study, make_user("analyst"))
    run_jobs()
    update_resource(other_study, other_study.owner, name="A private hunch")
    return other_study


def test_unsharing_a_data_set_locks_the_studies_of_other_users(api_as, client_as, owner, study, other_study):
    def list_locked_ids(user):
        return [item["id"] for item in api_as(user).get("/api/studies/locked/").json()["results"]]

    url = f"/api/studies/{other_study.pk}/"
    assert (
        list_locked_ids(owner),
        list_locked_ids(other_study.owner),
        api_as(owner).delete(url).status_code,
    ) == ([], [], 404)
    rerun_study(study, api_as("admin").user)
    update_resource(study.dataset, owner, shared=False)
    for user in (owner, other_study.owner):
        assert (list_locked_ids(user), api_as(user).get(url).status_code) == ([other_study.pk], 404)
        page = client_as(user).get("/studies/").text
        assert f"/studies/{other_study.pk}/delete/" in page
        assert ("A private hunch" in page) == (user == other_study.owner)
    assert (list_locked_ids("curator"), api_as("curator").delete(url).status_code) == ([], 404)
    update_resource(study.dataset, owner, shared=True)
    assert api_as(other_study.owner).get(url).json()["result"]


@pytest.mark.parametrize("by_author", [True, False])
@pytest.mark.parametrize("on_page", [True, False])
def test_its_author_or_the_data_sets_owner_deletes_a_locked_study(
    api_as, client_as, owner, study, other_study, by_author, on_page
):
    update_resource(study.dataset, owner, shared=False)
    user = other_study.owner if by_author else owner
    if on_page:
        page = client_as(user).post(f"/studies/{other_study.pk}/delete/", follow=True).text
        assert ("A private hunch" in page) == by_author
    else:
        api_as(user).delete(f"/api/studies/{other_study.pk}/")
    assert list(study.dataset.studies.all()) == [study]


def test_the_query_count_is_independent_of_the_row_count(client_as, owner, study, urls_by_kind, run_jobs):
    client = client_as(owner)

    def count_queries():
        urls = [
            "/studies/",
            "/datasets/",
            "/checks/",
            "/api/studies/",
            *urls_by_kind["result"],
            *urls_by_kind["data"],
        ]
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(url).status_code for url in urls} == {200}
        return len(captured)

    initial_count = count_queries()
    rerun_study(study, owner)
    start_check(study, owner, description="contains a link", mode="pairs", notice_accepted=True)
    start_scoring(study, owner, "contains a digit")
    run_jobs()
    assert count_queries() == initial_count


def test_a_shared_result_does_not_show_the_texts_of_its_check(client_as, owner, study, urls_by_kind):
    update_resource(study, owner, shared=True)
    url = study.checks.get().get_absolute_url()
    assert "zebra" in client_as(owner).get(url).text
    assert "zebra" not in client_as("analyst").get(url).text
    assert "zebra" not in client_as("curator").get(url).text
    update_campaign(study.checks.get().campaign, status="open")
    assert "zebra" not in client_as("analyst").get(url).text
    assert "zebra" in client_as("curator").get(url).text


def test_an_author_cannot_delete_a_study_that_the_data_sets_owner_checks(api_as, owner, study, run_jobs):
    update_resource(study.dataset, owner, shared=True)
    api = api_as("analyst")
    other_study = rerun_study(study, api.user)
    run_jobs()
    other_study.refresh_from_db()
    start_check(other_study, owner, description="contains a link", notice_accepted=True)
    assert api.delete(f"/api/studies/{other_study.pk}/").status_code == 400
