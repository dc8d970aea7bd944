"""Operations that a processor has and Python lacks, each as the plain Python that says what it does.

Compiled kernels get the machine instructions in `native/` in their place. There a `Vector` is a row of float32 held in
SIMD registers, with `+`, `-`, `*` and `/` against another vector or a number.
"""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float32]

# A minimax fit of tanh, within 1e-6: x times the ratio of two polynomials in x squared, with x held within the reach.
TANH_REACH = 7.6
TANH_ABOVE = (1.1730847e-05, 0.0029773428, 0.12949447, 0.9999996)
TANH_BELOW = (2.5595742e-07, 0.00024249328, 0.023921166, 0.46282625, 1.0)


@functools.cache
def register_width() -> int:
    """How many float32 this processor's widest registers hold."""
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    return 16 if features.get("avx512f") else 8 if features.get("avx") else 4


def width_for(count: int) -> int:
    """The narrowest vector that holds `count` values in whole registers."""
    return -(-count // 4) * 4


def zeros(width: int) -> Vector:
    """`width` must be a constant, wherever it is an argument."""
    return np.zeros(width, np.float32)


def load(values: NDArray[np.float32], start: int, width: int) -> Vector:
    return values[start : start + width].copy()


def store(values: NDArray[np.float32], start: int, vector: Vector) -> None:
    values[start : start + len(vector)] = vector


def interleave(values: NDArray[np.float32], start: int, vectors: tuple[Vector, ...]) -> None:
    """Store the first element of each, then the second of each, and so on."""
    store(values, start, np.column_stack(vectors).ravel())


def padded(vector: Vector, width: int) -> Vector:
    """The elements that this adds may be anything."""
    return np.resize(vector, width)


def multiply_add(left: Any, right: Any, addend: Any) -> Vector:
    """Rounded once on a processor that can. Nothing else is ever fused, so one sum is the same in any kernel."""
    return left * right + addend


def clamp(vector: Vector, limit: float) -> Vector:
    """Each element held within [-limit, limit]."""
    return np.clip(vector, -limit, limit)


def greater(one: Vector, other: Vector | float) -> Vector:
    """Of each two elements, neither of which is NaN."""
    return np.maximum(one, other)


def root(vector: Vector) -> Vector:
    """NaN for an element below 0."""
    return np.sqrt(np.where(vector < 0, np.float32(np.nan), vector))


def unless_negative(test: Vector, vector: Vector) -> Vector:
    """`vector`, but 0 where `test` is below 0 or NaN."""
    return np.where(test >= 0, vector, np.float32(0))


def tanh(vector: Vector) -> Vector:
    x = clamp(vector, TANH_REACH)
    above, below = (np.polyval(np.array(terms, np.float32), x * x) for terms in (TANH_ABOVE, TANH_BELOW))
    return np.asarray(x * above / below, np.float32)


def repeated(vector: Vector, times: int) -> Vector:
    """Each element so many times in a row."""
    return vector.repeat(times)


def folded(vector: Vector, width: int) -> Vector:
    """Its halves added together, until it has this width."""
    while len(vector) > width:
        vector = vector[: len(vector) // 2] + vector[len(vector) // 2 :]
    return vector


def nonzero_bits(vector: Vector) -> int:
    """Bit `n` says whether element `n` is other than 0. The width is a power of 2, up to 32."""
    return sum(1 << place for place in np.flatnonzero(vector).tolist())


def lowest_bit(bits: int) -> int:
    """The number of the lowest that is set. There must be one."""
    return (bits & -bits).bit_length() - 1
