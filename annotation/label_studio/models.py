import secrets

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from annotation.voting.kinds import get_choice_label
from annotation.voting.models import Campaign, GuidelineVersion, Question

CONNECTION_ID = 1


def new_secret() -> str:
    """Generate a random 128-bit hex string. Migration 0001 refers to this name."""
    return secrets.token_hex(16)


class Connection(models.Model):
    """A singleton with the server's URL and token.

    LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY override them.
    """

    url = models.CharField(max_length=500, blank=True)
    encrypted_token = models.TextField(blank=True, db_column="sealed_token")
    is_local = models.BooleanField(default=False, help_text="`differentia up --label-studio` set it.")
    webhook_secret = models.CharField(max_length=32, default=new_secret)
    is_sync_requested = models.BooleanField(
        default=False, db_column="prompted", help_text="The next poll syncs without waiting for its interval."
    )
    account = models.TextField(blank=True, help_text="The e-mail address of the token’s account.")
    error = models.TextField(blank=True)
    tried_at = models.DateTimeField(null=True)
    synced_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.url


class Project(models.Model):
    """A campaign's questions of one kind and choice set, since a remote project has one labelling config."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="label_studio_projects")
    kind = models.CharField(max_length=20)
    choices = ArrayField(models.TextField())
    has_guidelines = models.BooleanField(default=False, help_text="Its tasks have a guideline to show.")
    marker = models.CharField(
        max_length=32,
        default=new_secret,
        db_column="mark",
        help_text="Identifies the remote project, whose description contains it.",
    )
    salt = models.CharField(max_length=32, default=new_secret, help_text="Hides question ids in task keys.")

    remote_id = models.BigIntegerField(null=True)
    remote_created_at = models.DateTimeField(null=True, help_text="Detects that the remote id was reused.")
    server = models.CharField(
        max_length=40, blank=True, help_text="The server id that scopes its account ids."
    )
    sent_settings = models.JSONField(default=dict)
    has_webhook = models.BooleanField(default=False)
    unmanaged_task_count = models.PositiveIntegerField(
        default=0, db_column="other_tasks", help_text="Remote tasks that Differentia did not create."
    )

    changes_since = models.DateTimeField(
        null=True, help_text="The cursor of the incremental sync, in server time."
    )
    compared_at = models.DateTimeField(null=True, help_text="When all its tasks were last listed.")
    active_at = models.DateTimeField(null=True, help_text="When a sync last found a changed annotation.")
    lost_at = models.DateTimeField(null=True, help_text="When a sync found the remote project deleted.")
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["campaign", "kind", "choices", "has_guidelines"], name="one_project"
            )
        ]

    def __str__(self) -> str:
        return f"{self.campaign.name} ({self.kind})"


class Task(models.Model):
    """The last known state of a question's remote task. `remote_id` is null while none is known to exist."""

    question = models.OneToOneField(Question, models.CASCADE, primary_key=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks")
    key = models.CharField(max_length=32, db_collation="C", help_text="Stored in the remote task’s meta.")
    remote_id = models.BigIntegerField(null=True)
    unconfirmed_until = models.DateTimeField(null=True, help_text="Its import may still complete until then.")
    guideline_version = models.ForeignKey(
        GuidelineVersion, models.PROTECT, null=True, related_name="+", db_index=False, help_text="As sent."
    )
    refused = models.BooleanField(db_default=False)
    overlap = models.IntegerField(db_default=0)
    answer_count = models.IntegerField(db_default=0, db_column="answers")
    is_labeled = models.BooleanField(db_default=False)

    class Meta:
        # `unique=True` would add a second index, for LIKE, and slow down inserts.
        constraints = [models.UniqueConstraint(fields=["key"], name="one_task_key")]

    def __str__(self) -> str:
        return self.key


class Outcome(models.TextChoices):
    VOTE = "vote", "Vote"
    SURPLUS = "surplus", "Surplus vote"
    SKIP = "skip", "Skip"
    EMPTY = "empty", "Empty result"
    UNKNOWN_CHOICE = "unknown_choice", "Unknown choice"
    SECOND_VOTE = "second_vote", "Second vote by one person"
    OWN_SAMPLE = "own_sample", "Vote on their own sample"
    SOMEONE_ELSE = "someone_else", "Edited by someone else"


class Retraction(models.TextChoices):
    NOTICED = "noticed", "Noticed"
    HELD_MANY = "held_many", "One of many deletions"
    HELD_VERDICT = "held_verdict", "Would overturn a verdict"
    APPLIED = "applied", "Vote retracted"
    KEPT = "kept", "Vote kept by an admin"


HELD_RETRACTIONS = [Retraction.HELD_MANY, Retraction.HELD_VERDICT]


class Annotation(models.Model):
    """The outcome of a remote annotation. Its vote, if any, has `reference` as its `external_id`."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="annotations", db_index=False)
    reference = models.CharField(max_length=60)
    remote_task_id = models.BigIntegerField(null=True, help_text="Null once the remote task is deleted.")
    account = models.CharField(max_length=80, help_text="The external id of its first author.")
    choice = models.TextField(blank=True, help_text="Its author’s last valid answer.")
    seconds = models.FloatField(null=True)
    outcome = models.CharField(max_length=20, choices=Outcome)
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField()
    deleted = models.BooleanField(default=False)
    retraction = models.CharField(max_length=20, choices=Retraction, blank=True)
    noticed_at = models.DateTimeField(null=True, help_text="When its vote’s retraction was noticed.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "reference"], name="one_annotation")]
        indexes = [
            models.Index(fields=["retraction"], condition=~Q(retraction=""), name="annotation_retraction"),
            models.Index(fields=["outcome", "id"], condition=~Q(outcome="vote"), name="annotation_irregular"),
        ]

    def __str__(self) -> str:
        return self.reference

    @property
    def choice_label(self) -> str:
        return get_choice_label(self.task.project.kind, self.choice)
