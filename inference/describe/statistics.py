"""Estimates and tests from a stratified sample of scores. It calls no model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, betaincinv, xlogy
from scipy.stats import hypergeom, norm

from inference.describe.results import HOLDS
from inference.describe.rows import Indices, Mask, Rows
from inference.proportions import compute_wilson_interval

type Array = NDArray[np.float64]

ALPHA = 0.05
MIN_UNIT_COUNT = 30  # for a cluster-robust variance
# Outside the core, a cell's few scores are pooled with this many rows at its stratum's rate in both groups.
SHRINKAGE_ROW_COUNT = 30
# A true difference is densest at the start of the core, so the log weight falls by this much across it.
CORE_WEIGHT_DECAY = 1.3
# `find_detectable_shares` reports on a property that is this many times as common in one group.
REFERENCE_RATIO, REFERENCE_POWER = 4, 0.8


@dataclass(frozen=True)
class StratifiedSample:
    """One hypothesis's scores on a random sample of each cell, where a cell is one group in one stratum.

    Pairs of values are ordered (target group, reference group).
    """

    rows: Rows
    strata: Indices
    scores: Array  # NaN where a row was not sampled
    core_count: int = 0  # leading strata that lie in the region that the hypothesis names
    is_shrunk: bool = False  # whether rates outside the core are shrunk towards those of both groups
    is_rank_weighted: bool = False  # whether the test weights a hit by its stratum's rank in the core

    @classmethod
    def from_census(cls, rows: Rows, scores: Array) -> StratifiedSample:
        return cls(rows, np.zeros(len(scores), dtype=np.int64), scores)

    @cached_property
    def stratum_count(self) -> int:
        return int(self.strata.max()) + 1

    @cached_property
    def is_sampled(self) -> Mask:
        return ~np.isnan(self.scores)

    @cached_property
    def hits(self) -> Mask:
        return self.scores >= HOLDS

    @cached_property
    def groups(self) -> tuple[Mask, Mask]:
        return self.rows.in_target, ~self.rows.in_target

    @cached_property
    def cells(self) -> Indices:
        return 2 * self.strata + ~self.rows.in_target

    @cached_property
    def cell_sizes(self) -> Array:
        return self._compute_cell_sums(np.ones(len(self.scores)))

    @cached_property
    def cell_sample_sizes(self) -> Array:
        return self._compute_cell_sums(self.is_sampled)

    @cached_property
    def group_sizes(self) -> Array:
        return np.asarray(self.cell_sizes.sum(axis=0))

    @cached_property
    def weights(self) -> Array:
        """Inverse inclusion probabilities, and 0 for rows that were not sampled."""
        cell_weights = self.cell_sizes / np.maximum(self.cell_sample_sizes, 1)
        return np.asarray(cell_weights.ravel()[self.cells] * self.is_sampled)

    @cached_property
    def stratum_rates(self) -> Array:
        """The fraction of hits in each stratum's sample, over both groups."""
        return self._compute_stratum_means(self.hits)

    @cached_property
    def shares(self) -> Array:
        return self._estimate_means(self.hits)

    @property
    def gap(self) -> float:
        # Rounded, so that 0.3 - 0.2 reaches a margin of 0.1.
        return round(float(self.shares[0] - self.shares[1]), 9)

    @property
    def evidence(self) -> float:
        """The log-likelihood ratio for each row, which ranks hypotheses of any frequency on one scale."""
        return float(compute_log_likelihood_ratio(self.shares[0], 1, self.shares[1], 1))

    @cached_property
    def design_effect(self) -> float:
        """The null variance of the gap, relative to scoring every row with all rows independent."""
        return self._compute_design_effect(np.ones(self.stratum_count))

    @cached_property
    def effective_sizes(self) -> Array:
        return np.minimum(self.group_sizes / self.design_effect, self._max_effective_sizes)

    @cached_property
    def p_value(self) -> float:
        """One-sided, for "it holds no more often in the target group"."""
        weights = self._test_weights
        values = self.hits * weights[self.strata]
        if not self.rows.is_paired:
            sizes = self.group_sizes / self._compute_design_effect(weights)
            return compute_fisher_p_value(
                self._estimate_means(values), np.minimum(sizes, self._max_effective_sizes)
            )
        # McNemar's exact test, on effective counts of discordant pairs.
        values = self._compute_influence_values(values)
        _, units = np.unique(self.rows.units, return_inverse=True)
        differences = np.bincount(units, np.where(self.rows.in_target, 1, -1) * (values - values.mean()))
        wins, losses = differences[differences > 0].sum(), -differences[differences < 0].sum()
        if wins <= 0:
            return 1.0
        scale = (wins + losses) / (differences**2).sum()
        return float(betainc(wins * scale, losses * scale + 1, 0.5))

    @property
    def share_intervals(self) -> list[tuple[float, float]]:
        """95% intervals: Wilson's for drawing the rows, and Jeffreys' for each cell's unscored rows.

        Their distances from the share are added in quadrature (the MOVER of Zou and Donner, 2008).
        """
        row_variances = self.shares * (1 - self.shares)
        variances = self._compute_variances(
            self.hits, self.shares, row_variances, np.zeros(self.stratum_count)
        )
        # A share of 0 or 1 has no variance to compare, so each unit counts once.
        sizes = np.divide(row_variances, variances, out=self._unit_counts.copy(), where=row_variances > 1e-12)
        sizes = np.minimum(sizes, self._max_effective_sizes)
        bounds = np.array([compute_wilson_interval(*pair) for pair in zip(self.shares, sizes, strict=True)]).T

        counts, hit_counts = self.cell_sample_sizes, self._compute_cell_sums(self.hits)
        if self.is_shrunk:
            counts, hit_counts = counts.sum(axis=1, keepdims=True), hit_counts.sum(axis=1, keepdims=True)
        cell_bounds = betaincinv(hit_counts + 0.5, counts - hit_counts + 0.5, [[[0.025]], [[0.975]]])
        unscored_fractions = (self.cell_sizes - self.cell_sample_sizes) / self.group_sizes
        cell_distances = unscored_fractions * (cell_bounds - hit_counts / np.maximum(counts, 1))
        below, above = np.sqrt((bounds - self.shares) ** 2 + (cell_distances**2).sum(axis=1))
        lows, highs = np.maximum(self.shares - below, 0), np.minimum(self.shares + above, 1)
        return list(zip(lows.tolist(), highs.tolist(), strict=True))

    @cached_property
    def accuracy(self) -> float:
        return float(np.clip(np.average(self._placements[0], weights=self._group_weights[0]), 0, 1))

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """A 95% Wilson interval with DeLong's variance."""
        deviations = np.where(self.rows.in_target, self._placements[0], self._placements[1]) - self.accuracy
        # One added win and one added loss a group keep the variance above 0.
        squares = self._compute_cell_sums(self.weights * deviations**2).sum(axis=0)
        row_variances = (squares + self.accuracy**2 + (1 - self.accuracy) ** 2) / (self.group_sizes + 1)
        means = self._compute_stratum_means(deviations)
        stratum_variances = self._compute_stratum_means(deviations**2) - means**2
        variances = self._compute_variances(deviations, [0, 0], row_variances, stratum_variances)
        shrunk = (self.accuracy * self.group_sizes.min() + 1) / (self.group_sizes.min() + 2)
        return compute_wilson_interval(self.accuracy, float(shrunk * (1 - shrunk) / variances.sum()))

    def select_core(self) -> StratifiedSample:
        """Return the sample of "it holds, and the row is in the core"."""
        scores = np.where(self.strata < self.core_count, self.scores, 0)
        return replace(self, scores=scores, is_shrunk=False, is_rank_weighted=True)

    def impute_scores(self) -> Array:
        """Return a score for every row: hot-deck imputation from the sampled rows of its cell."""
        scores = self.scores.copy()
        for cell in np.unique(self.cells[~self.is_sampled]):
            missing = (self.cells == cell) & ~self.is_sampled
            scores[missing] = np.resize(scores[(self.cells == cell) & self.is_sampled], missing.sum())
        return scores

    @cached_property
    def _test_weights(self) -> Array:
        """For each stratum, the weight of a hit in the test. It never depends on the rows' groups."""
        if not self.is_rank_weighted:
            return np.ones(self.stratum_count)
        return np.exp(-CORE_WEIGHT_DECAY * np.arange(self.stratum_count) / self.core_count)

    @cached_property
    def _unit_counts(self) -> Array:
        """Kish's effective number of units in each group."""
        sizes = [np.unique(self.rows.units[group], return_counts=True)[1] for group in self.groups]
        return np.array([size.sum() ** 2 / (size**2).sum() for size in sizes])

    @cached_property
    def _max_effective_sizes(self) -> Array:
        """Few units cannot show how far their rows correlate, so each then counts as one row."""
        return np.where(self._unit_counts < MIN_UNIT_COUNT, self._unit_counts, np.inf)

    @cached_property
    def _group_weights(self) -> Array:
        """For each group, the number of its rows that each sampled row stands for."""
        is_shrunk = (np.arange(self.stratum_count) >= self.core_count) & self.is_shrunk
        prior_counts, counts = SHRINKAGE_ROW_COUNT * is_shrunk[:, None], self.cell_sample_sizes
        cell_weights = (self.cell_sizes - counts) / np.maximum(counts + prior_counts, 1)
        pooled = cell_weights * prior_counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return np.asarray(
            (np.array(self.groups) * (1 + cell_weights[self.strata].T) + pooled[self.strata].T)
            * self.is_sampled
        )

    @cached_property
    def _placements(self) -> Array:
        """For each row, how often the target wins if the row is paired with the reference, or the target."""
        scores = np.where(self.hits, self.scores, 0)
        order = np.argsort(scores)
        bounds = [np.searchsorted(scores[order], scores, side) for side in ("left", "right")]
        below_target, below_reference = (
            np.append(0, weights[order].cumsum())[bounds].mean(axis=0) / weights.sum()
            for weights in self._group_weights
        )
        return np.array([below_reference, 1 - below_target])

    def _compute_variances(
        self, values: ArrayLike, centres: ArrayLike, row_variances: Array, stratum_variances: Array
    ) -> Array:
        """Return the variance of each group's mean of `values`, from drawing rows and sampling among them."""
        inflation = self.cell_sizes * (self.cell_sizes / np.maximum(self.cell_sample_sizes, 1) - 1)
        totals = self.group_sizes * row_variances + stratum_variances @ inflation
        for index, group in enumerate(self.groups):
            _, units = np.unique(self.rows.units[group], return_inverse=True)
            if units.max() + 1 < len(units):  # cluster-robust variance
                residuals = self._compute_influence_values(values)[group] - np.asarray(centres)[index]
                totals[index] = max(totals[index], (np.bincount(units, residuals) ** 2).sum())
        return np.asarray(totals / self.group_sizes**2)

    def _estimate_means(self, values: Array | Mask) -> Array:
        return np.asarray(np.clip(self._group_weights @ values / self.group_sizes, 0, 1))

    def _compute_design_effect(self, stratum_weights: Array) -> float:
        """Return the null variance of the gap in weighted hits, over that of binomial shares of its size."""
        values = self.hits * stratum_weights[self.strata]
        means = self._estimate_means(values)
        pooled = means @ self.group_sizes / self.group_sizes.sum()
        row_variances, binomial_variances = (
            squares - 2 * pooled * means + pooled**2 for squares in (self._estimate_means(values**2), means)
        )
        stratum_variances = stratum_weights**2 * self.stratum_rates * (1 - self.stratum_rates)
        variances = self._compute_variances(values, [pooled] * 2, row_variances, stratum_variances)
        binomial_variance = (binomial_variances / self.group_sizes).sum()
        return float(variances.sum() / binomial_variance) if binomial_variance > 0 else 1.0

    def _compute_influence_values(self, values: ArrayLike) -> Array:
        """Return a value for every row, whose mean over a group is that group's stratified estimate."""
        means = self._compute_stratum_means(values)[self.strata]
        return np.where(self.weights == 1, values, means + self.weights * (values - means))

    def _compute_stratum_means(self, values: ArrayLike) -> Array:
        sums = self._compute_cell_sums(np.where(self.is_sampled, values, 0)).sum(axis=1)
        return np.asarray(sums / np.maximum(self.cell_sample_sizes.sum(axis=1), 1))

    def _compute_cell_sums(self, values: ArrayLike) -> Array:
        """Return a row for each stratum and a column for each group."""
        sums = np.bincount(self.cells, np.asarray(values, dtype=float), 2 * self.stratum_count)
        return sums.reshape(-1, 2).astype(float)


