"""Read the formats whose values have types: JSON, JSON Lines, Parquet and XLSX."""

import json
import warnings
import zipfile
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, chain, count, islice, zip_longest
from typing import IO, Any, TextIO

from annotation.files import limits, source
from annotation.files.cells import deduplicate_names, format_cell, format_list, normalize_name
from annotation.files.grid import CHUNK_ROW_COUNT, Names, build_tables, has_column_name
from annotation.files.nested import Flattener
from annotation.files.options import select_sheet
from annotation.files.table import Table, is_prose_column
from inference.errors import InputError


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    """Parse `text`, which starts at `first_line` of the file `name`. Raises InputError with the location."""
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        is_truncated = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        problem = f"not valid JSON ({error.msg}).{' It seems to be cut off.' * is_truncated}"
        location = f"{name}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{location}: {problem}" if text.strip() else f"{name} is empty.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}, line {first_line}: number too long or nesting too deep.") from error


def read_records(text: TextIO, template: Table, expected: Names, flattener: Flattener) -> Iterator[Table]:
    """Yield the rows of a JSON or JSON Lines file in chunks."""
    chunks = _read_items(text, template)
    if (first_chunk := next(chunks, None)) is None:
        raise InputError(f"{template.name} has no rows.")
    first_item = first_chunk[0][0]
    chunks = (_check_types(*chunk, type(first_item), template) for chunk in chain([first_chunk], chunks))
    if isinstance(first_item, list) and set(map(type, first_item)) != {dict}:
        rows = (
            ([list(map(format_cell, row)) for row in items], lines, template.unit) for items, lines in chunks
        )
        yield from build_tables(rows, template, expected)
    template.has_header = isinstance(first_item, list | dict)
    for items, positions in chunks:
        if not isinstance(first_item, dict):
            items = [{"messages" if template.has_header else "1": item} for item in items]
        if "current_node" in (keys := dict.fromkeys(chain.from_iterable(items))):
            items = [item | {"mapping": _get_current_branch(item)} for item in items]
        yield flattener.build_table(((key, [item.get(key) for item in items]) for key in keys), positions)


def _read_items(text: TextIO, template: Table) -> Iterator[tuple[list[Any], Sequence[int]]]:
    """Yield values and their positions. JSON Lines are read a block at a time, and a document whole."""
    text.seek(0)
    first_lines, template.unit, start = list(islice(filter(str.strip, text), 2)), "item", 1
    text.seek(0)
    if len(first_lines) < 2 or not _parse_lines(first_lines[:1]):
        items = _extract_items(parse_json(text.read(), template.name), template)
        for i in range(0, len(items), CHUNK_ROW_COUNT):
            yield items[i : i + CHUNK_ROW_COUNT], range(1, len(items) + 1)[i : i + CHUNK_ROW_COUNT]
    while lines := text.readlines(source.BLOCK_SIZE):
        template.unit, positions = (
            "line",
            [line_number for line_number, line in enumerate(lines, start) if not line.isspace()],
        )
        # Parsing one array is much faster. Parsing each line locates an error.
        if len(items := _parse_lines([lines[line_number - start] for line_number in positions])) != len(
            positions
        ):
            items = [
                parse_json(lines[line_number - start].rstrip("\n"), template.name, line_number)
                for line_number in positions
            ]
        if items:
            yield items, positions
        start += len(lines)


def _parse_lines(lines: list[str]) -> list[Any]:
    with suppress(ValueError, RecursionError):
        return list(json.loads(f"[{','.join(lines)}]", strict=False))
    return []


def _check_types(items: list[Any], positions: Sequence[int], expected_type: type, template: Table) -> Any:
    if len(types := {expected_type, *map(type, items)}) > 1 and types & {list, dict}:
        position = positions[[type(item) is expected_type for item in items].index(False)]
        raise InputError(
            f"{template.name}, {template.unit} {position}: its type differs from the first item's."
        )
    return items, positions


def _get_current_branch(conversation: dict[str, Any]) -> Any:
    """Return the messages on the path to `current_node` in ChatGPT's tree of edits and regenerations."""
    with suppress(TypeError, ValueError, LookupError):
        nodes, branch = dict(conversation["mapping"]), [{"parent": conversation["current_node"]}]
        while branch[-1]["parent"] in nodes:
            branch.append(nodes.pop(branch[-1]["parent"]))
        return [node["message"] for node in branch[:0:-1] if node["message"]]
    return conversation.get("mapping")


