"""Assign texts to periods, and split the periods into an earlier and a later group."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import date

import numpy as np

from inference.errors import InputError
from inference.studies.grouping import RowGrouping, label_rows
from inference.studies.period_names import Time, get_period_key
from inference.studies.results import Period

# From the longest to the shortest.
PERIOD_FORMATS: dict[str, Callable[[date], str]] = {
    "year": lambda day: f"{day.year:04}",
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "month": lambda day: day.isoformat()[:7],
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "day": date.isoformat,
}
MAX_PERIODS = 120
TARGET_PERIOD_COUNT = 6
MIN_TEXTS_PER_PERIOD = 15
# Change point detection samples one text in five. With a sample below the minimum (fewer than 150 texts),
# the periods are split at the median row.
MAX_SPLIT_SAMPLE = 3000
MIN_SPLIT_SAMPLE = 30


def group_by_time(
    texts: Sequence[str],
    times: Sequence[Time | None],
    period: Period,
    since: Time | None,
    seed: int,
    units: Sequence[str] | None = None,
) -> RowGrouping:
    """Compare the later rows with the earlier ones.

    `times` are all dates, or all names of ordered periods. `since` starts the later group; if it is None, the
    change point is detected. `units` gives each row's unit, such as its author, and the detection samples
    whole units. Raises InputError if the times cannot be split.
    """
    if period != "auto" and period not in PERIOD_FORMATS:
        raise InputError(f"Parameter 'period' must be auto, {', '.join(PERIOD_FORMATS)}, not {period!r}.")
    notes: list[str] = []
    row_labels = label_rows(texts, ["yes" if time else "" for time in times], "date", notes)
    row_times = {row: time for row, time in enumerate(times) if time and row_labels[row]}
    distinct_times = set(row_times.values())
    if days := {time for time in distinct_times if isinstance(time, date)}:
        period_type = _choose_period(days, len(row_times)) if period == "auto" else period
        names: dict[Time, str] = {day: PERIOD_FORMATS[period_type](day) for day in days}
    else:
        period_type, names = "period", {time: str(time) for time in distinct_times}
    ordered_periods = sorted(set(names.values()), key=get_period_key)
    if len(ordered_periods) > MAX_PERIODS:
        raise InputError(
            f"There are {len(ordered_periods):,} {period_type}s, and the limit is {MAX_PERIODS}. "
            "Use a longer period."
        )
    periods = [names[row_times[row]] if row in row_times else "" for row in range(len(texts))]

    if since is not None:
        is_earlier = {time: get_period_key(time) < get_period_key(since) for time in distinct_times}
        if isinstance(since, date) != bool(days) or len(set(is_earlier.values())) < 2:
            first, last = min(distinct_times, key=get_period_key), max(distinct_times, key=get_period_key)
            raise InputError(f"The texts run from {first} to {last}, so {since} does not divide them.")
        pair = (f"since {since}", f"before {since}")
        labels = [pair[is_earlier[row_times[row]]] if row in row_times else "" for row in range(len(texts))]
        return RowGrouping("shift", labels, pair, notes, periods)
    if len(ordered_periods) < 2:
        raise InputError(
            f"All texts are from {ordered_periods[0]}. A shift needs at least two {period_type}s."
        )
    split_index, sampled_rows = _find_change_point(texts, periods, ordered_periods, units, seed, notes)
    pair = (_format_span(ordered_periods[split_index:]), _format_span(ordered_periods[:split_index]))
    earlier_periods = set(ordered_periods[:split_index])
    labels = [
        pair[name in earlier_periods] if name and row not in sampled_rows else ""
        for row, name in enumerate(periods)
    ]
    return RowGrouping("shift", labels, pair, notes, periods)


def _choose_period(days: set[date], text_count: int) -> str:
    """Return the longest period type that gives TARGET_PERIOD_COUNT periods, if they keep enough texts."""
    counts = {
        period_type: len(set(map(format_period, days)))
        for period_type, format_period in PERIOD_FORMATS.items()
    }
    max_count = min(MAX_PERIODS // 3, text_count // MIN_TEXTS_PER_PERIOD)
    candidates = [period_type for period_type, count in counts.items() if 2 <= count <= max_count]
    if not candidates:
        return next((period_type for period_type, count in counts.items() if count >= 2), "day")
    return max(candidates, key=lambda period_type: min(counts[period_type], TARGET_PERIOD_COUNT))


def _find_change_point(
    texts: Sequence[str],
    periods: list[str],
    ordered_periods: list[str],
    units: Sequence[str] | None,
    seed: int,
    notes: list[str],
) -> tuple[int, set[int]]:
    """Return the index of the first period after the change, and the rows that were sampled to find it.

    The caller excludes those rows from the comparison, because selecting the split on them biases the test.
    """
    rows = np.flatnonzero([bool(name) for name in periods])
    sample_size = min(len(rows) // 5, MAX_SPLIT_SAMPLE)
    if units is None:
        sampled_rows = np.random.default_rng(seed).choice(rows, sample_size, replace=False).tolist()
    else:
        sampled_rows = _sample_units(rows.tolist(), units, sample_size, seed)
    if len(ordered_periods) == 2 or len(sampled_rows) < MIN_SPLIT_SAMPLE:
        sizes = Counter(periods)
        cumulative_sizes = np.cumsum([sizes[name] for name in ordered_periods[:-1]])
        return int(np.argmin(abs(cumulative_sizes - len(rows) / 2))) + 1, set()

    texts_by_period = defaultdict(list)
    for row in sampled_rows:
        texts_by_period[periods[row]].append(texts[row][:1000])
    split_index = int(np.argmax(_compute_cusum([texts_by_period[name] for name in ordered_periods]))) + 1
    notes.append(
        f"The wording changed most at {ordered_periods[split_index]}. The {len(sampled_rows):,} texts "
        "that showed this were left out of the comparison."
    )
    return split_index, set(sampled_rows)


def _sample_units(rows: list[int], units: Sequence[str], max_row_count: int, seed: int) -> list[int]:
    """Return all rows of randomly chosen units. A row without a unit is a unit of its own."""
    rows_by_unit: defaultdict[str | int, list[int]] = defaultdict(list)
    for row in rows:
        rows_by_unit[units[row] or row].append(row)
    unit_rows, sample = list(rows_by_unit.values()), list[int]()
    for index in np.random.default_rng(seed).permutation(len(unit_rows)):
        if len(sample) + len(unit_rows[index]) <= max_row_count:
            sample += unit_rows[index]
    return sample


def _compute_cusum(periods: list[list[str]]) -> list[float]:
    """Return the CUSUM statistic of the hashed word counts for each split between two periods."""
    from sklearn.feature_extraction.text import HashingVectorizer

    vectorizer = HashingVectorizer(n_features=2**14, binary=True)
    sums = np.cumsum(
        [np.asarray(vectorizer.transform([*texts, ""]).sum(axis=0))[0] for texts in periods], axis=0
    )
    sizes = np.cumsum([len(texts) for texts in periods])
    return [
        float(np.sum((prefix_sum - sums[-1] * size / sizes[-1]) ** 2) / (size * (sizes[-1] - size)))
        if MIN_SPLIT_SAMPLE / 6 <= size <= sizes[-1] - MIN_SPLIT_SAMPLE / 6
        else 0.0
        for prefix_sum, size in zip(sums[:-1], sizes[:-1], strict=True)
    ]


def _format_span(periods: list[str]) -> str:
    return periods[0] if len(periods) == 1 else f"{periods[0]} to {periods[-1]}"
