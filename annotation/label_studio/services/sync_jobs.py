from django.urls import reverse

from annotation.accounts.models import Role, User
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.label_studio.selectors.connection import get_credentials


def start_sync_job(admin: User, *, full: bool) -> Job:
    """Queue a sync, or return the same unfinished job. Raise InputError if there are no credentials."""
    get_credentials()
    return start_job(
        "label_studio.sync",
        {"full": full},
        title="Sync with Label Studio",
        owner=admin,
        visible_to_role=Role.ADMIN,
        url=reverse("label_studio:status"),
        key=f"label_studio.sync.{full}",
    )
