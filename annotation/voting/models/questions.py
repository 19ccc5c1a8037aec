import uuid
from decimal import Decimal

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from annotation.voting.kinds import KINDS, Presentation, build_presentation, get_choice_label
from annotation.voting.models.campaigns import RULE_LABELS, Campaign, Channel
from annotation.voting.models.guidelines import Guideline, GuidelineVersion

MAX_CHOICE_LENGTH = 40
# A verdict with the support of two votes to one, or less. It is valid, and is listed for curators.
CLOSE_CALL = Q(status="decided", support__lt=0.7)


class Question(models.Model):
    """Only `refresh_verdicts` changes the fields of `QuestionState`, which derive from the votes."""

    class Status(models.TextChoices):
        OPEN = "open"
        DECIDED = "decided"
        REVIEW = "review", "Waiting for a curator"
        WITHDRAWN = "withdrawn"

    class Hold(models.TextChoices):
        REVIEW = "review"
        WITHDRAWN = "withdrawn"
        DISCARDED = "discarded"  # Unlike a withdrawal, this also removes the verdict.

    class Flag(models.TextChoices):
        REPORTED = "reported"
        SKIPPED = "skipped", "Often skipped"
        DISPUTED = "disputed"

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="questions", db_index=False)
    kind = models.CharField(max_length=20, choices=[(str(kind), str(kind)) for kind in KINDS])
    subject = models.JSONField(help_text="The texts that voters see. They never change, except by erasure.")
    choices = ArrayField(models.CharField(max_length=MAX_CHOICE_LENGTH))
    topic = models.TextField(blank=True, help_text="The hypothesis or criterion, for reporting agreement.")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    priority = models.FloatField(default=0)
    gold_answer = models.CharField(max_length=MAX_CHOICE_LENGTH, blank=True)
    expected_answer = models.CharField(
        max_length=MAX_CHOICE_LENGTH,
        blank=True,
        help_text="A model’s prediction, with which one agreeing vote decides. It is never shown.",
    )
    guideline = models.ForeignKey(Guideline, models.PROTECT, null=True, related_name="+", db_index=False)
    group = models.BigIntegerField(null=True, help_text="Questions with one group and text share a screen.")
    # Copied from the campaign, so that changing its rule does not affect decided questions.
    rule = models.CharField(max_length=10, choices=RULE_LABELS)
    vote_limit = models.PositiveSmallIntegerField()

    ruling = models.CharField(max_length=MAX_CHOICE_LENGTH, blank=True, help_text="A curator’s verdict.")
    hold = models.CharField(max_length=10, choices=Hold, blank=True, help_text="Why it is not being asked.")
    flag = models.CharField(max_length=10, choices=Flag, blank=True, help_text="Why a curator should look.")

    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    verdict = models.CharField(max_length=MAX_CHOICE_LENGTH, blank=True)
    support = models.FloatField(
        default=0, help_text="The share of votes for the verdict; under the weighted rule, its probability."
    )
    model_assisted = models.BooleanField(
        default=False, help_text="The verdict took fewer votes because they agreed with a model’s prediction."
    )
    votes_needed = models.PositiveSmallIntegerField()

    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now, db_index=True)
    decided_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["campaign", "-priority", "id"],
                condition=Q(status="open", gold_answer=""),
                name="question_queue",
            ),
            models.Index(fields=["campaign", "id"], condition=~Q(gold_answer=""), name="question_gold"),
            models.Index(
                fields=["campaign", "group"],
                condition=Q(status="open", group__isnull=False),
                name="question_group",
            ),
            models.Index(fields=["flag", "id"], condition=~Q(flag=""), name="question_flagged"),
            models.Index(fields=["id"], condition=CLOSE_CALL, name="question_close_call"),
            models.Index(fields=["campaign", "status"], name="question_status"),
            models.Index(fields=["id"], condition=Q(erased_at__isnull=False), name="question_erased"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(status="decided") ^ Q(verdict=""), name="a_verdict_only_when_decided"
            )
        ]

    def __str__(self) -> str:
        return f"Question {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("voting:question", args=[self.pk])

    def get_state(self) -> dict[str, object]:
        """Return the curators' decisions, which a stale page must not overwrite."""
        return {
            "curator’s verdict": get_choice_label(self.kind, self.ruling),
            "gold answer": get_choice_label(self.kind, self.gold_answer),
            "discarded": self.hold == Question.Hold.DISCARDED,
        }

    @property
    def presentation(self) -> Presentation:
        return build_presentation(self.kind, self.subject, self.choices)

    @property
    def decided_by(self) -> str:
        """Return the verdict's provenance, or "" if there is no verdict."""
        if not self.verdict:
            return ""
        return "curator" if self.ruling else "vote_and_model" if self.model_assisted else "crowd"

    @property
    def verdict_label(self) -> str:
        return get_choice_label(self.kind, self.verdict or self.gold_answer)


