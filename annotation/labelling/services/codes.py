"""Adds, finishes, resumes and deletes the codes of a project."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from django.db import transaction

from annotation.accounts.models import User
from annotation.jobs.services import start_job
from annotation.labelling.import_export.codebook import CodeSpec, prefix_errors, validate_codes
from annotation.labelling.models import Code, Project
from annotation.labelling.services.lifecycle import (
    erase_codes,
    finish_project,
    lock_project_or_404,
    reopen_project,
    resume_codes,
)
from annotation.labelling.services.step_requests import request_step
from annotation.voting.services.guidelines import create_guideline
from inference.errors import InputError
from inference.labelling.state import StopReason


@transaction.atomic
def add_codes(project: Project, user: User, codes: Sequence[CodeSpec]) -> None:
    """Add `codes` to the codebook, and queue their preparation. Raise InputError for an invalid one."""
    project = lock_project_or_404(project)
    existing = [CodeSpec(code.hypothesis, code.name) for code in project.codes.all()]
    for code in validate_codes(codes, existing):
        with prefix_errors(code.location):
            guideline = create_guideline(code.definition, code.yes_examples, code.no_examples, author=user)
        project.codes.create(name=code.name, hypothesis=code.hypothesis, guideline=guideline)
    # No job key: a running job may already have passed its last check for new codes.
    project.job = start_job(
        "labelling.prepare",
        {"project_id": project.pk},
        title=f"Score every row of “{project.name}”",
        owner=project.owner,
        url=project.get_absolute_url(),
    )
    project.save(update_fields=["job"])
    reopen_project(project)


@transaction.atomic
def delete_code(code: Code) -> list[str]:
    """Delete `code`, or raise InputError if it is the project's last one.

    Return the names of the model versions that may have been trained on its texts.
    """
    project = lock_project_or_404(code.project)
    if not project.codes.exclude(pk=code.pk).exists():
        raise InputError("A project needs one hypothesis. Add another first, or delete the project.")
    version_names = erase_codes(project, project.codes.filter(pk=code.pk))
    finish_project(project)
    return version_names


@transaction.atomic
def finish_codes(project: Project, code: Code | None = None) -> None:
    """End the training of `code`, or of all codes if it is None. Each stops after a final audit."""
    project = lock_project_or_404(project)
    for row in project.codes.filter(pk=code.pk) if code else project.codes.all():
        if not (state := row.get_planner_state()).stop_reason:
            row.state, row.watermark = asdict(replace(state, pending_stop_reason=StopReason.OWNER)), ""
            row.save(update_fields=["state", "watermark"])
    request_step(project.campaign_id)


@transaction.atomic
def resume_code(code: Code) -> None:
    """Resume the training of a stopped `code`. Raise InputError if its stop reason still applies."""
    project = lock_project_or_404(code.project)
    code.refresh_from_db()
    state = code.get_planner_state()
    if state.stop_reason in (StopReason.EXACT_RULE, StopReason.EXHAUSTED):
        raise InputError("Every text has its final label, so there is nothing to ask.")
    if state.stop_reason == StopReason.BUDGET:
        raise InputError("The training budget is spent. Raise it in the project’s settings to go on.")
    if state.stop_reason == StopReason.NO_POSITIVES:
        raise InputError(
            "No positive text was found. Import a few labels with yes, or reword the hypothesis."
        )
    if state.stop_reason or state.pending_stop_reason:
        resume_codes(project, [code])
