"""Build tables from the rows of a sheet or a delimited file: find the titles, the header and the data."""

import re
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, zip_longest
from statistics import multimode

from annotation.files import limits
from annotation.files.cells import normalize_name, normalize_text
from annotation.files.table import TEXT_NAMES, Table, get_mean_word_count, is_prose_column
from annotation.files.values import MISSING_VALUES
from inference.errors import InputError

HEAD_ROW_COUNT = 200
CHUNK_ROW_COUNT = 10_000  # For the formats that are not read in blocks of text.
TOP_ROW_COUNT = 11  # The header is among these, under up to ten titles.
MAX_NOTE_COUNT = 20
TRUNCATION_MESSAGE = "the last row is incomplete, so the file seems to be cut off. Complete or delete it."

type RowChunk = tuple[list[list[str]], Sequence[int], str]  # Rows, their positions, and the unit of those.
type Row = Sequence[str]
type Names = Collection[str]  # Normalized column names.

_COMMON_NAMES = {*TEXT_NAMES, *(f"{name}s" for name in TEXT_NAMES), "date", "time", "timestamp", "year"}
_COMMON_NAMES |= {"id", "label", "group", "class", "category", "cluster", "score", "rating", "item", "worker"}
_COMMON_NAMES |= {"hypothesis", "premise", "statement", "sample", "title", "description"}
# These name a single column of texts, but are also labels in wider tables.
_SINGLE_COLUMN_NAME = re.compile("statements|claims?|false statement|feedback|responses?|abstract")
_NUMERIC = re.compile(r"[-+$€£(]?\d[\d\s.,:/%)TZ+-]*([AP]M.{0,12})?")
_QUALTRICS_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_SURVEY_START = re.compile(r"StartDate\tStart Date|respondent[ _]?id\t", re.IGNORECASE)
_NAME_WORD = re.compile(r".*\b(id|date|text|comment|feedback|answer|response|question|summary|label|group)s?")


def build_tables(
    chunks: Iterator[RowChunk], template: Table, expected: Names, is_unterminated: bool | None = None
) -> Iterator[Table]:
    """Yield a copy of the empty table `template` for each chunk. An unnamed column is called "".

    `is_unterminated` says whether a final line break is missing, and is None for a sheet or JSON. Raises
    InputError if there are no rows, a row has too many cells, or the last row is truncated.
    """
    rows, positions = list[list[str]](), list[int]()
    last_position = last_data_position = 0  # They differ if the file ends with a blank row.
    for chunk_rows, chunk_positions, unit in chunks:
        is_filled = [bool("".join(row).strip()) for row in chunk_rows]
        rows += compress(chunk_rows, is_filled)
        positions += compress(chunk_positions, is_filled)
        template = replace(template, columns=[], positions=positions, unit=unit)
        last_position = chunk_positions[-1]
        if len(rows) >= HEAD_ROW_COUNT:
            break
    if not rows:
        raise InputError(f"{template.name} is empty.")
    limits.check_shape(template.name, 1, width := max(map(len, rows[:HEAD_ROW_COUNT])))
    start = read_header(template, rows[:HEAD_ROW_COUNT], expected).stop
    if is_unterminated is None or not template.has_header:
        template.columns += [""] * (width - len(template.columns))
    short_positions, last_cells = array("I"), list[str]()
    for chunk_rows, chunk_positions, unit in chain(
        [(rows[start:], positions[start:], template.unit)], chunks
    ):
        table = replace(template, positions=chunk_positions, unit=unit)
        short_positions.extend(_fill_columns(table, chunk_rows))
        yield (filtered_table := _drop_blank_rows_and_headers(table))
        last_cells = (last_cells + filtered_table.cells[-1][-HEAD_ROW_COUNT:])[-HEAD_ROW_COUNT:]
        last_position = max([last_position, *chunk_positions[-1:]])
        last_data_position = max([last_data_position, *filtered_table.positions[-1:]])
    may_be_truncated = is_unterminated and last_data_position == last_position
    if may_be_truncated and _is_truncated_label(last_cells):
        table.add_note("the last cell may be cut off, since it is only the start of a label.", -1)
    if short_positions and is_unterminated is not None:
        location = f"{table.name}, {table.unit} {short_positions[0]}"
        if may_be_truncated and short_positions[0] == last_position:
            raise InputError(f"{location}: {TRUNCATION_MESSAGE}")
        table.add_note(f"{location}: missing cells count as empty ({len(short_positions):,} in all).")


