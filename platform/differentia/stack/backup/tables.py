"""Copies the rows of the database out of and into an archive."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipFile

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from psycopg import sql

from differentia.stack.backup.manifest import TABLES, Manifest, Table
from inference.errors import InputError
from inference.progress import Progress

CHUNK_BYTES = 1 << 20


def get_applied_migrations() -> list[tuple[str, str]]:
    return sorted(MigrationExecutor(connection).recorder.applied_migrations())


def dump_tables(archive: ZipFile, progress: Progress) -> list[Table]:
    """Write every table to `archive`. Call it in a REPEATABLE READ transaction, for a consistent snapshot."""
    tables = []
    columns = _get_table_columns()
    for index, name in enumerate(columns):
        progress(index / len(columns), f"Saving {name}")
        with (
            connection.connection.cursor() as cursor,
            archive.open(TABLES + name, "w", force_zip64=True) as member,
            io.BufferedWriter(member, CHUNK_BYTES) as buffered,
        ):
            with cursor.copy(_build_copy_statement(name, columns[name], "TO STDOUT")) as copy:
                buffered.writelines(copy)
            tables.append(Table(name, columns[name], cursor.rowcount))
    return tables


def get_sequence_positions() -> dict[str, int]:
    """Return each sequence's last value. Label Studio and old links hold ids, so none may be reused."""
    cursor = connection.connection.execute(
        "SELECT sequencename, last_value FROM pg_sequences"
        " WHERE schemaname = current_schema() AND last_value IS NOT NULL"
    )
    return dict(cursor.fetchall())


def build_schema(manifest: Manifest) -> None:
    """Apply exactly the migrations that `manifest` lists. Raises InputError if that is impossible."""
    executor = MigrationExecutor(connection)
    backup_migrations = set(manifest.migrations)
    if unknown_migrations := backup_migrations - set(executor.loader.graph.nodes):
        raise InputError(
            f"The backup was made by Differentia {manifest.version}, and this release lacks its migration "
            f"{'.'.join(min(unknown_migrations))}. Upgrade Differentia first."
        )
    database_migrations = set(get_applied_migrations())
    if database_migrations - backup_migrations:
        raise InputError(
            "The backup is from an earlier release than this database. Restore it into a new data directory "
            "or an empty database, where it is upgraded as it arrives."
        )
    latest_by_app = dict(sorted(backup_migrations - database_migrations))
    executor.migrate(list(latest_by_app.items()))


def load_tables(archive: ZipFile, manifest: Manifest, progress: Progress) -> None:
    """Replace every row. Call it inside a transaction."""
    database = connection.connection
    columns = _get_table_columns()
    for table in manifest.tables:
        if sorted(table.columns) != sorted(columns.get(table.name, [])):
            raise InputError(f"The backup's table {table.name} does not match this release's.")
    if not columns:
        return  # The backup was made before the first migration.
    names = [sql.Identifier(name) for name in columns]
    database.execute("SET CONSTRAINTS ALL IMMEDIATE")
    with _suspend_constraints(list(columns)):
        database.execute(sql.SQL("TRUNCATE {} RESTART IDENTITY").format(sql.SQL(", ").join(names)))
        for index, table in enumerate(manifest.tables):
            progress(index / len(manifest.tables), f"Restoring {table.name}")
            with (
                archive.open(TABLES + table.name) as member,
                database.cursor() as cursor,
                cursor.copy(_build_copy_statement(table.name, table.columns, "FROM STDIN")) as copy,
            ):
                while chunk := member.read(CHUNK_BYTES):
                    copy.write(chunk)
    for name, position in manifest.sequences.items():
        database.execute("SELECT setval(to_regclass(quote_ident(%s)), %s)", [name, position])
    database.execute(sql.SQL("ANALYZE {}").format(sql.SQL(", ").join(names)))


@contextmanager
def _suspend_constraints(tables: list[str]) -> Iterator[None]:
    """Drop the foreign keys and disable the triggers inside the block. Each key is then validated once."""
    database = connection.connection
    foreign_keys = database.execute(
        "SELECT relname, conname, pg_get_constraintdef(key.oid)"
        " FROM pg_constraint key JOIN pg_class ON pg_class.oid = conrelid"
        " WHERE contype = 'f' AND relname = ANY(%s) AND pg_table_is_visible(conrelid)",
        [tables],
    ).fetchall()

    def alter_table(table: str, change: sql.Composable) -> None:
        database.execute(sql.SQL("ALTER TABLE {} {}").format(sql.Identifier(table), change))

    for table, name, _ in foreign_keys:
        alter_table(table, sql.SQL("DROP CONSTRAINT {}").format(sql.Identifier(name)))
    for table in tables:
        alter_table(table, sql.SQL("DISABLE TRIGGER USER"))
    yield
    for table in tables:
        alter_table(table, sql.SQL("ENABLE TRIGGER USER"))
    for table, name, definition in foreign_keys:
        alter_table(table, sql.SQL("ADD CONSTRAINT {} {}").format(sql.Identifier(name), sql.SQL(definition)))


def _get_table_columns() -> dict[str, list[str]]:
    """Return the stored columns of each model's table. An external database may hold other tables too."""
    state = MigrationExecutor(connection).loader.project_state(get_applied_migrations())
    table_names = [model._meta.db_table for model in state.apps.get_models(include_auto_created=True)]
    cursor = connection.connection.execute(
        "SELECT relname, array_agg(attname::text ORDER BY attnum)"
        " FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid"
        " WHERE relname = ANY(%s) AND relkind = 'r' AND pg_table_is_visible(attrelid)"
        " AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"
        " GROUP BY relname ORDER BY relname",
        [table_names],
    )
    return dict(cursor.fetchall())


def _build_copy_statement(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier(table), names, sql.SQL(direction))
