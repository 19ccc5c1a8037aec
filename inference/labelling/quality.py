"""Precision, recall, F1 and prevalence of the output labels, with intervals, from the audit sample.

The model is a latent class model. Each stratum has an unknown rate of true positives, and each vote is wrong
with an unknown probability, which disagreements between voters identify. The posterior is computed exactly on
a grid. It does not depend on the stopping rule, but its frequentist coverage does, so the intervals are wider
than their nominal level; `differentia benchmark labelling --trials` measures the coverage.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp

from inference.labelling.audit import Stratum
from inference.labelling.corpus import Corpus
from inference.labelling.evidence import Evidence, Observation, merge_labels
from inference.labelling.features import Floats, Indices

DRAW_COUNT = 2000
TAIL_PROBABILITY = 0.01
RATE_LOGITS = np.linspace(-11, 7, 73)
RATES = expit(RATE_LOGITS)
VOTE_ERROR_RATES = np.array([0.001, 0.005, *np.arange(0.015, 0.2, 0.015), 0.22, 0.26, 0.3])
# Labelled texts outside the audit sample are grouped by the classifier's probability when they were asked.
GROUP_BOUNDARIES = (0.1, 0.4, 0.6)
# The test for positives: the highest vote error rate that may explain yes votes, and its threshold.
MAX_NULL_ERROR_RATE, MIN_LOG_LIKELIHOOD_RATIO = 0.15, 3.0


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Quality:
    precision: Estimate | None  # None if no text is labelled yes.
    recall: Estimate
    f1: Estimate
    prevalence: Estimate
    sample_size: int
    vote_error_rate: float


def _compute_normal_weights(mean: float | Floats, deviation: float) -> Floats:
    """Return a normal distribution on RATE_LOGITS, or one row of it for each of a column of means."""
    density = np.exp(-0.5 * ((RATE_LOGITS - mean) / deviation) ** 2) + 1e-30
    weights: Floats = density / density.sum(axis=-1, keepdims=True)
    return weights


class _ChainPrior(NamedTuple):
    """The distribution of the first group's rate, and of each further rate given the one before it."""

    initial: Floats
    transitions: Floats


def _build_chain_prior(
    mean: float, deviation: float, step: float | Floats, step_deviation: float
) -> _ChainPrior:
    next_means = (RATE_LOGITS + step)[:, None]
    return _ChainPrior(
        _compute_normal_weights(mean, deviation), _compute_normal_weights(next_means, step_deviation)
    )


POSITIVE_PRIOR = _build_chain_prior(2.5, 2.0, -1.2, 1.3)
# Rates tend to fall from each stratum to the next, and faster where they are already low. Without this
# assumption, the upper bound on missed positives would need an audit of most of the rows.
NEGATIVE_PRIOR = _build_chain_prior(-2.5, 1.6, np.interp(RATE_LOGITS, [-6, -2.5], [-1.8, -0.9]), 0.7)
GROUP_PRIOR = _build_chain_prior(-0.5, 2.5, 0, 1)


class _Group(NamedTuple):
    """Texts with a common rate of true positives."""

    observed: Indices
    unobserved: Indices


class _VoteModel:
    """The likelihood of each text's votes, at each vote error rate, if the text is negative or positive."""

    def __init__(self, evidence: Evidence) -> None:
        observations = evidence.observations
        # With one vote per question the errors are not identified, and the voter's answers are the truth.
        has_replicates = any(observation.vote_count > 1 for observation in observations)
        self.error_rates = VOTE_ERROR_RATES if has_replicates else np.array([1e-9])
        self._positions = {observation.text_index: index for index, observation in enumerate(observations)}
        yes = np.array([observation.yes_count for observation in observations])
        no = np.array([observation.no_count for observation in observations])
        error = self.error_rates[:, None]
        negative, positive = error**yes * (1 - error) ** no, error**no * (1 - error) ** yes
        manual_labels = evidence.manual_labels[list(self._positions)]
        self._likelihoods = np.array([negative * (manual_labels != 1), positive * (manual_labels != 0)])

    def get_likelihoods(self, indices: Sequence[int] | Indices) -> Floats:
        """Return an array of shape (2, error rates, texts)."""
        return self._likelihoods[:, :, [self._positions[index] for index in indices]]

    def compute_log_likelihood(self, indices: Sequence[int] | Indices, rates: Floats = RATES) -> Floats:
        """Return an array of shape (error rates, rates)."""
        negative, positive = self.get_likelihoods(indices)[..., None]
        mixture = negative * (1 - rates) + positive * rates
        log_likelihood: Floats = np.log(np.maximum(mixture, 1e-300)).sum(axis=1)
        return log_likelihood


def has_positives(evidence: Evidence) -> bool:
    """Return whether there are more yes votes than voter errors explain, by a likelihood ratio test."""
    if (evidence.manual_labels == 1).any():
        return True
    votes = _VoteModel(evidence)
    null, best = np.zeros((2, len(votes.error_rates)))
    for indices in _group_by_probability(evidence.observations):
        log_likelihood = votes.compute_log_likelihood(indices, np.append(0, RATES))
        null, best = null + log_likelihood[:, 0], best + log_likelihood.max(axis=1)
    return bool(best.max() - null[votes.error_rates <= MAX_NULL_ERROR_RATE].max() > MIN_LOG_LIKELIHOOD_RATIO)


