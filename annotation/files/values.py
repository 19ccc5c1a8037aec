"""Parse a column of numbers, dates or ordered periods, in the spellings of people and programs."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial

from annotation.files.labels import normalize_label
from annotation.files.options import DECIMAL_MARKS, AmbiguousInputError
from inference.errors import InputError
from inference.studies.period_names import MONTH_NUMBERS

MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "-"}

_DECORATION = str.maketrans("−－．，", "--.,", "$€£¥ '’\u00a0\u202f")
_POINT_NUMBER = re.compile(r"[+-]?(?=\.?\d)(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?([eE][+-]?\d+)?%?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_COMMA_CELL = re.compile(r"(R\$)?[-−€ ]*[\d.]+,(\d\d?|\d{4,})\s*([%€]|[^\W\d]{1,3})?")
_POINT_CELL = re.compile(r"-?\d+\.(\d\d?|\d{4,})|-?0\.\d+")

type FormatLocation = Callable[[int], str]
type Numbers = list[float | None]
type Times = Sequence[date | str | None]

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH_NAME = re.compile(_MONTHS, re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})(?:\.0|[-/.年년] ?(\d\d?)(?:[-/.月월] ?(\d*)\D*)?|(?<=19..|20..)(\d\d))?")
_QUARTER = re.compile(r"(\d{4})[ -]?Q([1-4])|Q([1-4])[ /-]?(\d{4})", re.IGNORECASE)
_WEEKDAY = rf"(?!(?i:{_MONTHS})\D*\d+ \d)[^\W\d]*[\s,.]*"
_YEAR_LAST = re.compile(_WEEKDAY + r"(\d\d?) ?([-/. ]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)\.?(?:[\s,T].*)?")
# Without a month's name or a leading year, dateutil would guess the order for each cell separately.
_YEAR_EARLY = re.compile(r"\D*(?:(?:\d\d?\D+)?\d{4}(?!\d)|(?:19|20)\d{6})")
_TIMESTAMP = re.compile(r"(?:/Date\()?(\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?)(?:(?:[+-]\d{4})?\)/)?")
_ZONE = rf"(?i: ?(?!{_MONTHS})[A-Z]{{1,5}}\b| ?[+-]\d\d:?\d\d|(?<=GMT|UTC)[+-]\d\d?(:\d\d)?)"
_TIME_OF_DAY = re.compile(rf"(?:^|[\sTt_:+-])(?:at )?\d\d?:\d\d(:\d\d([.,]\d+)?)?{_ZONE}*")
_COMPLETE_DATE = re.compile(r"\d{4}|\d[-/.]\w+[-/.]\d")
# One short number with any words around it ("3", "wave 2"), a version ("v1.2"), or such as "2024 h1".
_PERIOD = re.compile(r"\D{0,30}\d{1,3}\D{0,30}|[a-z]+ ?\d+(\.\d+)+|\d{4}\W?[hstp]\d\d?|fy ?\d+(\W?[qhp]\d+)?")
_EXCEL_SERIALS = range(25_569, 73_051)  # 1970 to 2099.


def detect_decimal_comma(cells: Sequence[str], separator: str) -> bool:
    """Return whether a delimited file looks like one from a locale with a decimal comma."""
    has_sign = separator == ";" or any(re.match(r"\d\d?\.\d\d?\.\d{4}\b", cell) for cell in cells)
    return any(map(_COMMA_CELL.fullmatch, cells)) or (has_sign and not any(map(_POINT_CELL.fullmatch, cells)))


def build_number_parser(
    get_chunks: Callable[[], Iterable[tuple[Sequence[str], FormatLocation]]], decimal: str, expect_comma: bool
) -> Callable[[Sequence[str]], Numbers]:
    """Return a parser for any chunk of a column. One decimal mark applies to all of `get_chunks()`."""
    with suppress(ValueError):
        if decimal != "comma" and not expect_comma and all(_parse_floats(cells) for cells, _ in get_chunks()):
            return _parse_floats
    examples: dict[str, str] = {}  # The first cell that needs a "point", a "comma", or is "ambiguous".
    for cells, format_location in get_chunks():
        for cell in dict.fromkeys(cell for cell in cells if cell.lower() not in MISSING_VALUES):
            marks = [
                mark
                for mark in DECIMAL_MARKS
                if decimal in ("", mark) and _parse_number(cell, mark) is not None
            ]
            is_ambiguous = "," in cell or (expect_comma and "." in cell)
            kind = marks[0] if len(marks) == 1 else "ambiguous" if is_ambiguous else "integer"
            if not marks or kind not in examples:
                examples[kind] = f"{format_location(cells.index(cell))}: {cell[:40]!r}"
            if not marks:
                raise InputError(f"{examples[kind]} is not a number.")
    if "point" in examples and "comma" in examples:
        raise InputError(f"{examples['comma']} has a decimal comma, but other rows have a decimal point.")
    if "ambiguous" in examples and examples.keys().isdisjoint(DECIMAL_MARKS):
        problem = f"{examples['ambiguous']} may have a decimal mark or a thousands separator"
        raise AmbiguousInputError(problem, "decimal", DECIMAL_MARKS)
    parse_cell = lru_cache(partial(_parse_number, decimal="comma" if "comma" in examples else "point"))
    return lambda cells: list(map(parse_cell, cells))


def _parse_floats(cells: Sequence[str]) -> Numbers:
    numbers = [float(cell) if cell else None for cell in cells]
    if not math.isfinite(sum(filter(None, numbers))):
        raise ValueError("float() accepts NaN and infinity, which are invalid here.")
    return numbers


def _parse_number(cell: str, decimal: str) -> float | None:
    cell = cell.translate(_DECORATION)
    cell = cell.translate(_SWAP_MARKS) if decimal == "comma" else cell
    cell = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", cell)  # Accountants' negative numbers.
    if not _POINT_NUMBER.fullmatch(cell):
        return None
    number = float(cell.replace(",", "").rstrip("%")) / (100 if cell.endswith("%") else 1)
    return number if math.isfinite(number) else None


def parse_times(cells: list[str], format_location: FormatLocation, day_first: bool | None = None) -> Times:
    """Return the names of ordered periods if the cells differ only in a number or month, or else dates."""
    names, spellings = dict[str, str](), dict[str, str]()
    for cell in (cell for cell in dict.fromkeys(cells) if cell.lower() not in MISSING_VALUES):
        words = re.findall("[a-z]+", key := normalize_label(cell))
        if key not in MONTH_NUMBERS and (not _PERIOD.fullmatch(key) or MONTH_NUMBERS.keys() & words):
            break
        names[cell] = spellings.setdefault(str(MONTH_NUMBERS.get(key, key)), key if key.isdigit() else cell)
    else:
        if len({re.sub(r"-?\d+(\.\d+)*", "0", key) for key in spellings}) == 1:
            return list(map(names.get, cells))
    return parse_dates(cells, format_location, day_first)


def parse_time(value: str, name: str, day_first: bool | None = None) -> date | str | None:
    """Parse one date or period, as `parse_times` does. `name` starts an error message."""
    return parse_times([value.strip()], lambda _: name, day_first)[0]


def parse_dates(cells: list[str], format_location: FormatLocation, day_first: bool | None = None) -> Times:
    """Return each cell's local date, or None if it is missing. One order of day and month applies to all."""

    def build_error(day: str, problem: str) -> InputError:
        cell = next(cell for cell in days if days[cell] == day)
        return InputError(f"{format_location(cells.index(cell))}: {cell[:40]!r} {problem}")

    # Without their times of day, a million timestamps are a few hundred distinct values.
    days = {cell: _remove_time(cell) for cell in dict.fromkeys(cells) if cell.lower() not in MISSING_VALUES}
    distinct_days = list(dict.fromkeys(days.values()))
    if day_first is None:
        matches = list(filter(None, map(_YEAR_LAST.fullmatch, distinct_days)))
        day_first = next(
            (int(match[1]) > 12 for match in matches if max(int(match[1]), int(match[3])) > 12), None
        )
        ambiguous = [
            match[0] for match in matches if int(match[1]) != int(match[3]) and match[2] != "."
        ]  # Dots: day first.
        if day_first is None and ambiguous:
            advice = "Say which in the options (--day-first or --month-first)."
            raise build_error(ambiguous[0], f"may have the day or the month first. {advice}")
    dates: dict[str | None, date | None] = {None: None}
    for day in distinct_days:
        try:
            dates[day] = _parse_date(day, day_first is not False)
        except (ValueError, ArithmeticError) as error:
            raise build_error(day, "is not a date. Write it like 2024-03-31, 2024-03 or 2024.") from error
    return [dates[days.get(cell)] for cell in cells]


