"""Assign rows to groups. This is the first step of every study type, and the later steps are shared."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from inference.errors import InputError
from inference.studies.results import REST_GROUP_NAME, MapPoint, RowLabel, StudyType

MAX_GROUPS = 256


@dataclass(frozen=True)
class RowGrouping:
    """Each row's group, and what was computed while the groups were assigned."""

    study_type: StudyType
    labels: Sequence[RowLabel]
    pair: tuple[str, str] | None = None  # two groups to compare; otherwise each is compared with the rest
    notes: list[str] = field(default_factory=list)
    periods: list[str] = field(default_factory=list)  # each row's period, in a shift
    points: list[MapPoint] = field(default_factory=list)
    vectors: Mapping[str, Any] = field(default_factory=dict)  # by text, if clustering embedded all of them
    units: Sequence[int] | None = None  # each row's unit id; None if rows are independent

    def get_group_rows(self, name: str) -> tuple[list[int], list[int]]:
        """Return the indices of the rows of group `name`, and of the rows that it is compared with."""
        target_rows, reference_rows = [], []
        other_name = self.pair[name == self.pair[0]] if self.pair else None
        for row, names in enumerate(map(unpack_label, self.labels)):
            if name in names:
                target_rows.append(row)
            if other_name in names or (names and name not in names):
                reference_rows.append(row)
        return target_rows, reference_rows

    def get_units(self, rows: Sequence[int]) -> list[int]:
        """Return the unit id of each of `rows`. Without units, each row is its own."""
        return list(rows) if self.units is None else [self.units[row] for row in rows]

    def get_unit_pair(
        self, rows_a: Sequence[int], rows_b: Sequence[int]
    ) -> tuple[list[int], list[int]] | None:
        """Return the engine's `units` argument for two groups."""
        return None if self.units is None else (self.get_units(rows_a), self.get_units(rows_b))


def unpack_label(label: RowLabel) -> tuple[str, ...]:
    """Return the names of the groups in `label`."""
    return label if isinstance(label, tuple) else (label,) if label else ()


def pack_label(names: Sequence[str]) -> RowLabel:
    """Return the label of a row that belongs to the groups in `names`."""
    return tuple(names) if len(names) > 1 else "".join(names)


def format_label(label: RowLabel) -> str:
    """Return `label` as an export's cell."""
    return "; ".join(unpack_label(label))


def count_group_sizes(labels: Iterable[RowLabel]) -> Counter[str]:
    """Return the number of rows in each group."""
    return Counter(name for label in labels for name in unpack_label(label))


def label_rows[Label: RowLabel](
    texts: Sequence[str], values: Sequence[Label], column_role: str, notes: list[str]
) -> list[Label | str]:
    """Return `values`, with "" for each row that lacks a text or a value, and append a note on those rows."""
    labels: list[Label | str] = [value if text else "" for text, value in zip(texts, values, strict=True)]
    if not any(labels):
        raise InputError(f"No row has both a text and a {column_role}.")
    if missing_count := labels.count(""):
        notes.append(f"Rows without a text or a {column_role} were left out ({missing_count:,}).")
    return labels


def group_by_label(texts: Sequence[str], groups: Sequence[RowLabel], a: str, b: str | None) -> RowGrouping:
    """Compare the rows labelled `a` with those labelled `b`, or with all other labelled rows."""
    notes: list[str] = []
    labels = label_rows(texts, groups, "group", notes)
    if a == b:
        raise InputError(f"Both groups are {a!r}. Parameters 'a' and 'b' must differ.")
    if b is None:
        other_labels = {label for label in set(labels) if label and a not in unpack_label(label)}
        if not other_labels:
            raise InputError(f"Every row is in the group {a!r}, so there is nothing to compare it with.")
        other_names = count_group_sizes(other_labels)
        b = (
            next(iter(other_names))
            if len(other_names) == 1
            else "the others"
            if a == REST_GROUP_NAME
            else REST_GROUP_NAME
        )
        labels = [b if label in other_labels else a if label else "" for label in labels]
    else:
        labels = [pack_label([name for name in (a, b) if name in unpack_label(label)]) for label in labels]
        if shared_count := labels.count((a, b)):
            notes.append(f"Rows with both labels count in both groups ({shared_count:,}).")
    return RowGrouping("compare", labels, (a, b), notes)


def group_by_score(texts: Sequence[str], scores: Sequence[float | None], score_name: str = "") -> RowGrouping:
    """Compare the rows with the highest scores with those with the lowest."""
    from inference.describe.groups import split_by_score  # imports numpy, which `--help` must not

    notes: list[str] = []
    row_labels = label_rows(texts, ["" if score is None else "yes" for score in scores], "score", notes)
    row_scores = {
        str(row): score for row, score in enumerate(scores) if row_labels[row] and score is not None
    }
    high_rows, low_rows = split_by_score(list(row_scores), list(row_scores.values()))
    high_threshold, low_threshold = (
        min(map(row_scores.__getitem__, high_rows)),
        max(map(row_scores.__getitem__, low_rows)),
    )
    suffix = f" {score_name}" if score_name else ""
    pair = (f"high{suffix} ({high_threshold:.4g} or more)", f"low{suffix} ({low_threshold:.4g} or less)")
    labels = [""] * len(texts)
    for name, rows in zip(pair, (high_rows, low_rows), strict=True):
        for row in rows:
            labels[int(row)] = name
    return RowGrouping("score", labels, pair, notes)


def group_by_class(
    study_type: StudyType, texts: Sequence[str], classes: Sequence[RowLabel], column_role: str
) -> RowGrouping:
    """Compare each class with the rest. A row with several labels belongs to each of those classes."""
    notes: list[str] = []
    labels = label_rows(texts, classes, column_role, notes)
    validate_group_count(labels, column_role)
    return RowGrouping(study_type, labels, notes=notes)


def validate_group_count(labels: Sequence[RowLabel], column_role: str) -> None:
    """Raise InputError unless `labels` has from 2 to MAX_GROUPS groups."""
    sizes = count_group_sizes(labels)
    if len(sizes) < 2:
        raise InputError(
            f"Every row has the {column_role} {next(iter(sizes))[:40]!r}. At least two are needed."
        )
    if len(sizes) > MAX_GROUPS:
        raise InputError(
            f"There are {len(sizes):,} different {column_role}s, and the limit is {MAX_GROUPS}. "
            "Is this the right column?"
        )
