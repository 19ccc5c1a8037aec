"""Removes redundant descriptions, and puts a narrower one under the broader one that contains it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from inference.describe.confirmation import TestResult
from inference.describe.exact import is_phrase_rule, remove_features
from inference.describe.results import HOLDS
from inference.describe.rows import Indices
from inference.describe.scoring import Array, Scorer
from inference.describe.statistics import ALPHA, compute_fisher_p_value

OVERLAP_SAMPLE_SIZE = 16  # hits of each group on which another description is scored
# One description contains another if it holds for this fraction of the other's rows.
MIN_CONTAINMENT = 0.7
# It is broader, and no paraphrase, if the other holds for less than this fraction of its rows.
MAX_REVERSE_CONTAINMENT = 0.6
MIN_OVERLAP = 0.2
PHRASE_WEIGHT = 0.4
MAX_RARE_SHARE = 0.15
# An exact rule competes with the judged descriptions from this fraction of the strongest evidence.
MIN_RULE_STRENGTH = 0.4
# The verifier ranks a neighbouring class up to about this far above the right one, in accuracy.
VERIFIER_ERROR = 0.15
MIN_PHRASE_PARENT_RATIO = 2.5


@dataclass
class Overlaps:
    """Estimates for how many of one description's rows another holds."""

    scorer: Scorer
    _cache: dict[tuple[str, str, int], float] = field(default_factory=dict)

    def get_fraction(self, result: TestResult, other: TestResult, group_index: int = 0) -> float:
        """Return the fraction of `result`'s hits, in its target or reference group, that `other` shares."""
        key = result.hypothesis, other.hypothesis, group_index
        if key not in self._cache:
            hits = _sample_hits(result, group_index)
            self._cache[key] = self._measure_fraction(other, result, hits) if len(hits) else 0.0
        return self._cache[key]

    def estimate_reported_fraction(self, result: TestResult, other: TestResult) -> float:
        """As `get_fraction`, but from the rarer description's hits, so that it agrees with both shares."""
        share, other_share = result.sample.shares[0], other.sample.shares[0]
        if share <= other_share:
            return self.get_fraction(result, other)
        return float(self.get_fraction(other, result) * other_share / share)

    def is_superset(self, broad: TestResult, narrow: TestResult) -> bool:
        return self.get_fraction(narrow, broad) >= MIN_CONTAINMENT

    def is_paraphrase(self, first: TestResult, second: TestResult) -> bool:
        fractions = self.get_fraction(first, second), self.get_fraction(second, first)
        return min(fractions) >= MAX_REVERSE_CONTAINMENT

    def _measure_fraction(self, other: TestResult, result: TestResult, hits: Indices) -> float:
        """The verifier is not asked about a row whose stratum had no hits for a rare `other`."""
        texts, sample = result.sample.rows.get_texts(hits), other.sample
        known_misses = set()
        if not other.is_exact and sample.shares[0] < MAX_RARE_SHARE:
            known_misses = set(compress(sample.rows.texts, sample.stratum_rates[sample.strata] == 0))
        unknown = [text for text in texts if text not in known_misses]
        return float((self.scorer.score_texts([other.hypothesis], unknown) >= HOLDS).sum() / len(texts))


@dataclass(frozen=True)
class Arrangement:
    confirmed: list[TestResult]  # by accuracy
    unconfirmed: list[TestResult]
    parents: dict[str, str]
    overlaps: dict[str, dict[str, float]]


