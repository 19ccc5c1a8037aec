"""Creating a check twice, its status, and deleting it."""

import json

import pytest

from annotation.files import read_table
from annotation.notifications.events import EventType
from annotation.notifications.models import Event
from annotation.pool.selectors.verified import iter_verified_samples
from annotation.studies.jobs import notify_finished_checks
from annotation.studies.models import Check
from annotation.studies.services.datasets import upload_dataset
from annotation.studies.services.studies import start_study
from annotation.voting.models import Campaign, Question, Vote
from annotation.voting.services.campaigns import update_campaign
from support.forms import get_form_data


def list_check_campaigns():
    return list(Campaign.objects.filter(is_default=False).order_by("pk").values_list("name", flat=True))


def test_a_double_click_or_a_second_tab_creates_one_check(client_as, owner, study):
    client, url = client_as(owner), f"/studies/{study.pk}/check/?description=contains+a+link"
    tabs = [get_form_data(client.get(url), "count") | {"notice_accepted": "on"} for _ in range(2)]
    redirects = {client.post(url, data).url for data in (tabs[0], tabs[0], tabs[1])}
    assert redirects == {Check.objects.get().get_absolute_url()}
    assert len(list_check_campaigns()) == 1


def test_a_different_or_declined_check_does_not_block_a_new_one(create_check, study):
    first = create_check()
    assert create_check() == first
    assert create_check(mode="pairs") != first
    update_campaign(first.campaign, status="closed")
    assert create_check() != first
    name = f"Check of study {study.pk}"
    assert list_check_campaigns() == [name, f"{name} (2)", f"{name} (3)"]


@pytest.mark.parametrize(
    ("changes", "status", "message"),
    [
        ([], "pending", "until an admin has approved"),
        ([{"status": "closed"}], "declined", "An admin declined this check"),
        ([{"status": "open"}], "running", "People are checking this"),
        ([{"status": "open"}, {"status": "paused"}], "paused", "The campaign is paused"),
        ([{"status": "open"}, {"status": "closed"}], "closed", "closed before every question"),
        ([{"status": "open", "pay_per_vote": 2, "budget": 1}], "exhausted", "budget is spent"),
    ],
)
def test_a_check_says_whether_people_are_being_asked(
    create_check, client_as, owner, study, changes, status, message
):
    check, client = create_check(), client_as(owner)
    for fields in changes:
        update_campaign(check.campaign, **fields)
    assert client.get(f"/api/checks/{check.pk}/").json()["status"] == status
    for url in (study.get_absolute_url(), "/checks/"):
        page = client.get(url).text
        assert message in page
        assert ("People are checking this" in page) == (status == "running")


def test_a_check_says_why_it_asks_fewer_questions(create_check, client_as, owner, study):
    client = client_as(owner)
    held_out_count = min(map(len, study.parsed_result.groups[0].comparison.held_out_rows.values()))
    form_page = client.get(f"/studies/{study.pk}/check/?description=contains+a+link").text
    assert f"or {2 * held_out_count} single texts can be asked" in form_page
    check = create_check(count=400)
    note = client.get(f"/api/checks/{check.pk}/").json()["note"]
    assert f"asks {2 * held_out_count} of the 400" in note
    assert f"only {held_out_count} held-out texts" in note
    assert note in client.get(check.get_absolute_url()).text
    assert client.get(f"/api/checks/{create_check(count=20).pk}/").json()["note"] == ""


def test_an_unused_check_is_deleted_with_its_unapproved_campaign(
    create_check, client_as, api_as, owner, study
):
    first = create_check()
    second = create_check(campaign=first.campaign_id, mode="pairs")
    study.shared = True
    study.save()
    assert api_as("curator").delete(f"/api/checks/{first.pk}/").status_code == 403
    assert api_as(owner).delete(f"/api/checks/{first.pk}/").status_code == 204
    assert set(Question.objects.filter(status="open").values_list("kind", flat=True)) == {"pair"}

    client, url = client_as(owner), f"/checks/{second.pk}/delete/"
    assert url in client.get(second.get_absolute_url()).text
    client.post(url)
    assert (Check.objects.count(), Question.objects.count(), list_check_campaigns()) == (0, 0, [])


def test_a_check_with_votes_is_not_deleted(create_check, cast_votes, client_as, api_as, owner):
    cast_votes(check := create_check(), question_count=1)
    assert "have voted" in api_as(owner).delete(f"/api/checks/{check.pk}/").json()["detail"]
    assert "/delete/" not in client_as(owner).get(check.get_absolute_url()).text


@pytest.mark.parametrize("mode", ["single", "pairs"])
def test_deleting_a_study_withdraws_the_questions_of_a_promoted_check(
    create_check, cast_votes, api_as, owner, study, mode
):
    cast_votes(check := create_check(mode=mode), question_count=5)
    api_as(owner).post(f"/api/checks/{check.pk}/consent/", {"given": True})
    assert api_as("curator").post(f"/api/checks/{check.pk}/promote/").status_code == 200
    assert Question.objects.filter(status="open").count() == 15

    assert api_as(owner).delete(f"/api/studies/{study.pk}/").status_code == 204
    assert not Question.objects.filter(status="open").exists()
    assert len(list(iter_verified_samples())) == (5 if mode == "single" else 0)
    assert api_as(owner).get(f"/api/checks/{check.pk}/").json()["status"] == "stopped"


def test_every_export_holds_what_people_measured(
    create_check, cast_votes, api_as, owner, study, read_download
):
    cast_votes(check := create_check())
    api = api_as(owner)
    accuracy = api.get(f"/api/checks/{check.pk}/").json()["people"]["combined"]["accuracy"]

    def download_export(name):
        return read_download(api.get(f"/api/studies/{study.pk}/export/?format={name}"))

    assert f"People measured an accuracy of <b>{accuracy:.0%}</b>" in download_export("html").decode()
    (measurement,) = json.loads(download_export("json"))["groups"][0]["people"]["contains a link"]
    assert (measurement["accuracy"], measurement["decided_count"]) == (accuracy, 20)
    assert list(filter(None, read_table(download_export("csv"), "a.csv").get_column("people_accuracy"))) == [
        str(accuracy)
    ]


def test_a_check_emits_one_event_when_its_last_verdict_comes(create_check, cast_votes, study):
    finished, unfinished = create_check(), create_check(mode="pairs")
    cast_votes(finished)
    cast_votes(unfinished, question_count=19)
    for _ in range(2):
        notify_finished_checks()
    assert Event.objects.get(type=EventType.CHECK_DONE).data == {"check": finished.pk, "study": study.pk}


def test_copies_of_a_text_are_asked_once_and_counted_each_time(
    create_check, cast_votes, api_as, client_as, owner, build_csv_file, run_jobs
):
    texts = {"a": ["see www.example.org"] * 36 + ["see you"] * 4, "b": ["see you"] * 40}
    dataset = upload_dataset(
        owner, build_csv_file([(key, text) for key in texts for text in texts[key]], "label,text")
    )
    study = start_study(dataset, owner, {"hypotheses": ["contains a link"]})
    run_jobs()
    cast_votes(check := create_check(study=study.pk, count=40))
    response = api_as(owner).get(f"/api/checks/{check.pk}/").json()
    assert (response["people"]["asked"], response["people"]["decided"], Vote.objects.count()) == (2, 2, 2)
    assert "(38 copies)" in response["note"]
    assert response["people"]["votes_alone"]["accuracy"] == pytest.approx(check.model_accuracy)
    assert client_as(owner).get(check.get_absolute_url()).text.count("see you") == 1
