"""A temporary table, `staged`, in which PostgreSQL deduplicates and sorts the rows of an uploaded file."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import batched
from typing import IO, Any, NamedTuple

from django.db import DatabaseError, InterfaceError, connection

from annotation.db.bulk import open_copy_stream, open_row_writer
from annotation.db.sql import execute_sql
from inference.progress import Progress, ignore_progress

type Row = tuple[Any, ...]

BATCH_SIZE = 5000
MAX_REPORTED_CONFLICTS = 50


class DuplicateReport(NamedTuple):
    row_count: int
    """The number of deleted rows, including the conflicts."""
    conflict_count: int
    conflict_positions: list[int]
    """The positions of the first MAX_REPORTED_CONFLICTS conflicts."""


class StagingTable:
    """Each row starts with its position in the file. Position 0 marks a row that the database already has."""

    def __init__(self, columns: Sequence[str], cursors: ExitStack) -> None:
        self._columns, self._cursors = columns, cursors

    def add_rows(self, rows: Iterable[Row], columns: Sequence[str] = ()) -> int:
        """Insert `rows`, which hold a position and `columns` (by default all), and return their number."""
        row_count = 0
        # `rows` may run queries, which is impossible during a COPY, so each batch is materialized first.
        for batch in batched(rows, BATCH_SIZE):
            with open_row_writer("staged", ", ".join(["position", *(columns or self._columns)])) as write_row:
                for row in batch:
                    write_row(row)
            row_count += len(batch)
        return row_count

    def delete_duplicates(self, key: str, value: str = "true", *, among: str = "true") -> DuplicateReport:
        """Delete the file's rows that repeat an earlier row's `key`. All three arguments are SQL.

        A deleted row is a conflict if it satisfies `among` and its `value` differs from the first row's.
        """
        (report,) = execute_sql(f"""
            WITH ranked AS (
                SELECT ctid AS id, position, row_number() OVER same_key AS occurrence,
                    {among} AND {value} IS DISTINCT FROM first_value({value}) OVER same_key AS is_conflict
                FROM staged WINDOW same_key AS (PARTITION BY {key} ORDER BY position ROWS UNBOUNDED PRECEDING)
            ),
            duplicates AS (SELECT * FROM ranked WHERE occurrence > 1 AND position > 0),
            deleted AS (DELETE FROM staged WHERE ctid = ANY(ARRAY(SELECT id FROM duplicates)))
            SELECT count(*), count(*) FILTER (WHERE is_conflict), ARRAY(
                SELECT position FROM duplicates WHERE is_conflict
                ORDER BY position LIMIT {MAX_REPORTED_CONFLICTS}
            )
            FROM duplicates
        """)
        return DuplicateReport(*report)

    def dump_rows(self, file: IO[bytes]) -> None:
        """Write the table to `file` in COPY's text format."""
        with open_copy_stream("COPY staged TO STDOUT") as copy:
            file.writelines(copy)

    def load_rows(self, file: IO[bytes]) -> None:
        """Insert the rows that `dump_rows` wrote to `file`."""
        with open_copy_stream("COPY staged FROM STDIN") as copy:
            shutil.copyfileobj(file, copy)

    def run_query(self, statement: str, *parameters: int) -> list[Row]:
        """Return the rows of `statement`, which refers to this table as `staged`."""
        return execute_sql(statement, parameters)

    def iterate_batches(
        self, columns: str, order: str, progress: Progress = ignore_progress, message: str = ""
    ) -> Iterator[list[Row]]:
        """Yield `columns` of the file's rows, sorted by `order`, in batches of BATCH_SIZE."""
        completed_count, total_count = 0, len(self)
        cursor = self._cursors.enter_context(connection.chunked_cursor())
        cursor.execute(f"SELECT {columns} FROM staged WHERE position > 0 ORDER BY {order}")
        while batch := cursor.fetchmany(BATCH_SIZE):
            progress(completed_count / total_count, message)
            yield batch
            completed_count += len(batch)

    def __len__(self) -> int:
        return int(execute_sql("SELECT count(*) FROM staged WHERE position > 0")[0][0])


@contextmanager
def create_staging_table(columns: Mapping[str, str]) -> Iterator[StagingTable]:
    """Yield a staging table, and drop it on exit. `columns` maps column names to SQL types."""
    # Text is only compared for equality, and the "C" collation is the fastest.
    definitions = (
        f'{name} text COLLATE "C"' if sql_type == "text" else f"{name} {sql_type}"
        for name, sql_type in columns.items()
    )
    execute_sql(f"CREATE TEMPORARY TABLE staged (position integer, {', '.join(definitions)})")
    try:
        with ExitStack() as cursors:
            yield StagingTable(list(columns), cursors)
    finally:
        # This fails only in an aborted transaction or on a lost connection, and either drops the table.
        with suppress(DatabaseError, InterfaceError):
            execute_sql("DROP TABLE staged")
