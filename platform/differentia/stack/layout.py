"""The paths in the data directory."""

import hashlib
import os
import secrets
import tempfile
from pathlib import Path
from urllib.parse import quote

from inference.errors import InputError

CLUSTER = "postgres"
MEDIA = "media"
RUN = "run"
SECRET_KEY = "secret_key"
# The address of the last `up`, for the links that commands print.
URL = "run/url"
UP_LOCK = "run/up"

DATABASE_NAME = DATABASE_USER = "differentia"


def prepare_data_directory(data_directory: Path) -> None:
    """Create the missing directories and the secret key, owner-only. Existing permissions do not change."""
    try:
        data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in (RUN, MEDIA):
            (data_directory / name).mkdir(mode=0o700, exist_ok=True)
        if not (data_directory / SECRET_KEY).exists():
            _create_secret_key(data_directory / SECRET_KEY)
    except OSError as error:
        raise InputError(
            f"Cannot use {data_directory} as the data directory: {error.strerror}. "
            "Choose another with DIFFERENTIA_DATA_DIR."
        ) from error


def get_socket_directory(data_directory: Path) -> Path:
    # A socket path is limited to about 100 bytes, and must be the same for every TMPDIR.
    digest = hashlib.sha256(os.fsencode(data_directory.resolve())).hexdigest()
    return Path("/tmp") / f"differentia-{digest[:16]}"


def get_embedded_database_url(data_directory: Path) -> str:
    host = quote(str(get_socket_directory(data_directory)), safe="")
    return f"postgresql://{DATABASE_USER}@{host}:5432/{DATABASE_NAME}"


def _create_secret_key(path: Path) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary_file:
        temporary_file.write(secrets.token_urlsafe(50))
        temporary_file.flush()
        os.fsync(temporary_file.fileno())
        # Unlike a rename, a link never replaces the key of a command that started at the same moment.
        try:
            os.link(temporary_file.name, path)
        except FileExistsError:
            return
