"""Assign a study's texts to groups, as its config specifies."""

from collections.abc import Sequence
from dataclasses import replace

from annotation.files import format_list, parse_time
from annotation.studies.core.config import (
    ClustersConfig,
    CompareConfig,
    LabelledConfig,
    ScoreConfig,
    ShiftConfig,
)
from annotation.studies.core.inputs import StudyInput
from inference.describe.groups import MIN_TEXTS, get_duplicate_key
from inference.errors import InputError
from inference.progress import Progress
from inference.runtime import ModelSet
from inference.studies.clustering import add_map, group_by_cluster, validate_cluster_count
from inference.studies.grouping import RowGrouping, group_by_class, group_by_label, group_by_score, pack_label
from inference.studies.periods import group_by_time


def create_grouping(study_input: StudyInput, models: ModelSet, progress: Progress) -> RowGrouping:
    """Return each text's group. Only clustering loads a model. Raises InputError for unusable input."""
    config, texts = study_input.config, study_input.texts
    seed = config.build_options().seed
    if not isinstance(config, ClustersConfig):
        grouping = _group_without_models(study_input)
    elif config.column:
        grouping = add_map(texts, _group_without_models(study_input), seed, models, progress)
    else:
        grouping = replace(group_by_cluster(texts, config.k, seed, models, progress), units=study_input.units)
    table_notes = [note for table in study_input.tables for note in table.notes]
    return replace(grouping, notes=list(dict.fromkeys(table_notes + grouping.notes)))


def validate_input(study_input: StudyInput) -> None:
    """Raise the InputError that `create_grouping` would, without loading a model."""
    if isinstance(study_input.config, ClustersConfig) and not study_input.config.column:
        validate_cluster_count(study_input.texts, study_input.config.k)
    else:
        _group_without_models(study_input)


def _group_without_models(study_input: StudyInput) -> RowGrouping:
    grouping, values = _assign_groups(study_input)
    grouping = replace(grouping, units=study_input.units)
    if grouping.pair:
        _validate_pair(study_input, grouping, grouping.pair)
    for index, (text, value) in enumerate(zip(study_input.texts, values, strict=True)):
        if not text or value in (None, ""):
            # `label_rows` wrote the first note, which counts these rows.
            grouping.notes[0] += f" The first is at {study_input.format_location(index)}."
            break
    return grouping


def _assign_groups(study_input: StudyInput) -> tuple[RowGrouping, Sequence[object]]:
    """Return the grouping, and each text's value of the config's `column`."""
    config, texts, table = study_input.config, study_input.texts, study_input.tables[0]
    if study_input.groups is not None:
        names = list(dict.fromkeys(study_input.groups))
        return group_by_label(texts, study_input.groups, *names), study_input.groups
    if not config.column:
        raise InputError(f"Parameter 'column' is required: say which column holds the {config.column_role}.")
    if isinstance(config, ScoreConfig):
        scores = study_input.select_by_text(table.get_numbers(config.column, config.decimal or ""))
        return group_by_score(texts, scores, config.column if table.has_header else ""), scores
    if isinstance(config, ShiftConfig):
        times = study_input.select_by_text(table.get_times(config.column, config.day_first))
        since = parse_time(config.since, "The start of the later period", config.day_first)
        units = None if study_input.units is None else list(map(str, study_input.units))
        return group_by_time(texts, times, config.period, since, config.build_options().seed, units), times

    assert isinstance(config, LabelledConfig)
    requested = [config.a, config.b] if isinstance(config, CompareConfig) else []
    labels = table.get_labels(config.column, config.label_separator, requested)
    text_labels = study_input.select_by_text(list(map(pack_label, labels.rows)))
    if not isinstance(config, CompareConfig):
        return group_by_class(config.study_type, texts, text_labels, config.column_role), text_labels
    if not config.a:
        raise InputError(
            f"Parameter 'a' is required: choose a value of the {labels.description} "
            f"({format_list(labels.names)})."
        )
    name_b = labels.get_name(config.b) if config.b else None
    return group_by_label(texts, text_labels, labels.get_name(config.a), name_b), text_labels


def _validate_pair(study_input: StudyInput, grouping: RowGrouping, names: tuple[str, str]) -> None:
    config, group_rows = study_input.config, grouping.get_group_rows(names[0])
    for name, rows in zip(names, group_rows, strict=True):
        counts = {"text": len(rows)}
        if grouping.units is not None:
            counts["independent unit"] = len(set(grouping.get_units(rows)))
        if config.deduplicate:
            counts["different text"] = len({get_duplicate_key(study_input.texts[row]) for row in rows})
        for noun, count in counts.items():
            if count < MIN_TEXTS:
                raise InputError(
                    f"The group “{name}” has {count} {noun}{'s' * (count != 1)}, and a comparison needs at "
                    f"least {MIN_TEXTS} in each group."
                )
    if config.pair and set(grouping.get_units(group_rows[0])).isdisjoint(grouping.get_units(group_rows[1])):
        raise InputError(f"No value of the pair column {config.pair!r} occurs in both groups.")
