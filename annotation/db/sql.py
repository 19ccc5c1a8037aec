"""Raw SQL for hot paths, where the ORM takes longer to build a query than PostgreSQL takes to run it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model
from django.db.models.expressions import RawSQL

type Parameters = Sequence[Any] | Mapping[str, Any]


def execute_sql(statement: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
    """Run `statement` and return its rows, or [] if it has no result set."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return list(cursor.fetchall()) if cursor.description else []


def fetch_instances[Row: Model](model: type[Row], clauses: str, parameters: Parameters) -> list[Row]:
    """Return the instances of `model` that a SELECT gives. `clauses` is the SQL after the table's name."""
    rows = execute_sql(f"SELECT {_format_columns(model)} FROM {model._meta.db_table} {clauses}", parameters)
    return [_build_instance(model, values) for values in rows]


def fetch_instance_pairs[Left: Model, Right: Model](
    left: type[Left], right: type[Right], clauses: str, parameters: Parameters
) -> list[tuple[Left, Right]]:
    """Join two models' tables under the aliases `l` and `r`. `clauses` starts with the join's ON."""
    columns = f"{_format_columns(left, 'l.')}, {_format_columns(right, 'r.')}"
    tables = f"{left._meta.db_table} l JOIN {right._meta.db_table} r"
    split_index = len(left._meta.fields)
    return [
        (_build_instance(left, values[:split_index]), _build_instance(right, values[split_index:]))
        for values in execute_sql(f"SELECT {columns} FROM {tables} {clauses}", parameters)
    ]


def format_id_array(ids: Iterable[int]) -> str:
    """Return `ids` as a PostgreSQL array literal, for a parameter of `= ANY(%s)`."""
    return f"{{{','.join(map(str, ids))}}}"


def build_id_subquery(ids: Iterable[int]) -> RawSQL:
    """Return a value for `pk__in` that sends `ids` as one parameter, which is faster for thousands of ids."""
    return RawSQL("SELECT unnest(%s::bigint[])", [format_id_array(ids)])


def _build_instance[Row: Model](model: type[Row], row: Sequence[Any]) -> Row:
    names, converted_fields = _get_field_layout(model)
    values = list(row)
    for index, field in converted_fields:
        values[index] = field.from_db_value(values[index], None, connection)
    return model.from_db(DEFAULT_DB_ALIAS, names, values)


@cache
def _format_columns(model: type[Model], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{field.column}"' for field in model._meta.fields)


@cache
def _get_field_layout(model: type[Model]) -> tuple[list[str], list[tuple[int, Any]]]:
    """Return the attribute names, and the fields that convert database values, with their indexes."""
    fields = model._meta.fields
    converted = [(index, field) for index, field in enumerate(fields) if hasattr(field, "from_db_value")]
    return [field.attname for field in fields], converted
