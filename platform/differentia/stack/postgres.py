"""The embedded PostgreSQL. Every command that needs it shares one server, and the last one stops it."""

import os
import shutil
import signal
import stat
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from differentia.stack import layout
from differentia.stack.locks import hold_file_lock, is_locked, try_file_lock
from differentia.stack.postgres_programs import (
    MAJOR_VERSION,
    Account,
    get_accessible_bin_directory,
    get_initdb_account,
    get_nobody_uid,
    get_server_account,
)
from inference.errors import InputError

# Held while starting or stopping, by each command that needs the server, and by the server's own processes.
CONTROL_LOCK = "run/postgres.control"
USERS_LOCK = "run/postgres.users"
SERVER_LOCK = "run/postgres.server"
LOG = "run/postgres.log"

MAX_LOG_BYTES = 10_000_000
START_TIMEOUT_SECONDS = 600  # Recovery after a crash replays up to a gigabyte of log.
STOP_TIMEOUT_SECONDS = 60

SETTINGS = """
listen_addresses = ''
max_connections = 400
shared_buffers = 256MB
work_mem = 32MB
maintenance_work_mem = 256MB
random_page_cost = 1.1
jit = off
timezone = 'UTC'
log_checkpoints = off
log_min_error_statement = panic  # Statements hold users' texts.
"""


@contextmanager
def run_postgres(data_directory: Path) -> Iterator[str]:
    """Yield the URL of the data directory's server, starting it if needed. Raises InputError if it fails."""
    data_directory = data_directory.resolve()
    layout.prepare_data_directory(data_directory)
    with hold_file_lock(data_directory / USERS_LOCK, shared=True) as users_lock:
        try:
            ensure_running(data_directory)
            yield layout.get_embedded_database_url(data_directory)
        finally:
            # PostgreSQL exits by itself if the data directory was deleted meanwhile.
            with suppress(FileNotFoundError), hold_file_lock(data_directory / CONTROL_LOCK):
                if try_file_lock(users_lock):
                    _stop_server(data_directory)
                users_lock.close()


def ensure_running(data_directory: Path) -> None:
    """Return once the server accepts connections. Call it only inside `run_postgres`."""
    cluster = data_directory / layout.CLUSTER
    with hold_file_lock(data_directory / CONTROL_LOCK):
        _reclaim_cluster_from_nobody(data_directory)
        account = get_server_account(cluster)
        _prepare_socket_directory(layout.get_socket_directory(data_directory), account)
        if not (cluster.exists() and any(cluster.iterdir())):
            _create_cluster(cluster, account)
        check_version(cluster)
        has_started = False
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not _ensure_database(data_directory):
            if not is_locked(data_directory / SERVER_LOCK) and not has_started:
                _start_server(data_directory, account)
                has_started = True
            elif not is_locked(data_directory / SERVER_LOCK) or time.monotonic() > deadline:
                log_tail = (data_directory / LOG).read_text(errors="replace").splitlines()[-8:]
                raise InputError(
                    "\n".join([f"PostgreSQL did not start. {data_directory / LOG} ends:", *log_tail])
                )
            elif (
                not has_started
                and not _has_socket(data_directory)
                and (server := find_server_process(data_directory))
            ):
                # The server is unreachable, because the data directory was moved or /tmp was emptied.
                server.send_signal(signal.SIGINT)
            time.sleep(0.02)


def find_server_process(data_directory: Path) -> psutil.Process | None:
    cluster = data_directory / layout.CLUSTER
    # After a crash the file may be empty, or name an unrelated process that has reused the PID.
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        process = psutil.Process(int((cluster / "postmaster.pid").read_text().partition("\n")[0]))
        if process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE:
            with suppress(psutil.AccessDenied):
                return process if cluster.samefile(process.cwd()) else None
            # Root in a container may not inspect the processes of another account.
            return process if is_locked(data_directory / SERVER_LOCK) else None
    return None


def check_version(cluster: Path) -> None:
    if not (cluster / "PG_VERSION").exists():
        raise InputError(f"{cluster} is not a PostgreSQL cluster. Move it, or use another data directory.")
    version = (cluster / "PG_VERSION").read_text().strip()
    if version != str(MAJOR_VERSION):
        raise InputError(
            f"{cluster} was made by PostgreSQL {version}, and this release runs PostgreSQL {MAJOR_VERSION}. "
            "Nothing was changed. To upgrade, run `differentia backup FILE` with the release that made it, "
            "then `differentia restore FILE` with this release and an empty DIFFERENTIA_DATA_DIR."
        )


def _reclaim_cluster_from_nobody(data_directory: Path) -> None:
    """Change a stopped cluster's owner from `nobody` to root. `_start_server` then transfers it."""
    cluster, socket_directory = data_directory / layout.CLUSTER, layout.get_socket_directory(data_directory)
    is_root_install = os.geteuid() == 0 and (data_directory / layout.RUN).stat().st_uid == 0
    if not (is_root_install and cluster.exists() and cluster.stat().st_uid == get_nobody_uid()):
        return
    if not is_locked(data_directory / SERVER_LOCK):
        check_version(cluster)
        shutil.rmtree(socket_directory, ignore_errors=True)
        os.chown(cluster, 0, 0)


