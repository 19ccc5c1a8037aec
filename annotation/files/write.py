"""Write tables as streams, so that an export of any size takes constant memory."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path

from inference.errors import InputError

type Rows = Iterable[Sequence[object]]

_ROWS_PER_CHUNK = 2000
# PostgreSQL uses these patterns too, so they spell out the classes that it would take from its locale.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
FORMULA_PATTERN = re.compile(f"[{_SPACES}]*'*[=+@-]")
# A signed number in any locale, such as -1,50 or -1.234,5 €. Braces would break the SQL template.
SIGNED_NUMBER_PATTERN = re.compile(
    "[+-][$€£¥]?([0-9]+([.,'\u00a0\u202f][0-9]+| [0-9][0-9][0-9][.,][0-9]+)*|[.,][0-9]+)"
    "([eE][+-]?[0-9]+)?([ \u00a0]?[%$€£¥])?"
)
FORMULA_FIRST_CHARACTERS = frozenset("=+-@' \t\r\n")


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if a spreadsheet would run `cell` as a formula. The reader removes it."""
    return f"'{cell}" if FORMULA_PATTERN.match(cell) and not SIGNED_NUMBER_PATTERN.fullmatch(cell) else cell


def iter_csv_chunks(columns: Sequence[str], rows: Rows, separator: str = ",") -> Iterator[bytes]:
    """Yield CSV as UTF-8 with a byte order mark, which Excel needs. None becomes an empty cell."""
    yield _format_csv([columns], separator).encode("utf-8-sig")
    for batch in batched(rows, _ROWS_PER_CHUNK):
        yield _format_csv(batch, separator).encode()


def iter_jsonl_chunks(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """Yield JSON Lines as UTF-8, with one object for each row."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for batch in batched(rows, _ROWS_PER_CHUNK):
        yield "".join(encode(dict(zip(columns, row, strict=True))) + "\n" for row in batch).encode()


def write_rows(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Write CSV, TSV or JSON Lines, according to the extension. Raises InputError for any other."""
    if (suffix := path.suffix.lower()) not in {".csv", ".tsv", ".jsonl"}:
        raise InputError(f"{path} must end in .csv, .tsv or .jsonl.")
    delimited_chunks = iter_csv_chunks(columns, rows, "\t" if suffix == ".tsv" else ",")
    write_file(path, iter_jsonl_chunks(columns, rows) if suffix == ".jsonl" else delimited_chunks)


def write_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write `chunks` atomically. On failure, an existing file is unchanged; OSError becomes InputError."""
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        with temporary_path.open("wb") as file:
            file.writelines(chunks)
        temporary_path.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


def _format_csv(rows: Rows, separator: str) -> str:
    buffer = io.StringIO()
    # All text is quoted: a spreadsheet set to semicolons would otherwise start a new cell at ";=".
    csv.writer(buffer, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [
            escape_formula(cell) if isinstance(cell, str) and cell[:1] in FORMULA_FIRST_CHARACTERS else cell
            for cell in row
        ]
        for row in rows
    )
    return buffer.getvalue()
