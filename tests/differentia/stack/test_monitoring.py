import errno
import json
import logging
from datetime import timedelta

import pytest
from django.core.files import File
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from annotation.accounts.services import create_user
from annotation.jobs.models import Job, RunTime
from differentia.stack.storage import DurableStorage
from support.processes import build_environment, find_free_port, run_command
from support.voting import make_campaign, make_questions, record_votes


def test_health_check_lists_missing_services_for_any_host_header(client, db):
    response = client.get("/healthz", HTTP_HOST="10.1.2.3")
    assert (response.status_code, response.json()["missing"]) == (
        503,
        ["short", "models", "training", "beat"],
    )
    assert client.get("/healthz/web").status_code == 200


@pytest.mark.parametrize(("token", "header"), [("", ""), ("", "Bearer "), ("right", "Bearer wröng")])
def test_metrics_require_their_token(client, settings, token, header):
    settings.METRICS_TOKEN = token
    assert client.get("/metrics", HTTP_AUTHORIZATION=header).status_code == 401


def test_metrics_count_queues_jobs_and_votes(client, db, settings):
    settings.METRICS_TOKEN, now = "right", timezone.now()
    Job.objects.create(kind="a", queue="models")
    Job.objects.update(created_at=now - timedelta(minutes=5))
    Job.objects.create(kind="a", status="done")
    RunTime.objects.create(kind="a", job_count=2, seconds=7)
    decided, _ = make_questions(make_campaign(), 2)
    record_votes(decided, [create_user(name, "crowdworker") for name in "ab"], "yes", "yes")

    page = client.get("/metrics", HTTP_AUTHORIZATION="Bearer right").text
    values = {
        (sample.name.removeprefix("differentia_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }
    assert values["queue_oldest_seconds", "models"] >= 300
    expected = {
        ("queue_length", "models"): 1,
        ("queue_length", "short"): 0,
        ("jobs", "a", "done"): 1,
        ("job_seconds_sum", "a"): 7,
        ("votes_total", "page"): 2,
        ("questions", "decided"): 1,
        ("questions", "open"): 1,
    }
    assert expected.items() <= values.items()


def test_x_forwarded_for_is_trusted_only_behind_a_proxy(client, db, settings):
    def get_client_address():
        response = client.get("/", HTTP_X_FORWARDED_FOR="198.51.100.1, 203.0.113.9")
        return response.wsgi_request.META["REMOTE_ADDR"]

    assert get_client_address() == "127.0.0.1"
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    assert get_client_address() == "203.0.113.9"


def test_requests_are_logged_without_link_secrets(client, db, caplog):
    with caplog.at_level(logging.INFO), caplog.at_level(logging.INFO, "django"):
        client.get("/welcome/MQ/a-secret/")
        client.post("/welcome/MQ/a-secret/", {"new_password1": "\0"})
        client.get("/join/a-secret/")
    assert "GET accounts:choose_password" in caplog.text
    assert "a-secret" not in caplog.text


def test_a_save_that_fails_leaves_no_file(tmp_path):
    class OversizedFile(File):
        def chunks(self):
            yield b"the start"
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError):
        DurableStorage(tmp_path).save("upload.csv", OversizedFile(None))
    assert list(tmp_path.iterdir()) == []


def find_problems(env):
    result = run_command(env, "doctor", "--json", check=False)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["healthy"] else 1)
    assert "hunter2" not in result.stdout
    return {finding["subject"]: finding for finding in report["findings"] if finding["status"] == "problem"}


def test_the_doctor_creates_nothing_in_a_new_install(tmp_path):
    assert find_problems(build_environment(tmp_path / "new")) == {}
    assert not (tmp_path / "new").exists()


def test_the_doctor_names_each_problem_and_its_setting(tmp_path):
    url = f"postgresql://team:hunter2@127.0.0.1:{find_free_port()}/main"
    problems = find_problems(
        build_environment(tmp_path, DATABASE_URL=url, DIFFERENTIA_VERIFIER_MODEL="/no/such/directory")
    )
    assert problems.keys() == {"database", "verifier"}
    assert "DATABASE_URL" in problems["database"]["remedy"]
    assert "DIFFERENTIA_VERIFIER_MODEL" in problems["verifier"]["remedy"]
