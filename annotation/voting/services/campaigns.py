"""Creates, changes and deletes campaigns. Each function raises InputError for invalid settings."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, ProtectedError
from django.utils import timezone

from annotation.accounts.models import User
from annotation.voting.models import Campaign, Event, Question, Vote
from annotation.voting.money import format_money
from annotation.voting.selectors.budget import get_reserved_pay
from annotation.voting.selectors.campaigns import get_deletion_blocker
from annotation.voting.selectors.verdicts import count_initial_votes_needed
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.verdicts import refresh_verdicts_in_batches
from annotation.voting.services.worker_models import decide_open_weighted_questions
from annotation.voting.settings import DefaultCampaignSettings
from annotation.voting.signals import campaign_deleting
from inference.errors import InputError
from inference.voting.decision import DEFAULT_WEIGHTED_VOTE_LIMIT, Rule

PROLIFIC_CURRENCIES = ("GBP", "USD")


def get_or_create_default_campaign() -> Campaign:
    """Return the campaign that verifies the pool, with the configured vote limit applied to it."""
    campaign, _ = Campaign.objects.get_or_create(
        is_default=True, defaults={"name": "Verify the pool", "status": Campaign.Status.OPEN}
    )
    vote_limit = DefaultCampaignSettings.load().votes_per_question
    if vote_limit and vote_limit != campaign.votes_per_question:
        update_campaign(campaign, votes_per_question=vote_limit)
    return campaign


@transaction.atomic
def create_campaign(
    name: str, created_by: User | None, *, approved: bool = False, **fields: object
) -> Campaign:
    """Create a campaign with the model's `fields`. Unless `approved`, it waits for an admin to open it."""
    status = Campaign.Status.OPEN if approved else Campaign.Status.PENDING
    if fields.get("rule") == Rule.WEIGHTED:
        fields.setdefault("votes_per_question", DEFAULT_WEIGHTED_VOTE_LIMIT)
    fields.setdefault("open_to_all", not fields.get("pay_per_vote"))
    campaign = Campaign(name=name, created_by=created_by, status=status, approved=approved, **fields)
    _validate_fields(campaign)
    campaign.save()
    Event.objects.create(campaign=campaign, actor=created_by, action="created")
    return campaign


@transaction.atomic
def create_private_campaign(name: str, owner: User, **fields: object) -> Campaign:
    """Create an open, unpaid campaign that needs no approval, because only `owner` sees its questions."""
    fields |= {"is_private": True, "open_to_all": False, "votes_per_question": 1}
    campaign = create_campaign(name, owner, approved=False, **fields)
    campaign.status = Campaign.Status.OPEN
    campaign.save(update_fields=["status"])
    campaign.enrolments.create(worker=owner)
    return campaign


def submit_for_approval(campaign: Campaign, actor: User, *, votes_per_question: int = 3) -> Campaign:
    """Make a private campaign a shared, pending one. Its verdicts remain. Return `campaign`, refreshed."""
    with lock_campaign(campaign.pk) as current:
        if current.is_private:
            current.is_private, current.status = False, Campaign.Status.PENDING
            current.save(update_fields=["is_private", "status"])
            Event.objects.create(campaign=current, actor=actor, action="asked for approval")
            update_campaign(current, actor, votes_per_question=votes_per_question, open_to_all=True)
    campaign.refresh_from_db()
    return campaign


