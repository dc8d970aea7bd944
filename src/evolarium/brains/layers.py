"""Fully connected layers as kernel code, with every size a compile-time constant.

A layer's outputs sit side by side in SIMD registers, which is as quick for one genome as for many.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evolarium.core.types import Array
from evolarium.jit.primitives import Vector, clamp, load, store, summed, width_for, zeros

Activation: TypeAlias = Callable[[Vector], Vector]
Layer: TypeAlias = Callable[[Array, Array, Array], None]

WIDEST = 32
"""The most outputs summed at once. A layer reads and writes whole vectors, so its arrays need this much to spare."""

# A minimax fit of tanh, within 1e-6: x times the ratio of two polynomials in x squared, with x held within the reach.
TANH_REACH = 7.6
TANH_ABOVE = (1.1730847e-05, 0.0029773428, 0.12949447, 0.9999996)
TANH_BELOW = (2.5595742e-07, 0.00024249328, 0.023921166, 0.46282625, 1.0)


def tanh(x: Vector) -> Vector:
    x = clamp(x, TANH_REACH)
    s = x * x
    above = ((TANH_ABOVE[0] * s + TANH_ABOVE[1]) * s + TANH_ABOVE[2]) * s + TANH_ABOVE[3]
    below = (((TANH_BELOW[0] * s + TANH_BELOW[1]) * s + TANH_BELOW[2]) * s + TANH_BELOW[3]) * s + TANH_BELOW[4]
    return x * above / below  # type: ignore[return-value]


def identity(x: Vector) -> Vector:
    return x


def dense(
    inputs: int, outputs: int, *, biased: bool, activation: Activation, at: int, source: int, target: int
) -> Layer:
    """`layer(weights, values, results)` sets `results[target:]` from `values[source:]`.

    From `weights[at]` lies one row of `outputs` weights for each input, and then the biases if there are any.
    """
    width = min(WIDEST, width_for(outputs))

    def layer(weights: Array, values: Array, results: Array) -> None:
        for first in range(0, outputs, width):
            total = load(weights, at + inputs * outputs + first, width) if biased else zeros(width)
            for index in range(inputs):
                total = total + values[source + index] * load(weights, at + index * outputs + first, width)
            store(results, target + first, activation(total))

    def one_output(weights: Array, values: Array, results: Array) -> None:
        """Here it is the inputs that sit side by side."""
        products, total = zeros(4), weights[at + inputs] if biased else np.float32(0)
        for index in range(0, inputs - 3, 4):
            products = products + load(values, source + index, 4) * load(weights, at + index, 4)
        for index in range(inputs // 4 * 4, inputs):
            total += values[source + index] * weights[at + index]
        store(results, target, activation(zeros(4) + (total + summed(products))))

    return one_output if outputs == 1 and inputs >= 8 else layer


def chain(earlier: Layer, later: Layer) -> Layer:
    """`later` reads what `earlier` wrote."""

    def both(weights: Array, values: Array, results: Array) -> None:
        earlier(weights, values, results)
        later(weights, results, results)

    return both
