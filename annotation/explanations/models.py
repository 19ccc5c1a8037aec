from django.db import models
from django.urls import reverse

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.pool.models import Sample
from annotation.voting.models import Campaign, Question
from inference.explain.results import (
    FALLBACK_MESSAGES,
    Demonstration,
    Explanation,
    Method,
    Options,
    Statement,
)

METHODS = [
    (Method.RANKED.value, "Ranked by instantiations"),
    (Method.IN_CONTEXT.value, "In context"),
    (Method.CGMH.value, "Constrained editing (CGMH)"),
    (Method.NO_HINT.value, "No hint"),
]
# The wording of each criterion of a judging.
COMPARISONS = {
    "preference": "Which do you prefer overall?",
    "conflict point": "Which better names the point that decides whether the statement is true?",
}
RATINGS = {
    "acceptability": "Is it an acceptable true counterpart of the statement?",
    "grammaticality": "Is it grammatical?",
    "factuality": "Is it true to the facts, or to the premise?",
    "diversity": "Do these differ from each other?",
    "commonality": "Is it about the same thing as the statement?",
}


class BatchQuerySet(models.QuerySet["Batch"]):
    def filter_visible_to(self, user: User) -> BatchQuerySet:
        return self if user.is_admin else self.filter(owner=user)


class Batch(models.Model):
    """Statements that are explained by one job, with the same options."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    title = models.TextField()
    method = models.CharField(choices=METHODS)
    instantiations = models.PositiveSmallIntegerField(
        help_text="The most that an explanation is written from."
    )
    seed = models.IntegerField()
    demonstrations = models.JSONField(default=list)
    notes = models.JSONField(default=list, help_text="What was left out of the file.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BatchQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("explanations:batch", args=[self.pk])

    @property
    def options(self) -> Options:
        demonstrations = [Demonstration(**example) for example in self.demonstrations]
        return Options(Method(self.method), self.instantiations, self.seed, demonstrations)


class Item(models.Model):
    """A statement of a batch, with its stored `Explanation`."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="items")
    statement = models.TextField()
    premise = models.TextField(blank=True)
    true = models.BooleanField()
    result = models.JSONField(null=True, help_text="Empty until its turn comes.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.statement

    def to_statement(self) -> Statement:
        return Statement(self.statement, self.premise, self.true)

    @property
    def explanation(self) -> Explanation | None:
        return Explanation.from_dict(self.result) if self.result else None


class Judging(models.Model):
    """People compare a batch's explanations with those of another method, and rate its instantiations."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="judgings")
    other_method = models.CharField(choices=METHODS)
    statements = models.PositiveIntegerField(help_text="The most that are put to voters.")
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.batch.get_method_display()} against {self.get_other_method_display()}"

    def get_absolute_url(self) -> str:
        return reverse("explanations:judging", args=[self.pk])


class Judgement(models.Model):
    """The criterion and presentation order of a judging's question, which are hidden from voters."""

    judging = models.ForeignKey(Judging, models.CASCADE, related_name="judgements")
    question = models.OneToOneField(Question, models.CASCADE, related_name="+")
    criterion = models.CharField()
    swapped = models.BooleanField(help_text="The other method's explanation was shown first.")

    def __str__(self) -> str:
        return self.criterion


class SampleExplanation(models.Model):
    """Why a sample may not satisfy its hypothesis."""

    sample = models.OneToOneField(Sample, models.CASCADE, related_name="+")
    positives = models.ManyToManyField(Sample, related_name="+", help_text="What it was contrasted with.")
    outcome = models.CharField(blank=True)
    explanation = models.TextField(blank=True)
    plausibility = models.FloatField(null=True, help_text="The probability that the hypothesis holds.")
    written_by = models.TextField(blank=True, help_text="The model that wrote it.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.explanation

    @property
    def has_reason(self) -> bool:
        return self.explanation not in ("", *FALLBACK_MESSAGES.values())
