"""The distinct texts of a data set, with the statistics that scale their features."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from inference.labelling.classifier import Classifier
from inference.labelling.features import TERM_COUNT, Features, Floats, Indices

# Prior variance of a text's log-odds that is due to its embedding, and to its terms.
EMBEDDING_VARIANCE, TERM_VARIANCE = 10.0, 16.0
MAX_IDF = 4.6  # The inverse document frequency of a term in 1% of the texts.
STATISTICS_SAMPLE_SIZE = 20_000
BLANK = -1  # The text index of a row without a text.


def index_distinct_texts(texts: Iterable[str]) -> tuple[list[str], Indices]:
    """Return the distinct non-blank texts, and for each row the index of its text or BLANK."""
    indices: dict[str, int] = {}
    rows = [indices.setdefault(text, len(indices)) if text.strip() else BLANK for text in texts]
    return list(indices), np.array(rows, np.int32)


class Design(NamedTuple):
    """Features of some texts, scaled so that each weight has a standard normal prior."""

    embeddings: Floats
    terms: sparse.csr_array
    term_indices: Indices  # The hashed term of each column of `terms`.

    def compute_kernel(self) -> Floats:
        kernel: Floats = self.embeddings @ self.embeddings.T + (self.terms @ self.terms.T).toarray()
        return kernel


class Corpus:
    """Distinct texts' features. `row_counts` has the rows per text, and `seed` fixes the audit order."""

    def __init__(self, features: Features, row_counts: Indices, seed: int) -> None:
        self.features, self.row_counts = features, row_counts
        # Permanent random numbers: any subset, taken in this order, is a random sample of its rows.
        keys = np.random.default_rng(seed).exponential(size=len(features)) / row_counts
        self.random_order = np.argsort(keys)

        sample = features[self.random_order[:STATISTICS_SAMPLE_SIZE]]
        embeddings = sample.embeddings.astype(np.float32)
        self.mean_embedding = embeddings.mean(axis=0)
        self._embedding_scale = (EMBEDDING_VARIANCE / max(float(embeddings.var(axis=0).sum()), 1e-3)) ** 0.5

        # A term of a single text cannot generalize, and gets no weight.
        frequencies = np.bincount(features.terms.indices, minlength=TERM_COUNT)
        idf = np.minimum(np.log(len(features) / np.maximum(frequencies, 1)), MAX_IDF)
        scales = np.where(frequencies > 1, 1 + idf, 0)
        variance = float((sample.terms.power(2) @ scales**2).mean())
        self._term_scales = (scales * (TERM_VARIANCE / max(variance, 1)) ** 0.5).astype(np.float32)

    def __len__(self) -> int:
        return len(self.features)

    def build_design(self, features: Features) -> Design:
        """Return the centred and scaled design matrix of `features`, without terms of zero weight."""
        terms = features.terms
        values = terms.data * self._term_scales[terms.indices]
        is_used = values > 0
        term_indices, columns = np.unique(terms.indices[is_used], return_inverse=True)
        indptr = np.concatenate([[0], np.cumsum(is_used)])[terms.indptr]
        return Design(
            (features.embeddings.astype(np.float32) - self.mean_embedding) * self._embedding_scale,
            sparse.csr_array((values[is_used], columns, indptr), shape=(len(features), len(term_indices))),
            term_indices,
        )

    def build_classifier(self, design: Design, embedding_weights: Floats, term_weights: Floats) -> Classifier:
        """Convert weights on the columns of `design` into a classifier on unscaled features."""
        weights = (embedding_weights * self._embedding_scale).astype(np.float32)
        return Classifier(
            -float(weights @ self.mean_embedding),
            weights,
            design.term_indices.astype(np.int32),
            (term_weights * self._term_scales[design.term_indices]).astype(np.float32),
        )
