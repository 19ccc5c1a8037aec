"""Installs and runs a local Label Studio on loopback. This module does not import Django."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from filelock import FileLock
from uv import find_uv_bin

from annotation.label_studio.settings import PORT_VARIABLE, LocalServerSettings
from inference.errors import InputError
from inference.paths import get_cache_directory

VERSION = "1.23.2"
# Label Studio does not start on 3.14: its pinned django-environ imports a function that was removed.
PYTHON_VERSIONS = ">=3.11,<3.14"
DEFAULT_PORT = 8080
USERNAME = "admin@differentia.localhost"
START_TIMEOUT_SECONDS = 600
DATABASE_FILE = "label_studio.sqlite3"

# The server exits when its stdin closes, so it cannot outlive its parent, even after a SIGKILL.
LAUNCHER_SCRIPT = """
import gc, os, socketserver, threading
gc.set_threshold(50_000)  # Frequent collections slow down the imports and the migrations.
# Otherwise each response on an open connection waits 40 ms for the client's delayed ACK.
socketserver.StreamRequestHandler.disable_nagle_algorithm = True
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
from label_studio.server import main
main()
"""

SERVER_ENVIRONMENT = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    # Label Studio fetches tips from GitHub, and has no setting to disable that. An invalid proxy blocks it.
    "https_proxy": "off://",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "TASK_LOCK_TTL": "900",  # Seconds until an abandoned task is offered again. The default is a day.
    # The default list of banned subnets without loopback, where the webhook endpoint listens.
    "USE_DEFAULT_BANNED_SUBNETS": "false",
    "USER_ADDITIONAL_BANNED_SUBNETS": (
        "0.0.0.0/8,10.0.0.0/8,100.64.0.0/10,169.254.0.0/16,172.16.0.0/12,192.168.0.0/16,fc00::/7,fe80::/10"
    ),
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True)
class LocalServer:
    url: str
    username: str
    password: str = field(repr=False)
    token: str = field(repr=False)
    credentials_file: Path

    @property
    def data_directory(self) -> Path:
        return self.credentials_file.parent

    @property
    def log_path(self) -> Path:
        return self.data_directory / "server.log"


def get_virtualenv_path() -> Path:
    """Return Label Studio's own virtual environment. It needs older versions of Python and Django."""
    return get_cache_directory() / f"label-studio-{VERSION}"


def is_installed() -> bool:
    return (get_virtualenv_path() / "installed").exists() and _get_python_path().exists()


def install_label_studio() -> None:
    """Install VERSION and migrate an empty database for it, unless done. Raise InputError on failure."""
    get_virtualenv_path().parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{get_virtualenv_path()}.lock"):
        if not is_installed():
            _install_packages()
        if not (get_virtualenv_path() / DATABASE_FILE).exists():
            _create_template_database()


def prepare_server(data_directory: Path, port: int | None = None) -> LocalServer:
    """Install Label Studio, choose its port and create its credentials in `data_directory`.

    `port` 0 means any free port. None means the configured port, or else 8080 if that is free.
    """
    install_label_studio()
    data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (database := data_directory / DATABASE_FILE).exists():
        shutil.copy(get_virtualenv_path() / DATABASE_FILE, database.with_suffix(".new"))
        database.with_suffix(".new").replace(database)
    port = _choose_port(LocalServerSettings.load().port if port is None else port)
    server = _load_or_create_credentials(data_directory / "credentials.json", f"http://127.0.0.1:{port}")
    # Truncated here and not at each restart, so that the log keeps the cause of a crash.
    server.log_path.write_text("")
    return server


