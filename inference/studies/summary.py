"""A study as a table, with one row for each description and shortcut."""

from collections.abc import Iterator
from typing import Any

from inference.describe.results import Description
from inference.studies.results import GroupResult, Interval, Shortcut, StudyResult

COLUMNS = (
    *("group", "against", "kind", "description", "confirmed", "accuracy", "accuracy_low", "accuracy_high"),
    *("share_in_group", "share_in_other", "p_value", "example", "counter_example"),
    *("share_in_group_low", "share_in_group_high", "share_in_group_base"),
    *("share_in_other_low", "share_in_other_high", "share_in_other_base"),
    *("exact", "source", "reason", "parent", "overlaps"),
    *("people_accuracy", "people_accuracy_low", "people_accuracy_high", "people_verdicts"),
    *("explained_accuracy", "classifier_accuracy", "detectable_share_larger", "detectable_share_smaller"),
)


def iterate_summary_rows(result: StudyResult) -> Iterator[dict[str, Any]]:
    """Yield rows whose keys are COLUMNS, in order. A value that does not apply is None."""
    for group_result in result.groups:
        larger_share, smaller_share = group_result.comparison.detectable_shares or (None, None)
        section_values = dict.fromkeys(COLUMNS) | {
            "group": group_result.name,
            "against": group_result.against,
            "explained_accuracy": group_result.comparison.explained_accuracy,
            "classifier_accuracy": group_result.comparison.classifier_accuracy,
            "detectable_share_larger": larger_share,
            "detectable_share_smaller": smaller_share,
        }
        for description in group_result.tested:
            yield section_values | _get_description_values(group_result, description)
        for shortcut in group_result.shortcuts:
            yield section_values | _get_shortcut_values(shortcut)


def _get_description_values(group_result: GroupResult, description: Description) -> dict[str, Any]:
    target = group_result.name, description.share_a, description.interval_a, description.base_a
    reference = group_result.against, description.share_b, description.interval_b, description.base_b
    if description.group == "b":
        target, reference = reference, target
    values = {
        "group": target[0],
        "against": reference[0],
        "kind": "description",
        "description": description.text,
        "confirmed": description.confirmed,
        **_get_estimate_values("accuracy", description.accuracy, description.interval),
        **_get_share_values("share_in_group", *target[1:]),
        **_get_share_values("share_in_other", *reference[1:]),
        "p_value": description.p_value,
        "example": next(iter(description.examples), None),
        "counter_example": next(iter(description.counter_examples), None),
        "exact": description.exact,
        "source": description.source,
        "reason": description.reason or None,
        "parent": description.parent,
        "overlaps": "; ".join(f"{text}: {value:.2f}" for text, value in description.overlaps.items()) or None,
    }
    if measurements := group_result.people.get(description.text):
        largest = max(measurements, key=lambda measurement: measurement.decided_count)
        values |= _get_estimate_values("people_accuracy", largest.accuracy, largest.interval)
        values["people_verdicts"] = largest.decided_count
    return values


def _get_shortcut_values(shortcut: Shortcut) -> dict[str, Any]:
    return {
        "kind": "shortcut",
        "description": shortcut.text,
        "confirmed": True,
        "accuracy": shortcut.accuracy,
        **_get_share_values("share_in_group", shortcut.share, shortcut.interval, shortcut.base),
        **_get_share_values(
            "share_in_other", shortcut.share_rest, shortcut.interval_rest, shortcut.base_rest
        ),
        "p_value": shortcut.p_value,
        "counter_example": next(iter(shortcut.against), None),
        "exact": True,
    }


def _get_share_values(
    column: str, share: float, interval: Interval | None, base: int | None
) -> dict[str, Any]:
    return _get_estimate_values(column, share, interval) | {f"{column}_base": base}


def _get_estimate_values(column: str, value: float, interval: Interval | None) -> dict[str, Any]:
    low, high = interval or (None, None)
    return {column: value, f"{column}_low": low, f"{column}_high": high}
