from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.registry.models import ModelRole


class SplitAssignment(models.Model):
    """The split of a hypothesis. It is stored so that a held-out hypothesis stays held out."""

    hypothesis = models.TextField(unique=True)
    split = models.CharField(max_length=20, db_column="part")

    class Meta:
        db_table = "training_placement"

    def __str__(self) -> str:
        return f"{self.hypothesis}: {self.split}"


class FeedbackTask(models.Model):
    """A wording that an analyst accepted, with its texts. The row exists only while they consent."""

    hypothesis = models.TextField()
    positives = models.JSONField()
    negatives = models.JSONField()
    source = models.TextField(help_text="The data set of its texts.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.hypothesis

    @property
    def feedback_source(self) -> str:
        """The source name under which runs and versions record this row."""
        return f"feedback:{self.pk}"


class Schedule(models.Model):
    role = models.CharField(max_length=20, choices=ModelRole, primary_key=True)
    enabled = models.BooleanField("retrain by itself", default=False)
    interval_hours = models.PositiveIntegerField(
        "hours between runs",
        default=168,
        validators=[MinValueValidator(1), MaxValueValidator(24 * 366)],
        help_text="At least this long after the last successful run began.",
    )
    new_verdicts = models.PositiveIntegerField(
        default=200,
        validators=[MinValueValidator(1), MaxValueValidator(10**9)],
        help_text="And only once this many have come in since.",
    )
    base = models.CharField(
        "base model", max_length=500, blank=True, help_text="Leave it empty for the configured one."
    )
    note = models.TextField(blank=True, help_text="What it was waiting for when last checked.")

    def __str__(self) -> str:
        return f"Schedule of the {self.role}"
