"""Tables of strings: whole in memory, or in chunks of which one is in memory at a time."""

import pickle
import re
import tempfile
import weakref
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from annotation.files.cells import deduplicate_names, format_list, normalize_name, parse_structure
from annotation.files.labels import Labels, parse_labels
from annotation.files.options import DEFAULT_OPTIONS, ReadOptions
from annotation.files.values import Numbers, Times, build_number_parser, parse_times
from inference.errors import InputError
from inference.text import replace_invalid_characters

type Column = str | int  # A column's name or title in any letter case, or its number from 1.

MIN_PROSE_WORDS = 3
SAMPLE_ROW_COUNT = 500
TEXT_NAMES = ("text", "sentence", "message", "content", "review", "comment", "body", "headline", "tweet")

# Chinese, Japanese and Thai have no spaces, so two characters count as a word.
_UNSPACED_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}")
_NOT_PROSE = re.compile(r"""\[?\s*\{\s*["']|\[\[|.{0,20}\d{4}.{0,8}\d:\d\d.{0,60}$""")


def get_mean_word_count(cells: Sequence[str]) -> float:
    """Return the mean over a sample of the filled cells. JSON objects and timestamps have no words."""
    sample = list(filter(None, cells))
    sample = sample[:: 1 + len(sample) // 50]
    text = " ".join(cell[:2000] for cell in sample if not _NOT_PROSE.match(cell))
    return len(_UNSPACED_WORD.sub(" w ", text).split()) / max(1, len(sample))


def is_prose_column(cells: Sequence[str]) -> bool:
    """Return whether `cells` have a mean of at least MIN_PROSE_WORDS words."""
    return get_mean_word_count(cells) >= MIN_PROSE_WORDS


@dataclass
class Table:
    """A file's cells as written, without surrounding whitespace. An empty cell is the empty string."""

    name: str
    columns: list[str]  # "1", "2", … if the file has no header.
    cells: list[list[str]]  # One list for each column.
    positions: Sequence[int]  # Each row's position in the file, in `unit`s from 1.
    unit: str = "line"
    has_header: bool = True
    notes: list[str] = field(default_factory=list)  # What was omitted or assumed. Show these to the user.
    titles: dict[str, str] = field(default_factory=dict)  # A survey question's wording, by column name.
    options: ReadOptions = DEFAULT_OPTIONS
    suggests_decimal_comma: bool = False

    def __len__(self) -> int:
        return len(self.positions)

    def format_location(self, index: int) -> str:
        """Return the start of a message about a row, such as "votes.csv, line 12"."""
        return f"{self.name}, {self.unit} {self.positions[index]}"

    def build_error(self, problem: str, index: int) -> InputError:
        """Return an InputError that starts with the location of the row at `index`."""
        return InputError(f"{self.format_location(index)}: {problem}")

    def add_note(self, note: str, index: int | None = None) -> None:
        """Append `note` unless it is present. With `index`, it starts with that row's location."""
        if (note := note if index is None else f"{self.format_location(index)}: {note}") not in self.notes:
            self.notes.append(note)

    def find_column(self, *names: str) -> str | None:
        """Return the first of these columns that the table has, in the table's spelling."""
        columns_by_key = {normalize_name(column): column for column in reversed(self.columns)}
        return next(
            (columns_by_key[key] for key in map(normalize_name, names) if key in columns_by_key), None
        )

    def get_column_index(self, column: Column) -> int:
        """Return the index of `column`. Raises InputError if there is no such column, or several."""
        if column in self.columns:
            return self.columns.index(str(column))
        key = normalize_name(column) if isinstance(column, str) else None
        for names in (self.columns, [self.titles.get(name, name) for name in self.columns]):
            if len(matches := [i for i, name in enumerate(names) if normalize_name(name) == key]) > 1:
                choices = " or ".join(str(i + 1) for i in matches)
                raise InputError(f"{self.name} has several columns {column!r}. Give a number: {choices}.")
            if matches:
                return matches[0]
        if (number := str(column).strip()) in map(str, range(1, len(self.columns) + 1)):
            return int(number) - 1
        nested_columns = [name for name in self.columns if normalize_name(name).startswith(f"{key}.")]
        hint, names = (
            ("Its nested columns are", nested_columns)
            if nested_columns
            else ("Its columns are", self.columns)
        )
        if not self.has_header:
            hint = f"It has no header, so give a number from 1 to {len(self.columns)}. Its first row is"
            names = list(next(self.iter_rows()))
        raise InputError(f"{self.name} has no column {column!r}. {hint} {format_list(names, 40)}.")

    def get_column(self, column: Column) -> list[str]:
        """Return the cells of `column`, without copying them."""
        return self.cells[self.get_column_index(column)]

    def iter_rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.cells, strict=True)

    def get_required_column(self, column: Column) -> list[str]:
        """Return the cells of `column`. Raises InputError if one is empty."""
        if "" in (cells := self.get_column(column)):
            raise self.build_error(f"column {column!r} is empty.", cells.index(""))
        return cells

    def get_title(self, column: Column) -> str:
        """Return the survey question of `column`, or else its name."""
        return self.titles.get(name := self.columns[self.get_column_index(column)], name)

    def get_texts(self, column: Column | None = None) -> list[str]:
        """Return the texts of `column`, which is detected if None. Lists of strings become paragraphs."""
        texts = list(self.get_column(column := self.detect_text_column() if column is None else column))
        for index in [i for i, text in enumerate(texts) if text[:1] in "[{" and text[-1:] in "]}"]:
            value = parse_structure(texts[index], literals_only=True)
            if isinstance(value, list) and all(isinstance(item, str) for item in value):
                texts[index] = replace_invalid_characters("\n\n".join(value).strip())
                self.add_note(
                    f"In {self._format_column(column)}, each list of strings is joined into one text."
                )
            elif value and texts[index][1:-1].strip("0123456789, "):  # "[1]" is a citation.
                self.add_note(f"In {self._format_column(column)}, some texts are raw JSON.")
        return texts

    def get_labels(self, column: Column, separator: str = "", requested: Collection[str] = ()) -> Labels:
        """Parse `column` with `parse_labels`, and add the resulting notes to the table."""
        separator = separator or self.options.label_separator
        labels = parse_labels(self.get_column(column), self._format_column(column), separator, requested)
        self.notes += [note for note in labels.notes if note not in self.notes]
        return labels

    def get_numbers(self, column: Column, decimal: str = "") -> Numbers:
        """Parse `column` as numbers, with None for missing values. Raises InputError for other cells."""
        chunks, decimal = [(self.get_column(column), self.format_location)], decimal or self.options.decimal
        return build_number_parser(lambda: chunks, decimal, self.suggests_decimal_comma)(chunks[0][0])

    def get_times(self, column: Column, day_first: bool | None = None) -> Times:
        """Parse `column` with `parse_times`."""
        return parse_times(self.get_column(column), self.format_location, day_first)

    def detect_text_column(self) -> str:
        """Return the column that holds the texts, or raise InputError if that is ambiguous."""
        if name := self.columns[0] if len(self.columns) == 1 else self.find_column("text"):
            return name
        word_counts = dict(zip(self.columns, map(get_mean_word_count, self.cells), strict=True))
        prose_columns = [name for name in self.columns if word_counts[name] >= MIN_PROSE_WORDS]
        for candidates in (
            [name for name in self.columns if normalize_name(name) in TEXT_NAMES and word_counts[name]],
            [
                name
                for name in prose_columns
                if f"{name}.user" in self.columns or f"{name}.assistant" in self.columns
            ],
            [name for name in self.columns if name == "data.text"],
            [name for name in prose_columns if "." not in name],
            [name for name in prose_columns if normalize_name(name.rpartition(".")[2]) in TEXT_NAMES],
            prose_columns,
        ):
            if len(candidates) == 1:
                return candidates[0]
        raise InputError(f"Say which column of {self.name} holds the texts: {format_list(self.columns, 40)}.")

    def _format_column(self, column: Column) -> str:
        return f"column {self.columns[self.get_column_index(column)]!r} of {self.name}"


