"""Metropolis–Hastings sampling over word edits (CGMH, Miao et al. 2019).

The target density is a sentence's probability, with a penalty for each word lost from the original. All
chains advance together, so that each step calls the models with a few large batches.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

type Sentence = tuple[str, ...]
type Gap = tuple[Sentence, Sentence]

MOVE_PROBABILITIES = {"replace": 0.7, "insert": 0.2, "delete": 0.1}
REVERSE_MOVES = {"replace": "replace", "insert": "delete", "delete": "insert"}
# The probability of proposing a word of the original. Without that reverse move, no edit of a rare word could
# be accepted.
RESTORE_PROBABILITY = 0.2
# In nats, for each word of the original that is missing.
MISSING_WORD_PENALTY = 2.0
# A shorter sentence is always more probable, so this offsets the mean log-probability of a word.
LENGTH_PENALTY = 5.0


@dataclass
class Chain:
    original: Sentence
    rng: np.random.Generator
    states: list[Sentence] = field(default_factory=list)

    @property
    def current(self) -> Sentence:
        return self.states[-1] if self.states else self.original


class _Edit(NamedTuple):
    move: str
    gap: Gap

    @property
    def position(self) -> int:
        return len(self.gap[0])


class Sampler:
    def __init__(
        self,
        score: Callable[[list[Sentence]], Sequence[Sequence[float]]],
        suggest: Callable[[list[Gap]], Sequence[Sequence[str]]],
    ) -> None:
        """`score` returns the token log-probabilities of sentences, and `suggest` words for gaps."""
        self._score, self._suggest = score, suggest
        self._scores: dict[Sentence, Sequence[float]] = {}
        self._suggestions: dict[Gap, Sequence[str]] = {}

    def compute_log_target(self, original: Sentence, sentence: Sentence) -> float:
        self._cache_scores([sentence])
        missing = (Counter(original) - Counter(sentence)).total()
        return (
            sum(self._scores[sentence])
            - MISSING_WORD_PENALTY * missing
            - LENGTH_PENALTY * max(len(original) - len(sentence), 0)
        )

    def advance_chains(self, chains: Sequence[Chain]) -> None:
        self._cache_scores(variant for chain in chains for variant in _list_deletions(chain.current))
        edits = [self._sample_edit(chain) for chain in chains]
        if gaps := list(dict.fromkeys(edit.gap for edit in edits if edit.gap not in self._suggestions)):
            self._suggestions.update(zip(gaps, self._suggest(gaps), strict=True))
        self._cache_scores(
            _fill_gap(edit.gap, word) for edit in edits for word in self._suggestions[edit.gap]
        )
        proposals = [self._sample_proposal(chain, edit) for chain, edit in zip(chains, edits, strict=True)]
        self._cache_scores(variant for proposal in proposals for variant in _list_deletions(proposal))
        for chain, edit, proposal in zip(chains, edits, proposals, strict=True):
            accepted = bool(proposal) and chain.rng.random() < self._compute_acceptance_ratio(
                chain, edit, proposal
            )
            chain.states.append(proposal if accepted else chain.current)

    def compute_position_probabilities(self, sentence: Sentence) -> list[float]:
        """Return the probability of editing each position: the perplexity ratio with and without it."""
        variants = _list_deletions(sentence)
        self._cache_scores(variants)
        baseline, *shorter = (np.mean(self._scores[variant]) for variant in variants)
        ratios = np.exp(np.array(shorter) - baseline)
        return list(ratios / ratios.sum())

    def _cache_scores(self, sentences: Iterable[Sentence]) -> None:
        if unscored := list(
            dict.fromkeys(sentence for sentence in sentences if sentence not in self._scores)
        ):
            self._scores.update(zip(unscored, self._score(unscored), strict=True))

    def _sample_edit(self, chain: Chain) -> _Edit:
        sentence = chain.current
        move = str(chain.rng.choice(list(MOVE_PROBABILITIES), p=list(MOVE_PROBABILITIES.values())))
        if move == "insert":
            position = int(chain.rng.integers(len(sentence) + 1))
            return _Edit(move, (sentence[:position], sentence[position:]))
        position = int(chain.rng.choice(len(sentence), p=self.compute_position_probabilities(sentence)))
        return _Edit(move, (sentence[:position], sentence[position + 1 :]))

    def _sample_proposal(self, chain: Chain, edit: _Edit) -> Sentence:
        if edit.move == "delete":
            return edit.gap[0] + edit.gap[1]
        probabilities = self._compute_word_probabilities(chain.original, edit.gap)
        return _fill_gap(edit.gap, str(chain.rng.choice(list(probabilities), p=list(probabilities.values()))))

    def _compute_word_probabilities(self, original: Sentence, gap: Gap) -> dict[str, float]:
        """Return the proposal distribution: suggestions weighted by the target, and original words."""
        probabilities: dict[str, float] = dict.fromkeys([*self._suggestions[gap], *original], 0.0)
        targets = np.array(
            [self.compute_log_target(original, _fill_gap(gap, word)) for word in self._suggestions[gap]]
        )
        for word, weight in zip(
            self._suggestions[gap], np.exp(targets - np.logaddexp.reduce(targets)), strict=True
        ):
            probabilities[word] += (1 - RESTORE_PROBABILITY) * weight
        for word in original:
            probabilities[word] += RESTORE_PROBABILITY / len(original)
        total = sum(probabilities.values())
        return {word: probability / total for word, probability in probabilities.items()}

    def _compute_acceptance_ratio(self, chain: Chain, edit: _Edit, proposal: Sentence) -> float:
        forward = self._compute_proposal_probability(chain.original, edit, chain.current, proposal)
        backward = self._compute_proposal_probability(
            chain.original, edit._replace(move=REVERSE_MOVES[edit.move]), proposal, chain.current
        )
        log_ratio = self.compute_log_target(chain.original, proposal) - self.compute_log_target(
            chain.original, chain.current
        )
        return float(np.exp(min(log_ratio, 500)) * backward / forward)

    def _compute_proposal_probability(
        self, original: Sentence, edit: _Edit, before: Sentence, after: Sentence
    ) -> float:
        """Return the probability of proposing `edit` in the state `before`."""
        position_probability = (
            1 / (len(before) + 1)
            if edit.move == "insert"
            else self.compute_position_probabilities(before)[edit.position]
        )
        word_probability = (
            1
            if edit.move == "delete"
            else self._compute_word_probabilities(original, edit.gap).get(after[edit.position], 0)
        )
        return MOVE_PROBABILITIES[edit.move] * position_probability * word_probability


def _fill_gap(gap: Gap, word: str) -> Sentence:
    return (*gap[0], word, *gap[1])


def _list_deletions(sentence: Sentence) -> list[Sentence]:
    """Return `sentence`, followed by each variant with one word deleted."""
    return [sentence, *(sentence[:i] + sentence[i + 1 :] for i in range(len(sentence)))]
