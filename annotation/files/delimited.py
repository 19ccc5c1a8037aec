"""Read delimited files and plain text with the csv module, and repair stray quotes where that fails."""

import csv
import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice
from statistics import multimode
from typing import Any, TextIO

from annotation.files import grid, limits, source
from annotation.files.grid import HEAD_ROW_COUNT, Names, has_column_name, is_split_prose
from annotation.files.table import Table
from annotation.files.values import detect_decimal_comma
from annotation.files.write import FORMULA_PATTERN
from inference.errors import InputError

NO_DELIMITER = "\ud800"  # Decoded text never contains a surrogate.

csv.field_size_limit(limits.MAX_EXPANDED_BYTES)  # Overlong cells are refused later, with their location.


def read_csv(text: TextIO, template: Table, expected: Names, is_csv: bool, repair: bool) -> Iterator[Table]:
    """Yield the rows of `text` in chunks, each a copy of the empty table `template`.

    `is_csv` says whether the extension is .csv or .tsv. Invalid quotes raise csv.Error unless `repair` is
    set. Raises InputError for a truncated file. Truncation inside an unquoted last cell is detectable only if
    it leaves a prefix of another row's label, and is then noted.
    """
    size = text.buffer.seek(0, os.SEEK_END)
    text.buffer.seek(max(0, size - 4))
    is_unterminated = not text.buffer.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    text.seek(0)
    head = list(islice(filter(str.strip, text), 5 * HEAD_ROW_COUNT)) or ["\n"]
    separator_hint = re.fullmatch(r'"?sep=([^\n"])"?[,;\t]*\n', head[0])
    dialect, sample = _parse_sample(
        head, separator_hint[1] if separator_hint else _detect_delimiter(head, expected, is_csv)
    )
    is_prose = dialect["delimiter"] == NO_DELIMITER and not is_csv
    if is_prose or (dialect["delimiter"] == "\t" and _has_literal_quotes(text, repair)):
        dialect["quoting"] = csv.QUOTE_NONE
    if is_prose and template.options.header is None and template.options.header_rows is None and not expected:
        template.options = replace(template.options, header=False)  # Even if the first line is "review".
    template.suggests_decimal_comma = detect_decimal_comma(list(chain(*sample)), dialect["delimiter"])
    width, line_length = max(multimode(map(len, sample))), len("".join(head)) // len(head)
    if 2 * size > line_length * min(limits.MAX_ROWS, limits.MAX_CELLS // (width or 1)):
        text.seek(0)
        line_count = 0  # Refuse too many lines without parsing, unless a row may span several.
        while (block := text.read(1 << 20)) and "\n" not in "".join(block.split('"')[1::2]):
            limits.check_shape(template.name, (line_count := line_count + block.count("\n")) - 1, width)
    text.seek(0)
    lines = chain(["\n"], islice(dropwhile(str.isspace, text), 1, None)) if separator_hint else text
    reader = csv.reader(escape_stray_quotes(lines, dialect, width) if repair else lines, **dialect)
    chunks = _read_chunks(reader, template, 1 + source.BLOCK_SIZE // (line_length + 50))
    chunks = _report_merged_rows(chunks, template, dialect["delimiter"], width)
    try:
        for table in grid.build_tables(chunks, template, expected, is_unterminated):
            # Exports have a byte order mark. In other files, an apostrophe before "=" is part of the text.
            if text.encoding == "utf-8-sig":
                _unescape_formulas(table)
            yield table
    except InputError:
        # Stray quotes can cause this error before the parser finds them. Its csv.Error then takes precedence.
        if not repair:
            deque(reader, maxlen=0)
        raise


def _unescape_formulas(table: Table) -> None:
    for cells in table.cells:
        if "\0'" in "\0".join(["", *cells]):
            cells[:] = [
                cell[1:] if cell[:1] == "'" and FORMULA_PATTERN.match(cell, 1) else cell for cell in cells
            ]


def _read_chunks(reader: Any, template: Table, chunk_size: int) -> Iterator[grid.RowChunk]:
    """Yield chunks of rows. Positions are row numbers, which equal line numbers until a cell spans lines."""
    row_count, unit = 0, "line"
    for rows in _read_batches(reader, template.name, chunk_size):
        positions = range(row_count + 1, (row_count := row_count + len(rows)) + 1)
        if unit == "line" and reader.line_num > row_count:
            start = next((index for index, row in enumerate(rows) if "\n" in "".join(row)), 0)
            if start:
                yield rows[:start], positions[:start], unit
            rows, positions, unit = rows[start:], positions[start:], "row"
        yield rows, positions, unit


def _read_batches(reader: Any, name: str, batch_size: int) -> Iterator[list[list[str]]]:
    """Yield the rows before a truncated row first, so that an earlier error in the file is reported first."""
    while True:
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, batch_size))
        except EOFError as error:
            if rows:
                yield rows
            raise InputError(f"{name}, line {reader.line_num + 1}: {grid.TRUNCATION_MESSAGE}") from error
        if not rows:
            return
        yield rows


