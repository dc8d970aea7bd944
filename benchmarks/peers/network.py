"""A layer as plain Numba loops, in whichever order is the quicker for its width."""

import numba
import numpy as np

from evolarium.jit.primitives import TANH_ABOVE, TANH_BELOW, TANH_REACH

ABOVE, BELOW, REACH = tuple(np.float32(TANH_ABOVE)), tuple(np.float32(TANH_BELOW)), np.float32(TANH_REACH)
inline = numba.njit(fastmath=True, error_model="numpy", inline="always")
serial = numba.njit(fastmath=True, error_model="numpy")
parallel = numba.njit(fastmath=True, error_model="numpy", parallel=True)


@inline
def tanh(x):
    """Ours, which is quicker than the C library's, and than one made from `exp`."""
    x = min(max(x, -REACH), REACH)
    s = x * x
    above = ((ABOVE[0] * s + ABOVE[1]) * s + ABOVE[2]) * s + ABOVE[3]
    return x * above / ((((BELOW[0] * s + BELOW[1]) * s + BELOW[2]) * s + BELOW[3]) * s + BELOW[4])


def dense(inputs, outputs, at, squash):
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
