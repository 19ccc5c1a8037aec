"""The audit sample: a random sample of each stratum of the classifier's scores.

Every stratum is sampled in the corpus's fixed random order. After a refit the strata change, and the sample
of a new stratum reuses the audited texts that it begins with.
"""

from typing import NamedTuple

import numpy as np

from inference.labelling.corpus import Corpus
from inference.labelling.evidence import Evidence
from inference.labelling.features import Floats, Indices

# Each stratum of predicted negatives is this many times as large as the one above it.
STRATUM_GROWTH = 4
MIN_STRATUM_FRACTION = 0.01
# Relative sample sizes: of the confident and the other predicted positives, and of the negative strata.
POSITIVE_ALLOCATION = (0.25, 0.35)
NEGATIVE_ALLOCATION = (0.5, 1.0, 1.0, 0.7)


class Stratum(NamedTuple):
    is_positive: bool
    allocation: float
    indices: Indices  # In random order. Training texts and imported labels are excluded.
    sample_size: int  # How many of the first `indices` have an audit question.


def build_strata(corpus: Corpus, logits: Floats, evidence: Evidence) -> list[Stratum]:
    """Return the strata from the highest scores to the lowest. Some may be empty."""
    positive_count = int((logits >= 0).sum())
    first_size = max(positive_count, MIN_STRATUM_FRACTION * len(corpus), 1)
    negative_sizes = first_size * STRATUM_GROWTH ** np.arange(len(NEGATIVE_ALLOCATION) - 1)
    boundaries = [positive_count * 2 // 3, positive_count, *(positive_count + np.cumsum(negative_sizes))]
    stratum_numbers = np.empty(len(corpus), np.int8)
    stratum_numbers[np.argsort(-logits, kind="stable")] = np.digitize(np.arange(len(corpus)), boundaries)

    order = corpus.random_order[(evidence.is_available | evidence.is_audited)[corpus.random_order]]
    strata = []
    for number, allocation in enumerate((*POSITIVE_ALLOCATION, *NEGATIVE_ALLOCATION)):
        indices = order[stratum_numbers[order] == number]
        sample_size = int(np.append(evidence.is_audited[indices], False).argmin())
        strata.append(Stratum(number < len(POSITIVE_ALLOCATION), allocation, indices, sample_size))
    return strata


def select_audit_texts(strata: list[Stratum], evidence: Evidence, size: int) -> list[int]:
    """Return the indices of the texts to add, so that the stratified sample has about `size` texts."""
    total_allocation = sum(stratum.allocation for stratum in strata)
    return [
        int(index)
        for stratum in strata
        for index in stratum.indices[: round(size * stratum.allocation / total_allocation)]
        if not evidence.is_audited[index]
    ]
