from typing import Any

from django.db import models
from django.urls import reverse

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.studies.models import Dataset
from annotation.voting.models import Campaign, Guideline, Question
from inference.labelling.state import DEFAULT_TARGET_F1, DEFAULT_TRAINING_BUDGET, PlannerState

MIN_TARGET_F1 = 0.1
MIN_TRAINING_BUDGET, MAX_TRAINING_BUDGET = 20, 10_000


class DeferringManager[Row: models.Model](models.Manager[Row]):
    """Loads binary fields only when they are read, since they grow with the data set."""

    def get_queryset(self) -> models.QuerySet[Row]:
        fields = self.model._meta.fields
        return (
            super()
            .get_queryset()
            .defer(*(field.name for field in fields if isinstance(field, models.BinaryField)))
        )


class Project(models.Model):
    """A data set, a codebook and a campaign. Its row is the lock on its codes and classifiers."""

    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=200)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="labelling_projects")
    text_column = models.TextField()
    campaign = models.OneToOneField(Campaign, models.PROTECT, related_name="+")
    has_closed_campaign = models.BooleanField(default=False, help_text="It may then open the campaign again.")
    target_f1 = models.FloatField(default=DEFAULT_TARGET_F1)
    training_budget = models.PositiveIntegerField(default=DEFAULT_TRAINING_BUDGET)
    pool_consent = models.BooleanField(default=False)

    text_count = models.PositiveIntegerField(default=0, help_text="Distinct texts. 0 until they are indexed.")
    text_indices = models.BinaryField(null=True, help_text="For each row, the index of its text, or -1.")
    embedder = models.JSONField(null=True, help_text="The model of its features, and a probe vector.")
    embedder_name = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, help_text="When asking stopped for its last hypothesis.")

    objects = DeferringManager["Project"]()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("labelling:project", args=[self.pk])

    def get_state(self) -> dict[str, object]:
        return {"pool consent": self.pool_consent}


class Shard(models.Model):
    """A range of a project's distinct texts, with their features."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="shards", db_index=False)
    index = models.PositiveIntegerField()
    texts = models.JSONField()
    features = models.BinaryField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "index"], name="one_project_shard")]

    def __str__(self) -> str:
        return f"Shard {self.index}"


class Code(models.Model):
    """One hypothesis of a codebook. Its arrays have one element per distinct text."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="codes")
    name = models.CharField(max_length=200)
    hypothesis = models.TextField()
    guideline = models.OneToOneField(Guideline, models.PROTECT, related_name="+")

    state = models.JSONField(default=dict, help_text="The fields of the planner's State.")
    prior = models.BinaryField(null=True, help_text="The zero-shot classifiers. Empty for an exact rule.")
    verifier = models.TextField(blank=True, help_text="The model that the prior was distilled from.")
    logits = models.BinaryField(null=True, help_text="The scores of its latest classifier.")
    manual_labels = models.BinaryField(null=True, help_text="Imported labels and the owner's corrections.")
    checkpoint_labels = models.BinaryField(null=True, help_text="The output labels at the last audit.")
    disputed = models.JSONField(default=list, help_text="Pairs of a text index and a held-out probability.")
    counts = models.JSONField(null=True, help_text="Totals for pages. Null until every text has a score.")
    watermark = models.TextField(blank=True, help_text="The voting activity that the last step saw.")

    objects = DeferringManager["Code"]()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_code_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("labelling:code", args=[self.pk])

    def get_planner_state(self) -> PlannerState:
        return PlannerState(**self.state)


class ClassifierVersion(models.Model):
    """The latest classifier of a code, or an earlier one that was audited."""

    code = models.ForeignKey(Code, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    weights = models.BinaryField(help_text="In safetensors format. Empty for an exact rule.")
    training_hash = models.CharField(max_length=32, help_text="Identifies the labels that it was fitted on.")
    label_count = models.PositiveIntegerField()
    vote_count = models.PositiveIntegerField()
    quality: models.JSONField[Any, Any] = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = DeferringManager["ClassifierVersion"]()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["code", "number"], name="one_classifier_version")]

    def __str__(self) -> str:
        return f"Version {self.number}"


class Item(models.Model):
    """Links a question to its code and text."""

    code = models.ForeignKey(Code, models.CASCADE, related_name="items", db_index=False)
    text_index = models.PositiveIntegerField()
    question = models.OneToOneField(Question, models.PROTECT, related_name="+")
    is_audit = models.BooleanField()
    is_escalated = models.BooleanField(default=False, help_text="Its vote limit was raised.")
    probability = models.FloatField(help_text="The classifier's, when the question was asked.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["code", "text_index"], name="one_item_per_text")]

    def __str__(self) -> str:
        return f"Question {self.question_id}"


class LabelRun(models.Model):
    """A project's classifiers, applied to another data set."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="label_runs")
    text_column = models.TextField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Labelling run {self.pk}"


class RunClassifier(models.Model):
    """A copy of a classifier, so that a run is not affected by later training."""

    run = models.ForeignKey(LabelRun, models.CASCADE, related_name="classifiers")
    code = models.ForeignKey(Code, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=200)
    hypothesis = models.TextField()
    version = models.PositiveIntegerField()
    weights = models.BinaryField()

    objects = DeferringManager["RunClassifier"]()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class RunShard(models.Model):
    """The probabilities for a range of rows. Any worker may compute it."""

    run = models.ForeignKey(LabelRun, models.CASCADE, related_name="shards", db_index=False)
    index = models.PositiveIntegerField()
    probabilities = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "index"], name="one_run_shard")]

    def __str__(self) -> str:
        return f"Shard {self.index}"
