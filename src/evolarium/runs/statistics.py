"""Summaries of scores: a generation's row of history, and a mean with its interval."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array

SUMMARIES = ("mean", "median", "best")
_Z = 1.959964  # the normal distribution's 97.5% point


class Estimate(NamedTuple):
    """A mean with its 95% interval. One episode gives no interval, unless the metric is a share."""

    mean: float
    low: float | None
    high: float | None


def summarise(scores: Array, signs: Array) -> Array:
    """The `SUMMARIES` of each column, from scores by (generation, genome, column). A sign is -1 if lower is better.

    NaN is left out, unless there is nothing else.
    """
    ordered = np.sort(scores.transpose(0, 2, 1), axis=2)  # which puts NaN last
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=2) - 1, 0)[..., None]
    with np.errstate(invalid="ignore", over="ignore"):
        lower, upper, top = (np.take_along_axis(ordered, place, 2) for place in (last // 2, (last + 1) // 2, last))
        totals = ordered.cumsum(axis=2)  # summed in one order, however many generations are here
        mean = np.take_along_axis(totals, last, 2) / (last + 1)
        best = np.where(signs[:, None] > 0, top, ordered[..., :1])
        return np.concatenate([mean, (lower + upper) / 2, best], axis=2).reshape(len(scores), -1)


def as_history(rows: Iterable[tuple[int, Array]], columns: Sequence[str]) -> Array:
    """Generations and their summaries, as a structured array."""
    fields = [("generation", np.int64), *((name, np.float64) for name in columns)]
    return np.fromiter(((generation, *summary.tolist()) for generation, summary in rows), fields)


def moments(scores: Array) -> tuple[Array, Array]:
    """The mean over the last axis but one, without NaN, and its standard error."""
    valid = ~np.isnan(scores)
    count = valid.sum(axis=-2)
    with np.errstate(all="ignore"):
        mean = np.where(valid, scores, 0).sum(axis=-2) / count
        squares = np.where(valid, scores - mean[..., None, :], 0) ** 2
        return mean, np.sqrt(squares.sum(axis=-2) / np.maximum(count - 1, 1) / count)


def estimate(values: Array, *, share: bool) -> Estimate:
    """Wilson's interval for a share of yes and no, and Student's for anything else. NaN is left out."""
    values = values[~np.isnan(values)]
    (mean,), (error,), count = *(part.tolist() for part in moments(values[:, None])), len(values)
    if not math.isfinite(mean):
        return Estimate(mean, None, None)
    if share and (count == 1 or np.isin(values, (0, 1)).all()):
        weight = _Z**2 / count
        centre = (mean + weight / 2) / (1 + weight)
        reach = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        return Estimate(mean, max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach)))
    if count == 1:
        return Estimate(mean, None, None)
    reach = _student(count - 1) * error
    if share:
        return Estimate(mean, max(0.0, mean - reach), min(1.0, mean + reach))
    return Estimate(mean, mean - reach, mean + reach)


def _student(freedom: int) -> float:
    """Student's 97.5% point: from its table, then by the Cornish-Fisher series, which is within 0.3% from there on."""
    if freedom <= 5:
        return (12.706, 4.303, 3.182, 2.776, 2.571)[freedom - 1]
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
