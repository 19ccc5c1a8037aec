"""Embeds texts as unit vectors, whose dot product is their cosine similarity."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from inference.progress import Progress, ignore_progress
from inference.runtime.arrays import Floats
from inference.runtime.cache import VECTOR_CACHE
from inference.runtime.encoders import Encoder, Pooling, run_texts
from inference.runtime.model_files import read_json_object, read_modules
from inference.runtime.models import Model
from inference.runtime.tokenizer import PromptTokenizer, load_tokenizer

MAX_TEXT_TOKENS = 256
MAX_TEXT_CHARACTERS = 10 * MAX_TEXT_TOKENS


class Embedder:
    """The base class. A back end overrides `_embed_batches`, or `embed_texts` as a whole."""

    model: Model
    precision: str
    tokenizer: PromptTokenizer
    dimension: int
    # Whether it runs on a GPU.
    accelerated = False

    @property
    def identity(self) -> str:
        """Everything that a vector depends on, for use as a cache key."""
        return f"{self.model.name}@{self.model.revision} {self.precision}"

    def embed_texts(self, texts: Sequence[str], progress: Progress = ignore_progress) -> Floats:
        """Return a row of unit length for each text, from its first 256 tokens."""
        vectors, done_count = np.empty((len(texts), self.dimension), np.float32), 0
        for indices, batch in self._embed_batches([text[:MAX_TEXT_CHARACTERS] for text in texts]):
            vectors[indices] = batch / np.linalg.norm(batch, axis=1, keepdims=True)
            done_count += len(batch)
            progress(done_count / len(texts), "Reading texts")
        return vectors

    def embed_cached(self, phrases: Sequence[str], progress: Progress = ignore_progress) -> Floats:
        """As `embed_texts`, cached on disk. Not for users' texts, which vectors partly reveal."""
        if not phrases:
            return self.embed_texts([])
        rows = VECTOR_CACHE.get_or_compute(
            self.identity,
            phrases,
            lambda uncached: [vector.tobytes() for vector in self.embed_texts(uncached, progress)],
        )
        return np.frombuffer(b"".join(rows), np.float32).reshape(len(phrases), -1)

    def _embed_batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Floats]]:
        """Yield the indices of some of `texts` and their vectors, which need not be normalized."""
        raise NotImplementedError


class PooledEmbedder(Embedder):
    """An encoder with mean or first-token pooling."""

    def __init__(self, model: Model, directory: Path, precision: str, encoder: Encoder) -> None:
        self.model, self.precision, self.accelerated = model, precision, encoder.accelerated
        self.tokenizer = load_tokenizer(directory)
        self.tokenizer.backend.enable_truncation(MAX_TEXT_TOKENS)
        config = read_json_object(directory / "config.json")
        self.dimension = config.get("hidden_size") or config["dim"]
        self._encoder = encoder

    def _embed_batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Floats]]:
        for batch, vectors in run_texts(self._encoder, self.tokenizer, texts):
            yield batch.indices, vectors


def get_pooling(directory: Path) -> Pooling | None:
    """Return the pooling of a model that `PooledEmbedder` can run, or None if it needs more than that."""
    modules = read_modules(directory)
    if (
        modules.keys() - {"Transformer", "Pooling", "Normalize"}
        or get_prompt(directory)
        or read_json_object(directory / "sentence_bert_config.json").get("do_lower_case")
        or read_json_object(directory / "config.json").get("is_encoder_decoder")
    ):
        return None
    config = read_json_object(directory / modules.get("Pooling", ["1_Pooling"])[0] / "config.json")
    # Older versions of sentence-transformers store a flag for each mode.
    flags = [name for name, value in config.items() if name.startswith("pooling_mode_") and value]
    match config.get("pooling_mode", flags):
        case "mean" | [] | ["pooling_mode_mean_tokens"]:
            return "mean"
        case "cls" | ["pooling_mode_cls_token"]:
            return "cls"
    return None


def get_prompt(directory: Path) -> str:
    """Return the prefix that the model expects before a text: its default prompt, else that for documents."""
    config = read_json_object(directory / "config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    names = (config.get("default_prompt_name"), "document", "passage", "corpus")
    return next((prompts[name] for name in names if prompts.get(name)), "")
