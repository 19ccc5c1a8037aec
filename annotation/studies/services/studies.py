"""Start studies, hypothesis tests and scorings. Each function validates its input and queues a job."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from django.db import transaction

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.studies import tables
from annotation.studies.core.config import CONFIG_CLASSES, CompareConfig, StudyConfig
from annotation.studies.core.grouping import validate_input
from annotation.studies.core.inputs import resolve_columns
from annotation.studies.models import Dataset, Scoring, Study
from annotation.studies.permissions import require_manager, require_reader
from annotation.studies.selectors.studies import get_group_result, get_result, load_input
from inference.describe.options import MAX_HYPOTHESES, check_wording
from inference.errors import InputError
from inference.studies.formatting import insert_group_names

# These values are stored in `Job.kind`.
HYPOTHESIS_JOB = "studies.test"
SHARD_JOB = "studies.help"


def start_study(dataset: Dataset, owner: User, values: Mapping[str, Any]) -> Study:
    """Create a study and queue its job. Raises InputError if it cannot run on `dataset`.

    `values` holds `tool`, `name` and the parameters of that study type. Empty ones take their defaults.
    """
    parameters = dict(values)
    name, config_class = parameters.pop("name", ""), CONFIG_CLASSES[parameters.pop("tool", "compare")]
    return _create_study(dataset, owner, config_class.from_values(parameters), name)


def rerun_study(study: Study, owner: User) -> Study:
    """Start a new study with the same config and the models that are active now."""
    return _create_study(study.dataset, owner, study.config, study.name)


@transaction.atomic
def start_hypothesis_test(study: Study, user: User, hypothesis: str, group: str = "") -> Job:
    """Queue a test of the user's own hypothesis, or return the unfinished job that tests the same one."""
    require_manager(study, user)
    check_wording(hypothesis := " ".join(hypothesis.split()))
    result = get_result(study)
    group_result = get_group_result(result, group)
    if not group_result.comparison.held_out_rows:
        notes = insert_group_names(
            " ".join(group_result.comparison.notes), group_result.name, group_result.against
        )
        raise InputError(f"“{group_result.name}” has no held-out texts to test on. {notes}")
    if sum(description.source == "user" for description in group_result.tested) >= MAX_HYPOTHESES:
        raise InputError(
            f"A group has a limit of {MAX_HYPOTHESES} user hypotheses. Repeat the study to test more."
        )
    for description in group_result.tested:
        # Letter case can change the meaning ("Turkey"), so only the exact wording is a repeat.
        if description.text == hypothesis:
            outcome = "confirmed" if description.confirmed else "not confirmed"
            raise InputError(f"“{hypothesis}” is already in this result, and was {outcome}.")
    arguments = {"study_id": study.pk, "group": group_result.name, "hypothesis": hypothesis}
    Study.objects.select_for_update().only("pk").get(pk=study.pk)  # serializes concurrent requests
    if job := study.related_jobs.filter_unfinished().filter(kind=HYPOTHESIS_JOB, arguments=arguments).first():
        return job
    job = start_job(
        HYPOTHESIS_JOB, arguments, title=f"Test “{hypothesis}”", owner=user, url=study.get_absolute_url()
    )
    study.related_jobs.add(job)
    return job


@transaction.atomic
def start_scoring(study: Study, user: User, description: str) -> Scoring:
    """Queue a job that scores every row by `description`, or return the existing scoring."""
    require_manager(study, user)
    check_wording(description)
    get_result(study)  # raises InputError if there is none
    scoring, is_new = Scoring.objects.get_or_create(study=study, description=description)
    if is_new:
        scoring.job = start_job(
            "studies.score",
            {"scoring_id": scoring.pk},
            title=f"Score every row by “{description}”",
            owner=user,
            url=study.get_absolute_url(),
        )
        scoring.save(update_fields=["job"])
    return scoring


def _create_study(dataset: Dataset, owner: User, config: StudyConfig, name: str) -> Study:
    require_reader(dataset, owner)
    config = _complete_config(dataset, config)
    validate_input(load_input(dataset, config))
    settings, options = config.to_stored()
    with transaction.atomic():
        study = Study.objects.create(
            dataset=dataset,
            owner=owner,
            name=(name or _format_default_name(config))[:200],
            settings=settings,
            options=options,
        )
        study.job = start_job(
            "studies.run", {"study_id": study.pk}, title=study.name, owner=owner, url=study.get_absolute_url()
        )
        study.save(update_fields=["job"])
    return study


def _complete_config(dataset: Dataset, config: StudyConfig) -> StudyConfig:
    """Resolve the column names. A comparison needs no `column` if exactly one has exactly two values."""
    text = config.text or next(column["name"] for column in dataset.columns if column["kind"] == "text")
    config = resolve_columns(replace(config, text=text), partial(tables.resolve_column_name, dataset))
    if not isinstance(config, CompareConfig) or config.column or config.other_text:
        return config
    used_names = config.get_columns().values()
    match [item for item in dataset.columns if len(item["values"]) == 2 and item["name"] not in used_names]:
        case [column]:
            return replace(config, column=column["name"], a=config.a or column["values"][0])
    return config


def _format_default_name(config: StudyConfig) -> str:
    if isinstance(config, CompareConfig):
        return f"{config.a or config.text} against {config.other_text or config.b or 'the rest'}"
    return {
        "audit": f"Audit of {config.column}",
        "shift": f"Shift by {config.column}",
        "clusters": f"Clusters of {config.text}",
        "score": f"What goes with high {config.column}",
    }[config.study_type]
