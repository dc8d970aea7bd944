"""Operations that a processor has and Python lacks, each as the plain Python that says what it does.

Compiled kernels get the machine instructions in `native.py` in their place. There a `Vector` is a row of float32
held in SIMD registers, with `+`, `*` and `/` against another vector or a number.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float32]


def width_for(count: int) -> int:
    """The narrowest vector that holds `count` values in whole registers."""
    return -(-count // 4) * 4


def zeros(width: int) -> Vector:
    """`width` must be a constant, here and in `load`."""
    return np.zeros(width, np.float32)


def load(values: NDArray[np.float32], start: int, width: int) -> Vector:
    return values[start : start + width].copy()


def store(values: NDArray[np.float32], start: int, vector: Vector) -> None:
    values[start : start + len(vector)] = vector


def clamp(vector: Vector, limit: float) -> Vector:
    """Each element held within [-limit, limit]."""
    return np.clip(vector, -limit, limit)


def summed(vector: Vector) -> np.float32:
    """The sum of its elements, taken in halves. Its width must be a power of 2."""
    while len(vector) > 1:
        vector = vector[: len(vector) // 2] + vector[len(vector) // 2 :]
    return vector[0]


def fetch_add(counter: NDArray[np.int64], amount: int) -> int:
    """Add to `counter[0]` and return what it held before. Compiled, this is atomic."""
    before = int(counter[0])
    counter[0] += amount
    return before
