"""Proposes exact hypotheses by counting: features, lengths, words and phrases."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from inference.describe.exact import FEATURES, is_phrase_rule, parse_rule
from inference.describe.rows import Mask, Rows
from inference.describe.statistics import compute_log_likelihood_ratio
from inference.text import find_emoji, join_words, tokenize_words

type Phrase = tuple[str, ...]

PHRASE_COUNT = 6
# The log-likelihood ratio that earns a test. Phrases need more, being the best of thousands.
MIN_FEATURE_EVIDENCE, MIN_PHRASE_EVIDENCE = 3.0, 6.0
MAX_JACCARD = 0.7  # between two phrase rules
_LENGTHS = (3, 5, 8, 10, 12, 15, 20, 25, 30, 40, 50, 75, 100, 150, 200, 300, 500, 1000)


def select_exact_hypotheses(
    rows: Rows, count: int, region_rules: Sequence[str], *, with_negations: bool
) -> list[str]:
    """Return up to `count` surface features and `count` phrase rules that are worth a test.

    `region_rules` are phrase rules that match a region, and need no more evidence than a feature.
    """
    a, b = (rows.get_texts(np.flatnonzero(mask)) for mask in (rows.in_target, ~rows.in_target))
    names = [*region_rules, *_list_hypotheses(a, b)]
    matches = {
        name: _apply_rule(name, a + b) for name in names if with_negations or not name.startswith("does not")
    }
    evidence = {
        name: float(compute_log_likelihood_ratio(hits[: len(a)].sum(), len(a), hits[len(a) :].sum(), len(b)))
        for name, hits in matches.items()
    }
    features: list[str] = []
    phrases: list[str] = []
    for name in sorted(evidence, key=lambda name: (name not in region_rules, -evidence[name])):
        if not is_phrase_rule(name):
            features += [name] * (evidence[name] >= MIN_FEATURE_EVIDENCE)
        elif evidence[name] >= (
            MIN_FEATURE_EVIDENCE if name in region_rules else MIN_PHRASE_EVIDENCE
        ) and all(
            (matches[name] & matches[other]).sum() < MAX_JACCARD * (matches[name] | matches[other]).sum()
            for other in phrases
        ):
            phrases.append(name)
    return features[:count] + phrases[: max(count, len(region_rules))]


def rank_exact_hypotheses(a: Sequence[str], b: Sequence[str]) -> list[str]:
    """Return the exact hypotheses that hold more often in A than in B, the largest gap first."""
    gaps = {
        name: _apply_rule(name, a).mean() - _apply_rule(name, b).mean() for name in _list_hypotheses(a, b)
    }
    return sorted((name for name in gaps if gaps[name] > 0), key=lambda name: -gaps[name])


def _list_hypotheses(a: Sequence[str], b: Sequence[str]) -> list[str]:
    hypotheses = [f"contains {feature.name}" for feature in FEATURES]
    hypotheses += [f"does not contain {feature.name}" for feature in FEATURES]
    hypotheses += [_build_length_rule(a, b)]
    for phrase in find_distinctive_phrases(a, b, PHRASE_COUNT):
        hypotheses.append(format_phrase_rule(phrase))
    for opening in _rank_phrases(_count_openings(a), _count_openings(b), len(a), len(b))[:2]:
        hypotheses.append(format_phrase_rule(opening, is_opening=True))
    for (emoji,) in _rank_phrases(_count_emoji(a), _count_emoji(b), len(a), len(b))[:2]:
        hypotheses.append(f'contains "{emoji}"')
    return hypotheses


def format_phrase_rule(phrase: Phrase, *, is_opening: bool = False) -> str:
    verb = "starts with" if is_opening else "contains the word" if len(phrase) == 1 else "contains the phrase"
    return f'{verb} "{join_words(phrase)}"'


def format_word_rule(forms: Sequence[str]) -> str:
    *others, last = (f'"{form}"' for form in forms)
    return f"contains the word {', '.join(others)} or {last}" if others else f"contains the word {last}"


def find_distinctive_phrases(
    a: Sequence[str], b: Sequence[str], count: int, max_length: int = 2
) -> list[Phrase]:
    """Return up to `count` n-grams that are most specific to `a`. No two share a word."""
    selected: list[Phrase] = []
    for phrase in _rank_phrases(_count_phrases(a, max_length), _count_phrases(b, max_length), len(a), len(b)):
        if len(selected) == count:
            break
        if not any(set(phrase) & set(other) for other in selected):
            selected.append(phrase)
    return selected


def _count_phrases(texts: Sequence[str], max_length: int) -> Counter[Phrase]:
    counts: Counter[Phrase] = Counter()
    for tokens in map(tokenize_words, texts):
        sizes = range(1, max_length + 1)
        counts.update(
            {tokens[start : start + size] for size in sizes for start in range(len(tokens) - size + 1)}
        )
    return counts


def _count_emoji(texts: Sequence[str]) -> Counter[Phrase]:
    return Counter((emoji,) for text in texts for emoji in set(find_emoji(text)))


def _count_openings(texts: Sequence[str]) -> Counter[Phrase]:
    return Counter(
        opening for tokens in map(tokenize_words, texts) if tokens for opening in {tokens[:1], tokens[:2]}
    )


def _rank_phrases(
    counts_a: Counter[Phrase], counts_b: Counter[Phrase], size_a: int, size_b: int
) -> list[Phrase]:
    def compute_weight(phrase: Phrase) -> float:
        # The gap alone would favour words such as "the", and the ratio alone words that are rare.
        share_a, share_b = counts_a[phrase] / size_a, (counts_b[phrase] + 1) / (size_b + 1)
        return (share_a - share_b) * (1 - share_b / share_a) if share_a > share_b else 0.0

    weights = {phrase: compute_weight(phrase) for phrase, count in counts_a.items() if count > 1}
    # A tie goes to the longer phrase.
    return sorted(filter(weights.get, weights), key=lambda phrase: (-weights[phrase], -len(phrase), phrase))


def _build_length_rule(a: Sequence[str], b: Sequence[str]) -> str:
    lengths_a, lengths_b = (np.array([len(tokenize_words(text)) for text in texts]) for texts in (a, b))
    gaps = {limit: np.mean(lengths_a > limit) - np.mean(lengths_b > limit) for limit in _LENGTHS}
    limit = max(gaps, key=lambda length: abs(gaps[length]))
    return f"has more than {limit} words" if gaps[limit] > 0 else f"has at most {limit} words"


def _apply_rule(hypothesis: str, texts: Sequence[str]) -> Mask:
    rule = parse_rule(hypothesis)
    assert rule is not None, hypothesis
    return np.fromiter(map(rule, texts), dtype=bool, count=len(texts))