def start_server(server: LocalServer) -> subprocess.Popen[bytes]:
    """Start `server` and return its process without waiting for it to be ready."""
    port = _choose_port(int(server.url.rpartition(":")[2]))
    options = f"start --no-browser --enable-legacy-api-token --internal-host 127.0.0.1 --port {port}"
    # Not passed as arguments, which every user of the machine can read.
    credentials = {
        "LABEL_STUDIO_USERNAME": server.username,
        "LABEL_STUDIO_PASSWORD": server.password,
        "LABEL_STUDIO_USER_TOKEN": server.token,
    }
    with server.log_path.open("a") as output:
        return subprocess.Popen(
            [str(_get_python_path()), "-c", LAUNCHER_SCRIPT, *options.split()],
            cwd=server.data_directory,
            env=_build_environment(server.data_directory) | credentials,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


@contextmanager
def run_server(server: LocalServer) -> Iterator[subprocess.Popen[bytes]]:
    """Start `server`, yield its process once it is ready, and terminate it on exit."""
    with start_server(server) as process:
        try:
            _wait_until_ready(process, server.url, server.log_path)
            yield process
        finally:
            process.terminate()


@contextmanager
def run_label_studio(data_directory: Path, port: int | None = None) -> Iterator[LocalServer]:
    """Prepare and run a server for the duration of the block. See `prepare_server` for the arguments."""
    with run_server(server := prepare_server(data_directory, port)):
        yield server


def _get_python_path() -> Path:
    return get_virtualenv_path() / "bin" / "python"


def _install_packages() -> None:
    print(f"Installing Label Studio {VERSION} in {get_virtualenv_path()} (750 MB).", file=sys.stderr)
    # uv uses a matching Python on this machine, or else downloads one.
    uv = [find_uv_bin(), "--quiet", "--no-cache", "--system-certs"]
    for arguments in (
        ["venv", "--clear", "--no-project", "--python", PYTHON_VERSIONS, str(get_virtualenv_path())],
        ["pip", "install", "--python", str(_get_python_path()), f"label-studio=={VERSION}"],
    ):
        _run_install_step([*uv, *arguments])
    (get_virtualenv_path() / "installed").touch()


def _create_template_database() -> None:
    """Run the migrations, which take most of a minute, once for all data directories."""
    with tempfile.TemporaryDirectory(dir=get_virtualenv_path()) as name:
        # Every command migrates first, and this one creates no account.
        command = [str(_get_python_path()), "-c", "from label_studio.server import main; main()", "version"]
        _run_install_step(command, _build_environment(Path(name)))
        Path(name, DATABASE_FILE).rename(get_virtualenv_path() / DATABASE_FILE)


def _run_install_step(command: list[str], env: dict[str, str] | None = None) -> None:
    # Not run in the working directory, whose project may configure uv.
    result = subprocess.run(command, capture_output=True, text=True, cwd=get_cache_directory(), env=env)
    if result.returncode:
        raise InputError(
            f"Label Studio could not be installed:\n{_get_last_lines(result.stdout + result.stderr)}"
        )


def _choose_port(port: int | None) -> int:
    # If its port is in use, Label Studio silently binds to another one.
    for candidate in (DEFAULT_PORT, 0) if port is None else (port,):
        try:
            with socket.create_server(("127.0.0.1", candidate)) as probe:
                return int(probe.getsockname()[1])
        except OSError:
            continue
    raise InputError(f"Label Studio cannot listen on port {port}. Stop what uses it, or set {PORT_VARIABLE}.")


def _load_or_create_credentials(path: Path, url: str) -> LocalServer:
    if not path.exists():
        temporary_path = path.with_suffix(".new")
        temporary_path.touch(mode=0o600)
        credentials = {
            "username": USERNAME,
            "password": secrets.token_urlsafe(16),
            "token": secrets.token_hex(20),
        }
        temporary_path.write_text(json.dumps(credentials, indent=2))
        temporary_path.replace(path)
    return LocalServer(url=url, credentials_file=path, **json.loads(path.read_text()))


def _build_environment(data_directory: Path) -> dict[str, str]:
    # Label Studio is a Django project too, and must not inherit the settings module, secret key or database.
    inherited = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TMPDIR") if name in os.environ}
    return {**inherited, **SERVER_ENVIRONMENT, "LABEL_STUDIO_BASE_DATA_DIR": str(data_directory.resolve())}


def _wait_until_ready(process: subprocess.Popen[bytes], url: str, log: Path) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    with httpx.Client(trust_env=False) as http:
        while process.poll() is None and time.monotonic() < deadline:
            try:
                http.get(f"{url}/health").raise_for_status()
                return
            except httpx.HTTPError:
                time.sleep(0.25)
    raise InputError(
        f"Label Studio did not start. {log} ends with:\n{_get_last_lines(log.read_text(errors='replace'))}"
    )


def _get_last_lines(output: str) -> str:
    return "\n".join(output.splitlines()[-15:])
