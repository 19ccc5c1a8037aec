"""Multi-row writes through COPY or a JSON record set, which are faster than the ORM's bulk methods."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.db import connection
from django.db.models import Model
from psycopg import Copy
from psycopg.adapt import PyFormat, Transformer

from annotation.db.sql import execute_sql


def allocate_ids(model: type[Model], count: int) -> list[int]:
    """Reserve `count` primary keys of `model`, for rows that are inserted by COPY, which returns no ids."""
    query = "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass)) FROM generate_series(1, %s)"
    return [pk for (pk,) in execute_sql(query, [model._meta.db_table, count])]


def format_text_array(texts: Sequence[str]) -> str:
    """Return `texts` as a PostgreSQL array literal. Reusing it is faster than adapting a list per row."""
    items = list(texts)
    return bytes(Transformer().get_dumper(items, PyFormat.TEXT).dump(items) or b"").decode()


def update_rows(rows: Sequence[Model], columns: Sequence[str]) -> None:
    """Save `columns` of instances of one model in one statement. Each column has its attribute's name."""
    if not rows:
        return
    table, assignments = rows[0]._meta.db_table, ", ".join(f'"{name}" = source."{name}"' for name in columns)
    values = [{name: getattr(row, name) for name in ("id", *columns)} for row in rows]
    # The planner estimates 100 rows for any record set, and may then scan the table. LIMIT corrects that.
    execute_sql(
        f"UPDATE {table} target SET {assignments} "
        f"FROM (SELECT * FROM json_populate_recordset(NULL::{table}, %s) LIMIT %s) source "
        "WHERE target.id = source.id",
        [json.dumps(values, default=str, ensure_ascii=False), len(rows)],
    )


def insert_rows(rows: Sequence[Model]) -> None:
    """Insert instances of one model that already have their primary keys."""
    table, fields = rows[0]._meta.db_table, rows[0]._meta.fields
    values = [{field.column: getattr(row, field.attname) for field in fields} for row in rows]
    statement = f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s)"
    execute_sql(statement, [json.dumps(values, default=str, ensure_ascii=False)])
    for row in rows:
        row._state.adding = False


@contextmanager
def open_row_writer(table: str, columns: str) -> Iterator[Callable[[Sequence[object]], None]]:
    """Yield a function that writes one row to a COPY stream. `columns` is a comma-separated SQL list."""
    with open_copy_stream(f"COPY {table} ({columns}) FROM STDIN") as copy:
        yield copy.write_row


@contextmanager
def open_copy_stream(statement: str) -> Iterator[Copy]:
    """Yield the stream of a COPY `statement`. The connection can run no other query until it is closed."""
    # Django does not wrap COPY's exceptions, and jobs recognize outages and a full disk by Django's classes.
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        yield copy
