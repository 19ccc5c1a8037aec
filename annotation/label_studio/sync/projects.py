"""Creates the remote project of each local one, and updates its settings and webhook."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.html import linebreaks
from django.utils.text import Truncator

from annotation.label_studio.client.errors import LabelStudioError, NotFoundError, UnavailableError
from annotation.label_studio.client.labelling_config import build_labelling_config
from annotation.label_studio.client.rest import Client
from annotation.label_studio.client.schemas import RemoteProject
from annotation.label_studio.models import Project
from annotation.label_studio.report import SyncReport
from annotation.label_studio.selectors.connection import get_connection
from annotation.label_studio.services.tasks import detach_tasks
from annotation.voting.kinds import KINDS

MAX_TITLE_LENGTH = 50
GUIDELINE_INSTRUCTION = "Follow the guideline that is shown with each task."
PROJECT_DELETED_MESSAGE = (
    "Its project is no longer in Label Studio. The votes collected so far are kept, and the next sync "
    "makes a new project for the questions that are still open. To stop that, close the campaign."
)


def attach_remote_project(client: Client, project: Project, report: SyncReport, *, can_create: bool) -> bool:
    """Find the remote project by its marker or, if `can_create`, create it. Return whether it exists.

    The lookup makes creation idempotent if a response is lost.
    """
    remote = client.find_project(project.marker)
    if remote is None and can_create:
        project.sent_settings = _build_settings(project)
        # Set only at creation, so later edits are kept. Uniform sampling interleaves gold questions.
        initial_settings = {
            "label_config": build_labelling_config(project.kind, project.choices, project.has_guidelines),
            "sampling": "Uniform sampling",
            "skip_queue": "REQUEUE_FOR_OTHERS",
            "enable_empty_annotation": False,
            "show_collab_predictions": False,
            "description": f"Differentia adds and removes this project’s tasks. Reference: {project.marker}",
        }
        remote, _ = client.get_project(client.create_project({**project.sent_settings, **initial_settings}))
        report.add_count("projects_created")
    if remote is None:
        return False
    project.remote_id, project.remote_created_at = remote.id, remote.created_at
    project.server = client.get_server_id(remote)
    project.compared_at = None
    project.save()
    return True


def fetch_remote_project(client: Client, project: Project) -> tuple[RemoteProject, datetime]:
    """Return the remote project and the server's time. If it was deleted, detach it and raise an error."""
    assert project.remote_id is not None
    try:
        remote, server_time = client.get_project(project.remote_id)
        if remote.created_at == project.remote_created_at:
            return remote, server_time
    except NotFoundError:
        pass
    with transaction.atomic():
        detach_tasks(project.tasks.all())
        project.remote_id, project.lost_at, project.has_webhook = None, timezone.now(), False
        project.save()
    raise LabelStudioError(PROJECT_DELETED_MESSAGE)


def _build_settings(project: Project) -> dict[str, object]:
    campaign = project.campaign
    suffix = f" · {project.kind}"
    guide = GUIDELINE_INSTRUCTION if project.has_guidelines else KINDS[project.kind].guide
    name_length = MAX_TITLE_LENGTH - len(suffix)
    instructions = f"{campaign.instructions}\n\n{guide}".strip()
    return {
        "title": Truncator(campaign.name).chars(name_length)[:name_length] + suffix,
        # Label Studio renders this as HTML.
        "expert_instruction": linebreaks(instructions, autoescape=True),
        "maximum_annotations": campaign.votes_per_question,
    }


def push_settings(client: Client, project: Project) -> None:
    """Send only the settings that changed locally, so that edits in Label Studio to the others are kept."""
    assert project.remote_id is not None
    desired_settings = _build_settings(project)
    changed_settings = {
        name: value for name, value in desired_settings.items() if project.sent_settings.get(name) != value
    }
    if changed_settings:
        client.update_project(project.remote_id, changed_settings)
        # `maximum_annotations` resets every overlap without changing `updated_at`, so force a full sync.
        project.sent_settings, project.compared_at = desired_settings, None
        project.save()


def register_webhook(client: Client, project: Project) -> None:
    """Register the webhook, and store whether Label Studio accepted it. Polling works without it."""
    assert project.remote_id is not None
    url = settings.PUBLIC_URL + reverse("label_studio:webhook")
    try:
        client.set_webhook(project.remote_id, url, get_connection().webhook_secret)
        project.has_webhook = True
    except LabelStudioError as error:
        # Label Studio returns 403 for a private address, and 500 for a host that it cannot resolve.
        if isinstance(error, UnavailableError) and error.status != 500:
            raise
        project.has_webhook = False
    project.save(update_fields=["has_webhook"])
