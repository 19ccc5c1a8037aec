"""Jobs that use a model endpoint: outages, the request limit and the token count."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.jobs import registry
from annotation.jobs.execution import run_job
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from inference.errors import EndpointOutageError
from inference.runtime.endpoints.usage import get_current_usage


@pytest.fixture
def run_once(db, monkeypatch):
    def run_function(function, arguments=None, **options):
        monkeypatch.setitem(registry.JOB_KINDS, "test", registry.JobKind(function, "short", **options))
        job = start_job("test", arguments, title="A test")
        run_job(job.pk)
        return Job.objects.get(pk=job.pk)

    return run_function


def test_a_job_waits_for_retry_after_and_sums_the_tokens_of_its_attempts(run_once, client_as, api_as):
    def call_endpoint(context):
        get_current_usage().increment_counters(request_count=2, input_tokens=600, output_tokens=5)
        if not context.job.outage_count:
            raise EndpointOutageError("Rate limited.", host="127.0.0.1", retry_after_seconds=900)

    job = run_once(call_endpoint)
    assert (job.status, job.waiting_reason) == (
        "queued",
        "Waiting for the model endpoint 127.0.0.1 to answer.",
    )
    assert job.paused_until > timezone.now() + timedelta(seconds=800)
    Job.objects.update(paused_until=None)
    run_job(job.pk)
    assert api_as("admin").get(f"/api/jobs/{job.pk}/").json()["endpoint_usage"]["request_count"] == 4
    assert "1,200 input" in client_as("admin").get(job.get_absolute_url()).text


def test_a_job_whose_estimate_exceeds_the_limit_fails_before_it_starts(run_once, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_GENERATOR_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setenv("DIFFERENTIA_ENDPOINT_MAX_REQUESTS", "100")
    started_counts = []
    allowed, refused = (
        run_once(
            lambda context, count: started_counts.append(count),
            {"count": count},
            estimate_calls=lambda count: {"generator": count, "verifier": 1000},
        )
        for count in (100, 101)
    )
    assert started_counts == [100]
    assert "Estimated endpoint requests: 100." in allowed.log
    assert "DIFFERENTIA_ENDPOINT_MAX_REQUESTS" in refused.error
