"""Checks participants' ids and submission statuses against Prolific's export or its API."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.accounts.models import User
from annotation.files import DEFAULT_OPTIONS, ReadOptions, read_table
from annotation.voting import prolific_client
from annotation.voting.models import Campaign, Enrolment, Event, SubmissionStatus
from annotation.voting.models.workers import ENDED_SUBMISSION_STATUSES
from annotation.voting.prolific_client import ProlificError, Submission, normalize_status
from annotation.voting.selectors.enrolments import get_unmatched_enrolments
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.workers import set_enrolment_status
from inference.errors import InputError

SYNC_PERIOD = timedelta(days=30)

# The list of a study normally has every submission. This bounds the requests for those that it lacks.
MAX_LOOKUPS_PER_SYNC = 20


class ProlificIds(NamedTuple):
    participant: str = ""
    study: str = ""
    submission: str = ""
    """SESSION_ID in the study's URL."""


class MatchCounts(NamedTuple):
    matched: int
    ended: int
    """Listed as returned, rejected, timed out or screened out. These are not in `matched`."""
    unmatched: int


def verify_submission(campaign: Campaign, ids: ProlificIds) -> str:
    """Return the status of an active submission, or "" if no token is set. Raise InputError otherwise."""
    if not (ids.participant and prolific_client.is_configured()):
        return ""
    try:
        submission = prolific_client.get_submission(ids.submission)
    except ProlificError as error:
        _set_error(campaign.pk, str(error))
        raise InputError(
            "Your submission could not be checked with Prolific. Try again in a minute. If this message "
            "stays, message the researcher and return your submission."
        ) from error
    _set_error(campaign.pk, "")
    if submission is None or (submission.participant_id, submission.study_id) != (ids.participant, ids.study):
        raise InputError(
            "Prolific has no submission with the ids in this link. Open the study from Prolific."
        )
    # Prolific reports “processing” for a moment while a status changes.
    if submission.status not in (SubmissionStatus.RESERVED, SubmissionStatus.ACTIVE, "processing"):
        status = submission.status.replace("_", " ")
        raise InputError(f"Your submission on Prolific is no longer active: its status is “{status}”.")
    return SubmissionStatus.ACTIVE


def sync_all_submissions() -> None:
    """Update the statuses that can still change, in every campaign."""
    if prolific_client.is_configured():
        for campaign_id in _get_unsettled_enrolments().values_list("campaign", flat=True).distinct():
            sync_submissions(campaign_id)


def sync_submissions(campaign_id: int) -> None:
    """Update one campaign's statuses. A failure is stored in `Campaign.prolific_error`."""
    if not prolific_client.is_configured():
        return
    enrolments = list(_get_unsettled_enrolments().filter(campaign=campaign_id).order_by("-pk"))
    try:
        submissions: dict[str, Submission | None] = {}
        for study_id in {enrolment.prolific_study for enrolment in enrolments}:
            submissions |= prolific_client.list_submissions(study_id)
        unlisted_ids = [row.prolific_session for row in enrolments if row.prolific_session not in submissions]
        for submission_id in unlisted_ids[:MAX_LOOKUPS_PER_SYNC]:
            submissions[submission_id] = prolific_client.get_submission(submission_id)
    except ProlificError as error:
        _set_error(campaign_id, str(error))
        return
    statuses: dict[int, str | None] = {}
    for enrolment in enrolments:
        if enrolment.prolific_session in submissions:
            submission = submissions[enrolment.prolific_session]
            if submission and submission[:2] == (enrolment.prolific_pid, enrolment.prolific_study):
                statuses[enrolment.pk] = submission.status
            else:
                statuses[enrolment.pk] = None
    with lock_campaign(campaign_id) as campaign:
        _apply_statuses(campaign, statuses.items())
        _set_error(campaign_id, "")