def _report_merged_rows(
    chunks: Iterator[grid.RowChunk], template: Table, delimiter: str, width: int
) -> Iterator[grid.RowChunk]:
    """Yield `chunks`, and note the first cell with five lines that look like rows.

    Two stray quotes can merge many rows into one valid cell.
    """
    delimiter = re.escape(delimiter)
    pattern = re.compile(
        rf"(\n([^\n{delimiter}]*{delimiter}){{{width - 1}}}[^\n{delimiter}]+$){{5}}", re.MULTILINE
    )
    for rows, positions, unit in chunks:
        indexes = (index for index, row in enumerate(rows) if pattern.search("".join(row)))
        if unit == "row" and (index := next(indexes, None)) is not None:
            advice = "If they are several rows, remove the opening quote."
            template.add_note(f"{template.name}, row {positions[index]}: its lines are one text. {advice}")
            yield rows, positions, unit
            break
        yield rows, positions, unit
    yield from chunks


def _detect_delimiter(lines: list[str], expected: Names, is_csv: bool) -> str:
    """Return the delimiter or NO_DELIMITER. Prose has commas, so more evidence is needed unless `is_csv`."""
    ranks = {NO_DELIMITER: (False, 0.0)}
    for delimiter in filter("".join(lines).__contains__, "\t,;|"):
        _, rows = _parse_sample(lines, delimiter)
        width = max(multimode(map(len, rows)))
        fraction = sum(len(row) == width for row in rows) / len(rows)
        name_widths = [len(row) * has_column_name(row, expected) for row in rows[: grid.TOP_ROW_COUNT]]
        is_named = max(name_widths) > 1
        if delimiter == "\t":
            is_likely = is_named or (fraction >= (0.5 if is_csv else 0.9) and name_widths[0] != 1)
        elif is_csv:
            is_likely = is_named or (fraction >= 0.7 and name_widths[0] != 1 and not _is_prose(rows))
        else:
            is_likely = is_named and fraction >= 0.9
        if is_likely and width > 1:
            ranks[delimiter] = (is_named, fraction)
    return max(ranks, key=ranks.__getitem__)


def _parse_sample(lines: list[str], delimiter: str) -> tuple[dict[str, Any], list[list[str]]]:
    """Return the arguments for csv.reader, and the first rows."""
    has_spaces = delimiter in ",;" and f'{delimiter} "' in "".join(lines[:HEAD_ROW_COUNT])
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": has_spaces, "strict": True}
    return dialect, list(
        islice(csv.reader(escape_stray_quotes(iter(lines), dialect), **dialect), HEAD_ROW_COUNT)
    )


def _is_prose(rows: list[list[str]]) -> bool:
    """Return whether these are sentences split at their commas, with no column of labels or numbers."""
    columns = zip(*([re.sub(r"\d+", "0", cell) for cell in row] for row in rows[1:]), strict=False)
    return all(map(is_split_prose, rows)) and all(3 * len(set(cells)) > 2 * len(cells) for cells in columns)


