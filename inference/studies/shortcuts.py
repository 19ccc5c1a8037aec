"""Find surface features that predict a class. Exact rules compute them, so no model is needed."""

from collections.abc import Callable, Sequence
from itertools import compress

from inference.describe.exact import parse_rule
from inference.describe.groups import split_groups
from inference.describe.options import Options
from inference.describe.statistics import ALPHA, compute_fisher_p_value
from inference.describe.surface import rank_exact_hypotheses
from inference.proportions import compute_effective_size, estimate_proportion
from inference.studies.grouping import RowGrouping, count_group_sizes
from inference.studies.results import Shortcut

# A feature is flagged if Fisher's test is significant at ALPHA, after a Bonferroni correction for features
# and classes, and its share in the class is higher by MIN_GAP, or is MIN_RATIO times as high and at least
# MIN_SHARE.
MIN_GAP, MIN_RATIO, MIN_SHARE = 0.1, 3, 0.04
MAX_SAMPLE_SIZE = 2000  # rows of each group, for the search and for the test separately
EXAMPLE_COUNT = 3


def find_shortcuts(
    texts: Sequence[str], grouping: RowGrouping, name: str, options: Options
) -> list[Shortcut]:
    """Return the flagged features of the class `name`, by descending accuracy."""
    rows_a, rows_b = grouping.get_group_rows(name)
    split_a, split_b, _ = split_groups(
        [texts[row] for row in rows_a],
        [texts[row] for row in rows_b],
        seed=options.seed,
        units=grouping.get_unit_pair(rows_a, rows_b),
        deduplicate=options.deduplicate,
    )
    candidates = rank_exact_hypotheses(
        split_a.discovery[:MAX_SAMPLE_SIZE], split_b.discovery[:MAX_SAMPLE_SIZE]
    )
    # A negated feature duplicates another class's shortcut.
    features = [feature for feature in candidates if not feature.startswith("does not")]
    test_count = len(features) * len(count_group_sizes(grouping.labels))
    test_rows, group_rows = [], []
    for rows, split in ((rows_a, split_a), (rows_b, split_b)):
        test_rows.append([rows[index] for index in split.held_out_rows[:MAX_SAMPLE_SIZE]])
        group_rows.append([rows[index] for index in split.held_out_rows + split.discovery_rows])
    shortcuts = []
    for feature in features:
        rule = parse_rule(feature)
        assert rule is not None
        p_value = _compute_p_value(rule, texts, grouping, test_rows) * test_count
        if p_value >= ALPHA:
            continue
        shortcut = _measure_shortcut(feature, rule, p_value, texts, grouping, group_rows)
        is_frequent = shortcut.share - shortcut.share_rest >= MIN_GAP
        if is_frequent or shortcut.share >= max(MIN_SHARE, MIN_RATIO * shortcut.share_rest):
            shortcuts.append(shortcut)
    return sorted(shortcuts, key=lambda shortcut: -shortcut.accuracy)


def _compute_p_value(
    rule: Callable[[str], bool],
    texts: Sequence[str],
    grouping: RowGrouping,
    group_rows: Sequence[Sequence[int]],
) -> float:
    """Return Fisher's one-sided p-value, on counts divided by each group's design effect (Rao and Scott)."""
    shares, effective_sizes = [], []
    for rows in group_rows:
        matches = [rule(texts[row]) for row in rows]
        shares.append(sum(matches) / len(rows))
        effective_sizes.append(compute_effective_size(matches, grouping.get_units(rows)))
    return compute_fisher_p_value(shares, effective_sizes)


def _measure_shortcut(
    feature: str,
    rule: Callable[[str], bool],
    p_value: float,
    texts: Sequence[str],
    grouping: RowGrouping,
    group_rows: Sequence[Sequence[int]],
) -> Shortcut:
    class_rows, other_rows = group_rows
    class_matches, other_matches = ([rule(texts[row]) for row in rows] for rows in group_rows)
    share, interval = estimate_proportion(class_matches, grouping.get_units(class_rows))
    share_rest, interval_rest = estimate_proportion(other_matches, grouping.get_units(other_rows))
    true_positives, false_positives = (
        list(compress(class_rows, class_matches)),
        list(compress(other_rows, other_matches)),
    )
    is_in_class = [True] * len(true_positives) + [False] * len(false_positives)
    precision, interval_precision = estimate_proportion(
        is_in_class, grouping.get_units(true_positives + false_positives)
    )
    return Shortcut(
        text=feature,
        share=share,
        share_rest=share_rest,
        accuracy=(1 + share - share_rest) / 2,
        precision=precision,
        base_rate=len(class_rows) / (len(class_rows) + len(other_rows)),
        p_value=p_value,
        against=list(dict.fromkeys(texts[row] for row in false_positives))[:EXAMPLE_COUNT],
        interval=interval,
        interval_rest=interval_rest,
        interval_precision=interval_precision,
        base=len(class_rows),
        base_rest=len(other_rows),
        base_precision=len(is_in_class),
    )
