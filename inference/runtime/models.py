"""Identifies the model of each role, from the environment and from promoted versions."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from inference.errors import InputError
from inference.paths import get_data_directory
from inference.settings import load_role_settings

DEFAULT_MODEL_NAMES = {
    "proposer": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "verifier": "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
    "generator": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "pairwise": "google/flan-t5-base",
}
ROLES = tuple(DEFAULT_MODEL_NAMES)
# The stored key of a model's directory in promoted.json.
DIRECTORY_KEY = "folder"


@dataclass(frozen=True)
class Model:
    """A model on the Hugging Face hub, in a local directory, or behind an OpenAI-compatible endpoint."""

    name: str
    revision: str | None = None
    endpoint: str | None = None

    @classmethod
    def parse(cls, text: str, endpoint: str | None = None) -> Model:
        """Parse `name`, `name@revision` or a directory path. With `endpoint`, `text` is only a name."""
        text = text.strip()
        if endpoint:
            return cls(text, endpoint=endpoint.strip().rstrip("/"))
        if Path(text).expanduser().is_dir():
            return cls(str(Path(text).expanduser().resolve()))
        name, _, revision = text.partition("@")
        return cls(name, revision or None)

    def __str__(self) -> str:
        """Return the name and revision for results and reports, without the parent directories."""
        name = Path(self.name).name if Path(self.name).is_absolute() else self.name
        return f"{name}@{self.revision}" if self.revision else name


@dataclass(frozen=True)
class ModelSet:
    """The model of each role."""

    proposer: Model
    verifier: Model
    generator: Model
    embedder: Model
    # The paper's verifier, which compares two texts.
    pairwise: Model = Model(DEFAULT_MODEL_NAMES["pairwise"])

    def to_dict(self) -> dict[str, dict[str, str | None]]:
        return asdict(self)

    @classmethod
    def from_dict(cls, value: Mapping[str, Any]) -> ModelSet:
        return cls(**{role: Model(**model) for role, model in value.items()})


def get_base_models() -> ModelSet:
    """Return the models that the environment names, ignoring promoted versions."""
    return ModelSet(**{role: _get_base_model(role) for role in ROLES})


def current_models() -> ModelSet:
    """Return the base models, with each promoted version in place of its base.

    Raises InputError if promoted.json is corrupt.
    """
    path = _get_promoted_path()
    if not path.exists():
        return get_base_models()
    try:
        promoted = json.loads(path.read_text(encoding="utf-8"))
        models = {
            role: Model(str(path.parent / entry[DIRECTORY_KEY]), entry["revision"])
            for role, entry in promoted.items()
        }
        return replace(get_base_models(), **models)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is corrupt. Delete it, or promote a model again.") from error


def write_promoted_models(promoted: Mapping[str, Model]) -> None:
    """Atomically store the promoted model of each role. A role that is omitted reverts to its base."""
    path = _get_promoted_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Relative paths keep working when the data directory is moved or restored elsewhere.
    entries = {
        role: {DIRECTORY_KEY: os.path.relpath(model.name, path.parent), "revision": model.revision}
        for role, model in promoted.items()
    }
    with NamedTemporaryFile("w", dir=path.parent, delete=False, encoding="utf-8") as file:
        json.dump(entries, file, indent=2)
    Path(file.name).replace(path)


def _get_base_model(role: str) -> Model:
    settings = load_role_settings(role)
    return Model.parse(settings.model or DEFAULT_MODEL_NAMES[role], settings.url)


def _get_promoted_path() -> Path:
    return get_data_directory() / "models" / "promoted.json"