def arrange_results(results: Sequence[TestResult], top: int, scorer: Scorer) -> Arrangement:
    """Select up to `top` distinct descriptions of one group, and all of the user's own hypotheses.

    Descriptions that add evidence of their own are selected before those that restate part of another.
    """
    overlaps = Overlaps(scorer)
    unconfirmed = [result for result in results if result.rejection_reason]
    significant = [result for result in results if not result.rejection_reason]
    significant.sort(key=_get_precedence)
    features = list(filter(_is_feature, significant))
    min_rule_evidence = MIN_RULE_STRENGTH * max((result.evidence for result in significant), default=0)
    primary: list[TestResult] = []
    secondary: list[TestResult] = []
    for result in significant:
        selected = primary + secondary
        if (checked := reject_feature_echo(result, features, overlaps)).rejection_reason:
            unconfirmed.append(checked)
        elif (
            _is_feature(result)
            and result.evidence
            < MIN_RULE_STRENGTH * sum(other.evidence for other in primary if not other.is_exact)
            and result.candidate.source != "user"
            and (cause := _find_explanation(result, primary, overlaps))
        ):
            unconfirmed.append(_reject_as_echo(result, cause))
        elif any(
            _is_redundant(result, other, overlaps) for other in selected + features * _is_phrase(result)
        ):
            # Two surface features are two facts, however much they coincide.
            if result.candidate.source == "user" or _is_feature(result):
                secondary.append(result)
        elif any(
            _has_same_region(result, other)
            or (_can_be_parent(other, result, overlaps) and _is_stronger(other, result))
            for other in selected
        ):
            secondary.append(result)
        elif cause := _find_explanation(result, primary, overlaps):
            region = result.candidate.region
            is_restatement = result.is_exact and overlaps.get_fraction(result, cause) >= 2 * MIN_OVERLAP
            has_own_region = region is not None and not region.is_dominant and not is_restatement
            if _is_feature(result) or result.candidate.source == "user" or has_own_region:
                secondary.append(result)
            else:
                unconfirmed.append(_reject_as_echo(result, cause))
        else:
            primary.append(result)

    def get_priority(result: TestResult) -> tuple[bool, ...]:
        is_secondary = any(result is other for other in secondary)
        is_weak_rule = result.is_exact and result.evidence < min_rule_evidence and not result.candidate.region
        # The regions beyond `top` are reserves, and mostly remnants of stronger ones.
        is_reserve = result.candidate.region is not None and result.candidate.region.rank >= top
        is_preferred = result.candidate.is_preferred
        return not is_preferred, is_weak_rule, is_secondary and not _is_feature(result), is_reserve

    ranked = sorted(primary + secondary, key=lambda result: (*get_priority(result), -result.evidence))
    confirmed = _sort_by_accuracy(_select_top(ranked, top))
    unconfirmed.sort(key=lambda result: (result.p_value, -result.sample.accuracy))
    parents, fractions = {}, {}
    for result in confirmed:
        others = [other for other in confirmed if other is not result]
        if broader := [other for other in others if _can_be_parent(other, result, overlaps)]:
            parents[result.hypothesis] = min(broader, key=lambda other: other.sample.shares[0]).hypothesis
        fractions[result.hypothesis] = {
            other.hypothesis: overlaps.estimate_reported_fraction(result, other) for other in others
        }
    return Arrangement(confirmed, _select_top(unconfirmed, top), parents, fractions)


def _select_top(results: Sequence[TestResult], top: int) -> list[TestResult]:
    user_results = [result for result in results if result.candidate.source == "user"]
    return [result for result in results if result.candidate.source != "user"][:top] + user_results


def _sort_by_accuracy(results: Sequence[TestResult]) -> list[TestResult]:
    def get_key(result: TestResult) -> float:
        return result.sample.accuracy + VERIFIER_ERROR * result.candidate.is_preferred

    return sorted(results, key=get_key, reverse=True)


def _get_precedence(result: TestResult) -> tuple[bool, bool, float]:
    """Of two that say the same, a judged description is kept, unless a phrase rule is far stronger."""
    weight = PHRASE_WEIGHT if _is_phrase(result) else 1
    is_late = _is_feature(result) or (result.is_exact and not result.candidate.region)
    # The evidence over all rows favours the more specific of two names that agree in the core.
    return not result.candidate.is_preferred, is_late, -weight * (result.evidence + result.sample.evidence)


def _is_phrase(result: TestResult) -> bool:
    return result.is_exact and is_phrase_rule(result.hypothesis)


def _is_feature(result: TestResult) -> bool:
    return result.is_exact and not _is_phrase(result)


def _has_same_region(first: TestResult, second: TestResult) -> bool:
    """Whether the two are the name and the phrase rule of one narrow region."""
    region = first.candidate.region
    return region is not None and region is second.candidate.region and not region.is_dominant


def _is_stronger(first: TestResult, second: TestResult) -> bool:
    return first.evidence >= second.evidence


