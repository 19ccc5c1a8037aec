from typing import Any

from django.db import models
from django.urls import reverse

from annotation.accounts.models import User
from inference.training.examples import Split


class ModelRole(models.TextChoices):
    VERIFIER = "verifier"
    PROPOSER = "proposer"
    GENERATOR = "generator"
    PAIRWISE = "pairwise", "Pairwise verifier"


class ModelVersion(models.Model):
    """The result of a training run, whether or not the gate passed it."""

    role = models.CharField(max_length=20, choices=ModelRole)
    key = models.CharField(max_length=64, unique=True, help_text="The name of its folder in storage.")
    files = models.JSONField(default=dict, help_text="The size of each file, by name.")

    base = models.TextField(help_text="The model that was tuned, with its revision.")
    recipe = models.JSONField(default=dict, help_text="The settings and the seed.")
    snapshot_hash = models.CharField(max_length=64, help_text="SHA-256 of the data and its splits.")
    data = models.JSONField(default=dict, help_text="How much of it was in each split.")
    sources = models.JSONField(default=list, help_text="The imports and data sets that it came from.")
    share = models.FloatField(default=1, help_text="Of the tuned weights, in their average with the base's.")
    hardware = models.TextField(blank=True)
    losses = models.JSONField(default=list, help_text="The loss at each step.")

    baseline = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="The version that it was measured against. Null for the base model.",
    )
    measures = models.JSONField(default=list, help_text="Its scores and the baseline's, on held-out data.")
    tested = models.BooleanField(default=False, help_text="There was enough data to test for a gain.")
    passed = models.BooleanField(default=False, help_text="The gate passed it.")
    reason = models.TextField(blank=True, help_text="Why the gate passed or refused it.")

    created_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    replaced_at = models.DateTimeField(null=True, blank=True, help_text="When it last ceased to be active.")
    pruned_at = models.DateTimeField(null=True, blank=True, help_text="When its files were deleted.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.role} v{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("registry:detail", args=[self.pk])

    @property
    def size(self) -> int:
        return sum(self.files.values())

    @property
    def splits(self) -> list[tuple[str, dict[str, int]]]:
        """The items of `data` in split order, which JSONB does not preserve."""
        return [(split, self.data[split]) for split in [*Split, "feedback"] if split in self.data]

    @property
    def headline(self) -> dict[str, Any] | None:
        """The primary metric: the first one that the gate uses."""
        return next((metric for metric in self.measures if metric["margin"] is not None), None)


class Promotion(models.Model):
    """A role's active model is that of its latest promotion which is not undone."""

    role = models.CharField(max_length=20, choices=ModelRole)
    version = models.ForeignKey(
        ModelVersion,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="promotions",
        help_text="Null for the base model.",
    )
    by_gate = models.BooleanField(default=False)
    promoted_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    promoted_at = models.DateTimeField(auto_now_add=True)
    undone_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    undone_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Promotion of {self.version or f'the base {self.role}'}"
