"""The state of the connection and the projects, for the pages, the API and the command."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from annotation.label_studio.models import Project
from annotation.label_studio.selectors.annotations import get_held_annotations
from annotation.label_studio.selectors.connection import (
    get_connection,
    get_server_url,
    is_configured,
    is_set_by_environment,
)
from annotation.voting.models import Question


@dataclass(frozen=True)
class ConnectionStatus:
    """The field names are keys of the REST API."""

    configured: bool
    from_environment: bool
    is_local: bool
    url: str
    account: str
    error: str
    synced_at: datetime | None
    held: int  # The number of retractions that wait for an admin.


def get_status() -> ConnectionStatus:
    connection, configured = get_connection(), is_configured()
    return ConnectionStatus(
        configured=configured,
        from_environment=is_set_by_environment(),
        is_local=connection.is_local and not is_set_by_environment(),
        url=get_server_url(),
        account=connection.account,
        error=connection.error if configured else "",
        synced_at=connection.synced_at,
        held=get_held_annotations().count(),
    )


def get_projects_with_counts() -> QuerySet[Project, Any]:
    """Return the projects, newest first, annotated with their number of tasks in each state."""
    is_remote = Q(tasks__remote_id__isnull=False)
    # Subqueries, because joins would read the question of every task and sort every task with its campaign.
    needs_votes = Q(Exists(Question.objects.filter(pk=OuterRef("tasks__question"), votes_needed__gt=0)))
    is_erased = Q(tasks__question__in=Question.objects.exclude(erased_at=None))
    return (
        Project.objects.prefetch_related("campaign")
        .annotate(
            sent=Count("tasks", filter=is_remote),
            offered=Count("tasks", filter=is_remote & Q(tasks__is_labeled=False)),
            waiting=Count("tasks", filter=~is_remote & needs_votes),
            refused=Count("tasks", filter=Q(tasks__refused=True)),
            to_erase=Count("tasks", filter=is_remote & is_erased),
        )
        .order_by("-pk")
    )
