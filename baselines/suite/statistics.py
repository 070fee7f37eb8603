"""Means over seeds, and the interquartile mean over a suite (Agarwal et al., 2021, https://arxiv.org/abs/2108.13264)."""

from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2000


class Estimate(NamedTuple):
    """With its 95% interval, which is NaN where there is only one seed."""

    value: float
    low: float
    high: float


def mean_over_seeds(scores: np.ndarray) -> Estimate:
    """With Student's interval, cut to the range of a share."""
    mean = float(np.mean(scores))
    if len(scores) < 2:
        return Estimate(mean, np.nan, np.nan)
    margin = float(stats.t.ppf(0.975, len(scores) - 1) * stats.sem(scores))
    return Estimate(mean, max(mean - margin, 0.0), min(mean + margin, 1.0))


def interquartile_mean(scores: np.ndarray) -> Estimate:
    """The mean of the middle half of (seeds, tasks) scores. Its bootstrap draws each task's seeds apart."""
    value, (seeds, tasks) = float(stats.trim_mean(scores.ravel(), 0.25)), scores.shape
    if seeds < 2:
        return Estimate(value, np.nan, np.nan)
    rng = np.random.default_rng(0)
    resampled = [
        stats.trim_mean(scores[rng.integers(seeds, size=scores.shape), np.arange(tasks)].ravel(), 0.25)
        for _ in range(RESAMPLES)
    ]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(value, float(low), float(high))
