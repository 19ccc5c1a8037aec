"""Save analysts' feedback on descriptions. With consent, it becomes training data for the proposer."""

import random

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from annotation.accounts.models import User
from annotation.pool.validation import clean_hypothesis
from annotation.studies.models import Dataset, Feedback, Study
from annotation.studies.selectors.studies import get_description, load_input
from annotation.training.models import FeedbackTask
from annotation.training.services.feedback import create_feedback_task, delete_feedback_tasks
from inference.describe.results import HOLDS, Description
from inference.errors import InputError
from inference.text import strip_subject
from inference.training.readiness import MIN_TEXTS_PER_CLASS

MAX_POSITIVE_COUNT, MAX_NEGATIVE_COUNT = 24, 40
MAX_TEXT_LENGTH = 4000
CONSENT_NOTICE = (
    f"This wording and up to {MAX_POSITIVE_COUNT + MAX_NEGATIVE_COUNT} of the data set's texts will train "
    "the proposer, which every analyst here uses and an admin can export. A model can repeat what it was "
    "trained on. Withdrawing removes them from later training, but not from versions already trained."
)


@transaction.atomic
def save_feedback(
    study: Study,
    author: User,
    *,
    description: str,
    decision: str,
    group: str = "",
    wording: str = "",
    training_consent: bool = False,
) -> tuple[Feedback, list[str]]:
    """Create or replace the feedback of `author` on `description`.

    Also return the model versions that were trained on what it replaces.
    """
    if training_consent and study.dataset.owner_id != author.pk:
        raise PermissionDenied("Only the data set's owner can let its texts train a model.")
    group_result, tested_description = get_description(study, group, description)
    wording = _resolve_wording(decision, wording, description)
    if training_consent and decision == Feedback.Decision.REJECT:
        raise InputError("A rejected description has no wording to train on. Reword it, or give no consent.")
    _lock_study(study)
    feedback, _ = Feedback.objects.get_or_create(
        study=study,
        author=author,
        group=group_result.name,
        description=description,
        defaults={"decision": decision},
    )
    trained_versions = []
    if (feedback.wording, feedback.training_consent) != (wording, training_consent):
        trained_versions = _delete_tasks(Feedback.objects.filter(pk=feedback.pk))
        feedback.task = _create_task(study, tested_description, wording) if training_consent else None
    feedback.decision, feedback.wording = decision, wording
    feedback.save()
    return feedback, trained_versions


@transaction.atomic
def delete_feedback(feedback: Feedback, user: User) -> list[str]:
    """Delete `feedback` and its training data, and return the model versions that were trained on it."""
    if feedback.author_id != user.pk and not user.is_admin:
        raise PermissionDenied("Only its author or an admin can delete feedback.")
    _lock_study(feedback.study)
    rows = Feedback.objects.filter(pk=feedback.pk)
    trained_versions = _delete_tasks(rows)
    rows.delete()
    return trained_versions


def erase_feedback_tasks(studies: QuerySet[Study]) -> None:
    """Delete the training data of `studies`. Call it in the transaction that deletes them."""
    list(studies.select_for_update().values_list("pk"))
    _delete_tasks(Feedback.objects.filter(study__in=studies))


def _lock_study(study: Study) -> None:
    """Serialize writes of feedback with each other, and with the deletion of the study or its data set."""
    # In the order in which `delete_dataset` locks them.
    Dataset.objects.select_for_update(no_key=True).only("pk").filter(pk=study.dataset_id).first()
    if not Study.objects.select_for_update(no_key=True).only("pk").filter(pk=study.pk).first():
        raise InputError(f"Study {study.pk} was deleted.")


def _delete_tasks(feedback: QuerySet[Feedback]) -> list[str]:
    return delete_feedback_tasks(FeedbackTask.objects.filter(pk__in=feedback.values("task")))


def _resolve_wording(decision: str, wording: str, description: str) -> str:
    """Return the wording that the analyst endorses, or "" for a rejection."""
    if decision == Feedback.Decision.REWORD:
        wording = clean_hypothesis(strip_subject(wording.strip()), "The new wording")
        if wording == description:
            raise InputError("The new wording equals the description. Change it, or accept the description.")
        return wording
    if wording.strip() not in ("", description):
        raise InputError(f"A new wording needs the decision 'reword', not '{decision}'.")
    return description if decision == Feedback.Decision.ACCEPT else ""


def _create_task(study: Study, description: Description, wording: str) -> FeedbackTask:
    """Store a training task with held-out texts that fit `description`, and hard negatives."""
    texts = load_input(study.dataset, study.config).texts
    rows = random.Random(0).sample(description.held_out, len(description.held_out))
    # The test samples the rows near a description most densely, so a low weight marks a near row.
    rows.sort(key=lambda row: row.weight)
    positives, negatives = (
        list(dict.fromkeys(texts[row.index][:MAX_TEXT_LENGTH] for row in class_rows))
        for class_rows in (
            [row for row in rows if row.score >= HOLDS and row.group == description.group],
            [row for row in rows if row.score < HOLDS],
        )
    )
    if min(len(positives), len(negatives)) < MIN_TEXTS_PER_CLASS:
        raise InputError(
            f"Training needs {MIN_TEXTS_PER_CLASS} texts that fit the description and {MIN_TEXTS_PER_CLASS} "
            f"that do not, and this result has {len(positives)} and {len(negatives)}. "
            "Save the feedback without consent."
        )
    return create_feedback_task(
        wording, positives[:MAX_POSITIVE_COUNT], negatives[:MAX_NEGATIVE_COUNT], study.dataset.source
    )
