"""TCP keepalives, with which PostgreSQL releases an unreachable client's locks in a minute, not two hours."""

from typing import Any

import psycopg

from differentia.stack.poolers import mark_in_use


def enable_tcp_keepalives(connection: psycopg.Connection[Any]) -> None:
    # Poolers reject these as startup options.
    connection.execute(
        "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 6"
    )


def configure_connection(connection: Any, **_: object) -> None:
    enable_tcp_keepalives(connection.connection)
    mark_in_use(connection.connection)