def _prepare_socket_directory(directory: Path, account: Account) -> None:
    """Create it owner-only: access to it grants the database, and its owner can impersonate the server."""
    with suppress(FileExistsError):
        directory.mkdir(mode=0o700)
    status = directory.lstat()
    has_expected_owner = status.st_uid in {account.uid, os.geteuid()}
    if not (has_expected_owner and stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077):
        raise InputError(
            f"{directory} must be a private directory for the database's socket, but others have access. "
            "Run this command as the user who runs `differentia up`, or remove that directory."
        )
    if status.st_uid != account.uid:
        os.chown(directory, account.uid, account.gid)


def _transfer_ownership(directory: Path, account: Account) -> None:
    if directory.stat().st_uid != account.uid and account.is_other_user:
        # The directory itself comes last, so that an interrupted change is repeated.
        for path in (*directory.rglob("*"), directory.resolve()):
            os.chown(path, account.uid, account.gid, follow_symlinks=False)


@contextmanager
def _open_for_account(directory: Path, account: Account) -> Iterator[tuple[str, int]]:
    """Yield a path and a descriptor through which `account` reaches `directory`, despite private parents."""
    _transfer_ownership(directory, account)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        yield (f"/proc/self/fd/{descriptor}" if account.is_other_user else str(directory)), descriptor
    finally:
        os.close(descriptor)


def _create_cluster(cluster: Path, account: Account) -> None:
    # Built in a sibling directory and renamed, so that an interrupted start leaves no partial cluster.
    private_parent = cluster.resolve().with_suffix(".new")
    shutil.rmtree(private_parent, ignore_errors=True)
    private_parent.mkdir(mode=0o700)
    new_cluster = private_parent / cluster.name
    new_cluster.mkdir(mode=0o700)
    initdb_account = get_initdb_account(account)
    with _open_for_account(new_cluster, initdb_account) as (path, descriptor):
        result = subprocess.run(
            [
                get_accessible_bin_directory(initdb_account) / "initdb",
                *("--pgdata", path, "--username", layout.DATABASE_USER, "--auth", "trust"),
                # The built-in locale has case mappings for all scripts and is the same on every system.
                *("--encoding", "UTF8", "--locale-provider", "builtin", "--builtin-locale", "C.UTF-8"),
            ],
            pass_fds=[descriptor],
            capture_output=True,
            text=True,
            **initdb_account.get_subprocess_options(),
        )
    if result.returncode:
        raise InputError(f"PostgreSQL could not create its cluster in {cluster}:\n{result.stderr}")
    with (new_cluster / "postgresql.conf").open("a") as configuration:
        configuration.write(SETTINGS)
    _transfer_ownership(new_cluster, account)
    new_cluster.rename(cluster.resolve())
    private_parent.rmdir()


def _start_server(data_directory: Path, account: Account) -> None:
    cluster, socket_directory, log_path = (
        data_directory / layout.CLUSTER,
        layout.get_socket_directory(data_directory),
        data_directory / LOG,
    )
    if find_server_process(data_directory):
        raise InputError(f"A PostgreSQL that Differentia did not start is using {cluster}. Stop it first.")
    # No process of the last server is left, but PostgreSQL would mistake a reused PID for one.
    for stale_path in (cluster / "postmaster.pid", *socket_directory.iterdir()):
        stale_path.unlink(missing_ok=True)
    if log_path.exists() and log_path.stat().st_size > MAX_LOG_BYTES:
        log_path.rename(log_path.with_suffix(".log.1"))
    with (
        hold_file_lock(data_directory / SERVER_LOCK) as lock,
        log_path.open("a") as log,
        _open_for_account(cluster, account) as (path, descriptor),
    ):
        options = account.get_subprocess_options()
        # Given as an argument, the path would pass through a shell.
        options["env"]["PGDATA"] = path
        subprocess.run(
            [
                get_accessible_bin_directory(account) / "pg_ctl",
                "start",
                "--no-wait",
                "--silent",
                "-o",
                f"-k {socket_directory}",
            ],
            pass_fds=[descriptor, lock.fileno()],
            stdout=log,
            stderr=log,
            **options,
        )


def _has_socket(data_directory: Path) -> bool:
    return any(layout.get_socket_directory(data_directory).iterdir())


def _ensure_database(data_directory: Path) -> bool:
    url = layout.get_embedded_database_url(data_directory)
    try:
        connection = psycopg.connect(url, dbname="postgres", autocommit=True)
    except psycopg.OperationalError:
        return False
    with connection:
        query = "SELECT 1 FROM pg_database WHERE datname = %s"
        if connection.execute(query, [layout.DATABASE_NAME]).fetchone() is None:
            connection.execute(f"CREATE DATABASE {layout.DATABASE_NAME}")
    return True


def _stop_server(data_directory: Path) -> None:
    if is_locked(data_directory / SERVER_LOCK) and (server := find_server_process(data_directory)):
        server.send_signal(signal.SIGINT)  # PostgreSQL's fast, clean shutdown.
    deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
    while is_locked(data_directory / SERVER_LOCK) and time.monotonic() < deadline:
        time.sleep(0.02)
    with suppress(OSError):
        layout.get_socket_directory(data_directory).rmdir()
