"""Selects a back end for each model, and loads each model once per process.

Every loader downloads the model if necessary, and raises InputError if it cannot fill the role.
`plain=True` selects unoptimized float32 transformers, the reference for speed and accuracy.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from inference.errors import InputError
from inference.progress import Progress, ignore_progress
from inference.runtime.architectures import get_task
from inference.runtime.artifacts import get_artifact_directory
from inference.runtime.devices import select_device, select_precision
from inference.runtime.embedder import Embedder, PooledEmbedder, get_pooling
from inference.runtime.int8.language_model import Int8LanguageModel
from inference.runtime.int8.support import GRAPH_NAMES, has_graph
from inference.runtime.language import LanguageModel
from inference.runtime.local_model import LocalModel
from inference.runtime.memory import release_memory
from inference.runtime.model_files import (
    get_config_directory,
    get_model_directory,
    read_json_object,
    read_modules,
    resolve_revision,
)
from inference.runtime.models import Model
from inference.runtime.sequence_packing import PackedEntailmentBackend
from inference.runtime.verifier import Verifier, VerifierBackend, VerifierSettings
from inference.runtime.verifier_backends import EntailmentBackend, LanguageModelBackend

if TYPE_CHECKING:
    from inference.runtime.torch_backend.masked_model import MaskedModel


@dataclass(frozen=True)
class _LoadSpec:
    model: Model
    directory: Path
    task: str
    device: str
    precision: str
    plain: bool

    def read_config(self) -> dict[str, Any]:
        return read_json_object(self.directory / "config.json")

    def load_weights(self) -> Any:
        from inference.runtime.torch_backend.pretrained import load_torch_model

        return load_torch_model(self.directory, self.task, self.precision, self.device)


# Every language model that is still referenced, so that roles with the same model share one instance.
_LANGUAGE_MODELS: WeakValueDictionary[_LoadSpec, LocalModel] = WeakValueDictionary()


def load_language_model(
    model: Model, *, plain: bool = False, auxiliary: bool = False, progress: Progress = ignore_progress
) -> LanguageModel:
    """Return a language model. One is cached at a time, plus one small `auxiliary` model."""
    if model.endpoint:
        from inference.runtime.endpoints.language_model import EndpointModel

        return EndpointModel(model)
    error_message = "cannot write text. Choose a causal or seq2seq language model."
    spec = _create_spec(model, ("causal", "seq2seq"), error_message, plain, progress)
    return _load_auxiliary_language_model(spec) if auxiliary else _load_main_language_model(spec)


def load_verifier(model: Model, *, plain: bool = False, progress: Progress = ignore_progress) -> Verifier:
    """Return a verifier built on an entailment classifier, a language model or an endpoint."""
    if model.endpoint:
        from inference.runtime.endpoints.verifier import load_endpoint_verifier

        return load_endpoint_verifier(model)
    error_message = "cannot be the verifier. Choose an entailment classifier or a language model."
    spec = _create_spec(model, ("classifier", "causal", "seq2seq"), error_message, plain, progress)
    return Verifier(_load_verifier_backend(spec), VerifierSettings.read_directory(spec.directory, model.name))


def load_embedder(model: Model, *, plain: bool = False, progress: Progress = ignore_progress) -> Embedder:
    """Return an embedder built on an encoder, a sentence-transformers model or an endpoint."""
    if model.endpoint:
        from inference.runtime.endpoints.embedder import EndpointEmbedder

        return EndpointEmbedder(model)
    error_message = "cannot be the embedder. Choose a sentence-transformers encoder."
    return _load_embedder(_create_spec(model, ("encoder",), error_message, plain, progress))


@lru_cache(maxsize=1)
def load_masked_model(model: Model) -> MaskedModel:
    """Return a masked language model. Raise InputError if `model` is not one."""
    from inference.runtime.torch_backend.masked_model import MaskedModel

    return MaskedModel(model)


def unload_models() -> None:
    """Free the host and GPU memory of every model that the caller no longer references."""
    for loader in (
        _load_main_language_model,
        _load_auxiliary_language_model,
        _load_verifier_backend,
        _load_embedder,
        load_masked_model,
    ):
        loader.cache_clear()
    release_memory()


def _create_spec(
    model: Model, tasks: Collection[str], error_message: str, plain: bool, progress: Progress
) -> _LoadSpec:
    """Download the model's weights if its task is one of `tasks`. Otherwise raise InputError."""
    device = select_device()
    config_directory = get_config_directory(model, progress)
    config = read_json_object(config_directory / "config.json")
    # An embedder may be built on any architecture, including a language model's.
    task = (
        "encoder" if "encoder" in tasks and "Pooling" in read_modules(config_directory) else get_task(config)
    )
    if task not in tasks:
        raise InputError(f"{model.name} {error_message}")
    model = resolve_revision(model, progress)
    directory = get_model_directory(model)
    has_int8_graph = has_graph(config, task) and (task != "encoder" or get_pooling(directory) is not None)
    precision = "float32" if plain else select_precision(device, has_int8_graph=has_int8_graph)
    if precision == "int8" and not get_artifact_directory(directory, GRAPH_NAMES[task]).exists():
        progress(0, f"Preparing {Path(model.name).name}, which is done only once")
    return _LoadSpec(model, directory, task, device, precision, plain)


