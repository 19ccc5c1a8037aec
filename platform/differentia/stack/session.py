"""Sets up Django and a migrated database for a command."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import django
import psycopg
from django.conf import settings
from django.db import NotSupportedError, OperationalError, connection, connections
from psycopg.errors import InsufficientPrivilege, InvalidSchemaName

from differentia.environment import DatabaseSettings
from differentia.stack import layout
from differentia.stack.poolers import require_session_pooling
from differentia.stack.postgres import run_postgres
from inference.errors import InputError
from inference.paths import get_data_directory

SCHEMA_LOCK = int.from_bytes(b"dfschema")


@contextmanager
def open_database(migrate: bool = True) -> Iterator[None]:
    """Set up Django, connect to the database, and apply pending migrations if `migrate`.

    Without DATABASE_URL, the embedded server runs at least until the block ends. Raises InputError if the
    database is unusable.
    """
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "differentia.settings")
    layout.prepare_data_directory(get_data_directory())
    with ExitStack() as cleanup:
        if is_embedded():
            cleanup.enter_context(_raise_exit_on_sigterm())
            cleanup.enter_context(run_postgres(get_data_directory()))
        django.setup()
        cleanup.callback(connections.close_all)
        cleanup.enter_context(_explain_missing_privileges())
        _connect_to_database()
        if migrate:
            update_schema()
        yield


def is_embedded() -> bool:
    return DatabaseSettings.load().database_url is None


def is_new_install() -> bool:
    return is_embedded() and not (get_data_directory() / layout.CLUSTER).exists()


def update_schema() -> None:
    """Apply the pending migrations, under a lock that serializes concurrent processes."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        try:
            if get_pending_migrations():
                from django.core.management import call_command

                call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
            if settings.CELERY_BROKER_URL.startswith("pgmq:"):
                install_queue()
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SCHEMA_LOCK])


def get_pending_migrations() -> list[str]:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    return [str(step) for step, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def install_queue() -> None:
    """Create pgmq's tables and functions, unless they exist."""
    with psycopg.connect(**connection.get_connection_params()) as setup_connection:
        if setup_connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'pgmq'").fetchone() is None:
            import pgmq

            pgmq.install_pgmq_from_sql(conn=setup_connection)


@contextmanager
def _raise_exit_on_sigterm() -> Iterator[None]:
    """By default SIGTERM terminates Python without cleanup, which would leave the database running."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as cleanup:
        if is_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield


def _connect_to_database() -> None:
    try:
        connection.ensure_connection()
        if not is_embedded():
            require_session_pooling()
    except (OperationalError, NotSupportedError, psycopg.OperationalError) as error:
        raise InputError(f"Cannot use the database. Check DATABASE_URL. {error}") from error


@contextmanager
def _explain_missing_privileges() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        # PostgreSQL reports a schema that the role may not use as if there were none.
        while cause and not isinstance(cause, InsufficientPrivilege | InvalidSchemaName):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            raise
        name, role = connection.settings_dict["NAME"], connection.settings_dict["USER"] or "ROLE"
        raise InputError(
            f"The role in DATABASE_URL lacks a privilege: {str(cause).splitlines()[0]}. It must own "
            "Differentia's tables and be able to create more. Have the database's owner run: "
            f'GRANT ALL ON DATABASE "{name}" TO "{role}"; GRANT ALL ON SCHEMA public TO "{role}";'
        ) from error
