"""Validates annotations and converts them to votes. Label Studio does not validate a submission."""

from collections.abc import Collection, Mapping

from django.utils import timezone

from annotation.label_studio.client.labelling_config import parse_choice
from annotation.label_studio.client.schemas import RemoteAnnotation
from annotation.label_studio.models import Annotation, Outcome, Project, Retraction
from annotation.label_studio.report import SyncReport
from annotation.voting.models import Campaign, Channel, Enrolment, OutsideAccount, Question, Vote
from annotation.voting.services.votes import VoteInput, cast_votes, record_skip
from annotation.voting.services.workers import get_or_create_external_worker

PLACEHOLDER_NAME = "Label Studio account"


def build_external_id(project: Project, remote: RemoteAnnotation) -> str:
    """Return the external id of the annotation's author: the server id and the account id."""
    return f"{project.server}/{remote.completed_by}"


def update_account_names(project: Project, account_emails: Mapping[int, str]) -> None:
    """Replace the placeholder names of accounts that were first seen in an export, which has only ids."""
    unnamed_accounts = OutsideAccount.objects.filter(
        channel=Channel.LABEL_STUDIO, name__startswith=PLACEHOLDER_NAME
    )
    for account in unnamed_accounts.filter(external_id__startswith=f"{project.server}/"):
        account.name = account_emails.get(int(account.external_id.rpartition("/")[2])) or account.name
        account.save(update_fields=["name"])


class VoteRecorder:
    """Determines the outcomes of a batch of annotations. The caller must hold the campaign's lock."""

    def __init__(
        self,
        campaign: Campaign,
        project: Project,
        question_ids: Collection[int],
        account_emails: Mapping[int, str],
        report: SyncReport,
    ) -> None:
        self.campaign, self.project, self.report = campaign, project, report
        self.account_emails = account_emails
        self.questions = Question.objects.defer("subject", "topic").in_bulk(question_ids)
        guided_tasks = project.tasks.filter(pk__in=question_ids if project.has_guidelines else ())
        self.guideline_version_ids = dict(guided_tasks.values_list("pk", "guideline_version"))
        live_votes = Vote.objects.filter_live().filter(question__in=question_ids)
        # By question id and worker id, the reference of the annotation that counts as the vote.
        self.vote_references = {(vote.question_id, vote.worker_id): vote.external_id for vote in live_votes}
        self.previous_choices = {(vote.question_id, vote.external_id): vote.choice for vote in live_votes}
        self.enrolments_by_worker: dict[int, Enrolment] = {}
        self.enrolments_by_account: dict[int, Enrolment] = {}
        self.pending_votes: list[tuple[Annotation, VoteInput]] = []

    def record_annotation(self, row: Annotation, remote: RemoteAnnotation) -> None:
        """Set the outcome of a new or edited annotation, and queue its vote if it is valid."""
        choice = (
            ""
            if remote.was_cancelled
            else parse_choice(remote.result, self.project.kind, self.project.choices)
        )
        if row.deleted:
            row.deleted, row.retraction = False, ""
        is_same_author = row.account == build_external_id(self.project, remote)
        if (
            remote.completed_by is None
            or not is_same_author
            or remote.updated_by not in (None, remote.completed_by)
        ):
            # Marking an annotation as ground truth is also an edit, but leaves its choice unchanged.
            if not (row.outcome and is_same_author and choice == row.choice):
                self._set_outcome(row, Outcome.SOMEONE_ELSE)
            return

        enrolment = self._get_enrolment(remote.completed_by, row.account)
        if choice:
            row.choice, row.seconds, row.retraction = choice, remote.seconds, ""
            self._enqueue_vote(row, enrolment)
            return
        if remote.was_cancelled:
            record_skip(self.questions[row.task_id], enrolment.worker)
            self._set_outcome(row, Outcome.SKIP)
        else:
            self._set_outcome(row, Outcome.UNKNOWN_CHOICE if choice is None else Outcome.EMPTY)
        # Clearing an annotation's choice retracts its vote, as deleting the annotation does.
        self._mark_for_retraction(row)

    def record_deletion(self, row: Annotation) -> None:
        row.deleted = True
        self._mark_for_retraction(row)

    def flush_votes(self) -> None:
        """Cast the queued votes in one batch, and set the outcomes of their annotations."""
        votes = cast_votes(self.campaign, [vote_input for _, vote_input in self.pending_votes])
        for (row, _), vote in zip(self.pending_votes, votes, strict=True):
            row.outcome = Outcome.SURPLUS if vote.surplus else Outcome.VOTE
            previous_choice = self.previous_choices.get((row.task_id, row.reference))
            if previous_choice != vote.choice:
                self.report.add_count("edits" if previous_choice else row.outcome)

    def _enqueue_vote(self, row: Annotation, enrolment: Enrolment) -> None:
        question = self.questions[row.task_id]
        vote_key = question.pk, enrolment.worker_id
        if question.author_id == enrolment.worker_id:
            self._set_outcome(row, Outcome.OWN_SAMPLE)
        elif self.vote_references.setdefault(vote_key, row.reference) != row.reference:
            self._set_outcome(row, Outcome.SECOND_VOTE)
        else:
            vote_input = VoteInput(
                question,
                enrolment,
                row.choice,
                Channel.LABEL_STUDIO,
                row.reference,
                row.seconds,
                guideline_version_id=self.guideline_version_ids.get(question.pk),
            )
            self.pending_votes.append((row, vote_input))

    def _set_outcome(self, row: Annotation, outcome: Outcome) -> None:
        row.outcome = outcome
        self.report.add_count(outcome)

    def _mark_for_retraction(self, row: Annotation) -> None:
        if not row.retraction and (row.task_id, row.reference) in self.previous_choices:
            row.retraction, row.noticed_at = Retraction.NOTICED, timezone.now()

    def _get_enrolment(self, account_id: int, external_id: str) -> Enrolment:
        if account_id not in self.enrolments_by_account:
            name = self.account_emails.get(account_id) or f"{PLACEHOLDER_NAME} {account_id}"
            worker = get_or_create_external_worker(Channel.LABEL_STUDIO, external_id, name)
            enrolment, _ = Enrolment.objects.get_or_create(campaign=self.campaign, worker=worker)
            # Linked accounts share one Enrolment instance, so that their pay accumulates.
            self.enrolments_by_account[account_id] = self.enrolments_by_worker.setdefault(
                worker.pk, enrolment
            )
        return self.enrolments_by_account[account_id]
