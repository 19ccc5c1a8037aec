"""Convert between values and the strings in a table's cells."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any, cast

_encode_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_STRUCTURE = re.compile(r"""\[.*\]|\{.*\}|\(['"].*\)|c\(.*\)""", re.DOTALL)
# NumPy prints an array without commas, and PostgreSQL and Spark print one without quotes.
_NUMPY_ITEM = r"""'[^']*'|"[^"]*"|-?\d[\d.]*+"""
_NUMPY_ARRAY = re.compile(rf"\[\s*(?:(?:{_NUMPY_ITEM})\s+)+(?:{_NUMPY_ITEM})\s*\]")
_UNQUOTED_ARRAY = re.compile(r"\{[^{}:]*\}|\[[^][{},]*,[^][{}]*\]")


def normalize_text(value: str) -> str:
    """Return the key under which spellings that differ in letter case or spaces are equal."""
    return " ".join(unicodedata.normalize("NFC", value).casefold().split())


def normalize_name(name: str) -> str:
    """Return the key of a column name. Underscores and hyphens count as spaces."""
    return normalize_text(name.replace("_", " ").replace("-", " "))


def format_list(values: Sequence[str], max_count: int = 12) -> str:
    """Return the first `max_count` of `values`, quoted and truncated, for a message."""
    listed = ", ".join(repr(value[:40]) for value in values[:max_count])
    return listed if len(values) <= max_count else f"{listed} and {len(values) - max_count:,} more"


def format_cell(value: object) -> str:
    """Return a typed value as a CSV file would contain it. Lists and objects become JSON."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | dict):
        return _encode_json(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) and value.time() == time() else value).isoformat()
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value)


def parse_structure(cell: str, *, literals_only: bool = False) -> list[Any] | dict[str, Any] | None:
    """Return the list or object in a cell, as JSON, Python, R, NumPy or PostgreSQL print it, or None."""
    if not _STRUCTURE.fullmatch(cell):
        return None
    with suppress(ValueError, RecursionError):
        return cast(list[Any] | dict[str, Any], json.loads(cell)) or []
    if _NUMPY_ARRAY.fullmatch(cell):
        return [item.strip("'\"") for item in re.findall(_NUMPY_ITEM, cell)]
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(cell.removeprefix("c"))
        if isinstance(value, list | tuple | dict):
            return value if isinstance(value, dict) else list(value)
    if not literals_only and _UNQUOTED_ARRAY.fullmatch(cell):
        return [item.strip("'\" ") for item in cell[1:-1].split(",")]
    return None


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Return unique column names. An empty name becomes its number, and a repeat gets it appended."""
    unique_names: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = name or str(number)
        while name in unique_names:
            name = f"{name} ({number})"
        unique_names[name] = None
    return list(unique_names)