def _is_truncated_label(cells: list[str]) -> bool:
    """Return whether the last of `cells` occurs only once, and is a prefix of a repeated label."""
    completions = [cell for cell in cells if cell.startswith(cells[-1])]
    return (
        len(set(completions)) < len(completions) and cells.count(cells[-1]) == 1 and not cells[-1].isdigit()
    )


def _fill_columns(table: Table, rows: list[list[str]]) -> list[int]:
    """Set the table's cells, and return the positions of the rows that had too few."""
    limits.check_shape(table.name, len(rows), width := len(table.columns))
    short_positions = []
    for index, row in enumerate(rows if set(map(len, rows)) != {width} else ()):
        if "".join(row[width:]).strip():
            problem = f"{len(row)} cells, but the table has {width} columns."
            raise table.build_error(f"{problem} A text that contains the separator needs quotes.", index)
        if len(row) < width and "".join(row).strip():
            short_positions.append(table.positions[index])
        rows[index] = row[:width] + [""] * (width - len(row))
    cells = list(map(str.strip, chain.from_iterable(rows)))
    table.cells = [cells[index::width] for index in range(width)]
    return short_positions


def _drop_blank_rows_and_headers(table: Table) -> Table:
    """Return `table` without blank rows and repeats of the header, which concatenated files have."""
    key_index = next((i for i, name in enumerate(table.columns) if name), 0)  # Others may be empty.
    name, cells = table.columns[key_index], table.cells[key_index]
    spellings = {name, name.lower(), name.upper(), name.title(), name.capitalize()}
    has_repeats = sum(map(bool, table.columns)) > 1 and not spellings.isdisjoint(cells)
    if not has_repeats and all(cells):
        return table
    keep_mask, names = list(map(any, table.iter_rows())), list(map(normalize_name, table.columns))
    for index, cell in enumerate(cells if has_repeats else ()):
        if cell in spellings and [normalize_name(column[index]) for column in table.cells] == names:
            keep_mask[index] = False
            if len(table.notes) < MAX_NOTE_COUNT:
                table.add_note("left out, since it repeats the header.", index)
    columns = [list(compress(column, keep_mask)) for column in table.cells]
    return replace(table, cells=columns, positions=array("I", compress(table.positions, keep_mask)))


def read_header(table: Table, rows: Sequence[Row], expected: Names) -> range:
    """Set the table's columns, titles and notes. Return the header's indexes: earlier rows are titles."""
    has_header, row_count = table.options.header, table.options.header_rows
    has_header = has_header if row_count is None else row_count > 0
    if row_count:
        start = next((i for i, row in enumerate(rows[:row_count]) if sum(map(bool, row)) > 1), 0)
        header = range(start, min(row_count, len(rows)))
    elif has_header is False or (index := _find_header(rows, bool(has_header), expected)) is None:
        header = range(0)
    else:
        header = range(index, index + _count_header_rows(rows[index:]))
    for index in range(header.start):
        table.add_note("left out as a title above the header.", index)
    if len(header) > 1 and not row_count:
        table.add_note(f"the header has {len(header)} rows. If not, set the header rows.", header.start)
    elif has_header is None and header and not _is_certain_header(rows[header.start :], expected):
        table.add_note("taken for the header. If it is data, say that there is none.", header.start)
    elif has_header is None and not header and (has_column_name(rows[0]) or sum(_score_row(rows)) > 0):
        table.add_note("taken for data. If it is a header, say so.", 0)
    table.has_header = bool(header)
    _merge_header_rows(table, [[" ".join(cell.split()) for cell in rows[index]] for index in header])
    return header


