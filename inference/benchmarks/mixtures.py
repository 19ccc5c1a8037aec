"""Plants labels of a corpus at different rates in two groups, and measures how many `describe` recovers."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inference.describe.engine import compare_groups
from inference.describe.options import Options
from inference.describe.scoring import Scorer
from inference.errors import InputError
from inference.progress import Progress

PLANTED_COUNT_A, PLANTED_COUNT_B = 120, 30
MAX_LABEL_DRAWS = 200


@dataclass(frozen=True)
class Mixture:
    planted_labels: list[str]
    group_a: list[str]
    group_b: list[str]
    labels_by_text: dict[str, frozenset[str]]


def build_mixture(
    corpus: dict[str, frozenset[str]], *, planted_count: int, group_size: int, seed: int
) -> Mixture:
    """Draw `planted_count` random labels, and fill both groups with texts that carry none of them.

    A planted row carries exactly one planted label. Raises `InputError` if the corpus is too small.
    """
    if group_size < planted_count * PLANTED_COUNT_A:
        raise InputError(
            f"--group-size {group_size} cannot hold {planted_count} labels of {PLANTED_COUNT_A} rows each."
        )
    rng = np.random.default_rng(seed)
    row_count = PLANTED_COUNT_A + PLANTED_COUNT_B
    texts = [str(text) for text in rng.permutation(np.array(list(corpus), dtype=object))]
    label_counts = Counter(label for labels in corpus.values() for label in labels)
    eligible = sorted(label for label, count in label_counts.items() if count >= row_count)
    background_count = 2 * group_size - planted_count * row_count
    for _ in range(MAX_LABEL_DRAWS if len(eligible) >= planted_count else 0):
        planted = [eligible[index] for index in rng.permutation(len(eligible))[:planted_count]]
        by_label: dict[frozenset[str], list[str]] = {}
        for text in texts:
            by_label.setdefault(corpus[text].intersection(planted), []).append(text)
        rows = [by_label.get(frozenset([label]), [])[:row_count] for label in planted]
        background = by_label.get(frozenset(), [])[:background_count]
        if len(background) == background_count and all(len(label_rows) == row_count for label_rows in rows):
            group_a = [text for label_rows in rows for text in label_rows[:PLANTED_COUNT_A]]
            group_b = [text for label_rows in rows for text in label_rows[PLANTED_COUNT_A:]]
            boundary = group_size - len(group_a)
            return Mixture(planted, group_a + background[:boundary], group_b + background[boundary:], corpus)
    raise InputError(
        f"The corpus of {len(corpus):,} texts cannot supply {planted_count} labels with {row_count} texts "
        f"each and {background_count:,} other texts. Lower --planted or --group-size."
    )


def get_recovered_labels(mixture: Mixture, examples: Sequence[str]) -> list[str]:
    """Return the planted labels that most of a description's `examples` carry."""
    counts = Counter(label for text in examples for label in mixture.labels_by_text[text])
    return [label for label in mixture.planted_labels if 2 * counts[label] > len(examples)]


def run_mixture(mixture: Mixture, options: Options, scorer: Scorer, progress: Progress) -> dict[str, Any]:
    """Describe the mixture, and return the recall of its planted labels with each confirmed description."""
    start_time = time.perf_counter()
    comparison = compare_groups(mixture.group_a, mixture.group_b, options, scorer, progress)
    labels = [get_recovered_labels(mixture, description.examples) for description in comparison.descriptions]
    recovered = [label for label in mixture.planted_labels if any(label in matches for matches in labels)]
    return {
        "recall": len(recovered) / len(mixture.planted_labels),
        "planted": mixture.planted_labels,
        "recovered": recovered,
        "descriptions": [
            {name: getattr(description, name) for name in ("text", "parent", "share_a", "share_b", "p_value")}
            | {"labels": matches}
            for description, matches in zip(comparison.descriptions, labels, strict=True)
        ],
        "seconds": round(time.perf_counter() - start_time, 1),
        "verifier_passes": comparison.verifier_passes,
        "models": comparison.models,
    }