def _has_literal_quotes(text: TextIO, is_invalid: bool) -> bool:
    """Return whether this is unquoted TSV: it has quotes that no CSV writer emits and rows of equal width."""
    text.seek(0)
    sample = "".join(islice((line for line in text if '"' in line), 1000))
    cells = [cell.strip() for cell in sample.replace("\t", "\n").split("\n") if '"' in cell]
    enclosed_count = sum(1 for cell in cells if re.fullmatch(r'"(?:[^"]|"")*+"|"[^"]+""(?:[^"]|"")*+', cell))
    text.seek(0)
    tab_counts = (line.count("\t") for line in dropwhile(lambda line: "\t" not in line, text) if line.strip())
    has_stray_quote = is_invalid or bool(re.search(r'"(?<=[^\t\n"]")[^\t\n"]', sample))
    return has_stray_quote and 2 * enclosed_count < len(cells) and len(set(tab_counts)) == 1


def escape_stray_quotes(lines: Iterator[str], dialect: dict[str, Any], width: int = 0) -> Iterator[str]:
    """Yield each of `lines` with its stray quotes escaped, so that it is valid in `dialect`.

    If two stray quotes enclose lines that are each a complete row, those stay separate rows. If `width`, the
    number of columns, is given, a truncated last cell raises EOFError.
    """
    record: list[str] = []
    retry_lines: list[str] = []
    error_count, has_multiline_cell = 0, False
    while True:
        try:
            for _ in csv.reader(_record_lines(chain(retry_lines, lines), record), **dialect):
                is_row_sequence = _is_row_sequence(record, dialect, width)
                has_multiline_cell |= len(record) > 1 and not is_row_sequence
                yield from _escape_lines(record, dialect) if is_row_sequence else record
                record.clear()
            return
        except csv.Error as error:
            is_unclosed, error_count = "end of data" in str(error), error_count + 1
            # An unclosed quote is a stray one only if complete rows follow it.
            delimiter = dialect["delimiter"] * (width > 1)  # "" for one column, which is in every line
            short_count = sum(delimiter not in line or line[-1] != "\n" for line in record)
            is_truncated = 3 * short_count > len(record) or (has_multiline_cell and len(record) < 20)
            if is_unclosed and error_count == 1 and width and is_truncated:
                raise EOFError from error
            # The quote at which parsing failed may open a valid cell. Retrying earlier lines is quadratic.
            retry_lines = [record.pop()] if len(record) > 1 and not is_unclosed else []
            yield from _escape_lines(record, dialect)
            record.clear()


def _record_lines(lines: Iterator[str], record: list[str]) -> Iterator[str]:
    for line in lines:
        record.append(line)
        yield line


def _is_row_sequence(lines: list[str], dialect: dict[str, Any], width: int) -> bool:
    """Return whether two stray quotes enclose these lines. A CSV writer would double the quotes in a text."""
    if len(lines) < 2 or width < 2 or '""' in "".join(lines):
        return False
    rows = filter(None, csv.reader(_escape_lines(lines, dialect), **dialect))
    return all(len(row) == width and not is_split_prose(row) for row in rows)


def _escape_lines(lines: list[str], dialect: dict[str, Any]) -> list[str]:
    """Make each line a whole row, by escaping the quotes that do not enclose a cell."""

    def escape_cell(match: re.Match[str]) -> str:
        return '"' + (match[2] or re.sub(r'["\\]"', '"', match[1])).replace('"', '""') + '"'

    delimiter = re.escape(dialect["delimiter"])
    # Inside a quoted cell, quotes may be doubled, backslash-escaped or bare in pairs.
    content = rf'(?:[^"\\]|\\"(?!{delimiter}|$)|\\|"")*+|[^"]*+(?:"(?!{delimiter})[^"]*+"[^"]*+)+?'
    pattern = re.compile(rf'(?:^|(?<={delimiter}))(?: *"({content})" *(?={delimiter}|$)|([^{delimiter}\n]+))')
    return [pattern.sub(escape_cell, line) for line in lines]
