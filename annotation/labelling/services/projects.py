"""Creates, changes and deletes labelling projects."""

from collections.abc import Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction

from annotation.accounts.models import User
from annotation.labelling.import_export.codebook import MAX_CODE_COUNT, CodeSpec
from annotation.labelling.models import Project
from annotation.labelling.selectors import resolve_text_column
from annotation.labelling.services.codes import add_codes
from annotation.labelling.services.lifecycle import (
    lock_project_or_404,
    remove_from_pool,
    resume_codes,
    sync_pool,
)
from annotation.labelling.services.step_requests import request_step
from annotation.studies.models import Dataset, Study
from annotation.voting.models import Campaign
from annotation.voting.services.campaigns import (
    create_campaign,
    create_private_campaign,
    submit_for_approval,
    update_campaign,
)
from inference.errors import InputError
from inference.labelling.state import DEFAULT_TARGET_F1, DEFAULT_TRAINING_BUDGET, StopReason

MAX_ROW_COUNT = 1_000_000
TEAM_VOTES_PER_QUESTION = 3
TEAM_NOTICE = (
    "The texts that are asked about will be shown in full to everyone who votes in the campaign: people with "
    "an account here, crowdworkers whom an admin invites and, on that channel, users of Label Studio. "
    "Curators and admins can read them too."
)


@transaction.atomic
def create_project(
    dataset: Dataset,
    owner: User,
    codes: Sequence[CodeSpec],
    *,
    name: str = "",
    text_column: str = "",
    team: bool = False,
    target_f1: float = DEFAULT_TARGET_F1,
    training_budget: int = DEFAULT_TRAINING_BUDGET,
) -> Project:
    """Create a project with its campaign and `codes`, and queue its preparation.

    With `team`, a majority of three decides; otherwise only `owner` votes. Raise PermissionDenied if `owner`
    does not own `dataset`, and InputError if it is too large or a code is invalid.
    """
    require_dataset_owner(dataset, owner)
    if dataset.rows > MAX_ROW_COUNT:
        raise InputError(
            f"The data set has {dataset.rows:,} rows, and a project takes {MAX_ROW_COUNT:,}. Start one on a "
            "random sample, and then apply it to the whole data set."
        )
    name = (name or f"Labels for {dataset.name}")[:200]
    if team:
        campaign = create_campaign(
            name, owner, approved=owner.is_admin, is_adaptive=True, votes_per_question=TEAM_VOTES_PER_QUESTION
        )
    else:
        campaign = create_private_campaign(name, owner, is_adaptive=True)
    project = Project.objects.create(
        owner=owner,
        name=name,
        dataset=dataset,
        text_column=resolve_text_column(dataset, text_column),
        campaign=campaign,
        target_f1=target_f1,
        training_budget=training_budget,
    )
    Campaign.objects.filter(pk=campaign.pk).update(source_url=project.get_absolute_url())
    add_codes(project, owner, codes)
    project.refresh_from_db()
    return project


def create_project_from_study(study: Study, owner: User) -> Project:
    """Create a project from the study's confirmed descriptions. Raise InputError if it has none."""
    groups = study.parsed_result.groups if study.parsed_result else []
    hypotheses = dict.fromkeys(description.text for group in groups for description in group.descriptions)
    if not hypotheses:
        raise InputError("This study has no confirmed description to label the rows with.")
    codes = [CodeSpec(hypothesis) for hypothesis in list(hypotheses)[:MAX_CODE_COUNT]]
    return create_project(study.dataset, owner, codes, text_column=study.config.text)


@transaction.atomic
def update_project(project: Project, **fields: object) -> None:
    """Change `name`, `target_f1` or `training_budget`. A higher goal resumes the codes that it stopped."""
    previous = lock_project_or_404(project)
    Project.objects.filter(pk=project.pk).update(**fields)
    project.refresh_from_db()
    is_reason_lifted = {
        StopReason.TARGET_MET: project.target_f1 > previous.target_f1,
        StopReason.BUDGET: project.training_budget > previous.training_budget,
    }
    codes = [
        code
        for code in project.codes.all()
        if is_reason_lifted.get(code.state.get("stop_reason") or code.state.get("pending_stop_reason"))
    ]
    if codes:
        resume_codes(project, codes)
    project.codes.update(watermark="")
    request_step(project.campaign_id)


@transaction.atomic
def invite_team(project: Project, user: User) -> None:
    """Submit the private campaign for approval as a team campaign. An admin's is opened immediately."""
    require_dataset_owner(project.dataset, user)
    campaign = lock_project_or_404(project).campaign
    if campaign.is_private:
        submit_for_approval(campaign, user, votes_per_question=TEAM_VOTES_PER_QUESTION)
        if user.is_admin:
            update_campaign(campaign, user, status=Campaign.Status.OPEN)
        Project.objects.filter(pk=project.pk).update(has_closed_campaign=False)


@transaction.atomic
def set_pool_consent(project: Project, user: User, has_consent: bool) -> list[str]:
    """Add the training verdicts to the pool, or remove them.

    Return the names of the model versions that may have been trained on the removed texts.
    """
    require_dataset_owner(project.dataset, user)
    lock_project_or_404(project)
    project.pool_consent = has_consent
    project.save(update_fields=["pool_consent"])
    sync_pool(project.pk)
    return [] if has_consent else remove_from_pool(project, project.codes.all())


@transaction.atomic
def delete_project(project: Project) -> list[str]:
    """Delete `project`. Return the names of the model versions that may have been trained on its texts."""
    project = lock_project_or_404(project)
    version_names = remove_from_pool(project, project.codes.all())
    project.delete()
    return version_names


def require_dataset_owner(dataset: Dataset, user: User) -> None:
    if dataset.owner_id != user.pk:
        raise PermissionDenied("Only the data set’s owner can label it or show its texts to others.")
