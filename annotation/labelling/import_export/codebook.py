"""Reads a codebook from typed lines or a file. It needs no Django, since `differentia label` uses it too."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from annotation.files import ReadOptions, Source, Table, format_cell, format_list, normalize_name, read_table
from annotation.files.cells import parse_structure
from inference.describe.options import check_wording
from inference.errors import InputError
from inference.text import sanitize_text

MAX_CODE_COUNT = 50
MAX_NAME_LENGTH = 200
# For each field of a code, the column names that a codebook file may use.
COLUMN_NAMES = {
    "name": ("name", "code", "label"),
    "hypothesis": ("hypothesis", "hypotheses", "description", "text"),
    "definition": ("definition", "guideline", "description"),
    "yes_examples": ("yes_examples", "yes_example", "examples"),
    "no_examples": ("no_examples", "no_example", "counter_examples"),
}

_NAMED_HYPOTHESIS = re.compile(r"(?P<name>[\w-]+):\s+(?P<hypothesis>.+)")


@dataclass(frozen=True)
class CodeSpec:
    hypothesis: str
    name: str = ""  # The prefix of its output columns. By default, the hypothesis.
    definition: str = ""
    yes_examples: Sequence[str] = ()
    no_examples: Sequence[str] = ()
    location: str = ""  # Where the user wrote it, for error messages.


def parse_typed_codes(text: str) -> list[CodeSpec]:
    """Parse one hypothesis per line. A line may start with a one-word name and a colon."""
    codes = []
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if line:
            match = _NAMED_HYPOTHESIS.fullmatch(line)
            name, hypothesis = match.groups() if match else ("", line)
            codes.append(CodeSpec(hypothesis, name, location=f"Line {number}"))
    return codes


def read_codebook(source: Source) -> list[CodeSpec]:
    """Return the codes in a table, or in a file of one hypothesis per line. They are not validated yet."""
    known_names = [name for names in COLUMN_NAMES.values() for name in names]
    table = read_table(source, expect=known_names)
    if len(table.columns) == 1 and not table.find_column(*known_names):
        if not isinstance(source, str | bytes) and hasattr(source, "seek"):
            source.seek(0)
        table = read_table(source, options=ReadOptions(header=False))
    cells = {field: table.get_column(column) for field, column in _match_columns(table).items()}
    codes = []
    for row in range(len(table)):
        values = {field: column_cells[row] for field, column_cells in cells.items()}
        codes.append(
            CodeSpec(
                values["hypothesis"],
                values.get("name", ""),
                values.get("definition", ""),
                split_examples(values.get("yes_examples", "")),
                split_examples(values.get("no_examples", "")),
                table.format_location(row),
            )
        )
    return codes


def split_examples(cell: str) -> list[str]:
    """Parse a JSON list, or one example per line."""
    structure = parse_structure(cell) if cell.startswith('["') or cell == "[]" else None
    examples = map(format_cell, structure) if isinstance(structure, list) else cell.splitlines()
    return [example.strip() for example in examples if example.strip()]


def validate_codes(codes: Iterable[CodeSpec], existing: Sequence[CodeSpec] = ()) -> list[CodeSpec]:
    """Return `codes` with normalized wording and a name. Raise InputError for the first invalid one."""
    accepted = list(existing)
    for code in codes:
        with prefix_errors(code.location):
            if len(accepted) == MAX_CODE_COUNT:
                raise InputError(f"A codebook has at most {MAX_CODE_COUNT} hypotheses.")
            hypothesis = " ".join(sanitize_text(code.hypothesis, "The hypothesis").split())
            if not hypothesis:
                raise InputError("The hypothesis is empty.")
            check_wording(hypothesis)
            name = " ".join(sanitize_text(code.name, "The name").split()) or hypothesis[:MAX_NAME_LENGTH]
            if len(name) > MAX_NAME_LENGTH:
                raise InputError(f"The name has {len(name):,} characters; the limit is {MAX_NAME_LENGTH}.")
            for field, value in (("hypothesis", hypothesis), ("name", name)):
                if any(normalize_name(getattr(other, field)) == normalize_name(value) for other in accepted):
                    raise InputError(f"The {field} “{value}” is already in the codebook.")
            accepted.append(replace(code, hypothesis=hypothesis, name=name))
    if len(accepted) == len(existing):
        raise InputError("At least one hypothesis is required, such as “asks for a refund”.")
    return accepted[len(existing) :]


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prefix `location` to the message of any InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}" if location else str(error)) from error


def _match_columns(table: Table) -> dict[str, str]:
    if len(table.columns) == 1:
        return {"hypothesis": table.columns[0]}
    columns: dict[str, str] = {}
    for field, names in COLUMN_NAMES.items():
        if (column := table.find_column(*names)) and column not in columns.values():
            columns[field] = column
    if "hypothesis" not in columns:
        raise InputError(
            f"{table.name} has no column 'hypothesis'. Its columns are {format_list(table.columns)}."
        )
    return columns
