from typing import Self

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVector
from django.db import models
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import MD5, Lower, Now
from django.urls import reverse

from annotation.jobs.models import Job
from annotation.voting.models import Campaign, Question
from inference.generation.starter import CATEGORIES
from inference.generation.wording import infer_category

SAMPLE_SEARCH_VECTOR = SearchVector("text", config="simple")


class Origin(models.TextChoices):
    PERSON = "person", "Written by a person"
    MODEL = "model", "Model-written"
    REAL = "real", "Real text"
    UNKNOWN = "unknown", "Writer unknown"


class VerifiedBy(models.TextChoices):
    CROWD = "crowd", "Crowd vote"
    VOTE_AND_MODEL = "vote_and_model", "One vote that agreed with a model"
    CURATOR = "curator", "A curator"
    SOURCE = "source", "Its source"
    INFERRED = "inferred", "Inferred, no vote"


class Hypothesis(models.Model):
    class Status(models.TextChoices):
        NEW = "new", "Not started"
        GENERATING = "generating", "Generating"
        VOTING = "voting", "In voting"
        SHORT = "short", "Short of samples"
        READY = "ready", "Ready"
        RETIRED = "retired", "Retired"

    text = models.TextField(help_text='One claim about one text, such as "is about sports".')
    contrast = models.TextField(blank=True, help_text="The claim to which its negatives are written.")
    forbidden_words = ArrayField(models.TextField(), default=list, blank=True)
    tags = ArrayField(models.TextField(), default=list, blank=True)

    origin = models.CharField(choices=Origin.choices, default=Origin.PERSON)
    written_by = models.TextField(blank=True, help_text="The person or model that wrote it.")
    source = models.TextField(blank=True, help_text="Where it came from, such as a file.")
    starter_text = models.TextField(blank=True, help_text="Its first wording, if it is a starter hypothesis.")
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="replaced_by")
    created_at = models.DateTimeField(db_default=Now())
    retired_at = models.DateTimeField(null=True, blank=True)

    campaign = models.ForeignKey(
        Campaign, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Empty: the default."
    )
    job = models.ForeignKey(
        Job,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The job that owes it samples.",
    )
    target_positive_count = models.PositiveSmallIntegerField(default=0, db_column="positives_wanted")
    target_negative_count = models.PositiveSmallIntegerField(default=0, db_column="negatives_wanted")
    rounds = models.PositiveSmallIntegerField(default=0, help_text="Finished rounds of generation.")
    retries_remaining = models.PositiveSmallIntegerField(
        default=0, db_column="top_ups_left", help_text="Rounds of generation that may start automatically."
    )

    # Derived from samples and verdicts by `store_counters` alone, so that lists can filter on them.
    status = models.CharField(choices=Status.choices, default=Status.NEW, db_index=True)
    positives = models.PositiveIntegerField(default=0)
    negatives = models.PositiveIntegerField(default=0)
    waiting = models.PositiveIntegerField(default=0, help_text="Samples that have no verdict yet.")

    class Meta:
        verbose_name_plural = "hypotheses"
        constraints = [models.UniqueConstraint(fields=["text"], name="unique_hypothesis_text")]
        indexes = [
            GinIndex(fields=["tags"], name="hypothesis_tags"),
            models.Index(Lower("text"), name="hypothesis_lowercase_text"),
        ]

    def __str__(self) -> str:
        return self.text

    def get_absolute_url(self) -> str:
        return reverse("pool:detail", args=[self.pk])

    def get_state(self) -> dict[str, object]:
        """Return what a button on its page depends on, for `check_state`."""
        return {"hypothesis": self.text}

    @property
    def category(self) -> str:
        return next((tag for tag in self.tags if tag in CATEGORIES), None) or infer_category(self.text)


class SampleQuerySet(models.QuerySet["Sample"]):
    def filter_active(self) -> Self:
        """Exclude the samples that a curator discarded, in the pool or in the voting review."""
        return self.filter(retired_at=None).exclude(question__hold=Question.Hold.DISCARDED)

    def filter_discarded(self) -> Self:
        """Return the complement of `filter_active`, which includes the samples that an edit replaced."""
        return self.filter(Q(retired_at__isnull=False) | Q(question__hold=Question.Hold.DISCARDED))

    def filter_own_questions(self) -> Self:
        """Return the samples whose question the pool created. Other questions belong to other apps."""
        return self.exclude(question=None).exclude(kind=Sample.Kind.REAL, imported=False)

    def exclude_private(self) -> Self:
        """Exclude the texts from an unapproved campaign, which no other voter may see."""
        return self.exclude(question__campaign__approved=False, kind=Sample.Kind.REAL, imported=False)

    def annotate_labels(self) -> Self:
        """Add `label`, `verified_by` and `decided_at`. Verdicts are read from the questions, never copied."""
        decided = Q(question__status=Question.Status.DECIDED)
        return self.annotate(
            label=Case(
                When(question__verdict="yes", then=True),
                When(question__verdict="no", then=False),
                default=F("given_label"),
                output_field=models.BooleanField(null=True),
            ),
            verified_by=Case(
                When(decided & Q(question__model_assisted=True), then=Value(VerifiedBy.VOTE_AND_MODEL)),
                When(decided & Q(question__ruling=""), then=Value(VerifiedBy.CROWD)),
                When(decided, then=Value(VerifiedBy.CURATOR)),
                default=F("given_by"),
                output_field=models.CharField(),
            ),
            decided_at=Case(
                When(decided, then=F("question__decided_at")),
                When(given_label__isnull=False, then=F("created_at")),
            ),
        )