def update_campaign(campaign: Campaign, actor: User | None = None, **fields: object) -> Campaign:
    """Save `fields`, record the change, and return `campaign`, refreshed.

    A new rule applies to undecided questions, and a new pay to new leases. Opening a campaign approves it.
    """
    with lock_campaign(campaign.pk) as current:
        if fields.get("pay_per_vote") and not current.pay_per_vote:
            fields.setdefault("open_to_all", False)
        changes = {name: value for name, value in fields.items() if getattr(current, name) != value}
        needs_approval = not (current.approved or current.is_private)
        is_approval = needs_approval and changes.get("status") == Campaign.Status.OPEN
        for name, value in changes.items():
            setattr(current, name, value)
        _validate_fields(current)
        _validate_payment_changes(current, changes)
        if changes.get("status") == Campaign.Status.PENDING:
            raise InputError("A campaign cannot go back to awaiting approval. Pause it instead.")
        current.approved |= is_approval
        current.save(update_fields=[*changes, "approved"])
        if changes.keys() & {"rule", "votes_per_question", "confidence"}:
            _apply_rule_to_undecided(current)
        if changes.get("status") == Campaign.Status.CLOSED:
            decide_open_weighted_questions(current)
        if changes:
            note = ", ".join(
                name if name in ("instructions", "consent") else f"{name} = {value}"
                for name, value in changes.items()
            )
            action = "approved" if is_approval else "changed"
            Event.objects.create(campaign=current, actor=actor, action=action, note=note)
    campaign.refresh_from_db()
    return campaign


def delete_campaign(campaign: Campaign) -> None:
    """Delete an unused campaign with its questions and invites. Raise InputError if it is in use."""
    with lock_campaign(campaign.pk) as current:
        if reason := get_deletion_blocker(current):
            raise InputError(reason)
        campaign_deleting.send(Campaign, campaign=current)
        try:
            current.questions.all().delete()
            current.enrolments.all().delete()
            current.delete()
        except ProtectedError as error:
            model_name = next(iter(error.protected_objects))._meta.verbose_name
            raise InputError(
                f"This campaign cannot be deleted while a {model_name} refers to it or to its questions. "
                "Delete what created them, or close the campaign."
            ) from error


def _validate_fields(campaign: Campaign) -> None:
    try:
        campaign.full_clean(validate_constraints=False)
    except ValidationError as error:
        field_errors = (f"{name}: {' '.join(messages)}" for name, messages in error.message_dict.items())
        raise InputError(" ".join(field_errors)) from error


def check_prolific_currency(campaign: Campaign) -> None:
    """Raise InputError if a paid campaign's currency is not Prolific's, since a bonus file names none."""
    if campaign.pay_per_vote and campaign.currency not in PROLIFIC_CURRENCIES:
        raise InputError(
            f"The campaign’s currency is {campaign.currency}, but Prolific pays bonuses in the study’s "
            f"currency, which is {' or '.join(PROLIFIC_CURRENCIES)}."
        )


def _validate_payment_changes(campaign: Campaign, changes: dict[str, object]) -> None:
    if changes.keys() & {"pay_per_vote", "currency"} and campaign.invites.filter(for_prolific=True).exists():
        check_prolific_currency(campaign)
    if not changes.keys() & {"budget", "currency"}:
        return
    committed_pay = campaign.spent + get_reserved_pay(campaign)
    if "currency" in changes and committed_pay:
        raise InputError("The currency cannot change once pay has been earned.")
    if campaign.budget is not None and campaign.budget < committed_pay:
        amount = format_money(committed_pay, campaign.currency)
        raise InputError(f"The budget cannot be below the {amount} that is already spent or reserved.")


def _apply_rule_to_undecided(campaign: Campaign) -> None:
    undecided = campaign.questions.filter(gold_answer="").exclude(status=Question.Status.DECIDED)
    rule_fields = {"rule": campaign.rule, "vote_limit": campaign.votes_per_question}
    has_votes = Exists(Vote.objects.filter(question=OuterRef("pk")))
    # Most questions of a large campaign have no votes. Their state depends only on these columns, so each
    # combination takes one UPDATE.
    columns = ("kind", "choices", "expected_answer")
    unstarted = undecided.filter(~has_votes, status=Question.Status.OPEN)
    for question in unstarted.distinct(*columns):
        question.rule, question.vote_limit = campaign.rule, campaign.votes_per_question
        votes_needed = count_initial_votes_needed(campaign, question)
        group = unstarted.filter(**{name: getattr(question, name) for name in columns})
        group.update(**rule_fields, votes_needed=votes_needed, updated_at=timezone.now())
    undecided.exclude(**rule_fields).update(**rule_fields)
    refresh_verdicts_in_batches(campaign, undecided.filter(has_votes))
