"""The methods of `rng` that draw a single value. They are named as on NumPy's generator, or else as in `random`."""

import operator
from typing import Any

from evolarium.jit import random as streams
from evolarium.jit.checked import arrays
from evolarium.jit.random import Stream

_TOLERANCE = 1e-6  # of a sum of probabilities, which may be float32


def uniform(rng: Stream, low: float = 0.0, high: float = 1.0) -> float:
    return streams.between(rng, float(low), float(high))


def normal(rng: Stream, loc: float = 0.0, scale: float = 1.0) -> float:
    if scale < 0:
        raise ValueError("The scale of a normal distribution cannot be negative.")
    return float(loc) + float(scale) * streams.normal(rng)


def integers(rng: Stream, low: int, high: int | None = None, endpoint: bool = False) -> int:
    start = 0 if high is None else int(low)
    count = (int(low) if high is None else int(high)) - start + int(endpoint)
    if count <= 0:
        raise ValueError("There is no whole number in this range.")
    return start + streams.below(rng, count)


def randint(rng: Stream, a: int, b: int) -> int:
    """As in Python's `random`, `b` may be drawn too."""
    return integers(rng, a, b, True)


def choice(rng: Stream, a: Any, p: Any = None) -> Any:
    if p is not None and not abs(_total(p) - 1) <= _TOLERANCE:
        raise ValueError("The probabilities should add up to 1.")
    return arrays.returned(option(a, weighted(rng, count_of(a), p)))


def weighted(rng: Stream, count: int, weights: Any) -> int:
    """A place among so many. With no weights, each is as likely."""
    if weights is None:
        return integers(rng, count)
    if len(weights) != count or not _total(weights) > 0:
        raise ValueError("There should be one weight for each option, and some should be above 0.")
    left = streams.uniform(rng) * _total(weights)
    chosen = 0
    for place, weight in enumerate(arrays.iterable(weights)):
        chosen = place if weight > 0 and left >= 0 else chosen
        left -= float(weight)
    return chosen


def _total(weights: Any) -> float:
    total = 0.0
    for weight in arrays.iterable(weights):
        if weight < 0:
            raise ValueError("A probability or a weight cannot be negative.")
        total += float(weight)
    return total


def count_of(options: Any) -> int:
    """How many there are to choose from. A whole number stands for its range."""
    return len(options) if hasattr(options, "__len__") else operator.index(options)


def option(options: Any, place: int) -> Any:
    return options[place] if hasattr(options, "__len__") else place


def to_shuffle(values: Any) -> Any:
    """Compiled, this makes a list one that can change. It refuses rows and records, which a swap would overwrite."""
    return values
