"""The reader's entry points, which detect a file's format and validate its cells."""

import csv
import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from typing import IO, Any

from annotation.files import limits
from annotation.files.cells import normalize_name
from annotation.files.delimited import read_csv
from annotation.files.grid import Names
from annotation.files.nested import Flattener
from annotation.files.options import DEFAULT_OPTIONS, ReadOptions
from annotation.files.records import parse_json, read_parquet, read_records, read_workbook
from annotation.files.source import Source, get_source_name, open_bytes, open_text, read_signature
from annotation.files.table import ChunkedTable, Column, Table
from inference.errors import InputError
from inference.text import replace_invalid_characters, sanitize_text

type Columns = Iterable[Column | None]

_UNSUPPORTED_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"{\\rtf")
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*(\[?\s*\{\s*"|\[?\s*"))')


def read_chunks(
    source: Source, name: str | None = None, *, expect: Columns = (), options: ReadOptions = DEFAULT_OPTIONS
) -> ChunkedTable:
    """Read and validate a whole file in constant memory. Raises InputError for an invalid file.

    `source` is a path, bytes or a binary file, and `name` replaces its name in messages. `expect` lists the
    columns that the caller will request, which identifies the header and the sheet.

    These are held in memory whole: a JSON document, a workbook's shared strings, a file that is not seekable,
    and the lines from an opening quote to the next.
    """
    return _read_source(source, name or get_source_name(source), expect, options, in_memory=False)


def read_table(
    source: Source, name: str | None = None, *, expect: Columns = (), options: ReadOptions = DEFAULT_OPTIONS
) -> Table:
    """Read a whole file into memory. The arguments and errors are those of `read_chunks`."""
    return _read_source(source, name or get_source_name(source), expect, options, in_memory=True).to_table()


def read_json(source: Source, name: str | None = None) -> Any:
    """Return the value of a JSON document that is not a table. Raises InputError if it is invalid."""
    with (
        open_bytes(source, name := name or get_source_name(source)) as (file, _),
        open_text(file, name) as text,
    ):
        value = parse_json(document := text.read(), name)
    if not re.search(r"\0|\\u(?:0000|[dD][89a-fA-F])", document):
        return value
    # Unescape NUL and surrogates for the check. An escaped backslash must not start an escape.
    document = json.dumps(value, ensure_ascii=False).replace("\\\\", "\\u005c").replace("\\u0000", "\0")
    return json.loads(sanitize_text(document, name))


def _read_source(
    source: Source, name: str, expect: Columns, options: ReadOptions, in_memory: bool
) -> ChunkedTable:
    expected = {normalize_name(str(item)) for item in expect if item and not str(item).strip().isdigit()}
    with open_bytes(source, name, options.sheet) as (file, extension):
        # The file is read again with its stray quotes repaired only if the strict parse fails.
        for repair in (False, True):
            tables = _parse_file(file, extension, Table(name, [], [], [], options=options), expected, repair)
            with closing(tables), suppress(*() if repair else [csv.Error]):
                table = ChunkedTable(_validate_tables(tables), in_memory=in_memory)
                break
    if not len(table) or not table.columns:
        raise InputError(f"{name} has no rows{' under its header' if table.columns else ''}.")
    return table


def _validate_tables(tables: Iterable[Table]) -> Iterator[Table]:
    """Apply the limits and the text policy to the cells of every format."""
    row_count, character_count, max_length = 0, 0, limits.MAX_TEXT_CHARACTERS
    for table in tables:
        limits.check_shape(table.name, row_count := row_count + len(table), len(table.columns))
        for cells in table.cells:
            # A workbook stores a text once, however many cells show it.
            character_count += (length := sum(map(len, cells)))
            limits.check_expansion(table.name, character_count)
            if length > max_length and len(longest := max(cells, key=len)) > max_length:
                problem = f"a text has {len(longest):,} characters, and the limit is {max_length:,}."
                raise table.build_error(problem, cells.index(longest))
            if replace_invalid_characters(joined := "".join(cells)) != joined:
                cells[:] = [sanitize_text(cell, table.format_location(i)) for i, cell in enumerate(cells)]
        table.columns = [sanitize_text(name, f"The header of {table.name}") for name in table.columns]
        table.titles = {name: replace_invalid_characters(title) for name, title in table.titles.items()}
        yield table


def _parse_file(
    file: IO[bytes], extension: str, template: Table, expected: Names, repair: bool
) -> Generator[Table]:
    signature, flattener, is_csv = read_signature(file), Flattener(template), extension in (".csv", ".tsv")
    if signature.startswith(_UNSUPPORTED_SIGNATURES):
        raise InputError(f"{template.name} is a PDF file, a picture, RTF, XLS or encrypted. Use CSV or XLSX.")
    if signature.startswith(b"PK\x03\x04"):
        yield from flattener.expand_json_cells(read_workbook(file, template, expected))
    elif signature.startswith(b"PAR1\x15"):  # With the first byte of a Thrift structure.
        yield from read_parquet(file, template, flattener)
    else:
        with open_text(file, template.name, template.options.encoding) as text:
            if not template.options.encoding and not text.encoding.startswith("utf"):
                label = text.encoding.replace("cp125", "Windows-125")
                template.add_note(f"{template.name}: read as {label}. If that is wrong, set the encoding.")
            if extension in (".json", ".jsonl", ".ndjson") or (
                not is_csv and _JSON_START.match(text.read(999))
            ):
                yield from read_records(text, template, expected, flattener)
            else:
                yield from flattener.expand_json_cells(read_csv(text, template, expected, is_csv, repair))
    flattener.report_roles()
