from decimal import Decimal

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.voting.models.campaigns import Campaign, Channel, Invite

ERASED_USERNAME_PATTERN = "^erased-[0-9a-f]{10}$"


class SubmissionStatus(models.TextChoices):
    """The status of a submission on Prolific."""

    RESERVED = "reserved", "Reserved"
    ACTIVE = "active", "Active"
    AWAITING_REVIEW = "awaiting_review", "Awaiting review"
    APPROVED = "approved", "Approved"
    PARTIALLY_APPROVED = "partially_approved", "Partially approved"
    RETURNED = "returned", "Returned"
    REJECTED = "rejected", "Rejected"
    TIMED_OUT = "timed_out", "Timed out"
    SCREENED_OUT = "screened_out", "Screened out"


COMPLETED_SUBMISSION_STATUSES = (
    SubmissionStatus.AWAITING_REVIEW,
    SubmissionStatus.APPROVED,
    SubmissionStatus.PARTIALLY_APPROVED,
)
# Prolific replaces participants with these statuses.
ENDED_SUBMISSION_STATUSES = (
    SubmissionStatus.RETURNED,
    SubmissionStatus.REJECTED,
    SubmissionStatus.TIMED_OUT,
    SubmissionStatus.SCREENED_OUT,
)


class Enrolment(models.Model):
    """One worker's status, counters and earnings in one campaign."""

    class Status(models.TextChoices):
        QUALIFYING = "qualifying"
        FAILED = "failed", "Did not qualify"
        ACTIVE = "active"
        PAUSED = "paused"
        EXCLUDED = "excluded"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="enrolments", db_index=False)
    worker = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="enrolments")
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    reason = models.CharField(max_length=500, blank=True, help_text="Why they were paused or excluded.")
    invite = models.ForeignKey(Invite, models.PROTECT, null=True, related_name="enrolments")
    is_guest = models.BooleanField(default=False, help_text="Their account was made by the invite link.")
    consented_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    prolific_pid = models.CharField(max_length=64, blank=True)
    prolific_study = models.CharField(max_length=64, blank=True)
    prolific_session = models.CharField(max_length=64, blank=True)
    prolific_matched = models.BooleanField(null=True, help_text="Whether Prolific lists these ids.")
    prolific_status = models.CharField(max_length=20, choices=SubmissionStatus, blank=True)
    completed_at = models.DateTimeField(null=True, help_text="When they were given the completion code.")
    left_at = models.DateTimeField(null=True, help_text="When they last closed the page.")
    browser_hash = models.CharField(max_length=64, blank=True, help_text="Lets a lost sign-in be repeated.")
    resume_hash = models.CharField(max_length=64, blank=True)
    resume_expires_at = models.DateTimeField(null=True)

    answered = models.PositiveIntegerField(default=0, help_text="Their live votes.")
    screen_count = models.PositiveIntegerField(default=0, help_text="The screens answered on our page.")
    earned = models.DecimalField(max_digits=14, decimal_places=4, default=Decimal(0))
    # The worker's entry in `DawidSkeneModel.worker_confusions`.
    confusion_matrices = models.JSONField(default=dict, db_column="record")
    last_leases = ArrayField(models.UUIDField(), default=list, help_text="The answers that they may undo.")
    last_answered_at = models.DateTimeField(null=True)
    resumed_at = models.DateTimeField(null=True, help_text="Earlier votes cannot pause them again.")
    joined_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "worker"], name="one_enrolment"),
            models.UniqueConstraint(
                fields=["campaign", "prolific_pid"], condition=~Q(prolific_pid=""), name="one_prolific_entry"
            ),
        ]

    def __str__(self) -> str:
        return f"Enrolment {self.pk}"

    def get_state(self) -> dict[str, object]:
        return {"status": self.get_status_display(), "reason": self.reason}

    @property
    def has_ended_submission(self) -> bool:
        return self.prolific_status in ENDED_SUBMISSION_STATUSES

    @property
    def name(self) -> str:
        """The Prolific id, else the name of an unlinked external account, else the username."""
        external_names = (
            account.name for account in self.worker.outside_accounts.all() if not account.linked
        )
        return self.prolific_pid or next(external_names, "") or self.worker.username


class OutsideAccount(models.Model):
    """An account on another channel. Several can belong to one person."""

    channel = models.CharField(max_length=20, choices=Channel)
    external_id = models.CharField(max_length=200)
    name = models.CharField(max_length=200, blank=True)
    worker = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="outside_accounts")
    linked = models.BooleanField(default=False, help_text="Otherwise its worker was made to stand for it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "external_id"], name="one_outside_account")]

    def __str__(self) -> str:
        return self.name or self.external_id
