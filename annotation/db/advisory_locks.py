"""PostgreSQL advisory locks by name. A lock ends with its connection, so a crash releases it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, InterfaceError, connection


@contextmanager
def try_advisory_lock(name: str) -> Iterator[bool]:
    """Acquire the exclusive lock `name` without blocking, and yield whether that succeeded.

    The holder writes through the connection that holds the lock, so it cannot write once the lock is lost.
    """
    is_acquired = _call_lock_function("pg_try_advisory_lock", name)
    try:
        yield is_acquired
    finally:
        if is_acquired:
            _release_lock(name)


@contextmanager
def hold_advisory_lock(name: str) -> Iterator[None]:
    """Block until the exclusive lock `name` is acquired, and hold it for the `with` block."""
    _call_lock_function("pg_advisory_lock", name)
    try:
        yield
    finally:
        _release_lock(name)


def acquire_shared_transaction_lock(name: str) -> None:
    """Block until the lock `name` is acquired in shared mode. The end of the transaction releases it."""
    _call_lock_function("pg_advisory_xact_lock_shared", name)


def is_advisory_lock_held(name: str) -> bool:
    """Read pg_locks. Trying to acquire the lock instead could make a concurrent `try_advisory_lock` fail."""
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
            WHERE locktype = 'advisory' AND datname = current_database()
            AND (classid::bigint << 32 | objid::bigint) = hashtextextended(%s, 0)""",
            [name],
        )
        return cursor.fetchone() is not None


def _release_lock(name: str) -> None:
    with suppress(DatabaseError, InterfaceError):
        _call_lock_function("pg_advisory_unlock", name)


def _call_lock_function(function: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [name])
        return bool(cursor.fetchone()[0])
