"""Checks a base model's name without downloading it."""

from pathlib import Path

from annotation.registry.storage import is_storage_local
from inference.errors import InputError
from inference.runtime import Model, get_model_directory
from inference.runtime.model_files import is_downloaded

HUB_TIMEOUT_SECONDS = 10


def check_base_model(model: Model) -> None:
    """Raise InputError if a worker could not load `model`. Pass if that cannot be determined here."""
    if model.name.startswith(("/", ".", "~")):
        # With remote storage the workers are on other machines, which have their own directories.
        if is_storage_local() or Path(model.name).is_dir():
            get_model_directory(model)
    elif not is_downloaded(model):
        _check_on_hub(model)


def _check_on_hub(model: Model) -> None:
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    try:
        url = hf_hub_url(model.name, "config.json", revision=model.revision)
        get_hf_file_metadata(url, timeout=HUB_TIMEOUT_SECONDS)
    except errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.EntryNotFoundError:
        raise InputError(
            f"The hub has no model {model} that this server may read. Check the name, or set HF_TOKEN."
        ) from None
    except Exception:  # The hub's HTTP client has errors of its own, and a worker may still reach the hub.
        return
