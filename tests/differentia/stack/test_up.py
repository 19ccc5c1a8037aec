"""These tests share one install and run in order, since each start takes seconds."""

import signal
import socket

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from differentia.stack.postgres import find_server_process
from support.processes import build_environment, is_alive, run_command, wait_until
from support.stack import run_stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with run_stack(tmp_path_factory.mktemp("up") / "my data", DIFFERENTIA_METRICS_TOKEN="scrape") as stack:
        yield stack


def test_up_serves_on_loopback_with_a_starter_pool_and_an_admin_link(stack):
    assert stack.url.startswith("http://127.0.0.1:")
    assert stack.is_healthy()
    assert "password" in httpx.get(stack.admin_link, follow_redirects=True).text
    assert stack.execute_sql("SELECT count(*) FROM pool_hypothesis")[0][0] > 100


def test_other_host_names_are_refused(stack):
    assert httpx.get(stack.url, headers={"Host": "other.example"}).status_code == 400


def test_a_refused_large_request_does_not_break_the_clients_next_one(stack):
    token = stack.run_command("user", "token", "admin").stdout.strip()
    with httpx.Client(base_url=stack.url, headers={"Authorization": f"Bearer {token}"}) as client:
        for path, size, status in [("/api/datasets/", 3_000_000, 413), ("/api/missing/", 100_000, 404)]:
            response = client.post(path, json={"group_a": ["x" * size]})
            assert (response.status_code, response.headers["Connection"]) == (status, "close")
            assert client.get("/api/me/").headers["Connection"] == "keep-alive"


def test_the_web_server_has_no_model_library_loaded(stack):
    assert not [
        mapping.path for mapping in stack.get_child_process("web").memory_maps() if "torch" in mapping.path
    ]


def test_metrics_need_their_token(stack):
    assert httpx.get(f"{stack.url}/metrics").status_code == 401
    page = httpx.get(f"{stack.url}/metrics", headers={"Authorization": "Bearer scrape"}).text
    families = {family.name: family for family in text_string_to_metric_families(page)}
    workers = families["differentia_queue_workers"].samples
    assert {sample.labels["queue"]: sample.value for sample in workers} == {
        "short": 1,
        "models": 1,
        "training": 1,
    }


def test_a_second_start_is_refused(stack):
    assert "already running" in stack.run_command("up", "--port", "0", check=False).stderr


def test_a_command_reuses_the_running_database_and_leaves_it_running(stack):
    server = find_server_process(stack.data_dir)
    assert "problem" not in stack.run_command("doctor").stdout
    assert is_alive(server)


def test_after_a_kill_the_next_start_recovers_and_ctrl_c_stops_all(stack):
    stack.execute_sql("UPDATE accounts_user SET username = 'renamed'")
    children, port = stack.process.children(recursive=True), stack.url.rpartition(":")[2]
    assert "Traceback" not in stack.output
    stack.process.kill()
    wait_until(lambda: not any(map(is_alive, children)))

    with run_stack(stack.data_dir, "--port", port) as restarted_stack:
        assert restarted_stack.execute_sql("SELECT username FROM accounts_user") == [("renamed",)]
        server = find_server_process(restarted_stack.data_dir)
        processes = [*restarted_stack.process.children(recursive=True), server, *server.children()]
        restarted_stack.process.send_signal(signal.SIGINT)
        assert restarted_stack.process.wait(60) == 0
        assert not list(filter(is_alive, processes))


def test_a_terminated_command_stops_the_database_that_it_started(stack):
    script = "import os, time; os.kill(os.getpid(), 15); time.sleep(60)"
    assert stack.run_command("shell", "--no-imports", "-c", script, check=False).returncode == 143
    assert find_server_process(stack.data_dir) is None


def test_a_port_in_use_is_refused_before_anything_starts(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        result = run_command(
            build_environment(tmp_path), "up", "--port", occupied_socket.getsockname()[1], check=False
        )
    assert result.returncode == 1
    assert "--port" in result.stderr
    assert not (tmp_path / "postgres").exists()
