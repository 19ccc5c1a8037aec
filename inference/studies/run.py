"""Describe the groups of a `RowGrouping` with the engine."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from inference.describe.engine import check_hypothesis, describe, describe_labels
from inference.describe.options import Options
from inference.describe.results import Comparison, Description
from inference.errors import InputError
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import ModelSet
from inference.studies.formatting import insert_group_names
from inference.studies.grouping import RowGrouping, count_group_sizes
from inference.studies.results import REST_GROUP_NAME, GroupResult
from inference.studies.shortcuts import find_shortcuts
from inference.studies.trends import compute_trends


def describe_all_groups(
    texts: Sequence[str],
    grouping: RowGrouping,
    options: Options,
    models: ModelSet,
    progress: Progress = ignore_progress,
) -> list[GroupResult]:
    """Return the result of each group of `grouping`, computed in this process."""
    if grouping.pair:
        return [_describe_pair(texts, grouping, grouping.pair, options, models, progress)]
    group_results = describe_groups(texts, grouping, list_group_names(grouping), options, models, progress)
    return deduplicate_cluster_names(
        texts, grouping, group_results, options, models, scale_progress(progress, 1, 1)
    )


def list_group_names(grouping: RowGrouping) -> list[str]:
    """Return classes by descending size, and numbered clusters by number."""
    names = [name for name, _ in count_group_sizes(grouping.labels).most_common()]
    if grouping.study_type == "clusters" and all(re.fullmatch(r"-?\d{1,9}", name) for name in names):
        names.sort(key=int)
    return names


def describe_groups(
    texts: Sequence[str],
    grouping: RowGrouping,
    names: Sequence[str],
    options: Options,
    models: ModelSet,
    progress: Progress = ignore_progress,
    reserved_names: Collection[str] = (),
) -> list[GroupResult]:
    """Describe each group in `names` against the rest. No cluster gets a name in `reserved_names`."""
    rows = [row for row, label in enumerate(grouping.labels) if label]
    comparisons = describe_labels(
        [texts[row] for row in rows],
        [grouping.labels[row] for row in rows],
        options,
        models,
        scale_progress(progress, 0, 0.98),
        only=names,
        vectors=[grouping.vectors[texts[row]] for row in rows] if grouping.vectors else None,
        reserved_names=reserved_names,
        units=None if grouping.units is None else grouping.get_units(rows),
    )
    all_names = count_group_sizes(grouping.labels).keys()
    is_binary = len(all_names) == 2 and all(isinstance(label, str) for label in grouping.labels)
    group_results = []
    for name in names:
        against = next(iter(all_names - {name})) if is_binary else REST_GROUP_NAME
        group_result = GroupResult(name, against, map_comparison_rows(comparisons[name], rows, rows))
        # A class with too few texts to compare has no held-out rows.
        if grouping.study_type == "audit" and group_result.comparison.held_out_rows:
            progress(0.98, "Looking for shortcuts")
            group_result = replace(group_result, shortcuts=find_shortcuts(texts, grouping, name, options))
        group_results.append(group_result)
    return group_results


def get_cluster_name(group_result: GroupResult) -> str | None:
    """Return the confirmed description that names a cluster, if it has one."""
    return group_result.best.text if group_result.best and group_result.best.confirmed else None


def deduplicate_cluster_names(
    texts: Sequence[str],
    grouping: RowGrouping,
    group_results: list[GroupResult],
    options: Options,
    models: ModelSet,
    progress: Progress,
) -> list[GroupResult]:
    """Return `group_results` with unique cluster names. Parallel shards can produce duplicates.

    A cluster whose name an earlier one has is described again.
    """
    if grouping.study_type != "clusters":
        return group_results
    results_by_name = {group_result.name: group_result for group_result in group_results}
    reserved_names: set[str] = set()
    duplicates = []
    for group_result in group_results:
        if (cluster_name := get_cluster_name(group_result)) in reserved_names:
            duplicates.append(group_result.name)
        elif cluster_name:
            reserved_names.add(cluster_name)
    for name in duplicates:
        (group_result,) = describe_groups(
            texts, grouping, [name], options, models, progress, frozenset(reserved_names)
        )
        results_by_name[name] = group_result
        reserved_names.update(filter(None, [get_cluster_name(group_result)]))
    for name, group_result in results_by_name.items():
        unconfirmed = [
            description
            for description in group_result.comparison.unconfirmed
            if description.source == "user" or description.text not in reserved_names
        ]
        results_by_name[name] = replace(
            group_result, comparison=replace(group_result.comparison, unconfirmed=unconfirmed)
        )
        reserved_names.update(description.text for description in unconfirmed)
    return list(results_by_name.values())


def check_group_hypothesis(
    hypothesis: str,
    texts: Sequence[str],
    grouping: RowGrouping,
    group_result: GroupResult,
    options: Options,
    models: ModelSet,
    progress: Progress,
    *,
    prior_test_count: int,
) -> Description:
    """Test a user's hypothesis about one group, corrected for `prior_test_count` earlier tests."""
    rows_a, rows_b = grouping.get_group_rows(group_result.name)
    with _insert_group_names_in_errors(group_result.name, group_result.against):
        description = check_hypothesis(
            hypothesis,
            [texts[row] for row in rows_a],
            [texts[row] for row in rows_b],
            options,
            models,
            progress,
            units=grouping.get_unit_pair(rows_a, rows_b),
            prior_test_count=prior_test_count,
        )
    return _map_description_rows(description, {"a": rows_a, "b": rows_b})


def _describe_pair(
    texts: Sequence[str],
    grouping: RowGrouping,
    pair: tuple[str, str],
    options: Options,
    models: ModelSet,
    progress: Progress,
) -> GroupResult:
    rows_a, rows_b = grouping.get_group_rows(pair[0])
    with _insert_group_names_in_errors(*pair):
        comparison = describe(
            [texts[row] for row in rows_a],
            [texts[row] for row in rows_b],
            options,
            models,
            scale_progress(progress, 0, 0.75 if grouping.periods else 1),
            units=grouping.get_unit_pair(rows_a, rows_b),
        )
    group_result = GroupResult(*pair, map_comparison_rows(comparison, rows_a, rows_b))
    if not grouping.periods:
        return group_result
    trends = compute_trends(
        group_result.descriptions, texts, grouping, options, models, scale_progress(progress, 0.75, 1)
    )
    return replace(group_result, trends=trends)


@contextmanager
def _insert_group_names_in_errors(name_a: str, name_b: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (insert_group_names(str(error), name_a, name_b),)
        raise


def map_comparison_rows[Result: Comparison](
    comparison: Result, rows_a: Sequence[int], rows_b: Sequence[int]
) -> Result:
    """Replace each held-out index `i` of group A by `rows_a[i]`, and likewise for group B."""
    rows = {"a": rows_a, "b": rows_b}
    return replace(
        comparison,
        descriptions=[_map_description_rows(description, rows) for description in comparison.descriptions],
        unconfirmed=[_map_description_rows(description, rows) for description in comparison.unconfirmed],
        held_out_rows={
            group: [rows[group][index] for index in indices]
            for group, indices in comparison.held_out_rows.items()
        },
    )


def _map_description_rows(description: Description, rows: Mapping[str, Sequence[int]]) -> Description:
    held_out = [replace(scored, index=rows[scored.group][scored.index]) for scored in description.held_out]
    return replace(description, held_out=held_out)
