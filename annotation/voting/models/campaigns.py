import secrets
from decimal import Decimal

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from inference.voting.decision import DEFAULT_CONFIDENCE, Rule
from inference.voting.quality_checks import MIN_GOLD_ACCURACY

MAX_VOTES = 15
MAX_INVITE_SLOTS = 100_000
RULE_LABELS = {
    Rule.MAJORITY.value: "Majority, closed once it is certain",
    Rule.WEIGHTED.value: "Weighted by each person’s record",
    Rule.FULL.value: "Every vote, to measure agreement",
}


def build_range_validators(low: float, high: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(low), MaxValueValidator(high)]


class Channel(models.TextChoices):
    PAGE = "page", "Differentia’s page"
    LABEL_STUDIO = "label_studio", "Label Studio"
    FILE = "file", "File import"


class Campaign(models.Model):
    """Questions under one rule and one budget. Every write to its votes locks its row first."""

    class Status(models.TextChoices):
        PENDING = "pending", "Awaiting approval"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    name = models.CharField(max_length=200)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    channel = models.CharField(
        max_length=20, choices=Channel, default=Channel.PAGE, help_text="Where people vote."
    )
    is_default = models.BooleanField(default=False, editable=False)
    is_private = models.BooleanField(
        default=False, editable=False, help_text="Only its creator votes, and curators do not see it."
    )
    is_adaptive = models.BooleanField(
        default=False, editable=False, help_text="Another app adds questions as verdicts arrive."
    )
    source_url = models.CharField(
        max_length=200, blank=True, editable=False, help_text="The path of the page that created it."
    )
    open_to_all = models.BooleanField(
        "open to every account",
        default=True,
        help_text="Otherwise it takes an invite link. Setting a pay turns it off, unless it is set too.",
    )

    rule = models.CharField(max_length=10, choices=RULE_LABELS, default=Rule.MAJORITY.value)
    votes_per_question = models.PositiveSmallIntegerField(
        default=3,
        validators=build_range_validators(1, MAX_VOTES),
        help_text="The most votes that a question takes. Give the weighted rule room: 12 suits it.",
    )
    confidence = models.FloatField(
        default=DEFAULT_CONFIDENCE,
        validators=build_range_validators(0.6, 0.999),
        help_text="The weighted rule stops when a verdict is this likely.",
    )

    pay_per_vote = models.DecimalField(
        max_digits=8, decimal_places=4, default=Decimal(0), validators=[MinValueValidator(Decimal(0))]
    )
    currency = models.CharField(
        max_length=3, default="USD", validators=[RegexValidator(r"^[A-Z]{3}\Z", "Use a code such as GBP.")]
    )
    budget = models.DecimalField(
        max_digits=14,
        decimal_places=4,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
        help_text="Voting stops here. A paid campaign needs one.",
    )
    spent = models.DecimalField(max_digits=14, decimal_places=4, default=Decimal(0), editable=False)
    questions_per_person = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=build_range_validators(1, 1_000_000),
        help_text="Empty for no limit.",
    )

    instructions = models.TextField(
        blank=True,
        validators=[MaxLengthValidator(10_000)],
        help_text="Shown beside every question, above the examples for its kind.",
    )
    consent = models.TextField(
        blank=True,
        validators=[MaxLengthValidator(20_000)],
        help_text="What people agree to before they start. When it is empty, guests get a standard text.",
    )
    qualify = models.BooleanField(
        "qualify guests",
        default=True,
        help_text="People who come by a link answer five test questions first, with two attempts.",
    )
    gold_share = models.FloatField(
        default=0.05,
        validators=build_range_validators(0, 0.5),
        help_text="The share of hidden gold questions, if it has any.",
    )
    min_gold_accuracy = models.FloatField(
        "least gold accuracy",
        default=MIN_GOLD_ACCURACY,
        validators=build_range_validators(0, 1),
        help_text="A worker below this is paused, after three wrong answers at the earliest.",
    )
    min_seconds = models.FloatField(
        "least seconds an answer",
        default=0,
        validators=build_range_validators(0, 600),
        help_text="A worker is paused when 7 of their last 10 answers were faster. 0 turns this off.",
    )
    lease_seconds = models.PositiveIntegerField(
        default=300,
        validators=build_range_validators(1, 86_400),
        help_text="An unanswered question returns after this.",
    )
    completion_code = models.SlugField(
        max_length=40, blank=True, db_index=False, help_text="Prolific’s code for a finished submission."
    )
    screen_out_code = models.SlugField(
        "screen-out code",
        max_length=40,
        blank=True,
        db_index=False,
        help_text="Prolific’s code for those who fail the test or are stopped early. Without it, they are "
        "asked to return their submission.",
    )
    prolific_error = models.TextField(
        blank=True, editable=False, help_text="Why the last request to Prolific’s API failed."
    )

    # The weighted rule's Dawid-Skene model (`DawidSkeneModel.to_crowd_json`), and the vote count at its fit.
    crowd_parameters = models.JSONField(default=dict, editable=False, db_column="trust")
    fitted_vote_count = models.PositiveIntegerField(default=0, editable=False, db_column="votes_weighed")

    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    approved = models.BooleanField(
        default=True, editable=False, help_text="Until it has been opened, only admins see its texts."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"], condition=models.Q(is_default=True), name="one_default_campaign"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("voting:campaign", args=[self.pk])

    def get_state(self) -> dict[str, object]:
        """Return the values that must be unchanged when an admin opens, pauses or closes the campaign."""
        return {
            "status": self.get_status_display(),
            "pay per vote": f"{self.pay_per_vote.normalize():f}",
            "budget": self.budget and f"{self.budget.normalize():f}",
            "rule": self.rule,
        }

    @property
    def requires_invite(self) -> bool:
        """Whether even enrolled workers need an invite. Otherwise any earlier enrolment could earn pay."""
        return bool(self.pay_per_vote) and not self.open_to_all

    def clean(self) -> None:
        if self.pay_per_vote and self.budget is None and self.status == Campaign.Status.OPEN:
            raise ValidationError({"budget": "A paid campaign needs a budget."})
        if self.is_private and (self.open_to_all or self.pay_per_vote or self.channel != Channel.PAGE):
            raise ValidationError(
                {"open_to_all": "A private campaign is unpaid, and only its creator votes, on this site."}
            )


class Summary(models.Model):
    """The cached dashboard statistics of a campaign."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, primary_key=True, related_name="summary")
    statistics = models.JSONField(db_column="figures")
    computed_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Summary of campaign {self.pk}"


def new_secret() -> str:
    return secrets.token_urlsafe(24)


class Invite(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="invites")
    secret = models.CharField(max_length=40, unique=True, default=new_secret)
    for_prolific = models.BooleanField(default=False)
    capacity = models.PositiveIntegerField(help_text="How many people may join by it.")
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Invite {self.pk}"

    def get_state(self) -> dict[str, object]:
        return {"capacity": self.capacity}

    @property
    def is_valid(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now()


class Event(models.Model):
    """The audit trail. It holds no question's text, so that erasing a question leaves no copy."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="events")
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=40)
    question = models.ForeignKey("Question", models.CASCADE, null=True, related_name="events")
    worker = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.action