class Sample(models.Model):
    class Kind(models.TextChoices):
        POSITIVE = "positive", "Meant to satisfy it"
        CONTRAST = "contrast", "Meant not to satisfy it"
        NEAR_MISS = "near_miss", "Near miss"
        REAL = "real", "From a data set"

    hypothesis = models.ForeignKey(Hypothesis, models.CASCADE, related_name="samples")
    text = models.TextField()
    kind = models.CharField(choices=Kind.choices)

    origin = models.CharField(choices=Origin.choices)
    written_by = models.TextField(blank=True, help_text="The person or model that wrote it.")
    source = models.TextField(blank=True, help_text="Where it came from, such as a file or a data set.")
    imported = models.BooleanField(default=False, help_text="Its provenance is the word of a file.")
    parent = models.ForeignKey(
        "self",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="derived",
        help_text="What it was made from.",
    )
    created_at = models.DateTimeField(db_default=Now())
    retired_at = models.DateTimeField(null=True, blank=True)

    question = models.ForeignKey(Question, models.PROTECT, null=True, blank=True, related_name="samples")
    given_label = models.BooleanField(null=True, blank=True, help_text="A label that no vote here gave.")
    given_by = models.CharField(choices=VerifiedBy.choices, blank=True)
    verifier_score = models.FloatField(null=True, blank=True, help_text="A model's guess, never a vote.")

    objects = SampleQuerySet.as_manager()

    # Set by annotate_labels().
    label: bool | None
    verified_by: str

    class Meta:
        constraints = [
            models.UniqueConstraint("hypothesis", MD5("text"), name="one_sample_a_text"),
            models.CheckConstraint(
                condition=Q(given_label=None, given_by="") | Q(given_label__isnull=False) & ~Q(given_by=""),
                name="given_label_names_its_giver",
            ),
        ]
        indexes = [
            GinIndex(SAMPLE_SEARCH_VECTOR, name="sample_words"),
            models.Index(fields=["id"], condition=Q(given_by=VerifiedBy.INFERRED), name="sample_inferred"),
        ]

    def __str__(self) -> str:
        return self.text

    def get_absolute_url(self) -> str:
        return reverse("pool:sample", args=[self.pk])

    def get_verified_by_display(self) -> str:
        """Return who verified the label, or "" if nobody did. Requires `annotate_labels()`."""
        return "" if self.verified_by in ("", VerifiedBy.INFERRED) else VerifiedBy(self.verified_by).label

    @property
    def is_discarded(self) -> bool:
        question = self.question
        return self.retired_at is not None or bool(question and question.hold == Question.Hold.DISCARDED)

    @property
    def has_external_question(self) -> bool:
        return self.kind == self.Kind.REAL and not self.imported

    @property
    def is_hard_negative(self) -> bool:
        return self.label is False and self.kind in (self.Kind.POSITIVE, self.Kind.NEAR_MISS)


class Change(models.Model):
    """An entry in a hypothesis's history."""

    hypothesis = models.ForeignKey(Hypothesis, models.CASCADE, related_name="history")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField(db_default=Now())
    what = models.TextField()
    before = models.TextField(blank=True)
    after = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.what


class Idea(models.Model):
    """A brainstormed hypothesis. Rejected ones are kept, so that they are not offered again."""

    text = models.TextField(unique=True)
    written_by = models.TextField(help_text="The model that wrote it.")
    closest = models.TextField(blank=True, help_text="The hypothesis of the pool that is nearest in meaning.")
    accepted = models.BooleanField(null=True, help_text="Empty until a curator decides.")
    hypothesis = models.ForeignKey(Hypothesis, models.SET_NULL, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.text

    def get_state(self) -> dict[str, object]:
        """Return what a decision depends on, for `check_state`."""
        return {"decision": {None: "undecided", True: "accepted", False: "rejected"}[self.accepted]}


class Upload(models.Model):
    """A file that is stored between its preview and its import."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.TextField()
    file = models.FileField(upload_to="pool-imports/")
    read_options = models.JSONField(default=dict, help_text="Keyword arguments for the file reader.")
    campaign = models.ForeignKey(
        Campaign, models.SET_NULL, null=True, related_name="+", help_text="Votes on its unlabelled samples."
    )
    previewed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.name


class CounterWatermark(models.Model):
    """A single row: the stored counters of hypotheses include every verdict up to this time."""

    counted_until = models.DateTimeField()

    class Meta:
        db_table = "pool_sweep"

    def __str__(self) -> str:
        return f"counted until {self.counted_until}"
