"""A layer as plain Numba loops, in whichever order is the quicker for its width."""

import math

import numba
import numpy as np

inline = numba.njit(fastmath=True, error_model="numpy", inline="always")
serial = numba.njit(fastmath=True, error_model="numpy")
parallel = numba.njit(fastmath=True, error_model="numpy", parallel=True)


@inline
def tanh(x):
    """Through `exp`, which is several times quicker than `tanh` in some C libraries."""
    return np.float32(1) - np.float32(2) / (math.exp(min(x + x, np.float32(80))) + np.float32(1))


def dense(inputs, outputs, at, squash, tanh=tanh):
    @inline
    def layer(genome, source, target):
        for unit in range(outputs):
            target[unit] = genome[at + inputs * outputs + unit]
        for index in range(inputs):
            value = source[index]
            for unit in range(outputs):
                target[unit] += value * genome[at + index * outputs + unit]
        if squash:
            for unit in range(outputs):
                target[unit] = tanh(target[unit])

    @inline
    def narrow_layer(genome, source, target):
        for unit in range(outputs):
            total = genome[at + inputs * outputs + unit]
            for index in range(inputs):
                total += source[index] * genome[at + index * outputs + unit]
            target[unit] = tanh(total) if squash else total

    return layer if outputs >= 16 else narrow_layer
