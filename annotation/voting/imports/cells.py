"""Parsing that the importers of questions and of votes share."""

from collections.abc import Callable, Collection, Sequence

from annotation.files import ChunkedTable, Table, format_list, normalize_name, normalize_text
from annotation.voting.kinds import get_choice_label

type CountRecorder = Callable[[str, int], None]
"""Adds to a named count of the import. Call it in the transaction that stores the counted rows."""

_BOOLEAN_SYNONYMS = {"true": "yes", "false": "no", "y": "yes", "n": "no", "1": "yes", "0": "no"}


def get_optional_column(table: Table, *names: str) -> list[str]:
    """Return the cells of the first of `names` that `table` has, or empty cells."""
    column = table.find_column(*names)
    return table.get_column(column) if column else [""] * len(table)


def parse_choice(kind: str, choices: Sequence[str], cell: str) -> str:
    """Return the choice whose value or label matches `cell` case-insensitively, or else `cell` itself."""
    if cell in choices:
        return cell
    choices_by_name = {
        normalize_text(name): choice
        for choice in choices
        for name in (get_choice_label(kind, choice), choice)
    }
    name = normalize_text(cell)
    return choices_by_name.get(name) or choices_by_name.get(_BOOLEAN_SYNONYMS.get(name, "")) or cell


def report_unread_columns(file: ChunkedTable, read_columns: Collection[str]) -> None:
    """Add a note to `file` that lists its columns outside `read_columns`."""
    known_names = set(map(normalize_name, read_columns))
    if unread_columns := [column for column in file.columns if normalize_name(column) not in known_names]:
        file.notes.append(f"These columns are not read: {format_list(unread_columns)}.")
