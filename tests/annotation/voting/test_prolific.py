"""How Prolific participants join and leave. Prolific's API is a loopback mock, built from its reference."""

import json
import threading
from datetime import timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from annotation.voting import prolific_client
from annotation.voting.models import Campaign, Enrolment
from annotation.voting.selectors.exits import NEXT_BATCH_TIMEOUT
from annotation.voting.selectors.qualification import get_test_questions
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.invites import create_invite
from annotation.voting.services.prolific import sync_all_submissions
from annotation.voting.services.questions import withdraw_questions
from annotation.voting.settings import PROLIFIC_TOKEN_VARIABLE
from inference.errors import InputError
from support.voting import Voter, expire_leases, make_campaign, make_questions

TOKEN = "mock-token"


class ProlificHandler(BaseHTTPRequestHandler):
    """Serves `server.statuses`, in which participant "p1" has submission "sp1" in study "st"."""

    def do_GET(self):
        statuses = self.server.statuses
        bodies = {
            f"/submissions/s{pid}/": {"id": f"s{pid}", "participant": pid, "study_id": "st", "status": status}
            for pid, status in statuses.items()
        }
        rows = [{"id": f"s{pid}", "participant_id": pid, "status": statuses[pid]} for pid in statuses]
        bodies["/studies/st/submissions/"] = {"results": rows[: self.server.list_length]}
        status_code = self.server.error_status or (200 if self.path in bodies else 404)
        self.send_response(status_code if self.headers["Authorization"] == f"Token {TOKEN}" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(bodies.get(self.path, {"error": {}})).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock_prolific(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), ProlificHandler) as server:
        server.statuses, server.error_status, server.list_length = {}, None, None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(prolific_client, "API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv(PROLIFIC_TOKEN_VARIABLE, TOKEN)
        yield server
        server.shutdown()


@pytest.fixture
def study(db):
    campaign = make_campaign(
        pay_per_vote=Decimal("0.05"), budget=5, completion_code="DONE", questions_per_person=2, qualify=False
    )
    make_questions(campaign, 20)
    return campaign


@pytest.fixture
def invite(study, make_user):
    return create_invite(study, make_user("admin"), days=1, capacity=4, for_prolific=True)


def build_link(invite, pid, submission_id=None, study_id="st"):
    query = f"PROLIFIC_PID={pid}&STUDY_ID={study_id}&SESSION_ID={submission_id or f's{pid}'}"
    return f"/join/{invite.secret}/?{query}"


def join_study(invite, pid):
    browser = Client()
    response = browser.post(build_link(invite, pid))
    assert response.status_code == 302, response.text
    return Voter(browser, invite.campaign)


def finish_study(voter):
    voter.submit_answer("yes")
    assert voter.submit_answer("yes")["exit"]["code"] == "DONE"


def remove_work(study, cause):
    if cause == "questions":
        withdraw_questions(study.questions.values_list("pk", flat=True))
    else:
        update_campaign(study, budget=0)


@pytest.mark.parametrize("cause", ["questions", "budget"])
def test_without_work_a_participant_is_refused_before_consenting(study, invite, cause):
    remove_work(study, cause)
    for send in (Client().get, Client().post):
        text = send(build_link(invite, "p1")).text
        assert "no work for you" in text and "return your submission" in text
    assert not Enrolment.objects.exists()


@pytest.mark.parametrize("cause", ["questions", "budget"])
def test_passing_a_test_during_which_the_work_ran_out_earns_the_completion_code(study, invite, cause):
    update_campaign(study, qualify=True)
    voter = join_study(invite, "p1")
    remove_work(study, cause)
    assert "A short test" not in voter.api.get(f"/vote/{study.pk}/").text
    assert "return your submission" in voter.post("next")["exit"]["message"]
    questions = get_test_questions(Enrolment.objects.get())
    answers = {f"answer-{index}": question.gold_answer for index, question in enumerate(questions)}
    voter.api.post(f"/vote/{study.pk}/", {"attempt": 0, **answers})
    assignment = voter.post("next")
    assert assignment["exit"]["code"] == "DONE" and assignment["completion_url"].endswith("cc=DONE")


@pytest.mark.parametrize("screen_out_code", ["", "OUT"])
@pytest.mark.parametrize("state", ["campaign_paused", "paused", "excluded", "failed"])
def test_a_participant_stopped_early_gets_exit_instructions_but_no_completion_code(
    study, invite, state, screen_out_code
):
    update_campaign(study, screen_out_code=screen_out_code)
    voter = join_study(invite, "p1")
    voter.submit_answer("yes")
    if state == "campaign_paused":
        update_campaign(study, status="paused")
    else:
        study.enrolments.update(status=state)
    assignment = voter.post("next")
    assert (assignment["state"], assignment["completion_url"]) == (state, "")
    assert assignment["exit"]["code"] == screen_out_code
    assert ("return your submission" in assignment["exit"]["message"]) == (not screen_out_code)


def test_the_gap_between_adaptive_batches_earns_no_completion_code(study, invite):
    Campaign.objects.update(is_adaptive=True)
    withdraw_questions(study.questions.values_list("pk", flat=True)[1:])
    voter = join_study(invite, "p1")
    assignment = voter.submit_answer("yes")
    assert (assignment["state"], assignment["exit"]) == ("waiting", None)
    study.votes.update(cast_at=timezone.now() - NEXT_BATCH_TIMEOUT)
    assert voter.post("next")["exit"]["code"] == "DONE"


def test_skipping_every_question_earns_no_completion_code(study, invite):
    withdraw_questions(study.questions.values_list("pk", flat=True)[1:])
    assert join_study(invite, "p1").submit_answer("skip")["exit"]["code"] == ""


def test_failing_or_leaving_releases_an_invite_slot_and_the_capacity_can_be_changed(study, invite, api_as):
    finishing_voter, _, leaving_voter, _ = (join_study(invite, pid) for pid in ("p1", "p2", "p3", "p4"))
    assert "All places" in Client().post(build_link(invite, "p5")).text
    finish_study(finishing_voter)
    study.enrolments.filter(prolific_pid="p2").update(status="failed")
    leaving_voter.api.post(f"{leaving_voter.url}leave/")
    finish_study(join_study(invite, "p5"))
    finish_study(join_study(invite, "p6"))
    assert "All places" in Client().post(build_link(invite, "p7")).text

    expire_leases()
    study.enrolments.update(joined_at=timezone.now() - timedelta(minutes=6))
    finish_study(join_study(invite, "p7"))
    assert "All places" in Client().post(build_link(invite, "p8")).text
    assert api_as("admin").patch(f"/api/invites/{invite.pk}/", {"places": 5}).json()["places"] == 5
    join_study(invite, "p8")


def test_a_prolific_study_pays_in_a_currency_that_prolific_has(study, invite):
    with pytest.raises(InputError, match="GBP or USD"):
        update_campaign(study, currency="EUR")


def test_the_export_marks_returned_rejected_and_unmatched_participants(study, invite, api_as, client_as):
    for pid in ("p1", "p2", "p3", "p4"):
        join_study(invite, pid).submit_answer("yes")
    admin, url = api_as("admin"), f"/api/campaigns/{study.pk}/"

    def check_export(rows):
        export = SimpleUploadedFile("export.csv", b"Submission id,Participant id,Status\n" + rows)
        return admin.post(f"{url}check-prolific/", {"file": export}, format="multipart")

    def create_batch(**fields):
        body = {"campaign": study.pk, "prolific_study": "st", **fields}
        batch_id = admin.post("/api/payout-batches/", body).json()["id"]
        return admin.get(f"/api/payout-batches/{batch_id}/file/").getvalue()

    assert check_export(b"s9,p9,APPROVED\n").status_code == 400
    rows = b"sp1,P1,APPROVED\nsp2,p2,RETURNED\nsp3,p3,REJECTED\nother,p4,APPROVED\n"
    assert check_export(rows).json() == {"matched": 1, "ended": 2, "unmatched": 1}
    page = client_as(admin.user).get(f"/campaigns/{study.pk}/workers/").text
    assert "Returned on Prolific" in page and "Rejected on Prolific" in page
    assert admin.post(f"{url}exclude-unmatched/").json() == {"excluded": 1}
    assert study.votes.filter_counted().count() == 3
    assert (create_batch(), create_batch(include_rejected=True)) == (b"p1,0.05\np2,0.05\n", b"p3,0.05\n")


def test_with_a_token_only_a_real_and_active_submission_joins(study, invite, mock_prolific):
    mock_prolific.statuses = {"p1": "ACTIVE", "p2": "TIMED-OUT"}
    for link, cause in (
        (build_link(invite, "invented"), "no submission"),
        (build_link(invite, "other", "sp1"), "no submission"),
        (build_link(invite, "p1", study_id="other"), "no submission"),
        (build_link(invite, "p2"), "timed out"),
    ):
        assert cause in Client().post(link).text
    join_study(invite, "p1")
    assert list(study.enrolments.values_list("prolific_status", "prolific_matched")) == [("active", True)]


@pytest.mark.parametrize(("status_code", "cause"), [(401, "refused the token"), (429, "429"), (503, "503")])
def test_an_api_error_blocks_joining_and_is_shown_to_the_admin(
    study, invite, mock_prolific, client_as, status_code, cause
):
    mock_prolific.statuses = {"p1": "ACTIVE", "p2": "ACTIVE"}
    join_study(invite, "p1")
    mock_prolific.error_status = status_code
    assert "could not be checked" in Client().post(build_link(invite, "p2")).text
    sync_all_submissions()
    page = client_as("admin").get(study.get_absolute_url()).text
    assert cause in page and TOKEN not in page
    assert study.enrolments.get().prolific_status == "active"
    mock_prolific.error_status = None
    sync_all_submissions()
    assert Campaign.objects.get(pk=study.pk).prolific_error == ""


def test_statuses_follow_prolific_and_a_returned_submission_stops_work(study, invite, mock_prolific):
    mock_prolific.statuses = dict.fromkeys(["p1", "p2", "p3", "p4", "p5"], "ACTIVE")
    voters = [join_study(invite, pid) for pid in ("p1", "p2", "p3", "p4")]
    mock_prolific.statuses |= {"p1": "AWAITING REVIEW", "p2": "PROCESSING", "p4": "RETURNED"}
    mock_prolific.list_length = 2
    assert "I agree" in Client().get(build_link(invite, "p5")).text
    join_study(invite, "p5")
    statuses = list(study.enrolments.order_by("pk").values_list("prolific_status", flat=True))
    assert statuses == ["awaiting_review", "active", "active", "returned", "active"]
    assignment = voters[3].submit_answer("yes")
    assert (assignment["state"], assignment["earned"]) == ("submission_ended", "$0.00")
