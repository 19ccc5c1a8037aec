"""Chooses which held-out rows the verifier scores: most where a hypothesis is likely to hold.

`relevance` must not depend on the rows' groups, and each group's rows must be in random order.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from inference.describe.rows import Indices, Rows
from inference.describe.scoring import Array
from inference.describe.statistics import StratifiedSample

type ScoreRows = Callable[[Indices], Array]

FIRST_STRATUM_SIZE = 32
STRATUM_GROWTH = 2.5  # of the rows covered, from one stratum to the next
PILOT_SIZE = 3  # rows of each cell
MIN_RATE = 0.03  # assumed of every stratum, so that a large one without hits is still sampled
BLOCK_SAMPLE_SIZE = 16
# The core ends with the first block in which fewer than this fraction of the scored rows are hits.
MIN_BLOCK_RATE = 0.4


def draw_sample(rows: Rows, relevance: Array, size: int, score: ScoreRows) -> StratifiedSample:
    """Stratify `rows` by their rank in `relevance`, and `score` about `size` of them."""
    ranks = _rank_rows(relevance)
    strata = np.where(ranks < FIRST_STRATUM_SIZE, 0, 1 + _count_growth_steps(ranks, FIRST_STRATUM_SIZE))
    return extend_sample(_create_sample(rows, strata), size, score)


def draw_core(
    rows: Rows, relevance: Array, expected_hits: float, size: int, score: ScoreRows
) -> StratifiedSample:
    """Score blocks of rows from the most relevant on, until hits thin out or `size` rows are scored.

    Those blocks are the sample's core. The other strata stay unsampled until `extend_sample` is called.
    """
    ranks, max_block_count = _rank_rows(relevance), size // BLOCK_SAMPLE_SIZE
    block_size = max(BLOCK_SAMPLE_SIZE, round(expected_hits / max_block_count))
    sample = _create_sample(rows, np.minimum(ranks // block_size, max_block_count))
    block_count = min(max_block_count, sample.stratum_count)
    for block in range(block_count):
        counts = sample.cell_sample_sizes.copy()
        counts[block] = np.minimum(sample.cell_sizes[block], 1)
        importance = np.zeros_like(counts)
        importance[block] = sample.cell_sizes[block] / sample.group_sizes
        extra_count = BLOCK_SAMPLE_SIZE - int(counts[block].sum())
        sample = _score_cells(sample, _allocate_rows(sample, counts, importance, extra_count), score)
        if block and sample.stratum_rates[block] < MIN_BLOCK_RATE:
            block_count = block + 1
            break
    core_size = block_count * block_size
    strata = np.where(ranks < core_size, sample.strata, block_count + _count_growth_steps(ranks, core_size))
    return replace(_create_sample(rows, strata), scores=sample.scores, core_count=block_count)


def extend_core(sample: StratifiedSample, size: int, score: ScoreRows) -> StratifiedSample:
    importance = sample.cell_sizes / sample.group_sizes
    importance[sample.core_count :] = 0
    extra_count = size - int(sample.is_sampled.sum())
    return _score_cells(
        sample, _allocate_rows(sample, sample.cell_sample_sizes, importance, extra_count), score
    )


def extend_sample(sample: StratifiedSample, size: int, score: ScoreRows) -> StratifiedSample:
    """Score a pilot in every cell, then grow the sample to `size` rows by Neyman allocation."""
    pilot_counts = np.maximum(sample.cell_sample_sizes, np.minimum(sample.cell_sizes, PILOT_SIZE))
    sample = _score_cells(sample, pilot_counts, score)
    rates = np.clip(_fit_hit_rates(sample), MIN_RATE, 1 - MIN_RATE)
    deviations = np.sqrt(rates * (1 - rates))[:, None]
    importance = deviations * sample.cell_sizes / sample.group_sizes
    counts = _allocate_rows(sample, pilot_counts, importance, size - int(pilot_counts.sum()))
    return _score_cells(sample, counts, score)


def _rank_rows(relevance: Array) -> Indices:
    """Ties are broken at random: in row order, one group's copies of a text would outrank the other's."""
    return np.argsort(np.lexsort((np.random.default_rng(0).random(len(relevance)), -relevance)))


def _count_growth_steps(ranks: Indices, start: int) -> Indices:
    return np.asarray(np.log(np.maximum(ranks, start) / start) // np.log(STRATUM_GROWTH), dtype=np.int64)


def _create_sample(rows: Rows, strata: Indices) -> StratifiedSample:
    return StratifiedSample(rows, strata, np.full(len(strata), np.nan))


def _allocate_rows(sample: StratifiedSample, counts: Array, importance: Array, extra_count: int) -> Array:
    """Add up to `extra_count` rows to `counts`, so that they approach proportion to `importance`."""
    counts = counts.copy()
    for _ in range(extra_count):
        gains = (counts < sample.cell_sizes) * importance**2 / np.maximum(counts * (counts + 1), 1)
        if not gains.any():
            break
        counts.flat[gains.argmax()] += 1
    return counts


def _score_cells(sample: StratifiedSample, counts: Array, score: ScoreRows) -> StratifiedSample:
    """Return the sample with the first `counts` rows of each cell scored."""
    positions = np.concatenate(
        [np.flatnonzero(sample.cells == cell)[: int(count)] for cell, count in enumerate(counts.flat)]
    )
    positions = positions[~sample.is_sampled[positions]]
    scores = sample.scores.copy()
    scores[positions] = score(positions)
    return replace(sample, scores=scores)


def _fit_hit_rates(sample: StratifiedSample) -> Array:
    """Fit the hit rate as a logistic function of log rank, with one added hit and miss at the extremes."""
    sizes = sample.cell_sizes.sum(axis=1)
    log_ranks = np.log(sizes.cumsum() - sizes / 2)[:, None]
    strata = np.append(sample.strata[sample.is_sampled], [0, len(sizes) - 1])
    hits = np.append(sample.hits[sample.is_sampled], [True, False])
    model = LogisticRegression(alpha=0.1).fit(log_ranks[strata], hits)
    return np.asarray(model.predict_proba(log_ranks)[:, 1])
