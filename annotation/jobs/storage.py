"""Lists and deletes the files in Django's default storage."""

from collections.abc import Iterator

from django.core.files.storage import default_storage
from django.db import transaction

from annotation.db.advisory_locks import acquire_shared_transaction_lock

# A backup holds this lock, so that no file that its rows refer to is deleted before it is copied.
FILE_DELETION_LOCK = "deleting stored files"


def wait_for_backup() -> None:
    """Block while a backup runs. Call it before locking rows in a transaction that will delete a file."""
    acquire_shared_transaction_lock(FILE_DELETION_LOCK)


@transaction.atomic
def delete_file(name: str) -> None:
    wait_for_backup()
    default_storage.delete(name)


def list_stored_files(prefix: str = "") -> Iterator[str]:
    """Yield the names of all stored files under `prefix`, which is empty or ends with a slash."""
    try:
        subdirectories, files = default_storage.listdir(prefix)
    except FileNotFoundError:
        return
    for name in sorted(files):
        yield prefix + name
    for name in sorted(subdirectories):
        yield from list_stored_files(f"{prefix}{name}/")
