"""Labels new texts, zero-shot with the verifier or with stored classifiers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from inference.describe.exact import parse_rule
from inference.errors import InputError
from inference.labelling.classifier import Classifier, compute_logits
from inference.labelling.corpus import index_distinct_texts
from inference.labelling.features import Floats, extract_features
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import Model, ModelSet, get_base_models, load_embedder

if TYPE_CHECKING:
    from inference.runtime.embedder import Embedder

# Takes texts. Returns probabilities with one row per hypothesis, and NaN in the column of a blank text.
type Predictor = Callable[[Sequence[str], Progress], Floats]

# An embedder is identified by its vector for this text, because a model's path or URL can change.
PROBE_TEXT = "Seven letters arrived late on Tuesday, and nobody asked why."
MIN_PROBE_SIMILARITY = 0.98
RULE_LOGIT = 20.0


def describe_embedder(embedder: Embedder) -> dict[str, Any]:
    """Return the JSON from which `load_matching_embedder` finds this embedder again."""
    return {"model": asdict(embedder.model), "probe": embedder.embed_texts([PROBE_TEXT])[0].tolist()}


def load_matching_embedder(description: Mapping[str, Any], progress: Progress = ignore_progress) -> Embedder:
    """Load the configured embedder if it matches `description`, and otherwise the one named there."""
    stored_model, stored_probe = Model(**description["model"]), np.array(description["probe"])
    for model in (get_base_models().embedder, stored_model):
        with suppress(InputError):
            embedder = load_embedder(model, progress=progress)
            probe = embedder.embed_texts([PROBE_TEXT])[0]
            if probe.shape == stored_probe.shape and probe @ stored_probe >= MIN_PROBE_SIMILARITY:
                return embedder
    raise InputError(
        f"These classifiers were fitted on the embedder {stored_model}, which is unavailable or has changed. "
        "Set DIFFERENTIA_EMBEDDER_MODEL to a copy of it."
    )


def compute_rule_logits(hypothesis: str, texts: Sequence[str]) -> Floats:
    """Return ±RULE_LOGIT for each text. Raise InputError if no exact rule decides `hypothesis`."""
    if (rule := parse_rule(hypothesis)) is None:
        raise InputError(f"No exact rule decides “{hypothesis}” any more. Remove it and add it again.")
    return np.array([RULE_LOGIT if rule(text) else -RULE_LOGIT for text in texts], np.float32)


def build_zero_shot_predictor(hypotheses: Sequence[str], models: ModelSet) -> Predictor:
    """Return a Predictor that scores every (hypothesis, text) pair with the verifier of `models`."""
    from inference.describe.engine import score_texts

    def predict(texts: Sequence[str], progress: Progress) -> Floats:
        hypothesis_count = len(hypotheses)
        return np.array(
            [
                score_texts(
                    hypothesis,
                    texts,
                    models,
                    scale_progress(progress, index / hypothesis_count, (index + 1) / hypothesis_count),
                )
                for index, hypothesis in enumerate(hypotheses)
            ]
        )

    return _predict_distinct_texts(predict, len(hypotheses))


def build_classifier_predictor(
    hypotheses: Sequence[str], classifiers: Sequence[Classifier | None], embedder: Embedder
) -> Predictor:
    """Return a Predictor for `classifiers`. A hypothesis whose classifier is None uses its exact rule."""
    fitted = {index: classifier for index, classifier in enumerate(classifiers) if classifier}

    def predict(texts: Sequence[str], progress: Progress) -> Floats:
        logits = np.empty((len(hypotheses), len(texts)), np.float32)
        if fitted:
            features = extract_features(texts, embedder, progress)
            logits[list(fitted)] = compute_logits(list(fitted.values()), features)
        for index in set(range(len(hypotheses))) - fitted.keys():
            logits[index] = compute_rule_logits(hypotheses[index], texts)
        probabilities: Floats = expit(logits)
        return probabilities

    return _predict_distinct_texts(predict, len(hypotheses))


def _predict_distinct_texts(predict: Predictor, hypothesis_count: int) -> Predictor:
    """Wrap `predict` so that it sees each text once, and no blank one."""

    def predict_rows(texts: Sequence[str], progress: Progress) -> Floats:
        distinct_texts, text_indices = index_distinct_texts(texts)
        # The index BLANK selects the last column.
        probabilities = np.full((hypothesis_count, len(distinct_texts) + 1), np.nan, np.float32)
        if distinct_texts:
            probabilities[:, :-1] = predict(distinct_texts, progress)
        return probabilities[:, text_indices]

    return predict_rows
