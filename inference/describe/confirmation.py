"""Tests hypotheses on the held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from inference.describe.exact import parse_rule
from inference.describe.features import DiscoveryFeatures
from inference.describe.groups import GroupSplit
from inference.describe.options import SearchBudget
from inference.describe.regions import BROAD_ACCURACY, DOMINANT_ACCURACY, Region, fit_relevance_model
from inference.describe.results import Group
from inference.describe.rows import Indices, Rows, select_rows
from inference.describe.sampling import draw_core, draw_sample, extend_core, extend_sample
from inference.describe.scoring import EXCERPT_CHARACTERS, Array, Scorer, Vectors
from inference.describe.statistics import (
    ALPHA,
    StratifiedSample,
    compute_fisher_p_value,
)
from inference.progress import Progress, ignore_progress

# A partial sample may be extended once, so the interim and the final analysis each get half of alpha.
ANALYSIS_COUNT = 2
# The sample is not extended if the interim p-value is above this, unless its strata alone show a gap.
FUTILITY_P_VALUE = 0.1
MIN_SAMPLE_SIZE = 60
REGION_WEIGHT = 3  # in the relevance, against 1 for the similarity to the hypothesis
# The core of a narrow region, relative to the region's own size.
CORE_SCALE = 1.5
# The core's test stands for all rows only if the core holds this fraction of the hits.
# Inside a dominant difference the verifier accepts most narrow names for related texts, so it is higher.
MIN_CORE_FRACTION, MIN_NESTED_CORE_FRACTION = 0.25, 0.5
# On texts that it cannot judge, the verifier scores near 0.5, and not equally in both groups.
MIN_MEDIAN_SCORE = 0.7


@dataclass(frozen=True)
class SelectedCandidate:
    """A hypothesis that the search selected for a test."""

    hypothesis: str
    source: str
    group: Group = "a"
    region: Region | None = None  # the one that it names
    # A capable proposer's first choice, which only a gap beyond the verifier's error can displace.
    is_preferred: bool = False


@dataclass(frozen=True)
class TestResult:
    __test__ = False  # for pytest

    candidate: SelectedCandidate
    sample: StratifiedSample
    tested: StratifiedSample  # what the p-value rests on: `sample`, or only its core
    relevance: Array  # how typical each row is of the hypothesis
    p_value: float
    rejection_reason: str = ""

    @property
    def hypothesis(self) -> str:
        return self.candidate.hypothesis

    @property
    def evidence(self) -> float:
        return self.tested.evidence

    @cached_property
    def is_exact(self) -> bool:
        return parse_rule(self.hypothesis) is not None


@dataclass(frozen=True)
class Tester:
    __test__ = False

    a: GroupSplit
    b: GroupSplit
    scorer: Scorer
    budget: SearchBudget
    features: DiscoveryFeatures | None = None

    @cached_property
    def all_rows(self) -> Rows:
        return select_rows(self.a, self.b, "held_out")

    @cached_property
    def embedded_rows(self) -> Rows:
        return select_rows(self.a, self.b, "held_out", self.budget.embedded_characters // 2)

    def evaluate_candidates(
        self, candidates: Sequence[SelectedCandidate], *, margin: float, family_count: int, progress: Progress
    ) -> list[TestResult]:
        """Test each candidate, with the Benjamini-Hochberg correction, and Bonferroni's for `family_count`.

        Returns one result for each candidate, with a `rejection_reason` unless it is confirmed.
        """
        results = []
        for index, candidate in enumerate(candidates):
            progress(index / len(candidates), "Confirming on held-out texts")
            results.append(
                self._evaluate_candidate(candidate, ALPHA / (len(candidates) * family_count), margin)
            )
        is_nested = self.features is not None and self.features.classifier_accuracy >= DOMINANT_ACCURACY
        min_core_fraction = MIN_NESTED_CORE_FRACTION if is_nested else MIN_CORE_FRACTION
        p_values = false_discovery_control([min(1.0, result.p_value * family_count) for result in results])
        return [
            replace(
                result,
                p_value=p_value,
                rejection_reason=_get_rejection_reason(result, p_value, margin, min_core_fraction),
            )
            for result, p_value in zip(results, p_values.tolist(), strict=True)
        ]

    def _evaluate_candidate(self, candidate: SelectedCandidate, alpha: float, margin: float) -> TestResult:
        is_exact = parse_rule(candidate.hypothesis) is not None
        rows = self.all_rows if is_exact else self.embedded_rows
        rows = rows if candidate.group == "a" else rows.swap_groups()

        def score_rows(positions: Indices) -> Array:
            return np.asarray(self.scorer.score_texts([candidate.hypothesis], rows.get_texts(positions))[0])

        if is_exact:
            sample = StratifiedSample.from_census(rows, score_rows(np.arange(len(rows.texts))))
            return TestResult(candidate, sample, sample, np.zeros(len(rows.texts)), sample.p_value)
        # A long text costs the verifier several times as much as a short one.
        cost = max(1.0, float(np.mean([len(text) for text in rows.texts])) / EXCERPT_CHARACTERS)
        first_size, second_size = (
            max(MIN_SAMPLE_SIZE, round(size / cost)) for size in self.budget.sample_sizes
        )
        relevance = self._compute_relevance(candidate)
        region = candidate.region
        if region is None or region.is_dominant:
            sample = draw_sample(rows, relevance, first_size, score_rows)
            analysis_count = 1 if sample.is_sampled.all() else ANALYSIS_COUNT
            if _should_extend_sample(sample, alpha / analysis_count, margin):
                sample = extend_sample(sample, second_size, score_rows)
            return TestResult(candidate, sample, sample, relevance, sample.p_value * analysis_count)

        # The verifier's stray hits among unrelated rows would drown a rare difference, so the test counts
        # only the hits in the core. The shares are still estimated over all rows.
        expected_hits = CORE_SCALE * region.members.mean() * len(rows.texts)
        sample = draw_core(rows, relevance, expected_hits, first_size, score_rows)
        analysis_count = 1 if sample.select_core().is_sampled.all() else ANALYSIS_COUNT
        if analysis_count > 1 and _should_extend_sample(sample.select_core(), alpha / analysis_count, 0):
            sample = extend_core(sample, second_size, score_rows)
        core = sample.select_core()
        outer_size = first_size // 2 if core.p_value <= ALPHA else 0
        sample = extend_sample(sample, int(sample.is_sampled.sum()) + outer_size, score_rows)
        # Under a dominant difference, the groups differ outside the core too.
        is_dominant = self.features is not None and self.features.classifier_accuracy >= BROAD_ACCURACY
        sample = replace(sample, is_shrunk=not is_dominant)
        if core.p_value <= ALPHA and sample.gap < core.gap / 2:  # a stray hit may hide the gap
            sample = extend_sample(sample, second_size // 2 + first_size // 2, score_rows)
        return TestResult(candidate, sample, core, relevance, core.p_value * analysis_count)

    def embed_rows(self, progress: Progress = ignore_progress) -> Vectors:
        return self.scorer.embed_texts(self.embedded_rows.texts, progress)

    @cached_property
    def _vectors(self) -> Vectors:
        return self.embed_rows()

    @cached_property
    def _matrix(self) -> Any:
        return self.features and self.features.build_matrix(self.embedded_rows.texts, self._vectors)

    def compute_region_relevance(self, candidate: SelectedCandidate, texts: Sequence[str]) -> Array:
        """Return how typical each text is of the region that `candidate` names."""
        if self.features is None or not texts:
            return np.zeros(len(texts))
        matrix = self.features.build_matrix(texts, self.scorer.embed_texts(texts))
        return self._predict_relevance(candidate, matrix)

    def _predict_relevance(self, candidate: SelectedCandidate, matrix: Any) -> Array:
        if self.features is None or candidate.region is None:
            return np.zeros(1)
        features = self.features if candidate.group == "a" else self.features.swap_groups()
        return _compute_z_scores(fit_relevance_model(features, candidate.region).predict(matrix))

    def _compute_relevance(self, candidate: SelectedCandidate) -> Array:
        """Return each row's similarity to the hypothesis and its region, without regard to its group."""
        similarities = _compute_z_scores(self._vectors @ self.scorer.embed_phrases([candidate.hypothesis])[0])
        return similarities + REGION_WEIGHT * self._predict_relevance(candidate, self._matrix)


