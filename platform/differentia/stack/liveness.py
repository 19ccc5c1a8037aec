"""Counts the live workers and beats of all machines by the `application_name` of a connection each."""

import socket
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import get_args
from zlib import crc32

import psycopg
from django.db import connection

from annotation.jobs.registry import Queue
from differentia.stack.keepalives import enable_tcp_keepalives
from differentia.stack.poolers import mark_in_use

QUEUES: tuple[str, ...] = get_args(Queue)
BEAT = "beat"
PREFIX = "differentia:"


def register_process(services: Sequence[str]) -> None:
    """Count this process as live for `services`, which are queue names or BEAT, until it exits."""
    name = f"{_get_host_prefix()}{','.join(services)}"
    parameters = connection.get_connection_params()
    parameters["application_name"] = name

    def maintain_connection() -> None:
        while True:
            with suppress(psycopg.Error), psycopg.connect(**parameters, autocommit=True) as marker_connection:
                enable_tcp_keepalives(marker_connection)
                mark_in_use(marker_connection)
                for (
                    _
                ) in marker_connection.notifies():  # None are sent: this blocks until the connection breaks.
                    pass
            time.sleep(0.5)

    threading.Thread(target=maintain_connection, name="liveness", daemon=True).start()


def count_live_processes(*, this_host_only: bool = False) -> dict[str, int]:
    """Return the number of live processes for each queue and for BEAT."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT application_name FROM pg_stat_activity"
            " WHERE datname = current_database() AND starts_with(application_name, %s)",
            [_get_host_prefix() if this_host_only else PREFIX],
        )
        counts = Counter(service for (name,) in cursor for service in name.rpartition(":")[2].split(","))
    return {service: counts[service] for service in (*QUEUES, BEAT)}


def _get_host_prefix() -> str:
    # PostgreSQL truncates the name at 63 bytes, which a host name alone may fill.
    return f"{PREFIX}{crc32(socket.gethostname().encode()):08x}:"