@lru_cache(maxsize=1)
def _load_main_language_model(spec: _LoadSpec) -> LocalModel:
    # Drop the previous model before reading the next: two large models may not fit.
    _load_main_language_model.cache_clear()
    return _get_language_model(spec)


@lru_cache(maxsize=1)
def _load_auxiliary_language_model(spec: _LoadSpec) -> LocalModel:
    return _get_language_model(spec)


@lru_cache(maxsize=2)
def _load_verifier_backend(spec: _LoadSpec) -> VerifierBackend:
    arguments = (spec.model, spec.directory, spec.precision)
    if spec.task != "classifier":
        return LanguageModelBackend(_get_language_model(spec))
    if spec.precision == "int8":
        from inference.runtime.int8.sessions import Int8Classifier

        return PackedEntailmentBackend(*arguments, Int8Classifier(spec.directory, spec.task))

    from inference.runtime.torch_backend.deberta import DebertaClassifier
    from inference.runtime.torch_backend.encoder import TorchEncoder

    if has_graph(spec.read_config(), spec.task) and not spec.plain:
        return PackedEntailmentBackend(*arguments, DebertaClassifier(spec.load_weights()))
    return EntailmentBackend(*arguments, TorchEncoder(spec.load_weights()))


@lru_cache(maxsize=2)
def _load_embedder(spec: _LoadSpec) -> Embedder:
    arguments = (spec.model, spec.directory, spec.precision)
    pooling = get_pooling(spec.directory)
    if pooling is None:
        from inference.runtime.torch_backend.sentence_transformer_embedder import SentenceTransformerEmbedder

        return SentenceTransformerEmbedder(*arguments, spec.device)
    if spec.precision == "int8":
        from inference.runtime.int8.sessions import Int8Encoder

        return PooledEmbedder(*arguments, Int8Encoder(spec.directory, spec.task, pooling))

    from inference.runtime.torch_backend.encoder import TorchEncoder

    return PooledEmbedder(*arguments, TorchEncoder(spec.load_weights(), pooling))


def _get_language_model(spec: _LoadSpec) -> LocalModel:
    if (language_model := _LANGUAGE_MODELS.get(spec)) is None:
        language_model = _LANGUAGE_MODELS[spec] = _create_language_model(spec)
    return language_model


def _create_language_model(spec: _LoadSpec) -> LocalModel:
    arguments, config = (spec.model, spec.directory, spec.precision), spec.read_config()
    if spec.precision == "int8":
        from inference.runtime.int8.sessions import Int8Decoder

        return Int8LanguageModel(*arguments, Int8Decoder(spec.directory, config))

    from inference.runtime.torch_backend.padded_model import PaddedModel
    from inference.runtime.torch_backend.tree_batch_model import TreeBatchModel, can_use_tree_batches

    if spec.device != "cpu":
        release_memory()
    if can_use_tree_batches(config) and not spec.plain:
        return TreeBatchModel(*arguments, spec.load_weights())
    return PaddedModel(*arguments, spec.load_weights())
