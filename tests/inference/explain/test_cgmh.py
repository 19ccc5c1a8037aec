from collections import Counter
from itertools import product

import numpy as np
import pytest

from inference.explain.cgmh import Chain, Sampler

LOG_PROBABILITIES = {"a": -1.0, "b": -2.0, "z": -3.0}
ORIGINAL = ("a", "z")


def score_sentences(sentences):
    """A toy language model that penalizes repeated words and long sentences."""
    return [
        [
            *(LOG_PROBABILITIES[word] for word in sentence),
            -1.0 - (len(set(sentence)) < len(sentence)) - 20 * (len(sentence) > 4),
        ]
        for sentence in sentences
    ]


def build_sampler():
    return Sampler(score_sentences, lambda gaps: [["a", "b"] for _ in gaps])


def test_chains_converge_to_the_target_distribution():
    sampler = build_sampler()
    chains = [Chain(ORIGINAL, np.random.default_rng(seed)) for seed in range(20)]
    for _ in range(300):
        sampler.advance_chains(chains)
    visits = Counter(state for chain in chains for state in chain.states[30:])

    sentences = [sentence for length in range(1, 5) for sentence in product(LOG_PROBABILITIES, repeat=length)]
    target = np.exp([sampler.compute_log_target(ORIGINAL, sentence) for sentence in sentences])
    frequencies = np.array([visits[sentence] for sentence in sentences]) / visits.total()
    assert np.abs(frequencies - target / target.sum()).sum() / 2 < 0.1


def test_position_with_the_highest_perplexity_ratio_is_most_probable():
    probabilities = build_sampler().compute_position_probabilities(("a", "z", "b"))
    assert np.argmax(probabilities) == 1
    assert sum(probabilities) == pytest.approx(1)
