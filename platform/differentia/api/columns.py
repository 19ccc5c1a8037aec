"""Convert lists and pandas columns to the table that a file would have given."""

from collections.abc import Iterable, Mapping
from typing import Any

from annotation.files import Table, format_cell
from inference.describe.groups import check_texts
from inference.errors import InputError
from inference.text import sanitize_text

TEXT_COLUMN = "texts"


def build_table(name: str, texts: Iterable[str], columns: Mapping[str, Iterable[Any] | None]) -> Table:
    """Return a table of `texts` and of each of `columns` that is not None. `name` starts error messages."""
    text_values = ["" if _is_missing(text) else text for text in to_list(texts, name)]
    check_texts(text_values, name)
    if not text_values:
        raise InputError(f"{name} has no texts.")
    cells = {TEXT_COLUMN: [sanitize_text(text, name) if text.strip() else "" for text in text_values]}
    for column, values in columns.items():
        if values is not None:
            cells[column] = [
                _format_value(value, column) for value in to_list(values, f"Parameter {column!r}")
            ]
            if len(cells[column]) != len(text_values):
                raise InputError(
                    f"{name}: there are {len(text_values):,} texts but {len(cells[column]):,} {column}."
                )
    return Table(name, list(cells), list(cells.values()), range(1, len(text_values) + 1), "item")


def to_list(column: Iterable[Any], name: str) -> list[Any]:
    """Return `column` as a list. Raises InputError, starting with `name`, unless it is one-dimensional."""
    # Iterating over a data frame or a mapping gives its keys, and over a string its characters.
    if (
        isinstance(column, str | bytes | Mapping)
        or getattr(column, "ndim", 1) != 1
        or not isinstance(column, Iterable)
    ):
        raise InputError(f"{name} must be a list or one column, not a {type(column).__name__}.")
    return list(column)


def _is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, or pandas' NA or NaT."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def _format_value(value: Any, column: str) -> str:
    if _is_missing(value):
        return ""
    if isinstance(value, tuple | set | frozenset) or getattr(value, "ndim", 0) == 1:
        value = sorted(map(format_cell, value))  # several labels
    return sanitize_text(format_cell(value), f"Parameter {column!r}")
