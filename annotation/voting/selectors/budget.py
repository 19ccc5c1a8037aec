"""How much of a campaign's budget is reserved or available."""

from decimal import Decimal

from django.utils import timezone

from annotation.db.sql import execute_sql
from annotation.voting.models import Campaign

UNLIMITED = Decimal("Infinity")


def get_reserved_pay(campaign: Campaign) -> Decimal:
    """Return the total pay of the campaign's unexpired leases."""
    query = "SELECT coalesce(sum(pay), 0) FROM voting_lease WHERE campaign_id = %s AND expires_at > %s"
    return Decimal(execute_sql(query, [campaign.pk, timezone.now()])[0][0])


def get_available_budget(campaign: Campaign) -> Decimal:
    """Return the budget minus the spent and the reserved pay, or UNLIMITED if there is no budget."""
    if campaign.budget is None:
        return UNLIMITED
    return campaign.budget - campaign.spent - get_reserved_pay(campaign)
