"""Locates a model's files, and downloads them on first use."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from inference.errors import InputError
from inference.progress import Progress, ignore_progress
from inference.runtime.architectures import check_model_type
from inference.runtime.models import Model

# These patterns exclude code and pickles.
MODEL_FILES = ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"]
# The weights of a sentence-transformers module, such as 2_Dense.
MODULE_WEIGHTS = "[0-9]*_*/model.safetensors"
EXCLUDED_FILES = ["onnx/*", "openvino/*", "runs/*", "coreml/*"]
MAX_ETAG_TIMEOUT = 86_400  # seconds


def get_model_directory(model: Model, progress: Progress = ignore_progress) -> Path:
    """Return the model's local directory, downloading the model if no complete copy is cached.

    Raises InputError if the download fails or the model has no safetensors weights.
    """
    directory = get_config_directory(model, progress)
    if not Path(model.name).is_dir() and not _is_complete(directory):
        directory = _download_files(model, EXCLUDED_FILES, progress)
    return _check_complete(model, directory)


def get_config_directory(model: Model, progress: Progress = ignore_progress) -> Path:
    """Return a directory with the model's configuration and tokenizer, without downloading its weights."""
    if Path(model.name).is_dir():
        directory = Path(model.name)
    elif Path(model.name).is_absolute() or model.name.startswith((".", "~")):
        raise InputError(f"The model directory {model.name} does not exist.")
    elif cached_directory := _get_cached_directory(model):
        return cached_directory
    else:
        # Small files come first, so that an interrupted download never looks complete.
        directory = _download_files(model, [*EXCLUDED_FILES, "*.safetensors"], progress)
        if config := read_json_object(directory / "config.json"):
            check_model_type(model.name, config)
    return directory if (directory / "config.json").exists() else _check_complete(model, directory)


def resolve_revision(model: Model, progress: Progress = ignore_progress) -> Model:
    """Return `model` with its exact revision: the hub's commit, or a local directory's fingerprint."""
    if model.endpoint:
        return model
    directory = get_model_directory(model, progress)
    if Path(model.name).is_dir():
        return replace(model, revision=model.revision or compute_fingerprint(directory))
    return replace(model, revision=directory.name)


def is_downloaded(model: Model) -> bool:
    """Return whether the model can be used without contacting the hub."""
    if model.endpoint or Path(model.name).is_absolute():
        return bool(model.endpoint) or _is_complete(Path(model.name))
    return _get_cached_directory(model) is not None


def compute_fingerprint(directory: Path) -> str:
    """Return a hash of the paths, sizes and modification times of the model's files."""
    files = sorted(
        path for pattern in (*MODEL_FILES, MODULE_WEIGHTS) for path in directory.absolute().glob(pattern)
    )
    file_stats = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(file_stats).encode()).hexdigest()[:16]


def read_json_object(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`, or {} if the file is missing. Raise InputError if it is invalid."""
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is corrupt: {error}") from error


def read_modules(directory: Path) -> dict[str, list[str]]:
    """Return the subdirectories of a sentence-transformers model's modules, by class name."""
    path = directory / "modules.json"
    modules: dict[str, list[str]] = {}
    try:
        for module in json.loads(path.read_bytes()) if path.exists() else ():
            modules.setdefault(module["type"].rpartition(".")[2], []).append(module["path"])
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is corrupt: {error}") from error
    return modules


def _is_complete(directory: Path) -> bool:
    shards = read_json_object(directory / "model.safetensors.index.json").get("weight_map", {}).values()
    dense_weights = [f"{path}/model.safetensors" for path in read_modules(directory).get("Dense", ())]
    names = {"config.json", *(shards or ["model.safetensors"]), *dense_weights}
    return all((directory / name).exists() for name in names)


def _check_complete(model: Model, directory: Path) -> Path:
    if not _is_complete(directory):
        raise InputError(
            f"{model.name} needs a config.json and weights in safetensors format. "
            "Pickled weights (.bin, .pt) are not loaded, because they can run code."
        )
    return directory


def _get_cached_directory(model: Model) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(model.name, "config.json", revision=model.revision)
    except HFValidationError as error:
        raise InputError(
            f"{model.name!r} is neither a directory nor the name of a model on the hub."
        ) from error
    return Path(config).parent if isinstance(config, str) and _is_complete(Path(config).parent) else None


def _download_files(model: Model, ignore_patterns: list[str], progress: Progress) -> Path:
    from huggingface_hub import constants, snapshot_download

    # Some mirrors have this set to decades, which overflows when the hub's client waits on a socket.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_ETAG_TIMEOUT)
    progress(0, f"Downloading {model.name}")
    try:
        directory = snapshot_download(
            model.name,
            revision=model.revision,
            allow_patterns=[*MODEL_FILES, MODULE_WEIGHTS],
            ignore_patterns=ignore_patterns,
        )
    # The HTTP client, the Xet client and the file system raise errors with no common base class.
    except Exception as error:
        raise InputError(f"Could not download {model}: {_format_download_error(error)}") from error
    return Path(str(directory))


def _format_download_error(error: Exception) -> str:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    if isinstance(error, GatedRepoError):
        return "it is gated. Accept its terms on its hub page, and set HF_TOKEN to a token of that account."
    if isinstance(error, RepositoryNotFoundError):
        return "the hub has no public model of that name. Check the name, or set HF_TOKEN for a private one."
    reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return (
        f"{reason}. Check the name and the network and try again, or give the path of the model's directory."
    )