def compute_log_likelihood_ratio(
    target_hits: ArrayLike, target_size: float, reference_hits: ArrayLike, reference_size: float
) -> Array:
    """Return half the G statistic of a 2x2 table, or 0 where the target's rate is not the higher one."""

    def compute_log_likelihood(hits: Array, size: float) -> Array:
        return np.asarray(xlogy(hits, hits / size) + xlogy(size - hits, 1 - hits / size))

    first, second = np.asarray(target_hits, dtype=float), np.asarray(reference_hits, dtype=float)
    ratio = compute_log_likelihood(first, target_size) + compute_log_likelihood(second, reference_size)
    ratio = ratio - compute_log_likelihood(first + second, target_size + reference_size)
    return np.where(first * reference_size > second * target_size, ratio, 0.0)


def compute_fisher_p_value(shares: Array | list[float], effective_sizes: Array | list[float]) -> float:
    """Fisher's exact test that the first share is higher, on effective sizes (Rao and Scott, 1981)."""
    sizes = np.maximum(np.round(effective_sizes), 1)
    hits = np.round(np.clip(shares, 0, 1) * sizes)
    return float(hypergeom.sf(hits[0] - 1, sizes.sum(), hits.sum(), sizes[0]))


def find_detectable_shares(target_size: float, reference_size: float, alpha: float) -> list[float] | None:
    """Return the smallest shares in `REFERENCE_RATIO` that a test at `alpha` confirms with `REFERENCE_POWER`.

    It uses the normal approximation with a continuity correction. Returns None if no such shares exist.
    """
    high = np.geomspace(1e-6, 1, 1000)
    low, inverse_sizes = high / REFERENCE_RATIO, 1 / target_size + 1 / reference_size
    pooled = (high * target_size + low * reference_size) / (target_size + reference_size)
    required_gaps = (
        norm.isf(alpha) * np.sqrt(pooled * (1 - pooled) * inverse_sizes)
        + norm.ppf(REFERENCE_POWER)
        * np.sqrt(high * (1 - high) / target_size + low * (1 - low) / reference_size)
        + inverse_sizes / 2
    )
    detectable = np.flatnonzero(high - low >= required_gaps)
    return [float(high[detectable[0]]), float(low[detectable[0]])] if len(detectable) else None
