"""A linear classifier on `Features`, stored as safetensors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from safetensors import numpy as safetensors

from inference.labelling.features import TERM_COUNT, Features, Floats, Indices

CHUNK_SIZE = 4096
_ARRAY_NAMES = ("embedding_weights", "term_indices", "term_weights")


@dataclass(frozen=True)
class Classifier:
    bias: float
    embedding_weights: Floats
    term_indices: Indices = field(default_factory=lambda: np.empty(0, np.int32))
    term_weights: Floats = field(default_factory=lambda: np.empty(0, np.float32))

    def compute_logits(self, features: Features) -> Floats:
        logits: Floats = compute_logits([self], features)[0]
        return logits


def compute_logits(classifiers: Sequence[Classifier], features: Features) -> Floats:
    """Return the log-odds, with one row per classifier and one column per text."""
    logits = np.empty((len(classifiers), len(features)), np.float32)
    weights = np.array([classifier.embedding_weights for classifier in classifiers], np.float32)
    for start in range(0, len(features), CHUNK_SIZE):
        chunk = features.embeddings[start : start + CHUNK_SIZE].astype(np.float32)
        logits[:, start : start + CHUNK_SIZE] = weights @ chunk.T
    for row, classifier in zip(logits, classifiers, strict=True):
        row += classifier.bias
        if len(classifier.term_indices):
            term_weights = np.zeros(TERM_COUNT, np.float32)
            term_weights[classifier.term_indices] = classifier.term_weights
            row += features.terms @ term_weights
    return logits


def combine_classifiers(
    classifiers: Sequence[Classifier], coefficients: Sequence[float], bias: float = 0.0
) -> Classifier:
    """Return the classifier whose log-odds are `bias` plus the weighted sum of those of `classifiers`."""
    pairs = list(zip(classifiers, coefficients, strict=True))
    all_indices = np.concatenate([classifier.term_indices for classifier in classifiers])
    all_weights = np.concatenate([classifier.term_weights * factor for classifier, factor in pairs])
    term_indices, positions = np.unique(all_indices, return_inverse=True)
    return Classifier(
        float(bias + sum(classifier.bias * factor for classifier, factor in pairs)),
        np.sum([classifier.embedding_weights * factor for classifier, factor in pairs], axis=0),
        term_indices.astype(np.int32),
        np.bincount(positions, all_weights, len(term_indices)).astype(np.float32),
    )


def serialize_classifiers(classifiers: Sequence[Classifier]) -> bytes:
    """Return the weights of `classifiers` as one safetensors file."""
    arrays = {
        f"{index}.{name}": np.ascontiguousarray(getattr(classifier, name))
        for index, classifier in enumerate(classifiers)
        for name in _ARRAY_NAMES
    }
    biases = np.array([classifier.bias for classifier in classifiers])
    return bytes(safetensors.save({"biases": biases, **arrays}))


def deserialize_classifiers(data: bytes | memoryview) -> list[Classifier]:
    arrays = safetensors.load(bytes(data))
    return [
        Classifier(float(bias), *(arrays[f"{index}.{name}"] for name in _ARRAY_NAMES))
        for index, bias in enumerate(arrays["biases"])
    ]
