"""Summaries of scores: a generation's row of history, and a mean with its interval."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from evolarium.core.scores import Columns, moments
from evolarium.core.types import Array

SUMMARIES = ("mean", "median", "best")
_Z = 1.959964  # the normal distribution's 97.5% point
_ROUNDING = 1e-11


class _Interval(NamedTuple):
    mean: float
    low: float | None
    high: float | None


class Estimate(_Interval):
    """A mean with its 95% interval. One episode gives no interval, unless the metric is a share.

    `samples` says how many values counted, since NaN does not. It is None in a report stored in format 1.
    `share` says whether it is the mean of yes and no. If any other metric was the same in every episode, its `low` and
    `high` are that value, which says nothing of rarer episodes.
    """

    samples: int | None
    share: bool

    def __new__(
        cls, mean: float, low: float | None, high: float | None, samples: int | None = None, share: bool = False
    ) -> Self:
        estimate = super().__new__(cls, mean, low, high)
        estimate.samples = samples
        estimate.share = share
        return estimate

    @classmethod
    def exactly(cls, value: float, share: bool = False) -> Self:
        return cls(value, value, value, 1, share)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, samples={self.samples})"


class Evaluation(NamedTuple):
    """Scores on episodes that had no part in training or in choosing the champion."""

    episodes: int
    metrics: dict[str, Estimate]
    against: str = ""
    """The opponent, if the other agents were not copies."""
    roles: tuple[tuple[list[int], "Evaluation"], ...] = ()
    """Where rivals have unlike roles: the seats of each, and the scores in those alone."""

    def unscored(self, columns: Columns) -> float:
        """The share of its episodes in which an objective was NaN."""
        samples = [self.metrics[name].samples for name in columns.objectives if name in self.metrics]
        fewest = min((count for count in samples if count is not None), default=self.episodes)
        return 1 - fewest / self.episodes if self.episodes else 0.0

    def to_json(self) -> list[Any]:
        metrics = {name: [*each, each.samples, each.share] for name, each in self.metrics.items()}
        return [self.episodes, metrics, self.against, *([seats, role.to_json()] for seats, role in self.roles)]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Evaluation":
        episodes, metrics, *more = stored
        against, *roles = more or [""]
        estimates = {name: Estimate(*each) for name, each in metrics.items()}
        return cls(episodes, estimates, against, tuple((seats, cls.from_json(role)) for seats, role in roles))


def summarise(scores: Array, signs: Array) -> Array:
    """The `SUMMARIES` of each column, from scores by (generation, genome, column). A sign is -1 if lower is better.

    NaN is left out, and so is infinity from the mean and median, unless there is nothing else.
    """
    columns = np.ascontiguousarray(scores.transpose(0, 2, 1))
    best = np.fmax.reduce(columns * signs[:, None], axis=2, keepdims=True) * signs[:, None]
    finite = np.isfinite(columns)
    ordered = np.where(finite, columns, np.nan)
    count = finite.sum(axis=2, keepdims=True)
    ordered.sort()  # which puts NaN last
    last = np.maximum(count - 1, 0)
    with np.errstate(invalid="ignore", over="ignore"):
        lower, upper = (np.take_along_axis(ordered, place, 2) for place in (last // 2, (last + 1) // 2))
        mean = np.take_along_axis(ordered.cumsum(axis=2), last, 2) / (last + 1)  # in one order, whatever the batch
        summaries = np.concatenate([mean, (lower + upper) / 2, best], axis=2)
    return np.where(count, summaries, best).reshape(len(scores), -1)


def as_history(rows: Iterable[tuple[int, Array]], columns: Sequence[str]) -> Array:
    """Generations and their summaries, as a structured array."""
    fields = [("generation", np.int64), *((name, np.float64) for name in columns)]
    return np.fromiter(((generation, *summary.tolist()) for generation, summary in rows), fields)


def turning_points(history: Array) -> list[tuple[int, str]]:
    """The generations that began a new attempt or stage, each with a word for it. The history may be a sample."""
    points: dict[int, str] = {}
    for name in (name for name in ("stage", "attempt") if name in (history.dtype.names or ())):
        for row in history[1:][np.diff(history[name]) > 0]:
            points[int(row["generation"])] = "restart" if name == "attempt" else f"stage {row[name]:.0f}"
    return sorted(points.items())


def estimate(values: Array, *, share: bool) -> Estimate:
    """Wilson's interval for a share of yes and no, and Student's for anything else. NaN is left out."""
    values = values[~np.isnan(values)]
    (mean,), (error,) = (part.tolist() for part in moments(values[:, None]))
    if len(values) and values.min() == values.max():  # or rounding would give it a width
        mean = values[0].item()
        error = 0.0
    return Estimate(mean, *_interval(mean, error, values, share), len(values), share)


def is_yes_or_no(values: Array, agents: int) -> bool:
    """Whether each episode's value could be the mean of a 0 or a 1 for each of so many agents."""
    yeses = values[~np.isnan(values)] * agents
    return bool(len(yeses) and np.allclose(yeses, yeses.round().clip(0, agents), rtol=0, atol=_ROUNDING))


def _interval(mean: float, error: float, values: Array, share: bool) -> tuple[float | None, float | None]:
    count = len(values)
    if not math.isfinite(mean):
        return None, None
    if share and (count == 1 or np.isin(values, (0, 1)).all()):
        weight = _Z**2 / count
        centre = (mean + weight / 2) / (1 + weight)
        reach = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        return max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach))
    if count == 1:
        return None, None
    reach = _student(count - 1) * error
    if share:  # it is never narrower than Wilson's allowance for outcomes that were not seen
        unseen = _Z**2 / (count + _Z**2)
        return max(0.0, mean - max(reach, unseen * mean)), min(1.0, mean + max(reach, unseen * (1 - mean)))
    return mean - reach, mean + reach


def _student(freedom: int) -> float:
    """Student's 97.5% point: from its table, then by the Cornish-Fisher series, which is within 0.3% from there on."""
    if freedom <= 5:
        return (12.706, 4.303, 3.182, 2.776, 2.571)[freedom - 1]
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
