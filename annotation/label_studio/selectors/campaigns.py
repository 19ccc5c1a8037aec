from django.db.models import QuerySet

from annotation.voting.models import Campaign, Channel
from annotation.voting.services.campaigns import get_or_create_default_campaign
from inference.errors import InputError


def get_sendable_campaigns() -> QuerySet[Campaign]:
    """Return the campaigns that can be moved to the Label Studio channel."""
    return (
        Campaign.objects.exclude(channel=Channel.LABEL_STUDIO)
        .exclude(status=Campaign.Status.CLOSED)
        .exclude(is_private=True)
    )


def find_campaign(id_or_name: str | None) -> Campaign:
    """Return the unclosed campaign with this id or name, or the default campaign for None.

    Raise InputError unless exactly one campaign matches.
    """
    if id_or_name is None:
        return get_or_create_default_campaign()
    query = id_or_name.strip().casefold()
    campaigns = Campaign.objects.exclude(status=Campaign.Status.CLOSED).order_by("pk")
    names = dict(campaigns.values_list("pk", "name"))
    matches = [pk for pk in names if str(pk) == query] or [
        pk for pk in names if names[pk].casefold() == query
    ]
    if len(matches) != 1:
        choices = "; ".join(f"{pk}: {name}" for pk, name in names.items()) or "there are none"
        raise InputError(
            f"“{id_or_name}” must be the id or name of exactly one campaign that is not closed ({choices})."
        )
    return campaigns.get(pk=matches[0])
