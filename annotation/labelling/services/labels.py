"""Stores the labels that a user corrects or imports."""

from collections.abc import Mapping

from django.db import transaction

from annotation.accounts.models import User
from annotation.files import DEFAULT_OPTIONS, ReadOptions, Source, read_table
from annotation.labelling.import_export.label_files import parse_label_file
from annotation.labelling.models import Code, Project
from annotation.labelling.services.lifecycle import (
    lock_project_or_404,
    retrain_codes,
)
from annotation.labelling.services.step_requests import request_step
from annotation.labelling.storage import encode_array, get_manual_labels, load_evidence
from annotation.voting.services.review import review_question
from inference.errors import InputError
from inference.labelling.evidence import UNLABELLED


@transaction.atomic
def correct_label(code: Code, user: User, text_index: int, label: bool) -> None:
    """Set the label of one text, overriding any verdict. Raise InputError if `text_index` is invalid."""
    project = _lock_indexed_project(code.project)
    if not 0 <= text_index < project.text_count:
        raise InputError(f"text_index must be from 0 to {project.text_count - 1}, not {text_index}.")
    code = project.codes.get(pk=code.pk)
    _store_labels(code, user, {text_index: label})
    code.disputed = [pair for pair in code.disputed if pair[0] != text_index]
    code.save(update_fields=["disputed"])
    request_step(project.campaign_id)


def import_labels(
    project: Project,
    user: User,
    source: Source,
    text_column: str = "",
    options: ReadOptions = DEFAULT_OPTIONS,
) -> int:
    """Store the labels of `source` in one transaction, and retrain. Return the number that changed."""
    table = read_table(source, expect=[text_column or project.text_column], options=options)
    changed_codes, label_count = [], 0
    with transaction.atomic():
        project = _lock_indexed_project(project)
        for code, file_labels in parse_label_file(project, table, text_column).items():
            current_labels = load_evidence(code).labels
            labels = {
                index: file_label.label
                for index, file_label in file_labels.items()
                if current_labels[index] == UNLABELLED
                or (current_labels[index] != file_label.label and not file_label.is_unedited)
            }
            if labels:
                _store_labels(code, user, labels)
                changed_codes.append(code)
                label_count += len(labels)
        if changed_codes:
            retrain_codes(project, changed_codes)
    return label_count


def _lock_indexed_project(project: Project) -> Project:
    if not (project := lock_project_or_404(project)).text_count:
        raise InputError("The project is still reading its data set. Try again in a moment.")
    return project


def _store_labels(code: Code, user: User, labels: Mapping[int, bool]) -> None:
    """Store each label once: as a manual verdict if its text has a question, else in `manual_labels`."""
    unasked_labels = dict(labels)
    for item in code.items.select_related("question"):
        if item.text_index in labels:
            review_question(
                item.question, user, "rule", "yes" if unasked_labels.pop(item.text_index) else "no"
            )
    manual_labels = get_manual_labels(code)
    manual_labels[list(unasked_labels)] = list(unasked_labels.values())
    code.manual_labels, code.watermark = encode_array(manual_labels), ""
    code.save(update_fields=["manual_labels", "watermark"])
