import os
import shutil
import tempfile
import time
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from annotation.db.advisory_locks import hold_advisory_lock
from annotation.jobs.storage import FILE_DELETION_LOCK, list_stored_files
from differentia.stack import layout
from differentia.stack.backup import tables
from differentia.stack.backup.manifest import SECRET_KEY, STORED_FILES, Manifest
from inference.errors import InputError
from inference.paths import get_data_directory
from inference.progress import Progress, ignore_progress, scale_progress


def save_backup(path: Path, progress: Progress = ignore_progress) -> Manifest:
    """Write a backup while the site runs. The file is created atomically, readable only by its owner."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".differentia-") as temporary_directory:
            temporary_path = Path(temporary_directory) / "backup"
            temporary_path.touch(mode=0o600)
            with temporary_path.open("wb") as file:
                with (
                    hold_advisory_lock(FILE_DELETION_LOCK),
                    ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
                ):
                    manifest = _write_archive(archive, progress)
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    return manifest


def _write_archive(archive: ZipFile, progress: Progress) -> Manifest:
    with transaction.atomic():
        connection.connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        migrations = tables.get_applied_migrations()
        dumped_tables = tables.dump_tables(archive, scale_progress(progress, 0, 0.5))
        sequences = tables.get_sequence_positions()
    # A file is stored before its row, so files listed after the snapshot cover every row in it.
    file_count = _add_files(archive, scale_progress(progress, 0.5, 1))
    manifest = Manifest(
        metadata.version("differentia"),
        timezone.now().isoformat(),
        migrations,
        dumped_tables,
        sequences,
        file_count,
    )
    manifest.save(archive)
    # It keeps sessions and encrypted credentials valid. A key that is set in the environment stays there.
    archive.write(get_data_directory() / layout.SECRET_KEY, SECRET_KEY)
    return manifest


def _add_files(archive: ZipFile, progress: Progress) -> int:
    names = list(list_stored_files())
    added_count = 0
    for name in names:
        progress(added_count / len(names), "Saving files")
        try:
            source = default_storage.open(name)
        except FileNotFoundError:
            continue  # Its upload failed since it was listed, so no row names it.
        # Stored uncompressed: most of these bytes are weights, which do not compress.
        entry = ZipInfo(STORED_FILES + name, time.localtime()[:6])
        with source, archive.open(entry, "w", force_zip64=True) as member:
            shutil.copyfileobj(source, member, tables.CHUNK_BYTES)
        added_count += 1
    return added_count
