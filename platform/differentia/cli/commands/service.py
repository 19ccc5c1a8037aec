import socket
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from inference.errors import InputError

app = typer.Typer(help="Run one service of `up` by itself, as containers and service managers do.")


class Queue(StrEnum):
    short = "short"
    models = "models"
    training = "training"


@app.command()
def web(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    processes: Annotated[
        int | None, typer.Option(min=1, max=64, help="By default one a core, up to four.")
    ] = None,
    descriptor: Annotated[int | None, typer.Option("--socket", hidden=True)] = None,
) -> None:
    """Serve the pages and the REST API."""
    from differentia.stack.addresses import bind_socket

    with _prepare_service():
        from differentia.stack.initialization import initialize_site
        from differentia.stack.web import run_web_server

        if descriptor is None and (link := initialize_site()):
            print(f"To sign in, choose the admin's password at {link}", flush=True)
        run_web_server(
            bind_socket(host, port) if descriptor is None else socket.socket(fileno=descriptor), processes
        )


@app.command()
def worker(
    queue: Annotated[list[Queue], typer.Option(help="The queue to serve. Repeat it for several.")],
) -> None:
    """Run background jobs: four at a time for the short queue alone, else one at a time."""
    with _prepare_service():
        from differentia.stack.workers import run_worker

        run_worker(sorted({str(name) for name in queue}))


@app.command()
def beat() -> None:
    """Schedule the periodic tasks, such as requeueing the jobs of a worker that died."""
    with _prepare_service():
        from differentia.stack.workers import run_beat

        run_beat()


@app.command()
def check() -> None:
    """Fail unless a worker or beat on this host is connected: a container's health check."""
    from differentia.stack.session import open_database

    with open_database(migrate=False):
        from differentia.stack.liveness import count_live_processes

        if not any(count_live_processes(this_host_only=True).values()):
            raise InputError("No worker or beat on this host is connected to the database.")


@contextmanager
def _prepare_service() -> Iterator[None]:
    from differentia.environment import SupervisorSettings
    from differentia.stack.children import exit_with_supervisor
    from differentia.stack.session import is_embedded, open_database

    if is_embedded():
        raise InputError(
            "Set DATABASE_URL to run a service by itself, or run them all with `differentia up`."
        )
    is_supervised = SupervisorSettings.load().supervised
    if is_supervised:
        exit_with_supervisor()
    with open_database(migrate=not is_supervised):
        yield
