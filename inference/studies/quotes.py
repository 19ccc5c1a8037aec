"""Count and remove the input texts that a result quotes."""

from dataclasses import replace
from typing import Literal

from inference.studies.results import MAP_EXCERPT_LENGTH, StudyResult

ExportFormat = Literal["html", "csv", "json"]

HTML_QUOTE_LIMIT = 3  # texts of each kind under a description


def count_quoted_texts(result: StudyResult, export_format: ExportFormat) -> int:
    """Return the number of distinct texts that an export holds in whole or in part. JSON has all of them."""
    limit = {"html": HTML_QUOTE_LIMIT, "csv": 1, "json": None}[export_format]
    texts: set[str] = set()
    for group_result in result.groups:
        for description in group_result.tested:
            texts.update(description.examples[:limit], description.counter_examples[:limit])
            texts.update(description.misses[:limit] if export_format != "csv" else ())
        for shortcut in group_result.shortcuts:
            texts.update(shortcut.against if export_format == "json" else shortcut.against[:1])
    excerpts = {point.text for point in result.points if point.text and export_format != "csv"}
    return len(texts) + len(excerpts - {text[:MAP_EXCERPT_LENGTH] for text in texts})


def remove_map_texts(result: StudyResult) -> StudyResult:
    """Return `result` without the texts of its map points. The example texts remain."""
    return replace(result, points=[replace(point, text="") for point in result.points])
