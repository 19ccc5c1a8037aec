"""Read a stored study: its input, and its result as a given user may see it."""

from collections import defaultdict
from dataclasses import replace

from annotation.accounts.models import User
from annotation.files import format_list
from annotation.files.labels import normalize_label
from annotation.studies import tables
from annotation.studies.core.config import StudyConfig
from annotation.studies.core.inputs import StudyInput, prepare_input
from annotation.studies.models import Dataset, Study
from annotation.studies.selectors.checks import measure_checks
from inference.describe.results import Description
from inference.errors import InputError
from inference.studies import results
from inference.studies.quotes import remove_map_texts
from inference.studies.results import GroupResult


def load_input(dataset: Dataset, config: StudyConfig, *, all_columns: bool = False) -> StudyInput:
    """Read the data set's columns that `config` names by their stored names, or all its columns."""
    return prepare_input(
        tables.load_table(dataset, *([] if all_columns else config.get_columns().values())), config
    )


def get_result(study: Study) -> results.StudyResult:
    """Return the unfiltered result, or raise InputError. Responses must use `get_visible_result`."""
    if (result := study.parsed_result) is None:
        raise InputError("This study has no result yet.")
    return result


def get_visible_result(study: Study, user: User) -> results.StudyResult:
    """Return the result with people's measurements, and without the texts that `user` may not read."""
    result = _attach_measurements(study, get_result(study))
    if study.dataset.is_readable_by(user):
        return result
    # The reader's notes can quote cells of the file.
    notes = [note for note in result.notes if note not in study.dataset.notes]
    return replace(remove_map_texts(result), notes=notes)


def get_group_result(result: results.StudyResult, group: str) -> results.GroupResult:
    """Return the result of `group`, in any spelling. `group` may be "" if there is only one."""
    for group_result in result.groups:
        if group_result.name == group or (not group and len(result.groups) == 1):
            return group_result
    for group_result in result.groups:
        if normalize_label(group_result.name) == normalize_label(group):
            return group_result
    raise InputError(
        f"Parameter 'group' must be one of {format_list([item.name for item in result.groups])}."
    )


def _attach_measurements(study: Study, result: results.StudyResult) -> results.StudyResult:
    checks = list(study.checks.order_by("pk"))
    measurements = measure_checks(checks)
    measurements_by_group: dict[str, dict[str, list[results.HumanMeasurement]]] = defaultdict(dict)
    for check in checks:
        measurement = measurements[check.pk]
        if estimate := measurement.combined:
            measurements_by_group[check.group].setdefault(check.description, []).append(
                results.HumanMeasurement(
                    estimate.accuracy,
                    estimate.interval,
                    measurement.decided_count,
                    measurement.question_count,
                )
            )
    return replace(
        result,
        groups=[
            replace(group_result, people=measurements_by_group[group_result.name])
            for group_result in result.groups
        ],
    )


def get_description(study: Study, group: str, text: str) -> tuple[GroupResult, Description]:
    """Return the result of `group` and its description with this `text`, or raise InputError."""
    group_result = get_group_result(get_result(study), group)
    for description in group_result.tested:
        if description.text == text:
            return group_result, description
    raise InputError(f"“{text}” is not in this result. Test it as a hypothesis first.")
