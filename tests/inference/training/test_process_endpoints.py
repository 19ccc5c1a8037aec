"""The training process counts its endpoint requests for the job, and reports an outage as one."""

import pytest

from inference.errors import EndpointOutageError
from inference.progress import ignore_progress
from inference.runtime.endpoints.usage import Usage, track_usage
from inference.training.errors import TrainingError
from inference.training.process import train_in_subprocess
from support.endpoints import Response, create_error, run_endpoint
from support.training import create_ticket_examples, create_workspace


@pytest.fixture
def embedder(monkeypatch):
    with run_endpoint() as server:
        server.configure_roles(monkeypatch, "embedder")
        yield server


@pytest.fixture
def workspace(embedder, tmp_path, shallow_verifier):
    return create_workspace(tmp_path / "run", "verifier", shallow_verifier, create_ticket_examples(), 1)


def test_an_outage_keeps_its_type_and_the_requests_before_it_are_counted(embedder, workspace):
    statuses = iter([200])

    def embed_once(request):
        if next(statuses, 429) == 429:
            return create_error(429, "Rate limit reached", {"Retry-After": "3600"})
        return Response({"data": [{"embedding": [1.0, len(text)]} for text in request.body["input"]]})

    embedder.routes["/embeddings"] = embed_once
    with track_usage(Usage(request_count=5)) as usage, pytest.raises(EndpointOutageError) as outage:
        train_in_subprocess(workspace, ignore_progress)
    assert (outage.value.retry_after_seconds, usage.request_count) == (3600, 6)


def test_the_request_limit_of_the_job_applies(workspace, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_ENDPOINT_MAX_REQUESTS", "5")
    with track_usage(Usage(request_count=5)), pytest.raises(TrainingError, match="ENDPOINT_MAX_REQUESTS"):
        train_in_subprocess(workspace, ignore_progress)
