"""Convert a study result to the files that commands write and downloads send."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from annotation.files import deduplicate_names, iter_csv_chunks
from annotation.files.write import Rows
from annotation.studies.core.inputs import StudyInput
from inference.describe.exact import parse_rule
from inference.describe.groups import get_duplicate_key
from inference.describe.results import HOLDS
from inference.studies.grouping import format_label, unpack_label
from inference.studies.quotes import count_quoted_texts
from inference.studies.report import render_report
from inference.studies.results import RowLabel, StudyResult
from inference.studies.summary import COLUMNS, iterate_summary_rows

CONTENT_TYPES = {"html": "text/html", "csv": "text/csv", "json": "application/json"}


def export_chunks(result: StudyResult, export_format: str, title: str = "") -> Iterable[bytes]:
    """Return the bytes of `result` in `export_format`, a key of CONTENT_TYPES. `title` applies to HTML."""
    if export_format == "csv":
        return iter_csv_chunks(COLUMNS, (list(row.values()) for row in iterate_summary_rows(result)))
    document = (
        render_report(result, title)
        if export_format == "html"
        else json.dumps(serialize_study(result), indent=2)
    )
    return [document.encode()]


def serialize_study(result: StudyResult) -> dict[str, Any]:
    """Return the result as JSON, without the indices of held-out rows, which only later jobs need."""
    data = result.to_dict()
    for group in data["groups"]:
        del group["held_out_rows"]
        for description in group["descriptions"] + group["unconfirmed"]:
            del description["held_out"]
    return data | {"text_count": count_quoted_texts(result, "json")}


def export_cluster_rows(
    result: StudyResult, study_input: StudyInput, labels: Sequence[RowLabel]
) -> tuple[list[str], Rows]:
    """Return the input's columns and rows, with each text's cluster and that cluster's name."""
    names = result.names
    values = (
        (format_label(label), "; ".join(names.get(name, "") for name in unpack_label(label)))
        for label in labels
    )
    return _append_columns(study_input, ["cluster", "cluster_name"], values)


def export_scored_rows(
    result: StudyResult,
    study_input: StudyInput,
    labels: Sequence[RowLabel],
    description: str,
    scores: Sequence[float],
) -> tuple[list[str], Rows]:
    """Return the input's columns and rows, with each text's score, group and side of the split.

    `held_out` marks the texts that were not used to find `description`. `study_group` is empty for a
    text that no share counts, so that an exact rule's shares can be recomputed from the file.
    """
    if study_input.config.deduplicate:
        labels = _clear_duplicate_labels(study_input.texts, labels)
    group_results = [item for item in result.groups if description in (tested.text for tested in item.tested)]
    held_out_sets = [
        {row for rows in group_result.comparison.held_out_rows.values() for row in rows}
        for group_result in group_results or result.groups
        if group_result.comparison.held_out_rows
    ]
    held_out_rows = set.intersection(*held_out_sets) if held_out_sets else set()
    values = (
        (
            round(score, 4),
            _format_boolean(score >= HOLDS),
            _format_boolean(row in held_out_rows),
            format_label(label),
        )
        if text
        else (None,) * 4
        for row, (text, score, label) in enumerate(zip(study_input.texts, scores, labels, strict=True))
    )
    return _append_columns(study_input, [f"score: {description}", "fits", "held_out", "study_group"], values)


def export_shortcut_errors(
    result: StudyResult, study_input: StudyInput, labels: Sequence[RowLabel]
) -> tuple[list[str], Rows]:
    """Return the rows that have a shortcut's feature but not its class. Row numbers start at 1."""

    def iterate_rows() -> Iterator[tuple[object, ...]]:
        for group_result in result.groups:
            for shortcut in group_result.shortcuts:
                if (rule := parse_rule(shortcut.text)) is None:
                    continue  # a stored result can name a rule that no longer exists
                for row, text, label in zip(study_input.source_rows, study_input.texts, labels, strict=True):
                    if label and group_result.name not in unpack_label(label) and rule(text):
                        yield row + 1, text, format_label(label), shortcut.text, group_result.name

    return ["row", "text", "label", "shortcut", "points_to"], iterate_rows()


def _clear_duplicate_labels(texts: Sequence[str], labels: Sequence[RowLabel]) -> list[RowLabel]:
    """Return `labels`, with "" for each text that repeats an earlier one with the same label."""
    first_rows: dict[tuple[str, RowLabel], int] = {}
    return [
        label if first_rows.setdefault((get_duplicate_key(text), label), row) == row else ""
        for row, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]


def _append_columns(
    study_input: StudyInput, names: Sequence[str], text_values: Iterable[Sequence[object]]
) -> tuple[list[str], Rows]:
    """Return one row for each text: its source row, with its sentence if texts were split, and its values."""
    table, config = study_input.tables[0], study_input.config
    columns = [study_input.select_by_text(cells) for cells in table.cells]
    if config.sentences:
        columns[table.get_column_index(config.text)] = study_input.texts
    rows = ((*cells, *values) for cells, values in zip(zip(*columns, strict=True), text_values, strict=True))
    return deduplicate_names([*table.columns, *names]), rows


def _format_boolean(value: bool) -> str:
    return "yes" if value else "no"
