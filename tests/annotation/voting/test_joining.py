from copy import deepcopy
from datetime import timedelta
from decimal import Decimal
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from annotation.voting.models import Enrolment, Invite
from annotation.voting.selectors.qualification import get_test_questions
from annotation.voting.services.campaigns import get_or_create_default_campaign, update_campaign
from annotation.voting.services.enrolments import create_resume_url
from annotation.voting.services.invites import create_invite
from annotation.voting.views.enrolments import BROWSER_KEY_COOKIE
from support.forms import get_form_data
from support.voting import make_campaign, make_questions


@pytest.fixture
def study(db):
    campaign = make_campaign(
        pay_per_vote=Decimal("0.045"), budget=1, completion_code="C0DE", questions_per_person=1, qualify=False
    )
    make_questions(campaign, 3)
    return campaign


@pytest.fixture
def invite(study, make_user):
    return create_invite(study, make_user("admin"), days=1, capacity=3, for_prolific=True)


def build_link(invite, pid="p1", session="s1"):
    return f"/join/{invite.secret}/?PROLIFIC_PID={pid}&STUDY_ID=st&SESSION_ID={session}"


def join_study(invite, **ids):
    browser = Client()
    assert browser.post(build_link(invite, **ids)).url == f"/vote/{invite.campaign_id}/"
    return browser


def submit_answer(browser, campaign):
    url = f"/api/work/{campaign.pk}/"
    lease = browser.post(f"{url}next/").json()["questions"][0]["lease"]
    return browser.post(f"{url}answer/", {"lease": lease, "choice": "yes"}).json()


def test_a_participant_consents_votes_and_gets_the_completion_code(study, invite):
    browser = Client()
    assert "I agree" in browser.get(build_link(invite)).text
    assert not Enrolment.objects.exists()
    browser.post(build_link(invite))
    assert browser.post(f"/api/work/{study.pk}/next/").json()["completion_url"] == ""
    assert (
        submit_answer(browser, study)["completion_url"]
        == "https://app.prolific.com/submissions/complete?cc=C0DE"
    )


def test_prolific_ids_are_not_credentials(invite):
    original = join_study(invite)
    assert "already joined" in Client().post(build_link(invite)).text
    assert original.get(build_link(invite)).status_code == 302
    assert "Someone else" in original.get(build_link(invite, pid="p2")).text
    assert Client().post(build_link(invite, pid="p2").replace(invite.secret, "guess")).status_code == 404
    assert Client().post(build_link(invite, pid="{{%PROLIFIC_PID%}}")).status_code == 400


def test_a_reissued_link_works_once_and_ends_the_old_session(study, invite, api_as):
    old_browser = join_study(invite)
    url = api_as("admin").post(f"/api/enrolments/{Enrolment.objects.get().pk}/reissue/").json()["url"]
    path, new_browser = urlsplit(url).path, Client()
    assert new_browser.get(path).status_code == 200
    new_browser.post(path)
    assert submit_answer(new_browser, study)["answered"] == 1
    assert Client().post(path).status_code == 400
    assert old_browser.post(f"/api/work/{study.pk}/next/").status_code == 401


def test_no_link_is_issued_into_a_team_members_account(invite, client_as, api_as):
    client_as("curator").post(build_link(invite))
    assert api_as("admin").post(f"/api/enrolments/{Enrolment.objects.get().pk}/reissue/").status_code == 400


@pytest.mark.parametrize(
    "change",
    [{"revoked_at": timezone.now()}, {"expires_at": timezone.now() - timedelta(days=1)}, {"capacity": 1}],
)
def test_a_revoked_expired_or_full_link_admits_nobody_new(invite, change):
    existing_guest = join_study(invite)
    Invite.objects.update(**change)
    assert Client().post(build_link(invite, pid="p2")).status_code == 400
    assert existing_guest.get(build_link(invite)).status_code == 302


def test_a_guest_sees_no_other_campaign(study, invite):
    guest = join_study(invite)
    assert guest.post(f"/api/work/{get_or_create_default_campaign().pk}/next/").status_code == 404
    assert [row["id"] for row in guest.get("/api/work/").json()["results"]] == [study.pk]


