"""docker-compose.yml without Docker: its commands run as processes that share no directory."""

import json
import shlex
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from support import fault_injection
from support.fault_injection.load import LoadGenerator
from support.processes import (
    DIFFERENTIA_COMMAND,
    ROOT,
    build_environment,
    find_free_port,
    is_listening,
    run_command,
    run_in_background,
    wait_until,
)
from support.services import find_program, run_redis
from support.stack import execute_sql, is_healthy

pytestmark = pytest.mark.services

SECRETS = {"POSTGRES_PASSWORD": "not-a-real-one", "DIFFERENTIA_SECRET_KEY": "nor-is-this-" * 5}


def render_compose_config(directory, *options, **variables):
    """Run `docker-compose config` in `directory`, so that a developer's .env has no effect."""
    command = [
        find_program("docker-compose"),
        "--file",
        ROOT / "docker-compose.yml",
        "--project-directory",
        directory,
    ]
    return subprocess.run(
        [*command, *options, "config", "--format", "json"], env=variables, capture_output=True, text=True
    )


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(tmp_path, secret):
    result = render_compose_config(tmp_path, **SECRETS | {secret: ""})
    assert result.returncode != 0
    assert secret in result.stderr


def test_every_service_has_a_health_check_and_ports_stay_on_loopback(tmp_path):
    services = json.loads(render_compose_config(tmp_path, "--profile", "*", **SECRETS).stdout)["services"]
    assert {"gpu-worker", "label-studio", "vllm"} < services.keys()
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))


def test_env_file_reaches_every_service_and_selects_the_vllm_model(tmp_path):
    (tmp_path / ".env").write_text("DIFFERENTIA_GENERATOR_MODEL=org/model\nDIFFERENTIA_ENDPOINT_KEY=key\n")
    services = json.loads(render_compose_config(tmp_path, "--profile", "*", **SECRETS).stdout)["services"]
    assert services["vllm"]["command"][0] == "org/model"
    assert "ports" not in services["vllm"]
    for name in ("web", "worker", "gpu-worker"):
        assert services[name]["environment"]["DIFFERENTIA_ENDPOINT_KEY"] == "key"


def test_gpu_worker_exits_with_an_error_without_a_gpu(tmp_path):
    service = json.loads(render_compose_config(tmp_path, "--profile", "gpu", **SECRETS).stdout)["services"][
        "gpu-worker"
    ]
    *shell, script = service["command"]
    variables = {
        "DIFFERENTIA_DEVICE": service["environment"]["DIFFERENTIA_DEVICE"],
        "CUDA_VISIBLE_DEVICES": "",
    }
    result = subprocess.run(
        [*shell, script.replace("differentia", shlex.join(map(str, DIFFERENTIA_COMMAND)))],
        env=build_environment(tmp_path / "data", **variables),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 1
    assert "finds no such device" in result.stderr
    assert "Traceback" not in result.stderr


def build_local_command(command, port):
    name, *arguments = [part.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)) for part in command]
    return [*{"differentia": DIFFERENTIA_COMMAND, "python": [sys.executable]}[name], *arguments]


def test_the_services_share_the_load_and_survive_faults(tmp_path, new_database, s3_settings):
    services = json.loads(render_compose_config(tmp_path, **SECRETS).stdout)["services"]
    database_url, broker_port, ports = new_database(), find_free_port(), [find_free_port(), find_free_port()]
    service_urls = {"DATABASE_URL": database_url, "CELERY_BROKER_URL": f"redis://127.0.0.1:{broker_port}/0"}
    urls, log = [f"http://127.0.0.1:{port}" for port in ports], tmp_path / "log"

    def build_service_environment(name):
        compose_variables = services[name.rstrip("2")]["environment"]
        return build_environment(
            tmp_path / name, **compose_variables | service_urls | s3_settings | fault_injection.SETTINGS
        )

    def run_health_check(name):
        command = build_local_command(services[name]["healthcheck"]["test"][1:], ports[0])
        return (
            subprocess.run(command, env=build_service_environment(name), capture_output=True).returncode == 0
        )

    with ExitStack() as cleanup:

        def start_service(name, port=0):
            command = build_local_command(services[name.rstrip("2")]["command"], port)
            return cleanup.enter_context(run_in_background(command, log, env=build_service_environment(name)))

        broker = cleanup.enter_context(run_redis(tmp_path, broker_port))
        _, second_web = start_service("web", ports[0]), start_service("web2", ports[1])
        wait_until(lambda: is_listening(ports[0]) and run_health_check("web"), get_diagnostics=log.read_text)
        assert not is_healthy(urls[0])
        assert not run_health_check("beat")
        for name in [*(name for name in services if "build" in services[name] and name != "web"), "worker2"]:
            start_service(name)
        liveness_query = "SELECT 1 FROM pg_stat_activity WHERE application_name LIKE 'differentia:%'"
        wait_until(lambda: len(execute_sql(database_url, liveness_query)) == 5, get_diagnostics=log.read_text)
        assert all(map(is_healthy, urls))
        assert run_health_check("worker")

        load = LoadGenerator(urls, build_service_environment("web"), database_url)
        first, second = (load.wait_for_worker_pid(load.start_job("models", steps=30)) for _ in range(2))
        assert first != second
        with load.run_in_background():
            load.wait_for_progress()
            psutil.Process(load.wait_for_worker_pid(load.start_job("models"))).kill()
            for process in (second_web, *second_web.children()):
                process.kill()
            start_service("web2", ports[1])

            broker.kill()
            wait_until(lambda: is_healthy(urls[1]))
            load.start_job("training")
            assert (
                "Cannot reach redis://"
                in run_command(build_service_environment("web"), "doctor", check=False).stdout
            )
            cleanup.enter_context(run_redis(tmp_path, broker_port))
            load.wait_for_progress()
        load.assert_no_loss_or_duplication()

    assert list(tmp_path.glob("*/media/*")) == []
    requests = [json.loads(line) for line in log.read_text().splitlines() if '"milliseconds"' in line]
    assert len({request["pid"] for request in requests}) >= 2
