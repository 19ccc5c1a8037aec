from differentia.stack.doctor.endpoints import check_endpoints
from support.endpoints import Response, create_error, run_endpoint
from support.processes import find_free_port


def test_no_endpoint_gives_no_finding():
    assert list(check_endpoints()) == []


def test_each_check_sends_one_uncached_request_for_each_model(monkeypatch):
    with run_endpoint(lambda request: "Yes") as server:
        server.routes["/embeddings"] = lambda request: Response({"data": [{"embedding": [1.0]}]})
        server.configure_roles(monkeypatch, "proposer", "verifier", "embedder")
        language_model, embedder = check_endpoints()
        assert [finding.status for finding in check_endpoints()] == ["ok", "ok"]
    assert (language_model.subject, embedder.subject) == (
        "endpoint (proposer, verifier)",
        "endpoint (embedder)",
    )
    assert "without log-probabilities. As proposer: prompt style capable" in language_model.detail
    assert len([request for request in server.requests if request.body]) == 4


def test_a_rejected_key_an_empty_reply_and_an_unreachable_server_are_problems(monkeypatch):
    with (
        run_endpoint(lambda request: create_error(401, "Invalid key")) as locked,
        run_endpoint(lambda request: "") as empty,
    ):
        locked.configure_roles(monkeypatch, "proposer")
        empty.configure_roles(monkeypatch, "verifier")
        monkeypatch.setenv("DIFFERENTIA_GENERATOR_URL", f"http://127.0.0.1:{find_free_port()}/v1")
        findings = list(check_endpoints())
    for finding, detail in zip(findings, ["answered 401", "empty reply", "Could not reach"], strict=True):
        assert finding.status == "problem"
        assert detail in finding.detail
