"""The writes that promote, roll back and prune model versions."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from annotation.accounts.models import User
from annotation.jobs.services import start_job
from annotation.registry.models import ModelRole, ModelVersion, Promotion
from annotation.registry.selectors import get_active_versions, load_active_models
from annotation.registry.storage import delete_stored_directory, get_storage_path, is_storage_local
from inference.errors import InputError

FETCH_JOB = "registry.fetch"
RETAINED_VERSION_COUNT = 3
# Far longer than any job that may have started with the version.
RETENTION_AFTER_REPLACEMENT = timedelta(days=7)


@contextmanager
def lock_registry() -> Iterator[None]:
    """Open a transaction that excludes other promotions, rollbacks and pruning."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended('model registry', 0))")
        yield


def promote_version(version: ModelVersion, user: User | None = None, *, by_gate: bool = False) -> None:
    """Make `version` active, whatever the gate decided. Raise InputError if its files were pruned."""
    with _update_active_version(version.role) as active_version:
        version.refresh_from_db()
        if version.pruned_at:
            raise InputError(
                f"The files of {version} were pruned, so it cannot be promoted. Retrain instead."
            )
        if version != active_version:
            Promotion.objects.create(role=version.role, version=version, promoted_by=user, by_gate=by_gate)


def use_base_model(role: str, user: User | None = None) -> None:
    """Make the base model of `role` active."""
    with _update_active_version(role) as active_version:
        if active_version:
            Promotion.objects.create(role=role, promoted_by=user)


def roll_back_version(version: ModelVersion, user: User | None = None) -> ModelVersion | None:
    """Reactivate and return the latest unpruned predecessor of `version`, or None for the base model.

    Raise InputError if `version` is not active, so that a repeated request does not roll back twice.
    """
    with _update_active_version(version.role) as active_version:
        if version != active_version:
            raise InputError(f"Only the active version can be rolled back, and {version} is not active.")
        while active_version and (active_version == version or active_version.pruned_at):
            latest = Promotion.objects.filter(role=version.role, undone_at=None)[:1]
            Promotion.objects.filter(pk__in=latest).update(undone_at=timezone.now(), undone_by=user)
            active_version = get_active_versions().get(version.role)
    return active_version


def prune_versions() -> None:
    """Delete the files, but not the rows, of versions that are neither recent nor recently active."""
    with lock_registry():
        prunable = ModelVersion.objects.filter(pruned_at=None)
        prunable = prunable.exclude(replaced_at__gt=timezone.now() - RETENTION_AFTER_REPLACEMENT)
        for role in ModelRole:
            # The active version and the target of a rollback.
            promoted_ids = Promotion.objects.filter(role=role, undone_at=None).values_list("version")[:2]
            recent_ids = ModelVersion.objects.filter(role=role).values_list("pk")[:RETAINED_VERSION_COUNT]
            prunable = prunable.exclude(pk__in=[pk for (pk,) in (*promoted_ids, *recent_ids) if pk])
        prunable.update(pruned_at=timezone.now())
    # After the commit, so that no version can be promoted without its files.
    for version in ModelVersion.objects.exclude(pruned_at=None).exclude(files={}):
        delete_stored_directory(get_storage_path(version.key))
        ModelVersion.objects.filter(pk=version.pk).update(files={})


@contextmanager
def _update_active_version(role: str) -> Iterator[ModelVersion | None]:
    """Yield the active version under the lock. If the block replaces it, propagate the change."""
    with lock_registry():
        previous_version = get_active_versions().get(role)
        yield previous_version
        if get_active_versions().get(role) == previous_version:
            return
        if previous_version:
            ModelVersion.objects.filter(pk=previous_version.pk).update(replaced_at=timezone.now())
        if is_storage_local():
            transaction.on_commit(load_active_models)
        else:
            start_job(FETCH_JOB, title=f"Fetch the active {role}")
