"""Text features: a sentence embedding and hashed terms. Stored classifiers depend on their definition."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import regex
from numpy.typing import NDArray
from safetensors import numpy as safetensors
from scipy import sparse

from inference.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from inference.runtime.embedder import Embedder

type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.integer[Any]]

TERM_COUNT = 2**20
STEM_LENGTH = 4
WINDOW_LENGTH, MAX_WINDOWS = 1000, 4

# Each character of a script without spaces is a token, and so is each emoji.
_TOKEN = regex.compile(r"(?V1)[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{So}?!]|[\w--\p{Han}]+")


@dataclass(frozen=True)
class Features:
    """One row per text. `embeddings` is float16, and `terms` is a CSR matrix with rows of unit length."""

    embeddings: Floats
    terms: sparse.csr_array

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: Indices | slice) -> Features:
        return Features(self.embeddings[rows], self.terms[rows])

    def to_bytes(self) -> bytes:
        arrays = {"embeddings": self.embeddings, "indices": self.terms.indices, "indptr": self.terms.indptr}
        return bytes(safetensors.save(arrays))

    @classmethod
    def from_bytes(cls, data: bytes) -> Features:
        arrays = safetensors.load(data)
        return cls(arrays["embeddings"], _build_term_matrix(arrays["indices"], arrays["indptr"]))


def concatenate_features(shards: Iterable[Features], row_count: int) -> Features:
    """Concatenate `shards`, of `row_count` rows in total, without holding their embeddings twice."""
    start, term_matrices = 0, []
    for shard in shards:
        if not start:
            embeddings = np.empty((row_count, shard.embeddings.shape[1]), np.float16)
        embeddings[start : start + len(shard)] = shard.embeddings
        term_matrices.append(shard.terms)
        start += len(shard)
    return Features(embeddings, sparse.vstack(term_matrices, format="csr"))


def extract_features(
    texts: Sequence[str], embedder: Embedder, progress: Progress = ignore_progress
) -> Features:
    """Return the features of `texts`. The embedding of a long text is the mean over its windows."""
    from sklearn.feature_extraction import FeatureHasher

    windows = [_split_windows(text) for text in texts]
    vectors = embedder.embed_texts([window for text_windows in windows for window in text_windows], progress)
    sums = np.add.reduceat(vectors, np.cumsum([0, *map(len, windows)])[:-1])
    hasher = FeatureHasher(TERM_COUNT, input_type="string", alternate_sign=False)
    counts = hasher.transform(_list_terms(" ".join(text_windows)) for text_windows in windows)
    embeddings = (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float16)
    return Features(embeddings, _build_term_matrix(counts.indices, counts.indptr))


def _split_windows(text: str) -> list[str]:
    window_count = min(-(-len(text) // WINDOW_LENGTH), MAX_WINDOWS)
    if window_count <= 1:
        return [text]
    starts = np.linspace(0, len(text) - WINDOW_LENGTH, window_count).astype(int)
    return [text[start : start + WINDOW_LENGTH] for start in starts]


def _list_terms(text: str) -> list[str]:
    """Return the tokens, their prefixes, and their bigrams with a marker for the start of the text."""
    tokens = _TOKEN.findall(text.lower())
    stems = [f"{token[:STEM_LENGTH]}*" for token in tokens]
    return [*tokens, *stems, *map(" ".join, pairwise(["^", *tokens]))] or ["^"]


def _build_term_matrix(indices: Indices, indptr: Indices) -> sparse.csr_array:
    lengths = np.diff(indptr)
    values = np.repeat((1 / np.sqrt(lengths)).astype(np.float32), lengths)
    return sparse.csr_array((values, indices, indptr), shape=(len(lengths), TERM_COUNT))
