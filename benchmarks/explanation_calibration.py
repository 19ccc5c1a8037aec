"""Fits the constants of `inference/explain/plausibility.py` for the models in use.

    python benchmarks/explanation_calibration.py comve/train.jsonl esnli/dev.jsonl

It prints a scale and a bias for each kind of statement, and the threshold. Of the e-SNLI sample, a third is
held out to report the outcomes.
"""

import json
import sys
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from inference.explain.models import ExplanationModels
from inference.explain.plausibility import compute_raw_scores
from inference.explain.results import Statement
from inference.runtime import current_models

COMVE_PAIR_COUNT = 300
ESNLI_FIT_COUNT, ESNLI_TEST_COUNT = 400, 200
# Below the target of 10% by about two standard errors of the sample, so that the target holds on other data.
FALSE_ALARM_RATE = 0.07


def read_sample(path: Path, row_count: int) -> list[dict[str, Any]]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    return Random(0).sample(rows, len(rows))[:row_count]


def fit_calibration(name: str, scores: NDArray[np.float64], labels: NDArray[np.bool_]) -> tuple[float, float]:
    """Print and return the scale and bias of Platt scaling, for an even prior."""
    model = LogisticRegression(alpha=0.01, class_weight="balanced").fit(scores[:, None], labels)
    scale, bias = float(model.coef_[0, 0]), float(model.intercept_[0])
    print(f"{name}: scale {scale:.2f}, bias {bias:.2f}")
    return scale, bias


def main(comve_path: Path, esnli_path: Path) -> None:
    models = ExplanationModels.load_models(current_models())
    pairs = read_sample(comve_path, COMVE_PAIR_COUNT)
    statements = [Statement(pair[column]) for pair in pairs for column in ("false", "correct")]
    scores, labels = compute_raw_scores(statements, models), np.tile([False, True], len(pairs))
    scale, bias = fit_calibration("common sense", scores, labels)
    plausibilities = expit(scale * scores + bias)
    threshold = float(np.quantile(plausibilities[labels], FALSE_ALARM_RATE))
    print(
        f"threshold: {threshold:.2f}, with {np.mean(plausibilities[~labels] < threshold):.0%} of false below"
    )

    rows = read_sample(esnli_path, ESNLI_FIT_COUNT + ESNLI_TEST_COUNT)
    for name, is_true, holding_labels in (
        ("consistency", False, ["entailment", "neutral"]),
        ("entailment", True, ["entailment"]),
    ):
        statements = [Statement(row["hypothesis"], row["premise"], is_true) for row in rows]
        scores = compute_raw_scores(statements, models)
        labels = np.isin([row["label"] for row in rows], holding_labels)
        scale, bias = fit_calibration(name, scores[:ESNLI_FIT_COUNT], labels[:ESNLI_FIT_COUNT])
        plausibilities = expit(scale * scores[ESNLI_FIT_COUNT:] + bias)
        is_explained = (1 - plausibilities if is_true else plausibilities) < threshold
        should_explain = labels[ESNLI_FIT_COUNT:] == is_true
        for description, mask in (("rightly", should_explain), ("wrongly", ~should_explain)):
            print(f"  held out, {description} explained: {is_explained[mask].sum()} of {mask.sum()}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
