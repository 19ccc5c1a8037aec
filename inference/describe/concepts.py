"""Finds the words of the embedder's vocabulary that lie where the groups differ.

They name a class, such as "religion", that its texts seldom spell out.
"""

from functools import lru_cache

import numpy as np
import regex
from numpy.typing import NDArray
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from inference.runtime import Model, load_embedder, resolve_revision

VOCABULARY_SIZE = 14_000
MAX_CONCEPT_COSINE = 0.8


def find_nearest_concepts(direction: NDArray[np.floating], embedder: Model, count: int) -> list[str]:
    """Return the `count` words furthest along `direction`, without near-duplicates; none for an endpoint."""
    if embedder.endpoint:
        return []
    words, vectors = _embed_vocabulary(resolve_revision(embedder))
    selected: list[int] = []
    for index in np.argsort(-vectors @ direction.astype(np.float32)):
        if len(selected) == count:
            break
        if not selected or (vectors[selected] @ vectors[index]).max() < MAX_CONCEPT_COSINE:
            selected.append(index)
    return [words[index] for index in selected]


@lru_cache(maxsize=1)
def _embed_vocabulary(embedder: Model) -> tuple[list[str], NDArray[np.float32]]:
    words = _list_common_words(embedder)
    return words, load_embedder(embedder).embed_cached(words)


def _list_common_words(embedder: Model) -> list[str]:
    token_ids: dict[str, int] = load_embedder(embedder).tokenizer.backend.get_vocab()
    # Tokenizers number their tokens by frequency, and mark either the starts of words or their other parts.
    word_prefix = "" if "##s" in token_ids else "[▁Ġ]"
    word_pattern = regex.compile(rf"{word_prefix}([a-z]{{3,}})(?<!ed|ly)")
    words = (
        match[1]
        for token in sorted(token_ids, key=token_ids.__getitem__)
        if (match := word_pattern.fullmatch(token))
    )
    return [word for word in words if word not in ENGLISH_STOP_WORDS][:VOCABULARY_SIZE]