def test_joining_is_throttled(invite, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_900_000_000)
    assert [Client().post("/join/guess/").status_code for _ in range(61)][-2:] == [404, 429]


def post_test_answers(browser, attempt, choose):
    enrolment = Enrolment.objects.get()
    questions = get_test_questions(enrolment)
    answers = {f"answer-{index}": choose(question) for index, question in enumerate(questions)}
    browser.post(f"/vote/{enrolment.campaign_id}/", {"attempt": attempt, **answers})
    return browser.post(f"/api/work/{enrolment.campaign_id}/next/").json()["state"]


@pytest.mark.parametrize(
    ("choose_answer", "state"),
    [(lambda question: question.gold_answer, "voting"), (lambda question: "no", "failed")],
)
def test_the_qualification_has_two_attempts(study, invite, choose_answer, state):
    update_campaign(study, qualify=True)
    browser = join_study(invite)
    assert "A short test" in browser.get(f"/vote/{study.pk}/").text
    assert (
        post_test_answers(browser, 0, lambda question: "yes")
        == post_test_answers(browser, 0, lambda question: "yes")
        == "qualifying"
    )
    assert post_test_answers(browser, 1, choose_answer) == state


def test_a_test_from_gold_is_stratified_and_its_questions_are_not_assigned_again(study, invite):
    update_campaign(study, qualify=True)
    make_questions(study, 15, gold_answer="no")
    make_questions(study, 5, gold_answer="yes")
    browser = join_study(invite)
    assert post_test_answers(browser, 0, lambda question: "no") == "qualifying"
    assert post_test_answers(browser, 1, lambda question: question.gold_answer) == "voting"
    assert study.questions.filter(skips__reviewed=True).count() == 10


def test_a_team_member_consents_first_where_the_campaign_has_a_text(study, client_as):
    update_campaign(study, consent="We keep your answers.")
    member = client_as("crowdworker")
    assert member.post(f"/api/work/{study.pk}/next/").json()["state"] == "consent"
    assert "We keep your answers." in member.get(f"/vote/{study.pk}/").text
    member.post(f"/vote/{study.pk}/")
    assert submit_answer(member, study)["answered"] == 1


def open_link(path):
    """Return a browser that checks CSRF tokens, and the data of the page's form."""
    browser = Client(enforce_csrf_checks=True)
    return browser, get_form_data(browser.get(path), "csrfmiddlewaretoken")


def post_and_lose_response(browser, path, data):
    cookies = deepcopy(browser.cookies)
    assert browser.post(path, data).status_code == 302
    browser.cookies = cookies


@pytest.mark.parametrize("is_first_response_lost", [True, False])
@pytest.mark.parametrize("for_prolific", [True, False])
def test_a_second_tap_on_agree_signs_in_the_same_guest(invite, for_prolific, is_first_response_lost):
    Invite.objects.update(for_prolific=for_prolific, capacity=1)
    browser, data = open_link(build_link(invite))
    if is_first_response_lost:
        post_and_lose_response(browser, build_link(invite), data)
        assert Client().post(build_link(invite)).status_code == 400
    else:
        browser.post(build_link(invite), data)
    assert browser.post(build_link(invite), data).url == f"/vote/{invite.campaign_id}/"
    assert browser.session["_auth_user_id"] == str(Enrolment.objects.get().worker_id)
    assert not browser.cookies[BROWSER_KEY_COOKIE].value


@pytest.mark.parametrize("is_first_response_lost", [True, False])
def test_a_second_tap_on_a_resume_link_signs_in_the_same_browser(invite, make_user, is_first_response_lost):
    join_study(invite)
    path = urlsplit(create_resume_url(Enrolment.objects.get(), make_user("admin"))).path
    browser, data = open_link(path)
    if is_first_response_lost:
        post_and_lose_response(browser, path, data)
    else:
        browser.post(path, data)
    assert browser.post(path, data).status_code == 302
    assert browser.session["_auth_user_id"] == str(Enrolment.objects.get().worker_id)
    other_browser, other_data = open_link(path)
    assert other_browser.post(path, other_data).status_code == 400


def test_joining_needs_a_csrf_token(invite):
    assert Client(enforce_csrf_checks=True).post(build_link(invite)).status_code == 403
    assert not Enrolment.objects.exists()
