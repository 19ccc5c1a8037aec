"""Summarize each column of an upload, and preselect the columns of a study from those summaries."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NotRequired, TypedDict

from annotation.files import ChunkedTable, Table
from annotation.files.options import NO_SEPARATOR
from annotation.files.table import get_mean_word_count
from inference.errors import InputError
from inference.studies.grouping import MAX_GROUPS
from inference.studies.results import StudyType

MAX_LABEL_LENGTH = 200
MAX_DISTINCT_CELLS = 10 * MAX_GROUPS  # A column with more does not hold labels.

# These match the lower-case words of a column's name.
_ID_NAME = re.compile(
    r"(\b(ids?|uuid|guid|key|index|idx|no|nr|number|phone|zip|rowid|userid)|#)$|^unnamed|^$"
)
_PERIOD_NAME = re.compile(
    r"date|datum|stamp|\b(at|day|week|month|quarter|year|period|wave|round|sprint)\b|^time$"
)
_TIME_NAME = re.compile(rf"{_PERIOD_NAME.pattern}|time|created|\bts\b")
_SCORE_NAME = re.compile(r"score|rating|stars|satisf|recommend|\b(nps|csat)\b")
_LABEL_NAME = re.compile(r"\b(labels?|group|class|category|choices|accept|cluster|segment|team|topic)\b")
_METADATA_NAME = re.compile(r"\b(duration|progress|latitude|longitude|time|finished|status|by|annotator)\b")

type ColumnKind = Literal["text", "date", "number", "other"]


class ColumnProfile(TypedDict):
    name: str
    title: NotRequired[str]  # A survey question's wording.
    kind: ColumnKind
    values: list[str]  # The labels, in the order of their first row. Empty if there are too many.


def build_profiles(table: ChunkedTable) -> list[ColumnProfile]:
    """Return the profile of each column of `table`. Exactly one has the kind "text"."""
    sample, first_chunk = table.sample_rows(), table.get_first_chunk()
    text_column = _select_text_column(sample)
    cell_counts: list[Counter[str]] = [Counter() for _ in table.columns]
    for chunk in table:
        for counts, cells in zip(cell_counts, chunk.cells, strict=True):
            if len(counts) <= MAX_DISTINCT_CELLS:
                counts.update(cells)
    profiles = []
    for name, counts in zip(table.columns, cell_counts, strict=True):
        kind = "text" if name == text_column else _detect_kind(sample, name, first_chunk.get_column(name))
        labels = _get_labels(counts, len(table), sample.options.label_separator)
        profiles.append(ColumnProfile(name=name, kind=kind, values=labels))
        if name in sample.titles:
            profiles[-1]["title"] = sample.titles[name]
    return profiles


def suggest_column(profiles: Sequence[ColumnProfile], study_type: StudyType) -> str:
    """Return the column to preselect beside the texts, or "". An id column is never suggested."""
    ranks = {}
    for profile in profiles:
        name, label_count = _split_words(profile["name"]), len(profile["values"])
        if profile["kind"] == "text" or _ID_NAME.search(name):
            continue
        wording = f"{name} {profile.get('title', '').lower()}"
        is_metadata = bool(_METADATA_NAME.search(name))
        if (study_type == "clusters" and name == "cluster") or (
            study_type == "shift" and profile["kind"] == "date"
        ):
            ranks[profile["name"]] = (not _TIME_NAME.search(name), False, 0)
        elif study_type == "score" and profile["kind"] == "number" and label_count != 1:
            ranks[profile["name"]] = (not _SCORE_NAME.search(wording), is_metadata, 0)
        elif study_type in ("compare", "audit") and label_count > 1:
            is_label = bool(_LABEL_NAME.search(wording))
            rank = (not is_label, is_metadata or profile["kind"] == "date", label_count)
            ranks[profile["name"]] = (False, False, 0) if name == "file" else rank
    return min(ranks, key=ranks.__getitem__, default="")


def _split_words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _select_text_column(sample: Table) -> str:
    with suppress(InputError):
        return sample.detect_text_column()
    # The mean over all rows, so that a rarely filled column of long texts does not win.
    word_counts = [get_mean_word_count(cells) * sum(map(bool, cells)) for cells in sample.cells]
    return sample.columns[word_counts.index(max(word_counts))]


def _detect_kind(sample: Table, column: str, first_cells: list[str]) -> ColumnKind:
    name, cells = _split_words(column), list(filter(None, sample.get_column(column)))
    has_time_name = bool(_TIME_NAME.search(name))
    is_counter = len(first_cells) > 5 and first_cells[0].isdecimal() and len(first_cells[0]) < 19
    is_counter = is_counter and all(cell == str(n) for n, cell in enumerate(first_cells, int(first_cells[0])))
    if (
        not cells
        or _ID_NAME.search(name)
        or (is_counter and not has_time_name and not _SCORE_NAME.search(name))
    ):
        return "other"
    cells = cells[:: max(1, len(cells) // 100)]
    table = Table("", ["cells"], [cells], range(len(cells)))
    for day_first in (True, False):
        with suppress(InputError):
            times = list(filter(None, table.get_times(1, day_first)))
            # Ordered periods and Excel serials are indistinguishable from other numbers, except by name.
            needs_name = any(isinstance(time, str) for time in times) or re.fullmatch(
                r"\d{5}([.,]\d+)?", cells[0]
            )
            is_plausible = all(isinstance(time, str) or 1900 <= time.year <= 2100 for time in times)
            if times and is_plausible and (not needs_name or _PERIOD_NAME.search(name)):
                return "date"
    for decimal in ("point", "comma"):
        with suppress(InputError):
            if any(table.get_numbers(1, decimal)):
                return "number"
    return "other"


def _get_labels(cell_counts: Counter[str], row_count: int, separator: str) -> list[str]:
    if len(cell_counts) > MAX_DISTINCT_CELLS or max(map(len, cell_counts)) > 10 * MAX_LABEL_LENGTH:
        return []
    # Scaled counts are enough to choose the most common spelling.
    cells = [cell for cell, count in cell_counts.items() for _ in range(1 + 1000 * count // row_count)]
    table = Table("", ["cells"], [cells], range(len(cells)))
    try:
        labels = table.get_labels(1, separator).names
    except InputError:  # A study of this column asks for the separator.
        labels = table.get_labels(1, NO_SEPARATOR).names
    is_label_column = len(labels) <= min(MAX_GROUPS, max(2, row_count / 2))
    return labels if is_label_column and max(map(len, labels), default=0) <= MAX_LABEL_LENGTH else []
