"""Delete data sets, studies, checks and rating rounds with every copy of their texts. Votes remain."""

from collections.abc import Collection
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.jobs.storage import delete_file, wait_for_backup
from annotation.pool.services.samples import erase_source
from annotation.studies.models import Check, CheckedText, Dataset, RatingRound, Scoring, Study
from annotation.studies.permissions import require_manager
from annotation.studies.selectors.checks import is_check_unused
from annotation.studies.services.feedback import erase_feedback_tasks
from annotation.training.services.sources import purge_source
from annotation.voting.models import Campaign
from annotation.voting.services.campaigns import delete_campaign
from annotation.voting.services.questions import erase_question_texts, withdraw_questions
from inference.errors import InputError


@transaction.atomic
def delete_dataset(dataset: Dataset, user: User) -> list[str]:
    """Delete `dataset`, and return the model versions that were trained on its texts.

    Its tasks in Label Studio are deleted at the next sync.
    """
    require_manager(dataset, user)
    wait_for_backup()
    # The row lock blocks the creation of studies and checks, which reference this row.
    Dataset.objects.select_for_update().filter(pk=dataset.pk).first()
    _erase_checks(dataset.checks.all())
    erase_source(dataset.source)
    trained_versions = purge_source(dataset.source)
    _delete_studies(dataset.studies.all())
    Dataset.objects.filter(pk=dataset.pk).delete()
    # The file is deleted last and before the commit, so a crash can leave a row but no orphaned file.
    delete_file(str(dataset.file.name))
    return trained_versions


@transaction.atomic
def delete_study(study: Study, user: User) -> None:
    """Delete `study` and withdraw its questions. Promoted texts stay until their data set is deleted."""
    if not Study.objects.filter_locked(user).filter(pk=study.pk).exists():
        require_manager(study, user)
    if not study.dataset.is_managed_by(user) and study.checks.exists():
        raise InputError(
            "The data set's owner has had people check this study, so ask an admin to delete it."
        )
    # Locked first, so that no check is promoted between the next two statements.
    list(study.checks.select_for_update())
    _erase_checks(study.checks.filter(hypothesis=None))
    withdraw_questions(
        CheckedText.objects.filter(human_check__study=study).values_list("question", flat=True)
    )
    _delete_studies(Study.objects.filter(pk=study.pk))


@transaction.atomic
def delete_check(check: Check, user: User) -> None:
    """Delete `check` and erase its questions. Raises InputError if it has a vote or a verdict."""
    require_manager(check.dataset, user)
    if not is_check_unused(check):
        raise InputError("People have voted in this check, so it is deleted only with its study or data set.")
    _erase_checks(Check.objects.filter(pk=check.pk))


@transaction.atomic
def delete_rating_round(rating_round: RatingRound, user: User) -> None:
    """Delete `rating_round` and erase its questions."""
    require_manager(rating_round, user)
    erase_question_texts(rating_round.outputs.values_list("question", flat=True))
    rating_round.delete()
    _delete_unapproved_campaigns([rating_round.campaign_id])


def _erase_checks(checks: QuerySet[Check]) -> None:
    locked_checks = list(checks.select_for_update())
    erase_question_texts(
        CheckedText.objects.filter(human_check__in=locked_checks).values_list("question", flat=True)
    )
    Check.objects.filter(pk__in=[check.pk for check in locked_checks]).delete()
    Job.objects.filter(pk__in=[check.job_id for check in locked_checks if check.job_id]).delete()
    _delete_unapproved_campaigns({check.campaign_id for check in locked_checks})


def _delete_unapproved_campaigns(campaign_ids: Collection[int]) -> None:
    """Delete those of the campaigns that were never approved and have only erased questions."""
    for campaign in Campaign.objects.filter(pk__in=campaign_ids, approved=False):
        if not campaign.questions.filter(erased_at=None).exists():
            with suppress(InputError):  # another check still refers to it
                delete_campaign(campaign)


def _delete_studies(studies: QuerySet[Study]) -> None:
    """Delete `studies` and their jobs, whose checkpoints and errors can quote texts.

    A running job stops when it finds its row deleted.
    """
    erase_feedback_tasks(studies)
    job_ids = [
        *studies.values_list("job", flat=True),
        *studies.values_list("related_jobs", flat=True),
        *Scoring.objects.filter(study__in=studies).values_list("job", flat=True),
    ]
    studies.only("pk").delete()
    Job.objects.filter(pk__in=job_ids).delete()
