"""95% confidence intervals of proportions. This module imports neither numpy nor scipy."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import compress
from statistics import NormalDist

Z_SCORE = NormalDist().inv_cdf(0.975)


def compute_wilson_interval(proportion: float, sample_size: float) -> tuple[float, float]:
    """Return the Wilson score interval. `sample_size` may be an effective size, and so a fraction."""
    pseudocount = Z_SCORE**2 / sample_size
    center = (proportion + pseudocount / 2) / (1 + pseudocount)
    radius = (pseudocount * proportion * (1 - proportion) + pseudocount**2 / 4) ** 0.5 / (1 + pseudocount)
    return min(proportion, max(0.0, center - radius)), max(proportion, min(1.0, center + radius))


def compute_effective_size(matches: Sequence[bool], units: Sequence[Hashable]) -> float:
    """Return the number of independent rows that would estimate the proportion of `matches` as precisely."""
    row_count = len(matches)
    proportion = sum(matches) / row_count
    unit_sizes, match_counts = Counter(units), Counter(compress(units, matches))
    if len(unit_sizes) == 1 or proportion in (0, 1):
        # The correlation within a unit cannot be estimated, so assume that it is perfect.
        return row_count**2 / sum(size**2 for size in unit_sizes.values())
    sum_of_squares = sum((match_counts[unit] - proportion * size) ** 2 for unit, size in unit_sizes.items())
    design_effect = sum_of_squares / (row_count * proportion * (1 - proportion))
    return row_count / max(1.0, design_effect)


def estimate_proportion(
    matches: Sequence[bool], units: Sequence[Hashable]
) -> tuple[float, tuple[float, float]]:
    """Return the proportion of true `matches` and its interval, given each row's unit."""
    proportion = sum(matches) / len(matches)
    return proportion, compute_wilson_interval(proportion, compute_effective_size(matches, units))
