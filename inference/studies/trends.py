"""Each description's share in each period."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from inference.describe.engine import score_texts
from inference.describe.groups import get_duplicate_key
from inference.describe.options import Options
from inference.describe.results import HOLDS, Description
from inference.progress import Progress, scale_progress
from inference.proportions import estimate_proportion
from inference.runtime import ModelSet
from inference.studies.grouping import RowGrouping
from inference.studies.period_names import get_period_key
from inference.studies.results import PeriodShare

# A verifier-scored description's sample is sized to contain about TARGET_MATCH_COUNT matches, within these
# bounds, and is divided evenly over the periods.
MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 200, 600
TARGET_MATCH_COUNT = 30
MIN_ROWS_PER_PERIOD = 12


def compute_trends(
    descriptions: Sequence[Description],
    texts: Sequence[str],
    grouping: RowGrouping,
    options: Options,
    models: ModelSet,
    progress: Progress,
) -> dict[str, list[PeriodShare]]:
    """Return each description's shares: over all rows for an exact rule, else over a simple random sample.

    `Description.held_out` is stratified by similarity, so it cannot serve as that sample.
    """
    period_rows = _shuffle_period_rows(texts, grouping.periods, options)
    trends = {}
    for index, description in enumerate(descriptions):
        row_limit = None if description.exact else _get_row_limit(description, len(period_rows))
        samples = {period: rows[:row_limit] for period, rows in period_rows.items()}
        sampled_rows = [row for rows in samples.values() for row in rows]
        step = scale_progress(progress, index / len(descriptions), (index + 1) / len(descriptions))
        scores = score_texts(description.text, [texts[row] for row in sampled_rows], models, step)
        matches = {row: score >= HOLDS for row, score in zip(sampled_rows, scores, strict=True)}
        trends[description.text] = [
            PeriodShare(
                period,
                *estimate_proportion([matches[row] for row in rows], grouping.get_units(rows)),
                len(rows),
            )
            for period, rows in samples.items()
        ]
    return trends


def _shuffle_period_rows(
    texts: Sequence[str], periods: Sequence[str], options: Options
) -> dict[str, list[int]]:
    """Return each period's rows in random order, with the periods in chronological order."""
    rows_by_key: dict[str, dict[str | int, int]] = defaultdict(dict)
    for row in np.random.default_rng(options.seed).permutation(len(texts)).tolist():
        if periods[row]:
            rows_by_key[periods[row]].setdefault(
                get_duplicate_key(texts[row]) if options.deduplicate else row, row
            )
    return {period: list(rows_by_key[period].values()) for period in sorted(rows_by_key, key=get_period_key)}


def _get_row_limit(description: Description, period_count: int) -> int:
    sample_size = TARGET_MATCH_COUNT / max(description.share_a, description.share_b, 1e-6)
    return max(
        MIN_ROWS_PER_PERIOD, int(np.clip(sample_size, MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE)) // period_count
    )