class ChunkedTable:
    """An iterable of non-empty tables with the same columns, which can be iterated repeatedly."""

    def __init__(self, tables: Iterable[Table], *, in_memory: bool = False) -> None:
        """Of `tables`, a later one may have additional columns. The last one supplies the metadata."""
        self._file = tempfile.SpooledTemporaryFile(2_000_000)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._chunks: list[Table | int] = []  # A table, or its offset in the file.
        self._row_count = 0
        filled_indexes: set[int] = set()
        for table in tables:
            filled_indexes.update(i for i, cells in enumerate(table.cells) if any(cells))
            self._row_count += len(table)
            if len(table):
                self._chunks.append(table if in_memory else self._file.tell())
            if len(table) and not in_memory:
                pickle.dump(Table("", [], table.cells, table.positions), self._file)
        self._indexes = [i for i, name in enumerate(table.columns) if name or i in filled_indexes]
        self.name, self.unit, self.notes = table.name, table.unit, table.notes
        self.columns = deduplicate_names([table.columns[i] for i in self._indexes])
        self._template = replace(table, columns=self.columns, cells=[], positions=[])

    def __len__(self) -> int:
        return self._row_count

    def __iter__(self) -> Iterator[Table]:
        for chunk in self._chunks:
            if isinstance(chunk, int):
                self._file.seek(chunk)
            table = pickle.load(self._file) if isinstance(chunk, int) else chunk
            cells = [table.cells[i] if i < len(table.cells) else [""] * len(table) for i in self._indexes]
            yield replace(self._template, cells=cells, positions=table.positions)

    def get_first_chunk(self) -> Table:
        return next(iter(self))

    def format_location(self, position: int) -> str:
        """Return the start of a message about the row at `position` in the file."""
        return replace(self._template, positions=[position]).format_location(0)

    def build_number_parser(self, column: Column) -> Callable[[Sequence[str]], Numbers]:
        """Return a parser for this column's cells in any chunk."""
        options = self._template.options.decimal, self._template.suggests_decimal_comma
        return build_number_parser(
            lambda: ((chunk.get_column(column), chunk.format_location) for chunk in self), *options
        )

    def to_table(self, step: int = 1) -> Table:
        """Return one table of every `step`th row."""
        columns: list[list[str]] = [[] for _ in self.columns]
        positions, row_count = array("I"), 0
        for chunk in self:
            selection = slice(-row_count % step, None, step)
            for column, cells in zip(columns, chunk.cells, strict=True):
                column += cells[selection] if step > 1 else cells
            positions.extend(chunk.positions[selection])
            row_count += len(chunk)
        return replace(self._template, cells=columns, positions=positions)

    def sample_rows(self) -> Table:
        """Return a table of about SAMPLE_ROW_COUNT evenly spaced rows."""
        return self.to_table(max(1, len(self) // SAMPLE_ROW_COUNT))
