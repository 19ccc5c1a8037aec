"""Tests a gain on all of a few hundred real texts, of which the test split alone holds a third."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from inference.training.examples import Split
from inference.training.significance import ScoredTask, compute_delong_p_value
from inference.training.snapshot import Snapshot
from inference.training.splits import get_fold, get_text_key

# The folds other than the test split.
FOLD_COUNT = 2
# The test split's fraction of the attempt's alpha. Cross-validation has the rest.
HOLDOUT_ALPHA_FRACTION = 0.1
# At or below this, more evidence is not worth two more training runs.
DECISIVE_P_VALUE = 0.002


def create_fold_snapshots(snapshot: Snapshot) -> list[Snapshot]:
    """Return a snapshot for each fold, which tests on that fold's real texts and trains on all others."""
    rows = [
        row
        for split in Split
        for row in snapshot.splits[split]
        if snapshot.split_by_hypothesis[row.hypothesis] == Split.TRAIN
    ]
    folds = {key: get_fold(key, FOLD_COUNT) for key in {get_text_key(row.text) for row in rows if row.real}}
    row_folds = [(row, folds.get(get_text_key(row.text))) for row in rows]
    return [
        replace(
            snapshot,
            splits={
                Split.TRAIN: [row for row, row_fold in row_folds if row_fold != fold],
                Split.VALIDATION: [],
                Split.TEST: [
                    row for row, row_fold in row_folds if row_fold == fold and row.real and not row.inferred
                ],
            },
        )
        for fold in range(FOLD_COUNT)
    ]


def compute_cross_validated_p_value(
    holdout: Sequence[ScoredTask], score_folds: Callable[[], Iterable[ScoredTask]]
) -> float:
    """Return the p-value of a gain. `score_folds` is called only if `holdout` shows an unproven gain."""
    holdout_p_value = compute_delong_p_value(holdout)
    # The candidate itself must gain: the other folds are scored by other models.
    if holdout_p_value >= 0.5:
        return holdout_p_value
    p_value = holdout_p_value / HOLDOUT_ALPHA_FRACTION
    if p_value <= DECISIVE_P_VALUE:
        return p_value
    return min(p_value, compute_delong_p_value([*holdout, *score_folds()]) / (1 - HOLDOUT_ALPHA_FRACTION), 1)
