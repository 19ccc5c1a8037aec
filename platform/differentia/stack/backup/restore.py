import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import psycopg
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction

from annotation.jobs.storage import list_stored_files
from differentia.stack import layout
from differentia.stack.backup import tables
from differentia.stack.backup.manifest import SECRET_KEY, STORED_FILES, TABLES, Manifest
from differentia.stack.poolers import has_other_clients
from differentia.stack.session import update_schema
from inference.errors import InputError
from inference.paths import get_data_directory
from inference.progress import Progress, ignore_progress, scale_progress

DISCONNECT_TIMEOUT_SECONDS = 1


@contextmanager
def open_backup(path: Path) -> Iterator[ZipFile]:
    """Yield the archive after verifying all of it. Raises InputError if it is unreadable or damaged."""
    try:
        archive = ZipFile(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} is not a backup of Differentia, or was cut short.") from error
    with archive:
        try:
            _verify_archive(archive, Manifest.read_archive(archive))
        except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        yield archive


def restore_backup(
    archive: ZipFile, *, replace: bool = False, progress: Progress = ignore_progress
) -> Manifest:
    """Load `archive` in one transaction, migrate it to this release, and return its manifest.

    Raises InputError if the database is in use, or if it has accounts and `replace` is false.
    """
    from annotation.accounts.encryption import reencrypt_fields
    from annotation.label_studio.services.connection import reencrypt_token
    from annotation.registry.selectors import load_active_models
    from annotation.registry.storage import is_storage_local
    from differentia.settings.deployment import read_secret_key

    manifest = Manifest.read_archive(archive)
    _require_exclusive_access()
    if not replace and _has_accounts():
        raise InputError(
            "This install already has accounts. Restore into an empty one, "
            "or add --replace to discard what it holds."
        )
    try:
        with transaction.atomic():
            tables.build_schema(manifest)
            tables.load_tables(archive, manifest, scale_progress(progress, 0, 0.5))
            _restore_files(archive, scale_progress(progress, 0.5, 1))
    except (OSError, psycopg.Error) as error:
        raise InputError(f"The restore failed, and the database is as it was: {error}") from error
    # A bucket may hold files of other programs, so only local storage is cleared.
    if replace and is_storage_local():
        for name in set(list_stored_files()) - set(_list_archived_files(archive)):
            default_storage.delete(name)
    # The key on disk is now the backup's, and the migrations must encrypt with it.
    settings.SECRET_KEY = read_secret_key()
    update_schema()
    backup_key = archive.read(SECRET_KEY).decode().strip()
    reencrypt_token(backup_key)
    reencrypt_fields(backup_key)
    load_active_models()  # Writes the promoted versions for the commands that use no database.
    return manifest


def _verify_archive(archive: ZipFile, manifest: Manifest) -> None:
    names = set(archive.namelist())
    if missing := {SECRET_KEY, *(TABLES + table.name for table in manifest.tables)} - names:
        raise BadZipFile(f"it lacks {min(missing)}.")
    if len(_list_archived_files(archive)) < manifest.files:
        raise BadZipFile("it lacks some of its files.")
    for name in names:
        if {"", ".."} & set(name.split("/")):
            raise BadZipFile(f"{name!r} does not belong in a backup.")
    if damaged_name := archive.testzip():
        raise BadZipFile(f"the checksum of {damaged_name!r} is wrong.")


def _require_exclusive_access() -> None:
    # PostgreSQL lists a session for a moment after its client has disconnected.
    deadline = time.monotonic() + DISCONNECT_TIMEOUT_SECONDS
    while has_other_clients(connection.connection):
        if time.monotonic() > deadline:
            raise InputError("Other programs are using the database. Stop Differentia before you restore.")
        time.sleep(0.05)


def _has_accounts() -> bool:
    from django.contrib.auth import get_user_model

    users = get_user_model()
    return users._meta.db_table in connection.introspection.table_names() and users.objects.exists()


def _list_archived_files(archive: ZipFile) -> list[str]:
    return [name.removeprefix(STORED_FILES) for name in archive.namelist() if name.startswith(STORED_FILES)]


def _restore_files(archive: ZipFile, progress: Progress) -> None:
    names = _list_archived_files(archive)
    for index, name in enumerate(names):
        progress(index / len(names), "Restoring files")
        with archive.open(STORED_FILES + name) as member:
            default_storage.delete(name)
            default_storage.save(name, File(member))
    (get_data_directory() / layout.SECRET_KEY).write_bytes(archive.read(SECRET_KEY))
