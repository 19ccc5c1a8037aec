from collections.abc import Iterable
from typing import Any

from annotation.studies.core.config import CompareConfig, ScoreConfig
from annotation.studies.core.inputs import prepare_group_tables
from annotation.studies.core.pipeline import run_study
from differentia.api.columns import TEXT_COLUMN, build_table, to_list
from differentia.api.study_functions import UNIT_PARAMETERS, add_study_keywords, run_on_columns
from inference.errors import InputError
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet, current_models
from inference.studies.renderable import NamedComparison
from inference.studies.run import map_comparison_rows

GROUP_NAMES = ("Group A", "Group B")


@add_study_keywords(CompareConfig, exclude=["label_separator"])
def describe(
    group_a: Iterable[str],
    group_b: Iterable[str] | None = None,
    *,
    scores: Iterable[float] | None = None,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
    **options: Any,
) -> NamedComparison:
    """Say how the texts of `group_a` differ from those of `group_b`. Both are lists or pandas columns.

    `unit` and `pair` take two columns of ids, one for each group, and `pair=True` pairs the texts by index.
    With `scores` in place of `group_b`, say how the texts with a high score differ from those with a low one;
    `unit` and `pair` then take one column. Input that cannot be compared raises `InputError`, a `ValueError`.
    """
    if options.get("pair") is False:
        del options["pair"]
    if scores is not None and group_b is None:
        numbers = [
            int(score) if isinstance(score, bool) else score for score in to_list(scores, "The scores")
        ]
        options["decimal"] = "point"
        result = run_on_columns(ScoreConfig, group_a, "score", numbers, options, models, progress)
        return NamedComparison.from_study(result)
    if group_b is None or scores is not None:
        raise InputError("Give either a second group of texts or scores for the first.")

    groups = [to_list(texts, name) for texts, name in zip((group_a, group_b), GROUP_NAMES, strict=True)]
    unit_ids = {
        name: _get_unit_ids(name, options[name], groups)
        for name in UNIT_PARAMETERS
        if options.get(name) is not None
    }
    config = CompareConfig.from_values(options | {name: name for name in unit_ids} | {"text": TEXT_COLUMN})
    tables = {
        name: build_table(name, groups[index], {column: ids[index] for column, ids in unit_ids.items()})
        for index, name in enumerate(GROUP_NAMES)
    }
    study_input = prepare_group_tables(tables, config)
    comparison = NamedComparison.from_study(run_study(study_input, models or current_models(), progress))
    # A study numbers the rows of both groups consecutively, and a comparison numbers each group from 0.
    rows_b = [row - len(groups[0]) for row in study_input.source_rows]
    return map_comparison_rows(comparison, study_input.source_rows, rows_b)


def _get_unit_ids(parameter: str, value: Any, groups: list[list[str]]) -> list[Iterable[Any]]:
    """Return the ids that `unit` or `pair` gives to the texts of each group."""
    if parameter == "pair" and value is True:
        if len(groups[0]) != len(groups[1]):
            raise InputError(
                f"pair=True needs groups of equal length, not {len(groups[0]):,} and {len(groups[1]):,}."
            )
        return [range(len(texts)) for texts in groups]
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError(f"Parameter {parameter!r} takes two columns of ids: (ids_of_a, ids_of_b).")
    return list(value)
