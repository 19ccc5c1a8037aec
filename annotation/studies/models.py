import json
import zlib
from collections.abc import Sequence
from typing import Any

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import MD5
from django.urls import reverse

from annotation.accounts.models import Role, User
from annotation.jobs.models import Job
from annotation.pool.models import Hypothesis
from annotation.studies.core.config import StudyConfig, load_config
from annotation.training.models import FeedbackTask
from annotation.voting.models import Campaign, Question
from inference.studies import results


class OwnedModel(models.Model):
    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def is_managed_by(self, user: User) -> bool:
        """Return whether `user` may rename, share or delete this row."""
        return user.is_admin or self.owner_id == user.pk


class DatasetQuerySet(models.QuerySet["Dataset"]):
    def filter_visible_to(self, user: User) -> DatasetQuerySet:
        """Return the data sets that `user` owns or that are shared. An admin sees all."""
        return self if user.is_admin else self.filter(Q(owner=user) | Q(shared=True))


class Dataset(OwnedModel):
    """An uploaded table."""

    shared = models.BooleanField(default=False, help_text="Every analyst may read it and study it.")
    file = models.FileField(max_length=200, help_text="The cells as they were read, in Parquet.")
    rows = models.PositiveIntegerField()
    columns = models.JSONField(help_text="Each column's name, kind, and values if they are few.")
    preview = models.JSONField(help_text="The first rows.")
    unit = models.CharField(max_length=10, help_text="What the upload's places count: line, row or item.")
    notes = models.JSONField(default=list, help_text="What the reader left out or assumed.")

    objects = DatasetQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("studies:dataset", args=[self.pk])

    @property
    def source(self) -> str:
        """The key by which the pool and training snapshots refer to this data set."""
        return f"dataset:{self.pk}"

    def is_readable_by(self, user: User) -> bool:
        """Return whether `user` may read this data set's texts."""
        return self.shared or self.is_managed_by(user)


class StudyQuerySet(models.QuerySet["Study"]):
    def filter_visible_to(self, user: User) -> StudyQuerySet:
        """Return the studies whose result `user` may read."""
        if user.is_admin:
            return self
        # A result quotes its data set, so a study of another user's data is visible only while it is shared.
        has_dataset_access = Q(dataset__shared=True) | Q(dataset__owner=F("owner")) | Q(dataset__owner=user)
        return self.filter(has_dataset_access, Q(owner=user) | Q(shared=True))

    def filter_locked(self, user: User) -> StudyQuerySet:
        """Return the studies whose data set is no longer shared with their author.

        Only the author and the data set's owner see them, without their results.
        """
        locked_studies = self.filter(dataset__shared=False).exclude(dataset__owner=F("owner"))
        return locked_studies.exclude(owner__role=Role.ADMIN).filter(Q(owner=user) | Q(dataset__owner=user))

    def filter_visible_or_locked(self, user: User) -> StudyQuerySet:
        return self.filter_visible_to(user) | self.filter_locked(user)

    def defer_large_fields(self) -> StudyQuerySet:
        """Return the studies with their related rows, and without the large fields that lists do not show."""
        large_fields = [
            "result",
            "labels",
            "dataset__columns",
            "dataset__preview",
            "job__checkpoint",
            "job__log",
        ]
        return self.select_related("dataset", "owner", "job").defer(*large_fields)


class Study(OwnedModel):
    """One run of a study type on a data set."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="studies")
    shared = models.BooleanField(default=False, help_text="Every analyst may read the result.")
    settings = models.JSONField(help_text="The tool and its columns.")
    options = models.JSONField(help_text="What was chosen for the engine.")
    model_set = models.JSONField(null=True, help_text="The models that were active when it started.")
    labels = models.BinaryField(null=True, help_text="Each row's group, as compressed JSON.")
    result = models.JSONField(null=True)
    headline = models.TextField(blank=True, help_text="The first description, for lists.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    related_jobs = models.ManyToManyField(
        Job,
        related_name="+",
        db_table="studies_study_later_jobs",
        help_text="Hypothesis tests and shard jobs.",
    )

    objects = StudyQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("studies:study", args=[self.pk])

    @property
    def config(self) -> StudyConfig:
        return load_config(self.settings, self.options)

    @property
    def row_labels(self) -> list[results.RowLabel]:
        """Each text's group, decoded from `labels`."""
        stored = json.loads(zlib.decompress(self.labels or b""))
        return [label if isinstance(label, str) else tuple(label) for label in stored]

    def set_row_labels(self, labels: Sequence[results.RowLabel]) -> None:
        self.labels = zlib.compress(json.dumps(labels).encode(), level=1)

    @property
    def parsed_result(self) -> results.StudyResult | None:
        """`result` as a dataclass, or None until the study has finished."""
        stored: dict[str, Any] | None = self.result
        return results.StudyResult.from_dict(stored) if stored else None


