"""The classifier before any vote: similarity to the hypothesis, and a distillation of the verifier."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from inference.describe.engine import score_texts
from inference.labelling.classifier import Classifier, combine_classifiers
from inference.labelling.corpus import EMBEDDING_VARIANCE, STATISTICS_SAMPLE_SIZE, TERM_VARIANCE, Corpus
from inference.labelling.features import Floats, Indices
from inference.labelling.learner import Prior, fit_logistic_regression
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet

if TYPE_CHECKING:
    from inference.runtime.embedder import Embedder

# The verifier scores this many of the most similar texts, and this many random ones.
SIMILAR_COUNT, RANDOM_COUNT = 160, 40
FEEDBACK_COUNT = 20
RIDGE_PENALTY = 0.5 * (EMBEDDING_VARIANCE + TERM_VARIANCE)
# The log-odds of an average text, and the coefficient of the distilled verifier, before calibration.
BASE_LOGIT, VERIFIER_COEFFICIENT = -4.5, 0.5
CALIBRATION_SCALES = np.array([1.1, 0.16])

_LEADING_VERB = re.compile(r"(?i)^(?:\w+s about|mentions|discusses|expresses) (?=\S)")


def build_prior(
    corpus: Corpus,
    texts: Sequence[str],
    hypothesis: str,
    embedder: Embedder,
    models: ModelSet,
    *,
    definition: str = "",
    yes_examples: Sequence[str] = (),
    progress: Progress = ignore_progress,
) -> Prior:
    """Return the zero-shot Prior of `hypothesis`. `texts` are those of `corpus`.

    The verifier of `models` scores SIMILAR_COUNT + RANDOM_COUNT texts, and a linear model is distilled from
    its scores. `definition` and `yes_examples` refine the similarity query.
    """
    query = embedder.embed_texts([_LEADING_VERB.sub("", hypothesis)])[0]
    if guideline_texts := [text for text in (definition, *yes_examples) if text]:
        query = query + embedder.embed_texts(guideline_texts).mean(axis=0)
    similarity = _build_similarity(corpus, query)

    similarities = similarity.compute_logits(corpus.features)
    indices = np.union1d(np.argsort(-similarities)[:SIMILAR_COUNT], corpus.random_order[-RANDOM_COUNT:])
    verified = score_texts(hypothesis, [texts[index] for index in indices.tolist()], models, progress)
    probabilities = np.clip(verified, 1e-4, 1 - 1e-4)
    verifier = _distill_scores(corpus, indices, np.log(probabilities / (1 - probabilities)))

    # Move the intercept and the slope towards the verifier's answers, which matters for a frequent label.
    score = combine_classifiers([similarity, verifier], [1, VERIFIER_COEFFICIENT])
    scores = score.compute_logits(corpus.features[indices])
    columns = np.column_stack([np.ones(len(indices)), scores]) * CALIBRATION_SCALES
    (weights,) = fit_logistic_regression([columns], BASE_LOGIT + scores, (probabilities >= 0.5) * 1.0)
    intercept, slope = weights * CALIBRATION_SCALES
    classifier = combine_classifiers([score], [max(1 + slope, 0.5)], BASE_LOGIT + intercept)
    return Prior(classifier, similarity, verifier)


def _build_similarity(corpus: Corpus, query: Floats) -> Classifier:
    """Return the standardized similarity to `query`, after one round of pseudo-relevance feedback."""
    direct = _standardize_scores(corpus, Classifier(0, query))
    if len(corpus) <= 2 * FEEDBACK_COUNT:
        return direct
    nearest = np.argsort(-direct.compute_logits(corpus.features))[:FEEDBACK_COUNT]
    centroid = corpus.features.embeddings[nearest].astype(np.float32).mean(axis=0) - corpus.mean_embedding
    feedback = _standardize_scores(corpus, Classifier(0, centroid))
    return _standardize_scores(corpus, combine_classifiers([direct, feedback], [1, 1]))


def _standardize_scores(corpus: Corpus, classifier: Classifier) -> Classifier:
    scores = classifier.compute_logits(corpus.features[corpus.random_order[:STATISTICS_SAMPLE_SIZE]])
    deviation = max(float(scores.std()), 1e-3)
    return combine_classifiers([classifier], [1 / deviation], -float(scores.mean()) / deviation)


def _distill_scores(corpus: Corpus, indices: Indices, scores: Floats) -> Classifier:
    """Fit ridge regression to the standardized `scores`, so that other texts need no verifier pass."""
    targets = (scores - scores.mean()) / max(float(scores.std()), 1e-3)
    design = corpus.build_design(corpus.features[indices])
    dual = np.linalg.solve(design.compute_kernel() + RIDGE_PENALTY * np.eye(len(indices)), targets)
    return corpus.build_classifier(design, design.embeddings.T @ dual, design.terms.T @ dual)
