"""Support for a connection pooler, such as PgBouncer."""

from typing import Any

import psycopg
from django.db import connection

from inference.errors import InputError

# Every Differentia connection shares this advisory lock. A pooler releases it when the client disconnects.
IN_USE_LOCK = int.from_bytes(b"df-inuse")
PROBE_COUNT = 4


def require_session_pooling() -> None:
    """Raise InputError unless each client keeps a server session of its own, which job locks rely on."""
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as second_client:
        clients = [connection.connection, second_client]
        # A pooler either reuses its most recent session, so that two clients share it, or rotates them.
        sessions = {
            (index, _get_server_pid(client))
            for _ in range(PROBE_COUNT)
            for index, client in enumerate(clients)
            for _ in range(2)
        }
    if not len(sessions) == len({pid for _, pid in sessions}) == len(clients):
        raise InputError(
            "DATABASE_URL leads to a connection pooler in transaction or statement mode, where a job could "
            "run twice at once. Set pool_mode = session, or connect to PostgreSQL directly."
        )


def mark_in_use(client: psycopg.Connection[Any]) -> None:
    # Only behind a pooler, where the session outlives the client.
    client.execute(
        "SELECT pg_advisory_lock_shared(%s) WHERE pg_backend_pid()::bigint <> %s",
        [IN_USE_LOCK, client.info.backend_pid],
    )


def has_other_clients(client: psycopg.Connection[Any]) -> bool:
    """Return whether another program uses the database. A pooler's spare sessions do not count."""
    # A pooler announces a process id that no server session has.
    is_direct = client.info.backend_pid == _get_server_pid(client)
    sessions = client.execute(
        """SELECT 1 FROM pg_stat_activity
        WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
        AND (%s OR state <> 'idle' OR pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory'))""",
        [is_direct],
    )
    return sessions.fetchone() is not None


def _get_server_pid(client: psycopg.Connection[Any]) -> int:
    (row,) = client.execute("SELECT pg_backend_pid()", prepare=False)
    return int(row[0])
