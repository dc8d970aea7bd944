"""Counter-based random streams (SplitMix64), the same compiled or not.

A stream is an array of one uint64. It is derived from (seed, generation, purpose, index) and nothing else, which is
why a result depends neither on the number of workers nor on where a run was interrupted.
"""

import math
from enum import IntEnum
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Stream: TypeAlias = NDArray[np.uint64]

MAX_SEED = 2**63 - 1
_MASK = 2**64 - 1
_GOLDEN = 0x9E3779B97F4A7C15

NO_METHODS = (
    "These compile, with single numbers as their limits: rng.random, uniform, integers, normal, choice, shuffle and "
    "permutation, and random.randint, randrange, gauss, choices and sample."
)


class Purpose(IntEnum):
    """What a stream is for. Stored runs depend on these numbers."""

    SEARCH = 0
    TRAINING = 1
    VALIDATION = 2
    TEST = 3
    NOISE = 4
    FIRST_GENOMES = 5
    YARDSTICK = 6
    SURVEY = 7


def _mix(value: int) -> int:
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & _MASK
    return value ^ value >> 31


def derive(key: int | np.uint64, index: int) -> int:
    """The key of the `index`-th stream under `key`."""
    return _mix(int(np.uint64(key)) + _GOLDEN * int(np.uint64(index + 1)) & _MASK)


def stream_key(seed: int, generation: int, purpose: Purpose) -> np.uint64:
    """The key under which one generation's streams for one purpose are numbered."""
    return np.uint64(_mix(_root(seed, purpose) + _GOLDEN * (generation + 1) & _MASK))  # `derive`, without its casts


@lru_cache(maxsize=64)
def _root(seed: int, purpose: Purpose) -> int:
    return derive(derive(seed, 0), purpose)


def stream(key: int | np.uint64) -> Stream:
    return np.array([key], np.uint64)


def bits(rng: Stream) -> int:
    """64 random bits."""
    counter = int(rng[0]) + _GOLDEN & _MASK
    rng[0] = counter
    return _mix(counter)


def uniform(rng: Stream) -> float:
    """A number in [0, 1)."""
    return int(np.int64(bits(rng) >> 11)) * 2.0**-53


def between(rng: Stream, low: float, high: float) -> float:
    """A number in [low, high]."""
    return low + uniform(rng) * (high - low)


def below(rng: Stream, limit: int) -> int:
    """An integer in [0, limit)."""
    if 0 < limit < 2**23 and limit == int(limit):  # with no float64, which most GPUs are slow at
        return int(np.int64(bits(rng) >> 24)) * int(limit) >> 40
    return int(uniform(rng) * limit)


def signed_unit(rng: Stream) -> Any:
    """A float32 in [-1, 1)."""
    return np.float32(np.int64(bits(rng) >> 40) - 2**23) * np.float32(2**-23)


def normal(rng: Stream) -> float:
    """A standard normal number, by Marsaglia's polar method."""
    while True:
        x, y = between(rng, -1.0, 1.0), between(rng, -1.0, 1.0)
        square = x * x + y * y
        if 0.0 < square < 1.0:
            return x * math.sqrt(-2.0 * math.log(square) / square)


def shuffle(rng: Stream, values: NDArray[np.integer]) -> None:
    """Put the values in a random order, in place."""
    for last in range(len(values) - 1, 0, -1):
        other = below(rng, last + 1)
        values[last], values[other] = values[other], values[last]
