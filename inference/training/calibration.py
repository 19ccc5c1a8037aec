"""Platt scaling of a verifier's log-odds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

# The L2 penalty towards the prior. It weighs as much as about a dozen labels.
PRIOR_WEIGHT = 2.0


def fit_calibration(
    log_odds: ArrayLike, labels: ArrayLike, prior: tuple[float, float]
) -> tuple[float, float]:
    """Return the scale and bias, regularized towards `prior`. The scale is positive, so ranks are kept."""
    values, signs = np.asarray(log_odds, dtype=float), 2 * np.asarray(labels, dtype=float) - 1

    def compute_loss(parameters: tuple[float, float]) -> float:
        scale, bias = parameters
        log_loss = np.logaddexp(0, -signs * (scale * values + bias)).sum()
        return float(log_loss + PRIOR_WEIGHT * ((scale - prior[0]) ** 2 + (bias - prior[1]) ** 2))

    scale, bias = minimize(compute_loss, prior, bounds=[(0.05, 5), (-10, 10)]).x
    return float(scale), float(bias)