def _get_unsettled_enrolments() -> QuerySet[Enrolment]:
    return (
        Enrolment.objects.filter(joined_at__gt=timezone.now() - SYNC_PERIOD)
        .exclude(prolific_pid="")
        .exclude(prolific_status=SubmissionStatus.APPROVED)
        .exclude(prolific_matched=False)
    )


def _set_error(campaign_id: int, message: str) -> None:
    Campaign.objects.filter(pk=campaign_id).exclude(prolific_error=message).update(prolific_error=message)


def _apply_statuses(campaign: Campaign, statuses: Iterable[tuple[int, str | None]]) -> None:
    """Store (enrolment id, status) pairs. A status of None means that Prolific does not list the ids."""
    ids_by_status: dict[str | None, list[int]] = {}
    for enrolment_id, status in statuses:
        ids_by_status.setdefault(status, []).append(enrolment_id)
    for status, enrolment_ids in ids_by_status.items():
        enrolments = campaign.enrolments.filter(pk__in=enrolment_ids)
        if status is None:
            # An earlier match is retained, so that the exports of several studies can be checked in turn.
            enrolments.filter(prolific_matched=None).update(prolific_matched=False)
            continue
        enrolments.exclude(prolific_matched=True).update(prolific_matched=True)
        if status in SubmissionStatus.values:
            enrolments.exclude(prolific_status=status).update(prolific_status=status)
        if status in ENDED_SUBMISSION_STATUSES:
            now = timezone.now()
            leases = campaign.leases.filter(worker__in=enrolments.values("worker"), expires_at__gt=now)
            leases.update(expires_at=now)


def reconcile_export(
    campaign: Campaign, export: UploadedFile[bytes], actor: User, options: ReadOptions = DEFAULT_OPTIONS
) -> MatchCounts:
    """Store each participant's match and status from Prolific's demographic export.

    Raise InputError if the file matches no participant.
    """
    table = read_table(export, expect=["Participant id", "Submission id", "Status"], options=options)
    participant_ids = [cell.lower() for cell in table.get_column("Participant id")]
    submission_column, status_column = (
        table.find_column("Submission id", "session id"),
        table.find_column("Status"),
    )
    blank_cells = [""] * len(table)
    submission_ids = map(str.lower, table.get_column(submission_column) if submission_column else blank_cells)
    row_statuses = map(normalize_status, table.get_column(status_column) if status_column else blank_cells)
    exported_statuses = dict(
        zip(zip(participant_ids, submission_ids, strict=True), row_statuses, strict=True)
    )
    with lock_campaign(campaign.pk) as current:
        statuses = {
            row.pk: exported_statuses.get(
                (row.prolific_pid, row.prolific_session if submission_column else "")
            )
            for row in current.enrolments.exclude(prolific_pid="")
        }
        counts_by_ended = Counter(
            status in ENDED_SUBMISSION_STATUSES for status in statuses.values() if status is not None
        )
        if not counts_by_ended:
            raise InputError(f"Nobody in this campaign is in {table.name}. Is it another study’s export?")
        _apply_statuses(current, statuses.items())
        unmatched_count = current.enrolments.filter(prolific_matched=False).count()
        counts = MatchCounts(counts_by_ended[False], counts_by_ended[True], unmatched_count)
        note = " ".join([format_counts(counts), *table.notes])
        Event.objects.create(campaign=current, actor=actor, action="checked Prolific’s ids", note=note)
    return counts


def format_counts(counts: MatchCounts) -> str:
    return (
        f"{counts.matched:,} matched; {counts.ended:,} returned, rejected, timed out or screened out; "
        f"{counts.unmatched:,} unmatched."
    )


@transaction.atomic
def exclude_unmatched(campaign: Campaign, actor: User) -> int:
    """Exclude the participants whose ids Prolific does not list, and return their number."""
    enrolments = list(get_unmatched_enrolments(campaign))
    for enrolment in enrolments:
        set_enrolment_status(enrolment, Enrolment.Status.EXCLUDED, actor, "Prolific does not list their ids")
    return len(enrolments)
