"""Streams large exports in primary key order. PostgreSQL formats the rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.expressions import Combinable
from psycopg import postgres
from psycopg.sql import quote

from annotation.files.write import (
    FORMULA_FIRST_CHARACTERS,
    FORMULA_PATTERN,
    SIGNED_NUMBER_PATTERN,
    iter_csv_chunks,
)

# Each column's name, and the field or expression that fills it.
type Columns = Mapping[str, str | Combinable]

IDS_PER_CHUNK = 500

# The first-character check skips the regular expressions for most texts.
_IS_FORMULA = (
    f"ascii({{0}}) IN ({', '.join(str(ord(start)) for start in sorted(FORMULA_FIRST_CHARACTERS))}) "
    f"AND {{0}} ~ {quote(f'^{FORMULA_PATTERN.pattern}')} "
    f"AND {{0}} !~ {quote(f'^{SIGNED_NUMBER_PATTERN.pattern}$')}"
)
# For each type, the arguments of concat() that give a cell as `iter_csv_chunks` writes it.
_CSV_CELLS = {
    **dict.fromkeys(
        ("text", "varchar"),
        f"""CASE WHEN {_IS_FORMULA} THEN '"''' ELSE '"' END, replace({{0}}, '"', '""'), '"'""",
    ),
    **dict.fromkeys(("int2", "int4", "int8", "numeric"), """{0}, CASE WHEN {0} IS NULL THEN '""' END"""),
    "float8": """CASE WHEN {0} = trunc({0}) AND abs({0}) < 1e16 THEN {0}::int8 || '.0'
        ELSE coalesce({0}::text, '""') END""",
    "bool": """CASE {0} WHEN true THEN 'True' WHEN false THEN 'False' ELSE '""' END""",
    "timestamptz": """'"', replace(to_char({0}, 'YYYY-MM-DD HH24:MI:SS.US+00:00'), '.000000', ''), '"'""",
}


def stream_csv(rows: QuerySet[Any, Any], columns: Columns, *, header: bool = True) -> Iterator[bytes]:
    """Yield `columns` of `rows` as CSV, byte for byte as `iter_csv_chunks` writes it."""
    if header:
        yield from iter_csv_chunks(list(columns), ())
    from_clause = _build_from_clause(rows, columns)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT exported.* FROM {from_clause} LIMIT 0")
        types = {column.name: postgres.types[column.type_code].name for column in cursor.description}
    cells = ", ',', ".join(
        _CSV_CELLS[type_name].format(f'exported."{name}"') for name, type_name in types.items()
    )
    yield from _stream_lines(from_clause, f"concat({cells}, '\r\n')")


def stream_jsonl(rows: QuerySet[Any, Any], columns: Columns) -> Iterator[bytes]:
    """Yield `columns` of `rows` as JSON Lines."""
    return _stream_lines(_build_from_clause(rows, columns), "row_to_json(exported)::text || '\n'")


def _build_from_clause(rows: QuerySet[Any, Any], columns: Columns) -> str:
    """Return a FROM clause that provides each row's `row_id`, and its columns as `exported`."""
    cells = (F(cell) if isinstance(cell, str) else cell for cell in columns.values())
    query = rows.order_by().values_list(F("pk"), *cells).query
    names = ", ".join(map(connection.ops.quote_name, columns))
    # OFFSET 0 prevents inlining, so each cell is evaluated once however often the line expression uses it.
    select = f"{connection.ops.compose_sql(*query.sql_with_params())} OFFSET 0"  # type: ignore[attr-defined]
    return f"({select}) cells (row_id, {names}), LATERAL (SELECT {names}) exported"


def _stream_lines(from_clause: str, line: str) -> Iterator[bytes]:
    """Yield the SQL expression `line` of each row, joined in chunks: one protocol message a row is slower."""
    chunk = f"row_id / {IDS_PER_CHUNK}"
    query = (
        f"SELECT string_agg({line}, '' ORDER BY row_id) FROM {from_clause} GROUP BY {chunk} ORDER BY {chunk}"
    )
    with connection.cursor() as cursor:
        # The connection can do nothing else until this ends or is closed.
        for (text,) in cursor.stream(query):
            yield text.encode()
