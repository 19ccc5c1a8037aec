"""Runs commands and background processes for tests."""

import itertools
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
PYTHON_PATH = f"{ROOT}:{ROOT / 'platform'}"
DIFFERENTIA_COMMAND = [sys.executable, str(ROOT / "manage.py")]
# The settings of the test process may set these variables, and a subprocess must not inherit them.
EXCLUDED_VARIABLE_PREFIXES = (
    "DATABASE_URL",
    "CELERY_",
    "DJANGO_",
    "DIFFERENTIA_PUBLIC_URL",
    "DIFFERENTIA_SECRET_KEY",
    "AWS_",
)
# A range for each process, below the ephemeral ports that any connection may take before a server binds.
_PORTS = itertools.count(10_000 + os.getpid() % 100 * 200)


def build_environment(data_dir, **settings):
    """Return the environment of a separate install in `data_dir`, with `settings` as further variables."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(EXCLUDED_VARIABLE_PREFIXES)
    }
    return inherited | {
        "DIFFERENTIA_DATA_DIR": str(data_dir),
        "PYTHONPATH": PYTHON_PATH,
        "PYTHONHASHSEED": "1",  # Not the test process's, so that a dependence on the order of sets shows.
        **settings,
    }


def run_command(env, *arguments, check=True):
    """Run `differentia ARGUMENTS` and return the CompletedProcess. With `check`, assert that it succeeded."""
    command = [*DIFFERENTIA_COMMAND, *map(str, arguments)]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def find_free_port():
    """Return a loopback port that is free, and that no earlier call has returned."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as probe:
            return probe.getsockname()[1]


def wait_until(condition, timeout=120, get_diagnostics=str):
    """Poll `condition` and return its first true value.

    Fail with `get_diagnostics()` after `timeout` seconds.
    """
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out after {timeout} s. {get_diagnostics()}"
        time.sleep(0.1)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_in_background(command, log, **options):
    """Run `command` for the duration of the block, append its output to `log`, and yield its process."""
    with log.open("a") as output:
        process = psutil.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            try:
                process.wait(60)
            except psutil.TimeoutExpired:
                process.kill()
                raise
