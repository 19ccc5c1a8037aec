"""A version's files. They are in Django's storage, so that workers need no shared disk."""

import shutil
from contextlib import suppress
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage, storages
from filelock import FileLock

from annotation.jobs.storage import delete_file
from annotation.registry.models import ModelVersion
from inference.paths import get_data_directory


def get_storage_path(key: str, file_name: str = "") -> str:
    """Return the storage path of a file of the version with `key`, or of its directory."""
    return f"models/{key}/{file_name}"


def store_directory(key: str, directory: Path) -> dict[str, int]:
    """Upload the files of `directory`, replacing any stored under `key`. Return their sizes by name."""
    delete_stored_directory(get_storage_path(key))
    sizes = {}
    for path in sorted(filter(Path.is_file, directory.iterdir())):
        with path.open("rb") as file:
            default_storage.save(get_storage_path(key, path.name), File(file))
        sizes[path.name] = path.stat().st_size
    return sizes


def delete_stored_directory(prefix: str) -> None:
    """Delete the stored files directly under `prefix`, which ends with a slash."""
    with suppress(FileNotFoundError):
        for file_name in default_storage.listdir(prefix)[1]:
            delete_file(prefix + file_name)
        delete_file(prefix)


def download_file(storage_path: str, target: Path) -> None:
    with default_storage.open(storage_path) as source, target.open("wb") as file:
        shutil.copyfileobj(source, file)


def is_storage_local() -> bool:
    return isinstance(storages["default"], FileSystemStorage)


def get_local_directory(version: ModelVersion) -> Path:
    """Return the directory of `version` on this machine. From remote storage it is downloaded once."""
    if is_storage_local():
        return Path(default_storage.path(get_storage_path(version.key)))
    directory = _get_cache_directory() / version.key
    if not directory.exists():
        partial_directory = directory.with_suffix(".partial")
        with FileLock(_get_cache_directory() / "lock"):
            if not directory.exists():
                partial_directory.mkdir(exist_ok=True)
                for file_name in version.files:
                    download_file(get_storage_path(version.key, file_name), partial_directory / file_name)
                partial_directory.rename(directory)
                _delete_pruned_copies()
    return directory


def _get_cache_directory() -> Path:
    return get_data_directory() / "models" / "copies"


def _delete_pruned_copies() -> None:
    unpruned_keys = set(ModelVersion.objects.filter(pruned_at=None).values_list("key", flat=True))
    for directory in filter(Path.is_dir, _get_cache_directory().iterdir()):
        if directory.name not in unpruned_keys:
            shutil.rmtree(directory)
