"""The methods of `rng` that compile, each for a single value. They are named as on NumPy's generator."""

import inspect
import operator
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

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
    place = integers(rng, count_of(a)) if p is None else _weighted(rng, count_of(a), arrays.iterable(p))
    return arrays.returned(option(a, place))


def _weighted(rng: Stream, count: int, chances: Any) -> int:
    drawn = streams.uniform(rng)
    total = 0.0
    chosen = 0
    for place in range(len(chances)):
        if chances[place] < 0:
            raise ValueError("A probability cannot be negative.")
        if chances[place] > 0 and total <= drawn:
            chosen = place
        total += float(chances[place])
    if len(chances) != count or not abs(total - 1) <= _TOLERANCE:
        raise ValueError("p should have one probability for each option, and they should add up to 1.")
    return chosen


def shuffle(rng: Stream, x: Any) -> None:
    streams.shuffle(rng, swappable(x))


def count_in(shape: tuple[int, ...]) -> int:
    count = 1
    for length in arrays.iterable(shape):
        count *= length
    return count


def count_of(options: Any) -> int:
    """How many there are to choose from. A whole number stands for its range."""
    return len(options) if hasattr(options, "__len__") else operator.index(options)


def option(options: Any, place: int) -> Any:
    return options[place] if hasattr(options, "__len__") else place


def swappable(values: Any) -> Any:
    """Compiled, this refuses rows and records, which a swap would overwrite."""
    return values


METHODS: dict[str, tuple[Callable[..., Any], int]] = {
    "random": (streams.uniform, 0),
    "uniform": (uniform, 2),
    "normal": (normal, 2),
    "standard_normal": (streams.normal, 0),
    "integers": (integers, 2),
    "choice": (choice, 1),
    "shuffle": (shuffle, 1),
    "randint": (randint, 2),
    "randrange": (integers, 2),
    "gauss": (normal, 2),
    "normalvariate": (normal, 2),
}
"""Each method's function, and how many parameters come before `size`."""
_KEYWORDS = {name: {*inspect.signature(draw).parameters, "size"} for name, (draw, _) in METHODS.items()}
_NUMPYS_OLDER_NAMES = {"randint": "integers", "rand": "random", "randn": "standard_normal"}


def in_place_of(function: Any) -> str:
    """The method of `rng` that stands in for a function of `random` or `np.random`, or "" for anything else."""
    owner = getattr(function, "__self__", None)
    if owner is np.random.rand.__self__:  # type: ignore[attr-defined]
        return _NUMPYS_OLDER_NAMES.get(function.__name__, function.__name__)
    return function.__name__ if owner is random.random.__self__ else ""  # type: ignore[attr-defined]


def matching(method: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """The function for a call, with its arguments, its keywords and the `size` apart. None if there is none."""
    draw, count = METHODS.get(method, (None, 0))
    has_size = draw is not shuffle and hasattr(np.random.Generator, method)
    if not draw or len(arguments) > count + has_size or not keywords.keys() <= _KEYWORDS[method]:
        return None
    own = dict(keywords)
    size = arguments[count] if len(arguments) > count else own.pop("size", None)
    return draw, arguments[:count], own, size
