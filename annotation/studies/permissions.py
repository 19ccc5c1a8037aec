"""Object-level permissions of data sets, studies and checks."""

from django.core.exceptions import PermissionDenied

from annotation.accounts.models import User
from annotation.studies.models import Check, Dataset, OwnedModel


def require_manager(resource: OwnedModel, user: User) -> None:
    """Raise PermissionDenied unless `user` owns `resource` or is an admin."""
    if not resource.is_managed_by(user):
        raise PermissionDenied("Only its owner or an admin can change this.")


def require_reader(dataset: Dataset, user: User) -> None:
    """Raise PermissionDenied unless `user` may read the texts of `dataset`."""
    if not dataset.is_readable_by(user):
        raise PermissionDenied("This needs the data set, and only the result was shared.")


def require_owner(dataset: Dataset, user: User) -> None:
    """Raise PermissionDenied unless `user` owns `dataset`. The admin role is not sufficient."""
    if dataset.owner_id != user.pk:
        raise PermissionDenied("Only the data set's owner can show its texts to others.")


def can_read_texts(check: Check, user: User) -> bool:
    """Return whether `user` may read the sampled texts. Access to a shared result is not enough."""
    is_released = check.campaign.approved or check.consented_at is not None
    return check.dataset.is_readable_by(user) or (user.is_curator and is_released)