def has_column_name(row: Row, expected: Names = ()) -> bool:
    """Return whether a cell of `row` is a common column name, or is in `expected`."""
    return _count_common_names(row, len(row)) > 0 or any(normalize_name(cell) in expected for cell in row)


def is_split_prose(row: Row) -> bool:
    """Return whether `row` looks like a sentence that was split at its commas."""
    return all(cell.startswith(" ") for cell in row[1:] if cell)


def _merge_header_rows(table: Table, rows: list[list[str]]) -> None:
    rows = [row for row in rows if not any(map(_QUALTRICS_IMPORT_ID.match, row))] or rows
    # Qualtrics has a wording under each name. SurveyMonkey has a question above some options.
    question, has_options = "", not all(map(all, rows))
    for top_cell, *details in zip_longest(*rows, fillvalue=""):
        question = top_cell or question
        details = [cell for cell in details if cell not in ("", "Response", "Open-Ended Response")]
        title = " - ".join([question, *details] if has_options and question and details else details)
        table.columns.append(top_cell or title)
        if top_cell and title not in ("", top_cell):
            table.titles[top_cell] = title


def _count_header_rows(rows: Sequence[Row]) -> int:
    """Return the number of header rows, if the header starts at `rows[0]`. Survey exports have several."""
    for index, row in enumerate(rows[1:3], 1):
        if 2 * sum(bool(_QUALTRICS_IMPORT_ID.match(cell)) for cell in row) > len(row):
            return index + 1
    if len(rows) < 3 or sum(map(bool, rows[0])) < 2 or _NUMERIC.fullmatch(rows[1][0]):
        return 1
    first, second, columns = rows[0], rows[1], _get_columns(rows[1:])
    has_types = "Response" in second and not second[0] and not has_column_name(first)
    if has_types or "Open-Ended Response" in second or _SURVEY_START.fullmatch(f"{first[0]}\t{second[0]}"):
        return 2
    # Otherwise the second row must be filled, and have words above numbers or questions under question ids.
    has_values = any(cell.lower() in MISSING_VALUES or re.match(r"\W*\d", cell) for cell, _ in columns)
    if has_values or any(cell in cells for cell, cells in columns):
        return 1
    evidence_count = len({cell for cell, cells in columns if cells and all(map(_NUMERIC.fullmatch, cells))})
    evidence_count += sum(_is_question(*column) and _score_cell(*column) == 2 for column in columns)
    if any(re.fullmatch(r"Q(ID)?\d+([._]\w+)*", name) for name in first):
        evidence_count = 2 * evidence_count + sum(_is_question(*column) for column in columns)
    elif len(rows) < 7 or not all(first) or normalize_name("".join(first)) == normalize_name("".join(second)):
        return 1
    return 2 if evidence_count > 1 else 1


def _find_header(rows: Sequence[Row], has_header: bool, expected: Names) -> int | None:
    """Return the index of the header's first row, or None if there is no header."""
    # pandas and R leave the name of the index column empty.
    has_index = [row[0] for row in rows[:3]] in (["", "0"], ["", "0", "1"], ["", "1", "2"])
    if (has_index and all(rows[0][1:])) or _count_header_rows(rows) > 1:
        return 0
    top_rows, filled_counts = rows[:TOP_ROW_COUNT], [sum(1 for cell in row if cell.strip()) for row in rows]
    width = max(multimode(filled_counts))  # A title fills fewer cells than the table under it.
    start = next((i for i in range(len(top_rows)) if filled_counts[i] >= width), 0)
    requested_counts = [len(set(map(normalize_name, row)).intersection(expected)) for row in top_rows]
    if max(requested_counts) > 1 or any(requested_counts[: start + 1]):
        return max(range(len(top_rows)), key=lambda i: (requested_counts[i], filled_counts[i]))
    # A title can be as wide as its table ("Tickets, March"), but a row of data may contain "comment".
    name_counts = [_count_common_names(row, width) for row in top_rows]
    for i in range(start + 1, min(start + 4, len(top_rows))):
        if name_counts[i] > max(name_counts[:i]) and filled_counts[i] >= width:
            is_under_prose = all(map(is_split_prose, top_rows[start:i])) and not is_split_prose(top_rows[i])
            is_named = is_under_prose or 2 * name_counts[i] > width or _has_text_column_name(rows[i:])
            has_texts = any(is_prose_column(cells) for _, cells in _get_columns(rows[i:]))
            if is_named and has_texts and min(_score_row(rows[i:])) >= 0:
                return i
    for i in range(start + 1):
        cells, is_named = (
            [cell.strip() for cell in top_rows[i] if cell.strip()],
            has_column_name(top_rows[i]),
        )
        is_wide = i == start or (is_named and len(cells) >= max(2, len(top_rows[i + 1]) - 1))
        is_numbered = cells == list(map(str, range(len(cells))))  # pandas' default names.
        if is_wide and (is_named if len(cells) == 1 else is_numbered or sum(_score_row(rows[i:])) > 0):
            return i
    if any(requested_counts):
        return requested_counts.index(1)
    if width == 1 and ["text"] in (names := [list(map(normalize_name, row)) for row in top_rows[:4]]):
        return names.index(["text"])
    return start if has_header else None


