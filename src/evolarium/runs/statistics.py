"""Summaries of scores: a generation's row of history, and a mean with its interval."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.kernels.types import Array

SUMMARIES = ("mean", "median", "best")
_Z = 1.959964  # the normal distribution's 97.5% point


class Estimate(NamedTuple):
    """A mean with its 95% interval. One episode gives no interval, unless the metric is a share."""

    mean: float
    low: float | None
    high: float | None


def summarise(scores: Array, signs: Array) -> Array:
    """The `SUMMARIES` of each column, from scores by (generation, genome, column). A sign is -1 if lower is better."""
    ordered = np.sort(scores.transpose(0, 2, 1), axis=2)
    count = ordered.shape[2]
    median = (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
    best = np.where(signs > 0, ordered[..., -1], ordered[..., 0])
    mean = ordered.cumsum(axis=2)[..., -1] / count  # summed in one order, however many generations are here
    return np.stack([mean, median, best], axis=2).reshape(len(scores), -1)


def estimate(values: Array, *, share: bool) -> Estimate:
    """Wilson's interval for a share of yes and no, and Student's for anything else."""
    count, mean = len(values), float(values.mean())
    if share and (count == 1 or np.isin(values, (0, 1)).all()):
        weight = _Z**2 / count
        centre = (mean + weight / 2) / (1 + weight)
        reach = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        return Estimate(mean, max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach)))
    if count == 1:
        return Estimate(mean, None, None)
    reach = _student(count - 1) * float(values.std(ddof=1)) / math.sqrt(count)
    if share:
        return Estimate(mean, max(0.0, mean - reach), min(1.0, mean + reach))
    return Estimate(mean, mean - reach, mean + reach)


def _student(freedom: int) -> float:
    """Student's 97.5% point: from its table, then by the Cornish-Fisher series, which is within 0.3% from there on."""
    if freedom <= 5:
        return (12.706, 4.303, 3.182, 2.776, 2.571)[freedom - 1]
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