def _compute_z_scores(values: Vectors | Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() + 1e-9), dtype=float)


def _should_extend_sample(sample: StratifiedSample, alpha: float, margin: float) -> bool:
    """Stopping for futility can lose a finding, but never creates one."""
    if sample.p_value <= alpha:
        return sample.gap < margin
    pooled_shares = sample.stratum_rates @ sample.cell_sizes / sample.group_sizes
    return min(sample.p_value, compute_fisher_p_value(pooled_shares, sample.group_sizes)) <= FUTILITY_P_VALUE


def _get_rejection_reason(result: TestResult, p_value: float, margin: float, min_core_fraction: float) -> str:
    sample, tested = result.sample, result.tested
    if sample.gap <= max(0, tested.gap / 4):
        return "On the held-out texts, it holds little or no more often in this group than in the other."
    if p_value > ALPHA:
        return "A gap of this size could be chance."
    if tested.shares.sum() < min_core_fraction * sample.shares.sum():
        return "Most of the texts that it holds for are unlike those that differ between the groups."
    if sample.gap < margin:
        return f"The gap is below the margin of {100 * margin:g} points."
    if np.median(tested.scores[tested.hits & tested.rows.in_target]) < MIN_MEDIAN_SCORE:
        return "The verifier is unsure of most of the texts that it counts."
    return ""
