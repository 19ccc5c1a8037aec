from annotation.accounts.models import User
from annotation.label_studio.models import Task
from annotation.label_studio.selectors.connection import NOT_CONNECTED_MESSAGE, is_configured
from annotation.label_studio.services.connection import request_sync
from annotation.voting.models import Campaign, Channel
from annotation.voting.services.campaigns import update_campaign
from inference.errors import InputError


def send_campaign(campaign: Campaign, admin: User | None) -> str:
    """Move `campaign` to the Label Studio channel, and return a message for the user.

    Raise InputError if no server is connected.
    """
    if not is_configured():
        raise InputError(NOT_CONNECTED_MESSAGE)
    update_campaign(campaign, admin, channel=Channel.LABEL_STUDIO)
    request_sync()
    when = "at the next sync" if campaign.status == Campaign.Status.OPEN else "once the campaign is opened"
    return f"The open questions of “{campaign}” go to Label Studio {when}."


def check_no_remote_tasks(campaign: Campaign, **_: object) -> None:
    """Receive `campaign_deleting`, and raise InputError if the texts would remain in Label Studio."""
    tasks = Task.objects.filter(project__campaign=campaign)
    if tasks.exclude(remote_id=None, unconfirmed_until=None).exists():
        raise InputError(
            "This campaign has tasks in Label Studio. Close it, and delete it once a sync has removed them."
        )