def _is_redundant(result: TestResult, other: TestResult, overlaps: Overlaps) -> bool:
    """A phrase rule also restates a judged description that contains it, unless that is far broader."""
    if _is_phrase(result) and not other.is_exact:
        # Outside its own region, a judged description is as broad as all of its hits.
        judged = other.tested if other.candidate.region is result.candidate.region else other.sample
        is_comparable = judged.shares[0] < MIN_PHRASE_PARENT_RATIO * result.sample.shares[0]
        return is_comparable and overlaps.get_fraction(result, other) >= MAX_REVERSE_CONTAINMENT
    return overlaps.is_paraphrase(result, other)


def _can_be_parent(broad: TestResult, narrow: TestResult, overlaps: Overlaps) -> bool:
    return (
        (not broad.is_exact or (_is_phrase(broad) and _is_phrase(narrow)))
        and not _is_feature(narrow)
        and broad.sample.shares[0] > narrow.sample.shares[0]
        and overlaps.is_superset(broad, narrow)
        and not overlaps.is_paraphrase(broad, narrow)
    )


def _find_explanation(
    result: TestResult, selected: Sequence[TestResult], overlaps: Overlaps
) -> TestResult | None:
    """Return the main overlapping description, if `result` has no gap on the rows that those leave out."""
    # A common feature can be explained by several rare descriptions together.
    min_overlap = 1 / OVERLAP_SAMPLE_SIZE if _is_feature(result) else MIN_OVERLAP
    causes = [other for other in selected if overlaps.get_fraction(result, other) >= min_overlap]
    if not causes:
        return None
    hit_fractions = np.prod([1 - _get_fractions(result, cause, overlaps) for cause in causes], axis=0)
    if _has_gap_within(result, hit_fractions, np.prod([1 - cause.tested.shares for cause in causes], axis=0)):
        return None
    return max(causes, key=lambda cause: overlaps.get_fraction(result, cause))


def reject_feature_echo(result: TestResult, rules: Sequence[TestResult], overlaps: Overlaps) -> TestResult:
    """Reject `result` if most of its gap goes once a feature, such as a link, is cut from the texts."""
    sample = result.sample
    causes = [
        feature
        for feature in rules
        if not result.is_exact
        and _is_feature(feature)
        and not feature.rejection_reason
        and 2 * feature.sample.gap >= sample.gap
        and overlaps.get_fraction(result, feature) >= MIN_OVERLAP
        and not _has_gap_within(result, _get_fractions(result, feature, overlaps), feature.tested.shares)
    ]
    if not causes:
        return result
    remaining_shares = sample.shares.copy()
    for side in 0, 1:
        texts = sample.rows.get_texts(_sample_hits(result, side))
        edited = [remove_features(text, [cause.hypothesis for cause in causes]) for text in texts]
        if texts:
            remaining_shares[side] *= np.mean(
                overlaps.scorer.score_texts([result.hypothesis], edited) >= HOLDS
            )
    if 2 * (remaining_shares[0] - remaining_shares[1]) > sample.gap:
        return result
    return _reject_as_echo(result, max(causes, key=lambda cause: cause.evidence))


def _get_fractions(result: TestResult, other: TestResult, overlaps: Overlaps) -> Array:
    return np.array([overlaps.get_fraction(result, other, side) for side in (0, 1)])


def _has_gap_within(result: TestResult, hit_fractions: Array, row_fractions: Array) -> bool:
    """Test `result` on a subset that holds these fractions of each group's hits and of its rows."""
    sample = result.tested
    shares = sample.shares * hit_fractions / np.maximum(row_fractions, 1e-9)
    sizes = sample.effective_sizes * row_fractions
    return bool(sizes.min() >= 1 and compute_fisher_p_value(shares, sizes) <= ALPHA)


def _reject_as_echo(result: TestResult, cause: TestResult) -> TestResult:
    return replace(
        result, rejection_reason=f"Its gap only reflects another difference: “{cause.hypothesis}”."
    )


def _sample_hits(result: TestResult, group_index: int) -> Indices:
    """Return a systematic sample of one group's hits, with probability proportional to their weights."""
    sample = result.tested
    hits = np.flatnonzero(sample.hits & sample.groups[group_index])
    if not len(hits):
        return hits
    hits = hits[np.argsort(sample.strata[hits], kind="stable")]
    bounds = sample.weights[hits].cumsum()
    points = (np.arange(OVERLAP_SAMPLE_SIZE) + 0.5) / OVERLAP_SAMPLE_SIZE * bounds[-1]
    return hits[np.searchsorted(bounds, points)]
