"""Which campaigns a worker may see or vote in, and whether a campaign can be deleted."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from annotation.accounts.models import User
from annotation.voting.models import Campaign, Channel, Enrolment
from annotation.voting.models.workers import ENDED_SUBMISSION_STATUSES
from annotation.voting.selectors.budget import get_reserved_pay


def get_deletion_blocker(campaign: Campaign) -> str:
    """Return why the campaign cannot be deleted, or "" if nobody has worked in it."""
    if campaign.is_default:
        return "The default campaign cannot be deleted."
    if campaign.votes.exists() or campaign.questions.exclude(ruling="").exists():
        return "This campaign has votes or verdicts, so it cannot be deleted. Close it instead."
    if campaign.enrolments.filter(is_guest=True).exists() or get_reserved_pay(campaign):
        return "People have started work in this campaign, so it cannot be deleted. Close it instead."
    return ""


def get_visible_campaigns(worker: User) -> QuerySet[Campaign]:
    """Return the campaigns that `worker` has joined and, unless they are a guest, those open to all."""
    has_joined = Exists(worker.enrolments.filter(campaign=OuterRef("pk")))
    is_guest = Exists(worker.enrolments.filter(is_guest=True))
    is_open_to_worker = Q(open_to_all=True, status=Campaign.Status.OPEN) & ~is_guest
    campaigns = Campaign.objects.filter(channel=Channel.PAGE).exclude(status=Campaign.Status.PENDING)
    return campaigns.filter(is_open_to_worker | has_joined).order_by("-is_default", "-pk")


def get_answerable_campaigns(worker: User) -> QuerySet[Campaign]:
    """Return the open, funded campaigns in which nothing but consent or a test blocks `worker`."""
    is_blocked = ~Q(status__in=[Enrolment.Status.ACTIVE, Enrolment.Status.QUALIFYING])
    is_blocked |= Q(prolific_status__in=ENDED_SUBMISSION_STATUSES)
    is_invited = Exists(worker.enrolments.filter(campaign=OuterRef("pk"), invite__isnull=False))
    has_finished = Q(answered__gte=OuterRef("questions_per_person"))
    return get_visible_campaigns(worker).filter(
        ~Exists(worker.enrolments.filter(is_blocked | has_finished, campaign=OuterRef("pk"))),
        Q(pay_per_vote=0) | Q(open_to_all=True) | is_invited,
        Q(budget=None) | Q(budget__gte=F("spent") + F("pay_per_vote")),
        status=Campaign.Status.OPEN,
    )
