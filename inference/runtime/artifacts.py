"""Caches files that are derived from a model, such as its int8 graph, for all processes."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from inference.errors import InputError
from inference.paths import get_cache_directory
from inference.runtime.model_files import compute_fingerprint

# Increment this when the content of the artifacts changes.
FORMAT_VERSION = 1
# The file in which an artifact records its model's directory.
SOURCE_FILE = "source"


def get_artifact_directory(model_directory: Path, kind: str) -> Path:
    name = f"{compute_fingerprint(model_directory)}-{kind}-{FORMAT_VERSION}"
    return get_cache_directory() / "prepared" / name


def get_or_build_artifact(model_directory: Path, kind: str, build: Callable[[Path], None]) -> Path:
    """Return the artifact's directory. If it is missing, `build` fills it, atomically and under a lock.

    A build also removes the artifacts of deleted models. Raises InputError if the cache is not writable.
    """
    directory = get_artifact_directory(model_directory, kind)
    if directory.exists():
        return directory
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            if not directory.exists():
                _remove_orphans(directory.parent)
                _build_atomically(model_directory, directory, build)
    except OSError as error:
        raise InputError(
            f"Could not prepare the model in {directory.parent}: {error.strerror or error}. "
            "Free disk space there, or set DIFFERENTIA_CACHE_DIR to another directory."
        ) from error
    return directory


def _build_atomically(model_directory: Path, output_directory: Path, build: Callable[[Path], None]) -> None:
    temporary_directory = output_directory.with_suffix(".draft")
    # A process that was killed may have left this directory.
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir()
    try:
        build(temporary_directory)
        (temporary_directory / SOURCE_FILE).write_text(str(model_directory.absolute()), encoding="utf-8")
        temporary_directory.rename(output_directory)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _remove_orphans(root: Path) -> None:
    """Delete the artifacts of models that have been deleted or overwritten."""
    for source_path in root.glob(f"*/{SOURCE_FILE}"):
        try:
            model_directory = Path(source_path.read_text(encoding="utf-8"))
        except FileNotFoundError:
            continue
        if not source_path.parent.name.startswith(compute_fingerprint(model_directory)):
            shutil.rmtree(source_path.parent, ignore_errors=True)
            source_path.parent.with_suffix(".lock").unlink(missing_ok=True)