def _remove_time(cell: str) -> str:
    if not (match := _TIME_OF_DAY.search(cell)):
        return cell
    # After a complete date, the rest is the time and its zone, in whatever spelling or language.
    before = cell[: match.start()]
    return (before if _COMPLETE_DATE.search(before) else before + cell[match.end() :]).strip(" ,")


def _parse_date(value: str, day_first: bool) -> date:
    if match := _TIMESTAMP.fullmatch(value):
        number = float(match[1].replace(",", "."))
        if int(number) in _EXCEL_SERIALS:
            return date(1899, 12, 30) + timedelta(int(number))
        for units_per_second in (1, 1e3, 1e6, 1e9):
            if 1e8 <= number / units_per_second < 1e10:
                return datetime.fromtimestamp(number // units_per_second, UTC).date()
    with suppress(ValueError):
        return datetime.fromisoformat(value).date()
    if match := _YEAR_FIRST.fullmatch(value):
        return date(int(match[1]), int(match[2] or match[4] or 1), int(match[3] or 1))
    if match := _QUARTER.fullmatch(value):
        return date(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    if match := _YEAR_LAST.fullmatch(value):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = int(match[4]) if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
        return date(year, int(month), int(day))
    from dateutil import parser

    if len(value) > 60 or not (_MONTH_NAME.search(value) or _YEAR_EARLY.match(value)):
        raise ValueError("The value is too long, or its order is ambiguous.")
    if (parsed := parser.parse(value, default=datetime(1, 1, 1), ignoretz=True)).year < 1000:
        raise ValueError("The value has no year.")
    return parsed.date()
