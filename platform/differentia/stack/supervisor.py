"""`differentia up`: starts all services on one machine, and restarts any that exits."""

import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings
from django.db import DatabaseError, connection

from differentia.environment import WebSettings
from differentia.stack import addresses, layout, postgres
from differentia.stack.children import ChildProcess, create_service_process, stop_processes
from differentia.stack.liveness import QUEUES, count_live_processes
from differentia.stack.locks import is_locked, try_file_lock
from differentia.stack.session import is_embedded, open_database
from inference.errors import InputError
from inference.paths import get_data_directory

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
POLL_INTERVAL_SECONDS = 0.2


def run_supervisor(host: str, port: int, *, web_processes: int | None, label_studio: bool) -> None:
    for number in STOP_SIGNALS:
        # Under nohup, a closed terminal is meant to change nothing.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _handle_stop_signal)
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        cleanup.enter_context(_lock_data_directory())
        # Held here, so that requests wait for a web server that is restarting instead of being refused.
        listener = cleanup.enter_context(addresses.bind_socket(host, port))
        _publish_address(listener, host)
        _print_status(f"Starting Differentia with its data in {get_data_directory()}")
        cleanup.enter_context(open_database())

        from differentia.stack.initialization import initialize_site

        ready_message = _format_ready_message(listener, initialize_site())
        children = _create_children(listener, web_processes)
        if label_studio:
            child, label_studio_message = cleanup.enter_context(_run_label_studio())
            children.append(child)
            ready_message += f"\n{label_studio_message}"
        cleanup.callback(stop_processes, children)
        # The workers may be ready before the web server, whose first requests then wait in the backlog.
        listener.listen()
        _supervise_children(children, ready_message)


@contextmanager
def _lock_data_directory() -> Iterator[None]:
    layout.prepare_data_directory(get_data_directory())
    with (get_data_directory() / layout.UP_LOCK).open("a") as lock:
        if not try_file_lock(lock):
            raise InputError(
                f"Differentia is already running on {get_data_directory()}. "
                "Stop it, or choose another --data-dir."
            )
        yield


def _publish_address(listener: socket.socket, host: str) -> None:
    """Set the default public URL and the allowed hosts. Call it before Django's settings load."""
    web_settings = WebSettings.load()
    url = web_settings.public_url or addresses.get_default_public_url(listener)
    allowed_hosts = [web_settings.allowed_hosts, host, *addresses.get_allowed_hosts(listener)]
    os.environ.update(DIFFERENTIA_PUBLIC_URL=url, DIFFERENTIA_ALLOWED_HOSTS=",".join(allowed_hosts))
    try:
        (get_data_directory() / layout.URL).write_text(settings.PUBLIC_URL)
    except OSError as error:
        raise InputError(f"Cannot write in {get_data_directory()}: {error.strerror}.") from error


def _format_ready_message(listener: socket.socket, admin_link: str | None) -> str:
    lines = [f"Differentia is ready at {addresses.get_local_url(listener)}"]
    if addresses.get_local_url(listener) != settings.PUBLIC_URL:
        lines.append(f"Links for other people start with {settings.PUBLIC_URL} (DIFFERENTIA_PUBLIC_URL).")
    if admin_link and addresses.get_default_public_url(listener) == settings.PUBLIC_URL:
        # The machine's name is only a guess, and the first link must work.
        admin_link = admin_link.replace(settings.PUBLIC_URL, addresses.get_local_url(listener))
    if admin_link:
        lines.append(f"To sign in, choose the admin's password at {admin_link}")
    else:
        lines.append("Sign in there. For a forgotten password: differentia user link NAME")
    return "\n".join(lines)


@contextmanager
def _run_label_studio() -> Iterator[tuple[ChildProcess, str]]:
    from annotation.label_studio import local_server
    from annotation.label_studio.services.connection import connect_local_server

    _print_status("Starting Label Studio")
    server = local_server.prepare_server(get_data_directory() / "label-studio")
    with local_server.run_server(server) as process:
        connect_local_server(server)
        child = ChildProcess("Label Studio", lambda: local_server.start_server(server), process)
        yield child, f"Label Studio is at {server.url}. Its sign-in is in {server.credentials_file}"


def _create_children(listener: socket.socket, web_processes: int | None) -> list[ChildProcess]:
    # Given the URL, children use the database without owning it.
    env = os.environ | {"DATABASE_URL": settings.DATABASE_URL}
    web_arguments = ["web", "--socket", str(listener.fileno())]
    if web_processes:
        web_arguments += ["--processes", str(web_processes)]
    return [
        create_service_process("The web server", web_arguments, env, pass_fds=[listener.fileno()]),
        *(
            create_service_process(f"The {queue} worker", ["worker", "--queue", queue], env)
            for queue in QUEUES
        ),
        create_service_process("Beat", ["beat"], env),
    ]


def _supervise_children(children: list[ChildProcess], ready_message: str) -> None:
    is_ready = False
    while True:
        if is_embedded() and not is_locked(get_data_directory() / postgres.SERVER_LOCK):
            _restart_postgres()
        for child in children:
            child.ensure_running()
        if not is_ready and (is_ready := _has_all_workers()):
            connection.close()
            print(f"{ready_message}\nPress Ctrl-C to stop.", flush=True)
        time.sleep(POLL_INTERVAL_SECONDS)


def _restart_postgres() -> None:
    logger.warning("PostgreSQL ended. Starting it again.")
    try:
        postgres.ensure_running(get_data_directory())
    except (InputError, OSError) as error:
        # A full disk, most likely. It starts once there is free space.
        logger.error("%s", error)
        time.sleep(2)


def _has_all_workers() -> bool:
    try:
        return all(count_live_processes().values())
    except DatabaseError:
        connection.close()
        return False


def _handle_stop_signal(*_: object) -> None:
    # A second Ctrl-C must not interrupt the shutdown and leave processes behind.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
