"""Network faults, crashes and invalid tokens leave the local and the remote state consistent."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection as database
from django.test import Client
from django.utils import timezone

from annotation.label_studio.client import rest
from annotation.label_studio.client.errors import UnavailableError
from annotation.label_studio.models import Project, Task
from annotation.label_studio.selectors.status import get_projects_with_counts, get_status
from annotation.label_studio.services.connection import request_sync, save_connection, update_connection
from annotation.label_studio.sync import push
from annotation.label_studio.sync.runner import run_sync, run_sync_if_due
from annotation.voting.models import Question, Vote
from annotation.voting.services.questions import withdraw_questions
from inference.errors import InputError
from support.fault_proxy import (
    DelayedRequest,
    build_responder,
    drop_request,
    drop_response,
    forward_request,
    forward_then_time_out,
)
from support.label_studio_campaigns import (
    create_channel_campaign,
    create_sports_questions,
    get_counts,
    get_remote_project_id,
    get_remote_task_id,
    get_vote_choices,
)

pytestmark = pytest.mark.label_studio

IMPORT_REQUEST = r"POST /api/projects/\d+/import"


def expire_grace_period():
    Task.objects.exclude(unconfirmed_until=None).update(unconfirmed_until=timezone.now())


def assert_one_task_per_question(owner):
    remote_data = {task["id"]: task["data"] for task in owner.list_tasks(get_remote_project_id())}
    assert remote_data == {
        get_remote_task_id(question): question.subject for question in Question.objects.all()
    }


@pytest.mark.parametrize(
    "fault", [forward_then_time_out, drop_response, drop_request, build_responder(504), build_responder(429)]
)
def test_an_import_that_fails_in_mid_push_makes_no_duplicate(proxy, owner, monkeypatch, fault):
    monkeypatch.setattr(push, "BATCH_SIZE", 4)
    create_sports_questions(create_channel_campaign(), 10)
    proxy.add_fault(IMPORT_REQUEST, fault, after=1)
    with pytest.raises(UnavailableError, match="resumes by itself"):
        run_sync()
    assert "resumes by itself" in get_status().error

    immediate_report = run_sync()
    expire_grace_period()
    later_report = run_sync()
    assert_one_task_per_question(owner)
    assert immediate_report.counts["duplicates"] == later_report.counts["duplicates"] == 0
    assert get_status().error == ""


def test_an_import_that_times_out_is_not_sent_again_while_it_may_arrive(proxy, owner, monkeypatch):
    campaign = create_channel_campaign()
    create_sports_questions(campaign, 1)
    run_sync()
    create_sports_questions(campaign, 3)
    proxy.add_fault(IMPORT_REQUEST, delayed_import := DelayedRequest())
    with monkeypatch.context() as patch, pytest.raises(UnavailableError, match="timed out"):
        patch.setattr(rest, "TIMEOUT_SECONDS", 3)
        run_sync()
    assert get_counts(run_sync()) == {"unconfirmed": 3}

    delayed_import.release_request()
    assert get_counts(run_sync()) == {}
    assert_one_task_per_question(owner)


def test_an_import_that_arrives_after_its_resend_is_removed_with_its_votes_kept(proxy, owner, annotators):
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    dropped_requests = []
    proxy.add_fault(IMPORT_REQUEST, dropped_requests.append)
    with pytest.raises(UnavailableError):
        run_sync()
    expire_grace_period()
    run_sync()
    (duplicate,) = dropped_requests[0].send_upstream().json()["task_ids"]
    annotators[0].submit_annotation(get_remote_task_id(question), "yes")
    annotators[0].submit_annotation(duplicate, "yes")
    annotators[1].submit_annotation(duplicate, "no")

    assert get_counts(run_sync()) == {"vote": 2, "second_vote": 1, "duplicates": 1}
    assert get_counts(run_sync(full=True)) == {}
    assert get_vote_choices(question) == ["yes", "no"]
    assert_one_task_per_question(owner)


def test_a_crash_between_an_import_and_its_record_makes_no_duplicate(proxy, owner, monkeypatch):
    def simulate_crash(*_):
        raise SystemExit

    create_sports_questions(create_channel_campaign(), 3)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(push, "confirm_tasks", simulate_crash)
        run_sync()
    expire_grace_period()
    assert get_counts(run_sync()) == {}
    assert_one_task_per_question(owner)


def test_a_database_restored_from_before_the_push_matches_its_tasks(proxy, owner):
    create_sports_questions(create_channel_campaign(), 3)
    run_sync()
    Task.objects.all().delete()
    assert get_counts(run_sync()) == {}
    assert_one_task_per_question(owner)


def test_a_lost_response_creates_no_second_project_or_webhook(proxy, owner):
    create_sports_questions(create_channel_campaign(), 1)
    proxy.add_fault("POST /api/projects/$", forward_then_time_out)
    proxy.add_fault("POST /api/webhooks/", drop_response)
    for _ in range(2):
        with pytest.raises(UnavailableError):
            run_sync()
    run_sync()
    marker = Project.objects.get().marker
    assert (
        sum(marker in project["description"] for project in owner.call_api("GET", "projects/")["results"])
        == 1
    )
    assert len(owner.call_api("GET", "webhooks/", project=get_remote_project_id())) == 1


@pytest.mark.django_db(transaction=True)
def test_two_concurrent_syncs_send_each_question_once(proxy, owner):
    def sync_in_thread(progress):
        try:
            return run_sync(progress)
        finally:
            database.close()

    create_sports_questions(create_channel_campaign(), 5)
    proxy.add_fault(IMPORT_REQUEST, delayed_import := DelayedRequest())
    with ThreadPoolExecutor() as pool:
        first = pool.submit(sync_in_thread, lambda *_: None)
        assert delayed_import.arrived.wait(60)
        # The second sync reports progress while it waits for the lock, which unblocks the first.
        second = pool.submit(sync_in_thread, lambda *_: delayed_import.release_request())
        assert [get_counts(first.result()).get("sent"), get_counts(second.result())] == [5, {}]
    assert_one_task_per_question(owner)


def test_an_invalid_task_and_a_request_size_limit_block_no_other_question(proxy, owner):
    def reject_large_or_invalid(request):
        if len(request.body) > 400:
            return build_responder(413)(request)
        request.body = request.body.replace(b'"Text 3"', b"null")
        return forward_request(request)

    create_sports_questions(create_channel_campaign(), 6)
    proxy.add_fault(IMPORT_REQUEST, reject_large_or_invalid, times=100)
    assert get_counts(run_sync()) == {"projects_created": 1, "sent": 5, "refused": 1}
    assert get_projects_with_counts().get().refused == 1

    proxy.faults.pop()
    assert get_counts(run_sync(full=True)) == {"sent": 1}
    assert_one_task_per_question(owner)


@pytest.mark.parametrize(
    "fault",
    [
        build_responder(404),
        build_responder(404, {"status_code": 404, "detail": "Invalid page."}),
        build_responder(200, {"total": 3, "tasks": []}),
        build_responder(200),
        drop_response,
    ],
)
def test_an_incomplete_listing_retracts_and_detaches_nothing(proxy, owner, monkeypatch, fault):
    monkeypatch.setattr(rest, "PAGE_SIZE", 1)
    questions = create_sports_questions(create_channel_campaign(), 2)
    run_sync()
    first, last = sorted(questions, key=get_remote_task_id)
    deleted = owner.submit_annotation(get_remote_task_id(first), "yes")
    owner.submit_annotation(get_remote_task_id(last), "yes")
    run_sync()
    owner.delete_annotation(deleted)

    proxy.add_fault("GET /api/tasks/", fault, after=1)
    request_sync()
    Project.objects.update(compared_at=None)
    run_sync_if_due()
    assert get_status().error or Project.objects.get().error
    assert Vote.objects.filter_live().count() == 2
    assert get_remote_task_id(last) is not None

    assert get_counts(run_sync()) == {"retracted": 1}


def test_a_proxys_404_is_not_a_deleted_project(proxy):
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    run_sync()
    proxy.add_fault(r"GET /api/projects/\d+/", build_responder(404))
    with pytest.raises(UnavailableError, match="not Label Studio's API"):
        run_sync()
    assert get_remote_task_id(question) is not None


def test_a_vote_submitted_just_before_its_task_is_deleted_is_not_lost(proxy, annotators):
    def submit_vote_then_forward(request):
        annotators[0].submit_annotation(remote_id, "yes")
        forward_request(request)

    (question,) = create_sports_questions(create_channel_campaign(), 1)
    run_sync()
    remote_id = get_remote_task_id(question)
    withdraw_questions([question.pk])
    proxy.add_fault("POST /api/dm/actions/", submit_vote_then_forward)
    run_sync()
    assert get_counts(run_sync()) == {"vote": 1, "closed": 1}


def test_polling_pulls_votes_when_the_webhook_is_refused(proxy, owner):
    error_body = {
        "status_code": 403,
        "detail": "URL resolves to a reserved network address (block: 127.0.0.0/8)",
    }
    proxy.add_fault("POST /api/webhooks/", build_responder(403, error_body))
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    assert run_sync().problems == []
    assert not Project.objects.get().has_webhook

    owner.submit_annotation(get_remote_task_id(question), "yes")
    run_sync_if_due()
    assert get_vote_choices(question) == []
    update_connection(tried_at=timezone.now() - timedelta(seconds=16))
    run_sync_if_due()
    assert get_vote_choices(question) == ["yes"]


def test_a_webhook_requests_a_sync_and_is_idempotent(proxy, owner):
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    run_sync()
    calls = []
    proxy.faults.clear()
    proxy.add_fault("POST /label-studio/webhook/", calls.append)
    owner.submit_annotation(get_remote_task_id(question), "yes")
    (call,) = calls
    assert b"Text 0" not in call.body

    for _ in range(2):
        headers = {rest.WEBHOOK_HEADER: call.headers[rest.WEBHOOK_HEADER]}
        response = Client().post(call.path, call.body, "application/json", headers=headers)
        assert response.status_code == 204
        run_sync_if_due()
        assert get_vote_choices(question) == ["yes"]


def test_a_personal_token_works_until_it_is_revoked_and_is_never_logged(proxy, server, annotators, caplog):
    caplog.set_level(logging.DEBUG)
    token = annotators[3].call_api("POST", "token/")["token"]
    save_connection(f"{proxy.url}/projects/7/data?tab=1", token)
    create_sports_questions(campaign := create_channel_campaign(), 1)
    assert get_counts(run_sync())["sent"] == 1

    annotators[3].call_api("POST", "token/blacklist/", {"refresh": token})
    create_sports_questions(campaign, 1)
    with pytest.raises(UnavailableError, match="wrong, expired or revoked"):
        run_sync()
    assert "Enter a new one" in get_status().error

    save_connection(proxy.url, server.token)
    run_sync_if_due()
    assert (get_status().error, get_projects_with_counts().get().sent) == ("", 2)
    assert token not in caplog.text
    assert server.token not in caplog.text


def test_a_legacy_token_that_is_switched_off_names_the_remedy(proxy, server, owner):
    bearer_headers = {"Authorization": f"Bearer {fetch_access_token(owner)}"}
    owner.call_api("POST", "jwt/settings", {"legacy_api_tokens_enabled": False, "api_tokens_enabled": True})
    try:
        with pytest.raises(InputError, match="legacy tokens switched off"):
            save_connection(server.url, server.token)
    finally:
        enabled_settings = {"legacy_api_tokens_enabled": True, "api_tokens_enabled": True}
        owner.http.post("jwt/settings", json=enabled_settings, headers=bearer_headers).raise_for_status()


def fetch_access_token(user):
    return user.call_api("POST", "token/refresh/", {"refresh": user.call_api("POST", "token/")["token"]})[
        "access"
    ]
