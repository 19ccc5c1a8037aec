"""Parse a column of labels, in which a cell holds no label, one label or several."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from annotation.files.cells import format_cell, format_list, normalize_text, parse_structure
from annotation.files.options import NO_SEPARATOR, AmbiguousInputError
from inference.errors import InputError
from inference.text import replace_invalid_characters

# "none" and "-" are absent, since they are common class names.
MISSING_LABELS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "character(0)"})
# Beside these, NA is North America.
_REGION_CODES = frozenset({"eu", "emea", "apac", "latam"})
# "#" is not a separator at the end of a label ("C#"), nor is a comma in a number, (…) or "Yes, often".
_SEPARATORS = {"|": r"\|", ";": ";", "#": r"(?<=\S)#(?=[^\s#,/])", "\n": "\n"}
_SEPARATORS[","] = r"(?<!\b[Yy]es)(?<!\b[Nn]o),(?![^(]{0,200}\)|\d{3}\b)"
_INTERVAL = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")
_LABEL_KEYS = ("choices", "taxonomy", "labels", "label", "name", "title", "value")


@dataclass
class Labels:
    """The labels of one column. Spellings that differ in letter case, spaces or `.0` are merged."""

    description: str  # Such as "column 'team' of a.csv".
    rows: list[tuple[str, ...]]  # Each row's labels; empty where the label is missing.
    names: list[str]  # In the order of their first row.
    notes: list[str]

    def get_name(self, value: str) -> str:
        """Return the label that `value` is a spelling of."""
        if name := {normalize_label(name): name for name in self.names}.get(normalize_label(value)):
            return name
        hint = f"Its values are {format_list(self.names)}" if self.names else "It has no saved values"
        raise InputError(f"No row has {value!r} in {self.description}. {hint}.")


def normalize_label(label: str) -> str:
    """Return the key under which spellings of a label are equal, such as "Spam." and "spam"."""
    label = normalize_text(unicodedata.normalize("NFKC", label))
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$|(?<=[a-z])\.$", r"\1", label)


def parse_labels(cells: list[str], description: str, separator: str, requested: Collection[str]) -> Labels:
    """Parse a column of labels. `description` names it in messages, and `separator` is detected if "".

    A `requested` value is never treated as missing, or split. Raises AmbiguousInputError if the separator
    cannot be determined.
    """
    cell_counts, notes = Counter(cells), []
    keys, requested = set(map(normalize_label, cell_counts)), set(map(normalize_label, requested)) - {""}
    missing_labels = MISSING_LABELS - requested - ({"na"} if _REGION_CODES & keys else set())
    structured_cells, pattern = {}, "(?!)"
    if separator != NO_SEPARATOR and not any(map(_INTERVAL.fullmatch, cell_counts)):
        structured_cells = {
            cell: value for cell in cell_counts if (value := parse_structure(cell)) is not None
        }
    if separator not in ("", NO_SEPARATOR):
        pattern = f"{re.escape(separator)}(?!{re.escape(separator)}|$)"
    elif not (separator or structured_cells) and (
        separator := _detect_separator(cell_counts, description, requested)
    ):
        pattern = _SEPARATORS[separator]
        notes.append(f"In {description}, {separator!r} separates labels. If not, set the separator to none.")
    spellings, spelling_counts = {}, Counter[str]()
    for cell, count in cell_counts.items():
        parts = (
            _iterate_labels(structured_cells[cell]) if cell in structured_cells else re.split(pattern, cell)
        )
        spellings[cell] = [part.strip() for part in parts if normalize_label(part) not in missing_labels]
        spelling_counts.update(dict.fromkeys(spellings[cell], count))
    if missing_markers := [cell for cell in cell_counts if cell and not spellings[cell]]:
        row_count = sum(cell_counts[cell] for cell in missing_markers)
        notes.append(
            f"In {description}, {format_list(missing_markers)} counts as no label ({row_count:,} in all)."
        )
    canonical_spellings = {normalize_label(part): part for part, _ in reversed(spelling_counts.most_common())}
    names = {part: canonical_spellings[normalize_label(part)] for part in spelling_counts}
    rows = {cell: tuple(dict.fromkeys(names[part] for part in parts)) for cell, parts in spellings.items()}
    return Labels(description, [rows[cell] for cell in cells], list(dict.fromkeys(names.values())), notes)


def _iterate_labels(value: object) -> Iterator[str]:
    if isinstance(value, dict) and (key := next((key for key in _LABEL_KEYS if key in value), None)):
        yield from _iterate_labels(value[key])
    elif isinstance(value, list):
        for item in value[2:] if list(map(type, value)) == [int, int, str] else value:  # doccano's spans.
            yield from _iterate_labels(item)
    else:
        yield replace_invalid_characters(format_cell(value))


def _detect_separator(cells: Collection[str], description: str, requested: set[str]) -> str:
    """Return the separator that joins labels, or "". The evidence is a part that is also a whole cell."""
    for separator, pattern in _SEPARATORS.items():
        splits = {
            cell: set(map(normalize_label, re.split(pattern, cell))) - {""}
            for cell in cells
            if separator in cell
        }
        compound_cells = {cell: parts for cell, parts in splits.items() if len(parts) > 1}
        if requested.intersection(map(normalize_label, compound_cells)):
            return ""
        if all(
            re.fullmatch(r"-?\d+,[05]0?", cell) for cell in compound_cells
        ):  # None, or ratings such as 4,5.
            continue
        parts = Counter(chain(*compound_cells.values()))
        standalone_parts = parts.keys() & {
            normalize_label(cell) for cell in cells if cell not in compound_cells
        }
        has_evidence = bool(standalone_parts or parts.keys() & requested) or min(parts.values()) > 1
        # Commas are common inside one label, as in "Paris, Texas" beside "Paris".
        if 2 * len(standalone_parts) > len(parts) if separator == "," else has_evidence:
            return separator
        if has_evidence or separator not in ",\n":
            problem = f"In {description}, {next(iter(compound_cells))[:60]!r} may be one label or several"
            raise AmbiguousInputError(problem, "label_separator", [separator, NO_SEPARATOR])
    return ""