class StudyShard(models.Model):
    """A subset of the groups of a running study, which any worker may describe."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="shards")
    group_names = models.JSONField(db_column="names")
    group_results = models.JSONField(null=True, db_column="sections")

    class Meta:
        db_table = "studies_part"
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Shard {self.pk}"


class Scoring(models.Model):
    """Every row's score for one description."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="scorings")
    description = models.TextField()
    scores = models.BinaryField(default=b"", help_text="Four-byte floats, as far as the job has come.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["study", "description"], name="one_scoring_a_description")
        ]

    def __str__(self) -> str:
        return self.description


class CheckQuerySet(models.QuerySet["Check"]):
    def filter_visible_to(self, user: User) -> CheckQuerySet:
        """Return the checks of visible studies and own data sets, and for a curator those with consent."""
        is_visible = Q(study__in=Study.objects.filter_visible_to(user)) | Q(dataset__owner=user)
        if user.is_curator:
            is_visible |= Q(consented_at__isnull=False)
        return self if user.is_admin else self.filter(is_visible)


class Check(models.Model):
    """A human evaluation of a description, on a random sample of its held-out texts."""

    class Mode(models.TextChoices):
        SINGLE = "single", "One text at a time: does it fit?"
        PAIRS = "pairs", "In pairs: which fits better?"

    # A promoted check outlives its study, so that deleting the data set still finds its texts in the pool.
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="checks")
    study = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="checks")
    group = models.TextField(help_text="The study's group, under which the description stands.")
    description = models.TextField()
    mode = models.CharField(max_length=10, choices=Mode)
    count = models.PositiveSmallIntegerField(help_text="How many questions were asked for.")
    model_accuracy = models.FloatField()
    model_interval = models.JSONField()
    # The keys are "own" for the target group and "other" for the reference group.
    other_scores = models.JSONField(default=dict, help_text="The verifier's, for texts that nobody judges.")
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    consented_at = models.DateTimeField(null=True, help_text="When the owner let these texts into the pool.")
    hypothesis = models.ForeignKey(Hypothesis, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = CheckQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.description

    def get_absolute_url(self) -> str:
        return reverse("studies:check", args=[self.pk])

    def get_questions(self) -> models.QuerySet[Question]:
        """Return the check's distinct questions, in the order in which voters get them."""
        return Question.objects.filter(pk__in=self.texts.values("question")).order_by("pk")


class CheckedText(models.Model):
    """A sampled row, or pair of rows. The copies of a text within a check share one question."""

    # Django reserves the name `check`.
    human_check = models.ForeignKey(Check, models.CASCADE, related_name="texts")
    question = models.ForeignKey(Question, models.PROTECT, related_name="+")
    is_target = models.BooleanField(
        db_column="own", help_text="Whether the text, or a pair's first, is of the described group."
    )
    score = models.FloatField(help_text="The verifier's; for a pair, that the described group's text wins.")

    def __str__(self) -> str:
        return f"Question {self.question_id}"


class FeedbackQuerySet(models.QuerySet["Feedback"]):
    def filter_visible_to(self, user: User) -> FeedbackQuerySet:
        return self.filter(study__in=Study.objects.filter_visible_to(user))


class Feedback(models.Model):
    """One analyst's decision on one description."""

    class Decision(models.TextChoices):
        ACCEPT = "accept", "Accept"
        REWORD = "reword", "Reword"
        REJECT = "reject", "Reject"

    study = models.ForeignKey(Study, models.CASCADE, related_name="feedback")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    group = models.TextField(help_text="The study's group, under which the description stands.")
    description = models.TextField()
    decision = models.CharField(max_length=10, choices=Decision)
    wording = models.TextField(blank=True, help_text="The accepted wording. Empty for a rejection.")
    task = models.OneToOneField(FeedbackTask, models.SET_NULL, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    objects = FeedbackQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                "study", "author", MD5("group"), MD5("description"), name="unique_feedback_per_author"
            )
        ]

    def __str__(self) -> str:
        return f"{self.decision}: {self.description}"

    @property
    def training_consent(self) -> bool:
        return self.task_id is not None


class RatingRoundQuerySet(models.QuerySet["RatingRound"]):
    def filter_visible_to(self, user: User) -> RatingRoundQuerySet:
        return self if user.is_admin else self.filter(owner=user)


class RatingRound(OwnedModel):
    """A benchmark's outputs, rated from A to D by people who cannot tell which system wrote them."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="+")

    objects = RatingRoundQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("studies:rating", args=[self.pk])


class RatedOutput(models.Model):
    """One row of a rating round's table."""

    rating_round = models.ForeignKey(RatingRound, models.CASCADE, related_name="outputs")
    task = models.TextField()
    system = models.TextField()
    rank = models.PositiveIntegerField()
    question = models.ForeignKey(Question, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"{self.system} on {self.task}"