def estimate_quality(corpus: Corpus, logits: Floats, evidence: Evidence, strata: list[Stratum]) -> Quality:
    """Return the posterior median and interval of each metric, by forward filtering, backward sampling."""
    rng, votes = np.random.default_rng(0), _VoteModel(evidence)
    chains = _build_chains(evidence, strata)
    filtered = [_filter_forward(votes, groups, prior) for groups, prior in chains]
    log_posterior = sum(logsumexp(messages[-1], axis=1) for messages in filtered)
    error_draws = _draw_indices(rng, np.asarray(log_posterior)[None], np.zeros(DRAW_COUNT, int))

    predicted = merge_labels(evidence.labels, logits)
    # For each draw, the positive rows among those labelled no (column 0) and yes (column 1).
    weights = np.column_stack([~predicted, predicted]) * corpus.row_counts[:, None]
    is_imported_positive = evidence.manual_labels == 1
    is_imported_positive[[observation.text_index for observation in evidence.observations]] = False
    positives = np.tile(weights[is_imported_positive].sum(axis=0).astype(float), (DRAW_COUNT, 1))
    for (groups, prior), messages in zip(chains, filtered, strict=True):
        for group, rates in zip(groups, _sample_backward(rng, messages, prior, error_draws), strict=True):
            negative, positive = votes.get_likelihoods(group.observed)[:, error_draws]
            joint = positive * rates[:, None]
            is_positive = rng.random(joint.shape) * (joint + negative * (1 - rates[:, None])) < joint
            positives += is_positive @ weights[group.observed].astype(float)
            positives += _draw_unobserved(rng, rates, weights[group.unobserved])

    true_count, hit_count, predicted_count = positives.sum(axis=1), positives[:, 1], weights[:, 1].sum()
    return Quality(
        precision=_summarize_draws(hit_count / predicted_count) if predicted_count else None,
        recall=_summarize_draws(_compute_ratio(hit_count, true_count)),
        f1=_summarize_draws(_compute_ratio(2 * hit_count, true_count + predicted_count)),
        prevalence=_summarize_draws(true_count / corpus.row_counts.sum()),
        sample_size=sum(stratum.sample_size for stratum in strata),
        vote_error_rate=round(float(votes.error_rates[error_draws].mean()), 4),
    )


def _build_chains(evidence: Evidence, strata: list[Stratum]) -> list[tuple[list[_Group], _ChainPrior]]:
    """Return independent Markov chains of groups, each with its prior."""
    chains, sampled = [], set()
    for is_positive, prior in ((True, POSITIVE_PRIOR), (False, NEGATIVE_PRIOR)):
        groups = []
        for stratum in (stratum for stratum in strata if stratum.is_positive == is_positive):
            observed, unsampled = np.split(stratum.indices, [stratum.sample_size])
            groups.append(_Group(observed, unsampled[evidence.is_available[unsampled]]))
            sampled.update(observed.tolist())
        chains.append((groups, prior))
    unsampled_observations = [
        observation for observation in evidence.observations if observation.text_index not in sampled
    ]
    return chains + [
        ([_Group(indices, indices[:0])], GROUP_PRIOR)
        for indices in _group_by_probability(unsampled_observations)
    ]


def _group_by_probability(observations: Sequence[Observation]) -> list[Indices]:
    indices = np.array([observation.text_index for observation in observations], int)
    numbers = np.digitize([observation.probability for observation in observations], GROUP_BOUNDARIES)
    return [indices[numbers == number] for number in np.unique(numbers)]


def _filter_forward(votes: _VoteModel, groups: list[_Group], prior: _ChainPrior) -> list[Floats]:
    """Return, for each group, log p(its rate, the votes up to it), of shape (error rates, rates)."""
    log_prior, messages = np.log(prior.initial), []
    for group in groups:
        messages.append(message := log_prior + votes.compute_log_likelihood(group.observed))
        peak = message.max(axis=1, keepdims=True)
        log_prior = peak + np.log(np.exp(message - peak) @ prior.transitions)
    return messages


def _sample_backward(
    rng: np.random.Generator, messages: list[Floats], prior: _ChainPrior, error_draws: Indices
) -> list[Floats]:
    """Return the rate of each group in each draw."""
    log_transitions = np.log(prior.transitions)
    draws = [_draw_indices(rng, messages[-1], error_draws)]
    for message in reversed(messages[:-1]):
        conditional = (message[:, None, :] + log_transitions.T).reshape(-1, len(RATES))
        draws.append(_draw_indices(rng, conditional, error_draws * len(RATES) + draws[-1]))
    return [RATES[indices] for indices in reversed(draws)]


def _draw_indices(rng: np.random.Generator, log_weights: Floats, rows: Indices) -> Indices:
    """Draw one column index from each of the `rows` of the unnormalized `log_weights`."""
    cumulative = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)[rows]
    indices: Indices = (cumulative < rng.random((len(rows), 1)) * cumulative[:, -1:]).sum(axis=1)
    return indices


def _draw_unobserved(rng: np.random.Generator, rates: Floats, weights: NDArray[np.integer]) -> Floats:
    """Draw the positive rows among texts without votes. Duplicates lower the effective number of texts."""
    if not len(weights):
        return np.zeros((len(rates), 2))
    counts = weights.sum(axis=1).astype(float)
    effective_count = round(counts.sum() ** 2 / (counts**2).sum())
    return np.outer(rng.binomial(effective_count, rates) / effective_count, weights.sum(axis=0))


def _compute_ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide elementwise, with 0 / 0 = 1: recall and F1 are perfect if there are no positives."""
    return np.where(denominator > 0, numerator / np.maximum(denominator, 1e-9), 1.0)


def _summarize_draws(draws: Floats) -> Estimate:
    return Estimate(*np.quantile(draws, [0.5, TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]).tolist())