def _extract_items(document: Any, template: Table) -> list[Any]:
    """Return the rows of a JSON document: a list, a wrapped list, or one of the layouts of pandas."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(names := document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        return [dict(zip(map(str, names), row, strict=False)) if type(row) is list else row for row in rows]
    values, types = list(document.values()), set(map(type, document.values()))
    lists, level = dict[str, list[Any]](), ChainMap(document)
    while level and not lists:  # An API response may wrap its rows in several objects.
        lists = {
            key: value
            for key, value in level.items()
            if type(value) is list and value and type(value[0]) is dict
        }
        children = [value for value in level.values() if isinstance(value, dict)]
        level = ChainMap(*children if types != {dict} or len(values) == 1 else ())
    if lists:
        problem = f"{template.name} has several lists of rows"
        return lists[
            select_sheet(list(lists), template.options.sheet, problem) if len(lists) > 1 else min(lists)
        ]
    arrays = {key: value for key, value in document.items() if isinstance(value, list)}
    if types == {list} or any(is_prose_column(list(map(str, cells[:50]))) for cells in arrays.values()):
        limits.check_shape(template.name, max(map(len, arrays.values())), len(arrays))
        return [dict(zip(arrays, row, strict=True)) for row in zip_longest(*arrays.values())]
    # pandas writes {column: {row number: value}}, and other programs write {id: row}.
    if types != {dict} or not all(key.isdigit() for key in values[0]):
        return values if types == {dict} else [document]
    limits.check_shape(template.name, len(keys := dict.fromkeys(chain.from_iterable(values))), len(values))
    return [{column: cells.get(key) for column, cells in document.items()} for key in keys]


def read_parquet(file: IO[bytes], template: Table, flattener: Flattener) -> Iterator[Table]:
    """Yield the rows of a Parquet file in chunks. Raises InputError if it is damaged."""
    import pyarrow
    from pyarrow import parquet

    try:
        # Without a buffer, a whole row group is read at once, and that may be the whole file.
        parquet_file = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        metadata, names = parquet_file.metadata, deduplicate_names(parquet_file.schema_arrow.names)
        limits.check_shape(template.name, metadata.num_rows, len(names))
        group_sizes = (metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        limits.check_expansion(template.name, sum(group_sizes))
        template.unit, byte_count, start = "row", 0, 1
        yield template  # There may be no batch.
        for batch in parquet_file.iter_batches(batch_size=4096, use_threads=False):
            # A repeated value is stored once, so only decoding shows the true size.
            limits.check_expansion(template.name, byte_count := byte_count + batch.nbytes)
            values = zip(names, (column.to_pylist() for column in batch.columns), strict=True)
            yield flattener.build_table(values, range(start, start := start + len(batch)))
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{template.name} is a damaged Parquet file: {error}") from error


def read_workbook(file: IO[bytes], template: Table, expected: Names) -> Iterator[Table]:
    """Yield the rows of one sheet of an XLSX file in chunks. Raises InputError if it is damaged."""
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            limits.check_expansion(template.name, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            first_rows = {sheet.title: list(filter(None, _read_rows(sheet, 50))) for sheet in sheets}
            title = _select_title(
                {title: rows for title, rows in first_rows.items() if rows}, template, expected
            )
            batches = zip(batched(_read_rows(workbook[title]), CHUNK_ROW_COUNT), count(1, CHUNK_ROW_COUNT))
            chunks = ((list(rows), range(start, start + len(rows)), "row") for rows, start in batches)
            yield from build_tables(chunks, template, expected)
    except InputError:
        raise
    except Exception as error:  # openpyxl propagates the errors of its ZIP, XML and number parsers.
        raise InputError(f"{template.name} is damaged, or is not an XLSX workbook: {error}") from error


def _read_rows(sheet: Any, max_row: int | None = None) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs write wrong dimensions, which would truncate the sheet.
    for row in sheet.iter_rows(max_row=max_row, values_only=True):
        cells = [format_cell(value).replace("_x000D_", "") for value in row]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _select_title(first_rows: dict[str, list[list[str]]], template: Table, expected: Names) -> str:
    """Select the only sheet that has the requested columns, or else the only one that is not a cover."""
    if not first_rows:
        raise InputError(f"{template.name} is empty.")
    ranks = {}
    for title, rows in first_rows.items():
        requested_count = len({normalize_name(cell) for row in rows for cell in row}.intersection(expected))
        is_large = len(rows) > 4 or sum(len(row) > 1 for row in rows) > 3
        ranks[title] = (requested_count, is_large or any(has_column_name(row, expected) for row in rows))
    title, *ties = [title for title in first_rows if ranks[title] == max(ranks.values())]
    sheet = (
        "" if template.options.sheet.lower().endswith(".xlsx") else template.options.sheet
    )  # A ZIP member.
    if sheet or ties:
        return select_sheet(list(first_rows), sheet, f"{template.name} has several filled sheets")
    if other_titles := [other_title for other_title in first_rows if other_title != title]:
        template.add_note(f"{template.name}: read the sheet {title!r}, and not {format_list(other_titles)}.")
    return title
