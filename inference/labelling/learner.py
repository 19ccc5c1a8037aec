"""Logistic regression with a Gaussian prior that is centred on a zero-shot classifier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from inference.labelling.classifier import Classifier, combine_classifiers, compute_logits
from inference.labelling.corpus import Corpus
from inference.labelling.evidence import UNLABELLED, Labels
from inference.labelling.features import Floats

# Prior standard deviations of the intercept and of the coefficients of the two zero-shot scores.
COEFFICIENT_SCALES = np.array([2.0, 0.8, 0.55])
MAX_TRAINING_SIZE = 20_000
MAX_ITERATIONS = 200
FOLD_COUNT = 5
MAX_DISPUTED_COUNT = 30


class Prior(NamedTuple):
    """The zero-shot classifier, and the two scores that it combines, which verdicts may reweight."""

    classifier: Classifier
    similarity: Classifier
    verifier: Classifier


def fit_classifier(corpus: Corpus, prior: Prior, labels: Labels, *, weight_scale: float = 1.0) -> Classifier:
    """Return the maximum a posteriori classifier. A lower `weight_scale` regularizes more strongly."""
    indices = np.flatnonzero(labels != UNLABELLED)
    if not len(indices):
        return prior.classifier
    if len(indices) > MAX_TRAINING_SIZE:
        indices = np.random.default_rng(0).choice(indices, MAX_TRAINING_SIZE, replace=False)
    features = corpus.features[indices]
    offsets, *scores = compute_logits(prior, features)
    design = corpus.build_design(features)
    score_columns = np.column_stack([np.ones(len(indices)), *scores]) * COEFFICIENT_SCALES
    blocks = [score_columns, design.embeddings * weight_scale, design.terms * weight_scale]
    weights = fit_logistic_regression(blocks, offsets, labels[indices] * 1.0)
    intercept, *coefficients = weights[0] * COEFFICIENT_SCALES
    residual = corpus.build_classifier(design, weights[1] * weight_scale, weights[2] * weight_scale)
    return combine_classifiers([*prior, residual], [1, *coefficients, 1], intercept)


def find_disputed_labels(corpus: Corpus, prior: Prior, labels: Labels) -> list[tuple[int, float]]:
    """Return the texts whose label a classifier fitted without them contradicts, most confident first.

    Each comes with that classifier's probability of yes.
    """
    indices = np.flatnonzero(labels != UNLABELLED)
    logits = np.empty(len(indices))
    for fold in range(FOLD_COUNT):
        held_out, training_labels = indices[fold::FOLD_COUNT], labels.copy()
        training_labels[held_out] = UNLABELLED
        classifier = fit_classifier(corpus, prior, training_labels)
        logits[fold::FOLD_COUNT] = classifier.compute_logits(corpus.features[held_out])
    margins = np.where(labels[indices] == 1, logits, -logits)
    positions = np.argsort(margins)[: min(int((margins < 0).sum()), MAX_DISPUTED_COUNT)]
    return [(int(indices[position]), float(expit(logits[position]))) for position in positions]


def fit_logistic_regression(
    blocks: Sequence[Floats | sparse.csr_array], offsets: Floats, targets: Floats
) -> list[Floats]:
    """Return the weights of each block of columns, under a standard normal prior.

    scikit-learn's estimator has no per-sample `offsets`, which carry the prior mean.
    """
    blocks = [block.astype(np.float64) for block in blocks]
    transposed = [block.T for block in blocks]
    boundaries = np.cumsum([block.shape[1] for block in blocks])

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        parts = np.split(weights, boundaries[:-1])
        logits = offsets + sum(block @ part for block, part in zip(blocks, parts, strict=True))
        loss = np.sum(np.logaddexp(0, logits) - targets * logits) + weights @ weights / 2
        errors = expit(logits) - targets
        return float(loss), np.concatenate([block @ errors for block in transposed]) + weights

    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-5, "maxcor": 5}
    result = optimize.minimize(
        compute_loss, np.zeros(boundaries[-1]), jac=True, method="L-BFGS-B", options=options
    )
    return np.split(result.x, boundaries[:-1])
