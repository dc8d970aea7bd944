"""The methods of `rng` that draw several values. They make lists, so they are rewritten as a user's functions are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.jit.checked.draws import count_of, option, weighted
from evolarium.jit.random import Stream, shuffle


def several(rng: Stream, draw: Callable[..., Any], size: Any, *arguments: Any) -> Any:
    places = np.zeros(size)
    values = np.array([draw(rng, *arguments) for _ in range(places.size)])
    return values.reshape(places.shape + values.shape[1:])


def choices(rng: Stream, population: Any, weights: Any = None, k: int = 1) -> list[Any]:
    return [option(population, weighted(rng, len(population), weights)) for _ in range(k)]


def sample(rng: Stream, population: Any, k: int) -> list[Any]:
    order = np.arange(count_of(population))
    if not 0 <= k <= len(order):
        raise ValueError("A sample cannot be larger than its population, or negative.")
    shuffle(rng, order)
    return [option(population, place) for place in order[:k]]


def permutation(rng: Stream, x: Any) -> Any:
    return np.array(sample(rng, x, count_of(x)))


def without_replacement(rng: Stream, a: Any, size: int) -> Any:
    return np.array(sample(rng, a, size))