class VoteQuerySet(models.QuerySet["Vote"]):
    def filter_live(self) -> VoteQuerySet:
        """Return the votes that are not retracted."""
        return self.filter(retracted_at=None)

    def filter_counted(self) -> VoteQuerySet:
        """Return the live votes of workers who are not excluded."""
        return self.filter(retracted_at=None, excluded=False)


class Vote(models.Model):
    """An edit or a retraction sets `retracted_at`, and retains the row and its pay."""

    question = models.ForeignKey(Question, models.PROTECT, related_name="votes")
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="votes", db_index=False)
    worker = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="votes", db_index=False)
    choice = models.CharField(max_length=MAX_CHOICE_LENGTH)
    channel = models.CharField(max_length=20, choices=Channel, default=Channel.PAGE)
    external_id = models.CharField(max_length=200, blank=True)
    guideline_version = models.ForeignKey(
        GuidelineVersion, models.PROTECT, null=True, related_name="+", db_index=False
    )
    lease = models.UUIDField(null=True, unique=True, help_text="Makes a repeated request harmless.")
    pay = models.DecimalField(max_digits=8, decimal_places=4, default=Decimal(0))
    seconds = models.FloatField(null=True)
    correct = models.BooleanField(null=True, help_text="Set on gold questions only.")
    surplus = models.BooleanField(default=False, help_text="The question already had all its votes.")
    excluded = models.BooleanField(default=False)
    cast_at = models.DateTimeField(
        default=timezone.now, help_text="An edit keeps the time of the first vote."
    )
    retracted_at = models.DateTimeField(null=True)

    objects = VoteQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["campaign", "id"], name="vote_campaign"),
            models.Index(fields=["worker", "campaign", "id"], name="vote_worker"),
            models.Index(fields=["worker", "campaign"], condition=Q(correct__isnull=False), name="vote_gold"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["question", "worker"], condition=Q(retracted_at=None), name="one_live_vote"
            )
        ]

    def __str__(self) -> str:
        return self.choice


class Lease(models.Model):
    """Reserves a vote slot and its pay. Voters see its id, since a question's id could reveal gold."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    question = models.ForeignKey(Question, models.CASCADE, related_name="leases", db_index=False)
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="leases")
    worker = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    pay = models.DecimalField(max_digits=8, decimal_places=4)
    screen = models.UUIDField(null=True, help_text="Shared by the leases of one group. Null if ungrouped.")
    guideline_version = models.ForeignKey(
        GuidelineVersion, models.PROTECT, null=True, related_name="+", db_index=False
    )
    excluded = models.BooleanField(
        default=False,
        help_text="Its worker was excluded, so it reserves its pay but no slot on the question.",
    )
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["question", "worker"], name="one_lease")]

    def __str__(self) -> str:
        return str(self.pk)

    @property
    def screen_id(self) -> uuid.UUID:
        return self.screen or self.pk


class Skip(models.Model):
    question = models.ForeignKey(Question, models.CASCADE, related_name="skips", db_index=False)
    worker = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    lease = models.UUIDField(null=True, unique=True)
    reported = models.BooleanField(default=False)
    note = models.CharField(max_length=500, blank=True)
    reviewed = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["question", "worker"], name="one_skip")]

    def __str__(self) -> str:
        return "Report" if self.reported else "Skip"
