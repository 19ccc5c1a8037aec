"""The directories for stored data, caches and shipped fixtures."""

from pathlib import Path

from inference.settings import PathSettings


def get_data_directory() -> Path:
    """Return the directory of the database, uploads and trained models. It may not exist yet."""
    return PathSettings.load().data_dir


def get_cache_directory() -> Path:
    """Return the directory of model artifacts, scores and replies. It can be deleted at any time."""
    return PathSettings.load().cache_dir


def get_fixtures_directory() -> Path:
    """Return the directory of the shipped fixtures, in an installed wheel or in a checkout."""
    root = Path(__file__).parent.parent
    wheel_directory = root / "differentia" / "fixtures"
    return wheel_directory if wheel_directory.is_dir() else root / "fixtures"
