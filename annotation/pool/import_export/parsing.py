"""Parses and validates a pool file. Its hypotheses stay in memory, and its samples go to a staging table."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from annotation.db.staging import MAX_REPORTED_CONFLICTS, Row, StagingTable, create_staging_table
from annotation.files import (
    DEFAULT_OPTIONS,
    ChunkedTable,
    ReadOptions,
    Source,
    Table,
    format_list,
    normalize_name,
    read_chunks,
)
from annotation.pool.models import Hypothesis, Origin, Sample, VerifiedBy
from annotation.pool.validation import clean_contrast, clean_hypothesis, clean_sample, clean_words
from inference.errors import InputError

SAMPLE_COLUMNS = ("text", "label", "kind", "verified_by", "origin", "written_by", "source")
HYPOTHESIS_COLUMNS = (
    "contrast",
    "forbidden_words",
    "tags",
    "retired",
    "hypothesis_origin",
    "hypothesis_written_by",
    "hypothesis_source",
)
COLUMNS = ("hypothesis", *SAMPLE_COLUMNS, *HYPOTHESIS_COLUMNS)
PAPER_COLUMNS = ("prompt", "completion")
STAGED_COLUMNS = {"entry": "integer", **dict.fromkeys(SAMPLE_COLUMNS, "text"), "label": "boolean"}

BOOLEANS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "positive"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", "negative"), False),
}
KINDS, ORIGINS, VERIFIERS = (
    {normalize_name(value): value for value in choices.values}
    for choices in (Sample.Kind, Origin, VerifiedBy)
)
PAPER_LINE = re.compile(r"^Group ([AB]):(.*)$", re.MULTILINE)
PREDICATE = re.compile(r"[a-z]+s [^.!?]*")


class SampleRow(NamedTuple):
    text: str
    label: bool | None
    kind: str
    verified_by: str
    origin: str
    written_by: str
    source: str


@dataclass
class Entry:
    """A hypothesis, with the values that the file gives for its fields."""

    index: int  # From 0, in the file's order. Its staged samples carry it.
    text: str
    values: dict[str, Any] = field(default_factory=dict)


@dataclass
class PoolFile:
    name: str
    samples: StagingTable
    notes: list[str]
    stored_wordings: list[str]  # Retired ones first.
    entries: dict[str, Entry] = field(default_factory=dict)  # By wording.
    error_count: int = 0
    errors: dict[int, str] = field(default_factory=dict)  # The first few, by their position in the file.

    def __post_init__(self) -> None:
        self._exact_wordings = set(self.stored_wordings)
        self._wording_by_lowercase = {text.lower(): text for text in self.stored_wordings}

    def get_or_add_entry(self, hypothesis: str, *, is_case_sensitive: bool = False) -> Entry:
        """Return the entry for this wording or, failing that, for one that differs only in letter case."""
        text = clean_hypothesis(hypothesis)
        closest_wording = self._wording_by_lowercase.setdefault(text.lower(), text)
        if not (is_case_sensitive or text in self._exact_wordings or text in self.entries):
            text = closest_wording
        return self.entries.setdefault(text, Entry(len(self.entries), text))

    def record_error(self, table: Table, row: int, error: InputError) -> None:
        self.error_count += 1
        if len(self.errors) < MAX_REPORTED_CONFLICTS:
            self.errors[table.positions[row]] = f"{table.format_location(row)}: {error}"

    def get_first_errors(self, limit: int = MAX_REPORTED_CONFLICTS) -> list[str]:
        return [self.errors[position] for position in sorted(self.errors)[:limit]]


@contextmanager
def parse_pool_file(file: ChunkedTable) -> Iterator[PoolFile]:
    """Yield `file` with its samples staged and its row errors. Raises `InputError` for missing columns."""
    first_chunk = file.get_first_chunk()
    with create_staging_table(STAGED_COLUMNS) as samples:
        wordings = Hypothesis.objects.order_by("retired_at", "pk").values_list("text", flat=True)
        pool = PoolFile(PurePath(file.name).name, samples, [], list(wordings))
        if first_chunk.find_column("hypothesis"):
            _parse_rows(pool, file, first_chunk)
        elif all(first_chunk.find_column(column) for column in PAPER_COLUMNS):
            _parse_paper_prompts(pool, file.to_table())
        else:
            cells = first_chunk.columns if first_chunk.has_header else next(first_chunk.iter_rows())
            raise InputError(
                f"{file.name} needs a column named 'hypothesis', and for samples 'text' and 'label'. "
                f"Its {'columns are' if first_chunk.has_header else 'first row is'} {format_list(cells)}."
            )
        pool.notes[:0] = file.notes
        yield pool


def _parse_rows(pool: PoolFile, file: ChunkedTable, first_chunk: Table) -> None:
    column_names = {column: name for column in COLUMNS if (name := first_chunk.find_column(column))}
    if "label" in column_names and "text" not in column_names:
        raise InputError(f"{file.name} has labels but no column 'text'. It has {format_list(file.columns)}.")
    if unknown := [column for column in file.columns if column not in column_names.values()]:
        pool.notes.append(f"These columns are not read: {format_list(unknown)}.")
    pool.samples.add_rows(row for chunk in file for row in _iter_sample_rows(pool, chunk, column_names))
    duplicates = pool.samples.delete_duplicates("entry, text", "label")
    pool.error_count += duplicates.conflict_count
    message = "An earlier row gives this hypothesis and text another label."
    pool.errors |= {
        position: f"{file.format_location(position)}: {message}" for position in duplicates.conflict_positions
    }
    # A column that is there and empty on every row of a hypothesis clears that field.
    empty: dict[str, Any] = {"contrast": "", "forbidden_words": [], "tags": [], "hypothesis_source": ""}
    cleared = {
        name.removeprefix("hypothesis_"): value for name, value in empty.items() if name in column_names
    }
    for entry in pool.entries.values():
        entry.values = cleared | entry.values
    if duplicate_count := duplicates.row_count - duplicates.conflict_count:
        pool.notes.append(f"Rows that repeat an earlier row count once ({duplicate_count:,} in all).")


def _iter_sample_rows(pool: PoolFile, table: Table, column_names: Mapping[str, str]) -> Iterator[Row]:
    blank = [""] * len(table)
    cells = {
        column: table.get_column(column_names[column]) if column in column_names else blank
        for column in COLUMNS
    }
    if "text" in column_names:
        cells["text"] = table.get_texts(column_names["text"])
    hypothesis_rows = zip(*(cells[column] for column in ("hypothesis", *HYPOTHESIS_COLUMNS)), strict=True)
    sample_rows = zip(*(cells[column] for column in SAMPLE_COLUMNS), strict=True)
    # Most rows repeat the hypothesis cells of an earlier row.
    entry_cache: dict[tuple[str, ...], Entry] = {}
    for row, (hypothesis_cells, sample_cells) in enumerate(zip(hypothesis_rows, sample_rows, strict=True)):
        try:
            if hypothesis_cells not in entry_cache:
                # An export states the origin, and its labels are verdicts on exactly its wording.
                entry = pool.get_or_add_entry(
                    hypothesis_cells[0], is_case_sensitive=bool(cells["hypothesis_origin"][row])
                )
                entry_cache[hypothesis_cells] = _merge_values(entry, *hypothesis_cells[1:])
            if sample_cells[0] or sample_cells[1]:
                yield (
                    table.positions[row],
                    entry_cache[hypothesis_cells].index,
                    *_parse_sample(pool.name, "source" in column_names, *sample_cells),
                )
        except InputError as error:
            pool.record_error(table, row, error)


def _merge_values(
    entry: Entry,
    contrast: str,
    forbidden: str,
    tags: str,
    retired: str,
    origin: str,
    written_by: str,
    source: str,
) -> Entry:
    values = {
        "contrast": clean_contrast(contrast, entry.text),
        "forbidden_words": clean_words([forbidden], "forbidden words"),
        "tags": clean_words([tags], "tags"),
        "retired": _parse_choice(retired, BOOLEANS, "retired"),
        "origin": _parse_choice(origin, ORIGINS, "hypothesis_origin"),
        "written_by": written_by,
        "source": source,
    }
    for name, value in values.items():
        if value not in (None, "", []) and entry.values.setdefault(name, value) != value:
            raise InputError(f"An earlier row gives {entry.text!r} another value for {name!r}.")
    return entry


def _parse_sample(file_name: str, has_source: bool, *cells: str) -> SampleRow:
    text, label_cell, kind, verified_by, origin, written_by, source = cells
    label = _parse_choice(label_cell, BOOLEANS, "label")
    return SampleRow(
        clean_sample(text),
        label,
        _parse_choice(kind, KINDS, "kind") or ("contrast" if label is False else "positive"),
        "" if label is None else _parse_choice(verified_by, VERIFIERS, "verified_by") or "source",
        _parse_choice(origin, ORIGINS, "origin") or "unknown",
        written_by,
        source if has_source else file_name,
    )


def _parse_choice[T](cell: str, choices: Mapping[str, T], column: str) -> T | None:
    if not cell:
        return None
    value = choices.get(cell)
    if value is None and (value := choices.get(normalize_name(cell) if cell[0] != "-" else cell)) is None:
        allowed = "1 or 0, yes or no, or true or false" if choices is BOOLEANS else format_list(list(choices))
        raise InputError(f"Column {column!r} has {cell[:40]!r}. Use {allowed}.")
    return value


def _parse_paper_prompts(pool: PoolFile, table: Table) -> None:
    """Parse the proposer prompts of Zhong et al. (2022): Group A holds positives, and Group B negatives."""
    blank_count = 0
    wordings: set[tuple[str, str]] = set()
    prompts, completions = map(table.get_column, PAPER_COLUMNS)
    positives = {
        text.strip() for prompt in prompts for group, text in PAPER_LINE.findall(prompt) if group == "A"
    }
    claims = {completion.rstrip(".") for completion in completions}
    samples: dict[tuple[int, str], SampleRow] = {}
    conflicting: set[tuple[int, str]] = set()
    for row, (prompt, completion) in enumerate(zip(prompts, completions, strict=True)):
        try:
            entry = pool.get_or_add_entry(completion)
            if not (lines := PAPER_LINE.findall(prompt)):
                raise InputError("The prompt has no line that starts with 'Group A:' or 'Group B:'.")
            for group, text in lines:
                if not (text := text.strip()):
                    blank_count += 1
                    continue
                # In the published file, most Group B lines are wordings of other hypotheses. They are
                # skipped.
                if text not in positives and (text.rstrip(".") in claims or PREDICATE.fullmatch(text)):
                    wordings.add((entry.text, text))
                    continue
                label, kind = (True, "positive") if group == "A" else (False, "contrast")
                sample = SampleRow(clean_sample(text), label, kind, "source", "model", "", pool.name)
                if samples.setdefault((entry.index, sample.text), sample).label != label:
                    conflicting.add((entry.index, sample.text))
        except InputError as error:
            pool.record_error(table, row, error)
    pool.samples.add_rows(
        (position, key[0], *sample)
        for position, (key, sample) in enumerate(samples.items(), 1)
        if key not in conflicting
    )
    skipped_counts = {
        "Group lines with no text": blank_count,
        "Group B lines that are the wording of a hypothesis, not a sample,": len(wordings),
        "Texts in both groups of one hypothesis": len(conflicting),
    }
    pool.notes += [
        f"{description} are left out ({count:,} in all)."
        for description, count in skipped_counts.items()
        if count
    ]


def read_pool_file(
    source: Source, name: str | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> ChunkedTable:
    return read_chunks(source, name, expect=[*COLUMNS[:3], *PAPER_COLUMNS], options=options)
