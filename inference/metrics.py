"""The metrics of Zhong et al. (2022): classification accuracy and BERTScore."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from inference.runtime import Model, get_model_directory
from inference.runtime.arrays import Floats, to_floats
from inference.runtime.devices import select_device

MAX_BERTSCORE_TOKENS = 512


def compute_classification_accuracy(scores_a: ArrayLike, scores_b: ArrayLike) -> float:
    """Return the probability that a random score of A exceeds one of B, with ties counted as half (AUC)."""
    values, references = np.asarray(scores_a, dtype=float), np.sort(np.asarray(scores_b, dtype=float))
    double_ranks = np.searchsorted(references, values, "left") + np.searchsorted(references, values, "right")
    return float((double_ranks / (2 * len(references))).mean())


def compute_bertscores(
    items: Sequence[tuple[str, Sequence[str]]], encoder: Model, layer: int | None = None
) -> list[float]:
    """Return the highest BERTScore F1 (Zhang et al., 2020) of each text against its references.

    No IDF weighting or rescaling is applied. The paper's `layer` is 17 for roberta-large, 10 for
    roberta-base and 9 for bert-base-uncased. None selects the last layer.
    """
    device = select_device()
    tokenizer, torch_model = _load_encoder(encoder, device)

    @cache
    def embed_tokens(text: str) -> Floats:
        # A byte-level tokenizer needs the leading space to encode the first word as it does later ones.
        inputs = tokenizer(
            f" {text.strip()}", truncation=True, max_length=MAX_BERTSCORE_TOKENS, return_tensors="pt"
        )
        hidden_states = torch_model(**inputs.to(device), output_hidden_states=True).hidden_states
        vectors = hidden_states[-1 if layer is None else layer][0]
        return to_floats(vectors / vectors.norm(dim=1, keepdim=True))

    def compute_f1(text: str, reference: str) -> float:
        cosines = embed_tokens(text) @ embed_tokens(reference).T
        if min(cosines.shape) <= 2:  # An empty text has only the start and end tokens.
            return 0.0
        precision, recall = cosines.max(axis=1)[1:-1].mean(), cosines.max(axis=0)[1:-1].mean()
        return float(2 * precision * recall / (precision + recall))

    return [max(compute_f1(text, reference) for reference in references) for text, references in items]


@lru_cache(maxsize=1)
def _load_encoder(encoder: Model, device: str) -> tuple[Any, Any]:
    """Return the tokenizer and the torch model. A benchmark scores each of its rows with the same encoder."""
    from inference.runtime.torch_backend.pretrained import load_torch_model, load_transformers_tokenizer

    directory = get_model_directory(encoder)
    return load_transformers_tokenizer(directory), load_torch_model(directory, "encoder", "float32", device)
