"""Exports a version as a Hugging Face model directory with a model card."""

import tarfile
from collections.abc import Iterator
from pathlib import Path

from django.core.files.storage import default_storage
from django.http import StreamingHttpResponse
from django.template.loader import render_to_string

from annotation.registry.models import ModelVersion
from annotation.registry.storage import download_file, get_storage_path
from inference.errors import InputError

MODEL_CARD_FILE = "README.md"


def render_model_card(version: ModelVersion) -> str:
    # `base_model` must be a hub name, and a local path must not be published.
    base_name = version.base.rpartition("@")[0] or version.base
    context = {"version": version, "hub_base": "" if Path(base_name).is_absolute() else base_name}
    return render_to_string("registry/model_card.md", context)


def export_to_directory(version: ModelVersion, directory: Path) -> None:
    """Write `version` to `directory`. Raise InputError if it was pruned, or `directory` is not empty."""
    _require_files(version)
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory} exists and is not an empty directory.")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for file_name in version.files:
            download_file(get_storage_path(version.key, file_name), directory / file_name)
        (directory / MODEL_CARD_FILE).write_text(render_model_card(version), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Could not export to {directory}: {error}") from error


def build_export_response(version: ModelVersion) -> StreamingHttpResponse:
    """Return `version` as a streamed tar file. Raise InputError if it was pruned."""
    _require_files(version)
    name = f"{version.role}-v{version.pk}"
    headers = {"Content-Disposition": f'attachment; filename="{name}.tar"'}
    return StreamingHttpResponse(
        _stream_tar(version, name), content_type="application/x-tar", headers=headers
    )


def _require_files(version: ModelVersion) -> None:
    if version.pruned_at:
        raise InputError(f"The files of {version} were pruned, so it cannot be exported.")


def _stream_tar(version: ModelVersion, directory_name: str) -> Iterator[bytes]:
    # tarfile writes a whole member per call, which here is gigabytes, so it only builds the headers.
    model_card = render_model_card(version).encode()
    for file_name, size in {**version.files, MODEL_CARD_FILE: len(model_card)}.items():
        member = tarfile.TarInfo(f"{directory_name}/{file_name}")
        member.size, member.mtime = size, int(version.created_at.timestamp())
        yield member.tobuf()
        if file_name == MODEL_CARD_FILE:
            yield model_card
        else:
            with default_storage.open(get_storage_path(version.key, file_name)) as file:
                yield from file.chunks(2**20)
        yield bytes(-size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)
