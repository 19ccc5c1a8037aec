"""The options of the reader, and the error that asks for one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from annotation.files.cells import format_list, normalize_text
from inference.errors import InputError

MAX_HEADER_ROWS = 10
NO_SEPARATOR = "none"
DECIMAL_MARKS = ("point", "comma")

# Shared by the command line, the forms and the REST API.
OPTION_HELP = {
    "header": "Whether the first row contains column names.",
    "header_rows": "The number of header rows: 3 for Qualtrics, 2 for SurveyMonkey, 0 for none.",
    "encoding": "The text encoding, such as utf-8, cp1251 or shift_jis.",
    "sheet": "The workbook's sheet, by name or number, or the file in a ZIP archive.",
    "roles": "The roles whose turns make up the text of a chat log, such as user or user,assistant.",
    "label_separator": f"The separator between several labels in a cell, such as # or ; or '{NO_SEPARATOR}'.",
    "decimal": "The decimal mark in numbers such as 1.234: point or comma.",
}


class AmbiguousInputError(InputError):
    """The file can be read in several ways. Setting `option` to one of `choices` selects one."""

    def __init__(self, problem: str, option: str, choices: Sequence[str]) -> None:
        name, flag = option.replace("_", " "), option.replace("_", "-")
        super().__init__(f"{problem}. Set the {name} option (--{flag}) to one of {format_list(choices)}.")
        self.option, self.choices = option, choices


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The user's overrides of what the reader detects. None or "" means detect. See OPTION_HELP."""

    header: bool | None = None
    header_rows: int | None = None
    encoding: str = ""
    sheet: str = ""
    roles: str = ""
    label_separator: str = ""
    decimal: str = ""

    def __post_init__(self) -> None:
        if self.header_rows is not None:
            if not 0 <= self.header_rows <= MAX_HEADER_ROWS:
                raise InputError(f"header_rows must be from 0 to {MAX_HEADER_ROWS}, not {self.header_rows}.")
            if self.header not in (None, self.header_rows > 0):
                raise InputError(f"header={self.header} contradicts header_rows={self.header_rows}.")
        if self.decimal not in ("", *DECIMAL_MARKS):
            raise InputError(f"decimal must be point or comma, not {self.decimal[:40]!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(f"encoding {self.encoding[:40]!r} is unknown. Try utf-8 or cp1251.") from error

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build options from a form's, a serializer's or a job's data. Other keys are ignored."""
        return cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})


DEFAULT_OPTIONS = ReadOptions()


def select_sheet(titles: Sequence[str], sheet: str, problem: str) -> str:
    """Return the title that `sheet` gives by name or number. `problem` starts the message if it is empty."""
    keys = {str(number): title for number, title in enumerate(titles, 1)}
    if title := (keys | {normalize_text(title): title for title in titles}).get(normalize_text(sheet)):
        return title
    raise AmbiguousInputError(f"There is no sheet {sheet[:40]!r}" if sheet else problem, "sheet", titles)
