"""Rates a description A to D against its references: a linear similarity score, three thresholds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score

from inference.describe.scoring import Array, Scorer
from inference.paths import get_fixtures_directory
from inference.progress import Progress, ignore_progress
from inference.runtime import Model, ModelSet, load_verifier
from inference.runtime.models import DEFAULT_MODEL_NAMES
from inference.text import tokenize_words

RATINGS = "DCBA"
# The weights belong to these models, and the models under test must not change the rating.
JUDGE_MODELS = ModelSet(**{role: Model(name) for role, name in DEFAULT_MODEL_NAMES.items()})

type RatingInput = tuple[str, Sequence[str]]  # a description, and its task's human descriptions


@dataclass(frozen=True)
class Judge:
    weights: list[float]
    cuts: list[float]  # the thresholds between ratings; a key of the printed and the shipped JSON

    def predict_ratings(self, features: Array) -> list[str]:
        return [RATINGS[grade] for grade in np.searchsorted(self.cuts, features @ self.weights)]


def load_judge() -> Judge:
    return Judge(**json.loads((get_fixtures_directory() / "rating_judge.json").read_bytes()))


def compute_similarity_features(items: Sequence[RatingInput], progress: Progress = ignore_progress) -> Array:
    """Return a row for each description: its cosine, word overlap and entailment with the references."""
    scorer = Scorer(JUDGE_MODELS)
    scorer.embed_phrases([reference for text, references in items for reference in (text, *references)])
    rows, pairs = [], []
    for text, references in items:
        cosines = scorer.embed_phrases(references) @ scorer.embed_phrases([text])[0]
        rows.append(
            [
                cosines.max(),
                cosines.mean(),
                max(_compute_word_jaccard(text, reference) for reference in references),
            ]
        )
        closest = references[int(cosines.argmax())]
        pairs += [(closest, f"This text {text}."), (text, f"This text {closest}.")]
    entailed = np.tanh(
        load_verifier(JUDGE_MODELS.verifier).compute_logits(pairs, progress).reshape(-1, 2) / 6
    )
    return np.column_stack([rows, entailed, entailed.min(axis=1)])


def fit_judge(features: Array, ratings: Sequence[str]) -> Judge:
    """Fit a ridge regression, with thresholds that reproduce the frequency of each of `ratings`."""
    grades = np.array([RATINGS.index(rating) for rating in ratings])
    weights = Ridge(alpha=0.5).fit(features, grades).coef_
    thresholds = np.quantile(features @ weights, [np.mean(grades <= grade) for grade in range(3)])
    return Judge(weights.round(4).tolist(), thresholds.round(4).tolist())


def measure_agreement(features: Array, ratings: Sequence[str], tasks: Sequence[str]) -> dict[str, float]:
    """Return the agreement with `ratings` under leave-one-task-out cross-validation."""
    expected, predicted = np.array(ratings), np.empty(len(ratings), dtype=str)
    for task in set(tasks):
        in_task = np.array(tasks) == task
        predicted[in_task] = fit_judge(features[~in_task], expected[~in_task].tolist()).predict_ratings(
            features[in_task]
        )
    return {
        "exact": float(np.mean(expected == predicted)),
        "weighted_kappa": float(
            cohen_kappa_score(expected, predicted, labels=list(RATINGS), weights="quadratic")
        ),
        "a_or_not": float(np.mean((expected == "A") == (predicted == "A"))),
        "a_or_b_or_not": float(np.mean((expected <= "B") == (predicted <= "B"))),
    }


def _compute_word_jaccard(first: str, second: str) -> float:
    first_stems, second_stems = (
        {word[:5] for word in tokenize_words(text) if word not in ENGLISH_STOP_WORDS}
        for text in (first, second)
    )
    return len(first_stems & second_stems) / max(1, len(first_stems | second_stems))
