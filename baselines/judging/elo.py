"""Elo ratings fitted to all results at once, so that the order of the matches plays no part."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

ANCHOR_ELO = 1200.0
_POINTS_PER_LOGIT = 400 / math.log(10)


def fit_elo(scores: np.ndarray, anchor: int) -> tuple[np.ndarray, np.ndarray]:
    """Ratings, and the half-widths of their 95% intervals relative to the anchor.

    `scores[i, j]` is what i earned against j: 1 per win and a half per draw. Each pair that met is given one more
    draw, which keeps the rating of an unbeaten entrant finite.
    """
    scores = scores + 0.5 * (scores + scores.T > 0)
    played, free = scores + scores.T, np.arange(len(scores)) != anchor

    def gaps(strengths: np.ndarray) -> np.ndarray:
        everyone = np.insert(strengths, anchor, 0)
        return everyone[:, None] - everyone

    def curvature(strengths: np.ndarray) -> np.ndarray:
        weights = played * expit(gaps(strengths)) * expit(-gaps(strengths))
        return (np.diag(weights.sum(1)) - weights)[np.ix_(free, free)]

    fitted = minimize(
        lambda strengths: -(scores * log_expit(gaps(strengths))).sum(),
        np.zeros(free.sum()),
        jac=lambda strengths: (played * expit(gaps(strengths)) - scores).sum(1)[free],
        hess=curvature,
        method="trust-exact",
    ).x
    margins = 1.96 * np.sqrt(np.diag(np.linalg.inv(curvature(fitted))))
    elo = ANCHOR_ELO + _POINTS_PER_LOGIT * np.insert(fitted, anchor, 0)
    return elo, _POINTS_PER_LOGIT * np.insert(margins, anchor, 0)