def _is_certain_header(rows: Sequence[Row], expected: Names) -> bool:
    names, scores = list(map(normalize_name, filter(str.strip, rows[0]))), _score_row(rows)
    if any(name in expected for name in names) or _has_text_column_name(rows):
        return True
    is_name = [score == 3 or bool(_NAME_WORD.fullmatch(n)) for n, score in zip(names, scores, strict=True)]
    return _count_common_names(rows[0], len(names)) == len(names) or (min(scores) > 0 and sum(is_name) > 1)


def _count_common_names(row: Row, width: int) -> int:
    names = set(map(normalize_name, row))
    return len(names & _COMMON_NAMES) + (width == 1 and any(map(_SINGLE_COLUMN_NAME.fullmatch, names)))


def _has_text_column_name(rows: Sequence[Row]) -> bool:
    return any(is_prose_column(cells) for name, cells in _get_columns(rows) if name.lower() in TEXT_NAMES)


def _get_columns(rows: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Return each cell of the first row with the filled cells under it, ignoring repeats of that row."""
    key = "".join(rows[0]).casefold()
    columns = zip_longest(rows[0], *(row for row in rows if "".join(row).casefold() != key), fillvalue="")
    return [(cell.strip(), list(filter(None, map(str.strip, cells)))) for cell, *cells in columns]


def _is_question(cell: str, cells_below: Sequence[str]) -> bool:
    return cell.endswith("?") and 4 * sum(cell_below.endswith("?") for cell_below in cells_below) < len(
        cells_below
    )


def _score_row(rows: Sequence[Row]) -> list[int]:
    """Return `_score_cell` for each filled cell of `rows[0]`. A positive sum suggests a header."""
    scores = [(_is_question(*column), _score_cell(*column)) for column in _get_columns(rows) if column[0]]
    # A survey's columns are named by its questions. A single question may be a text, so it is no evidence.
    is_survey = sum(is_question for is_question, _ in scores) > 1
    return [max(3 * is_survey, score) if is_question else score for is_question, score in scores]


def _score_cell(cell: str, cells_below: Sequence[str]) -> int:
    """Return a positive score if the cell differs from those below it as a column name does."""
    values, is_prose = set(map(normalize_text, cells_below)), is_prose_column(cells_below)
    if normalize_text(cell) in values or _NUMERIC.fullmatch(cell):
        return -2
    is_label_column = 0 < len(values) <= len(cells_below) / 3
    # "review" above a column of labels is as likely to be a rare label as a name.
    is_label = is_label_column and normalize_name(cell) in TEXT_NAMES and not is_prose
    is_numeric = bool(cells_below) and all(map(_NUMERIC.fullmatch, cells_below))
    if (normalize_name(cell) in _COMMON_NAMES and not is_label) or is_numeric:
        return 3
    if is_label_column or is_prose:
        return 2 if is_label_column else 1 if get_mean_word_count([cell]) <= 2 else -2
    has_digit = re.compile(r"\d").search
    return 1 if cells_below and all(map(has_digit, cells_below)) and not has_digit(cell) else 0
