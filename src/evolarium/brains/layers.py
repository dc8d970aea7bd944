"""Fully connected layers as kernel code, with every size a compile-time constant.

A layer's outputs sit side by side in SIMD registers, which is as quick for one genome as for many.
"""

from collections.abc import Callable
from typing import TypeAlias

from evolarium.kernels.primitives import Vector, clamp, load, store, width_for, zeros
from evolarium.kernels.types import Array

Activation: TypeAlias = Callable[[Vector], Vector]
Layer: TypeAlias = Callable[[Array, Array, Array], None]

WIDEST = 32
"""The most outputs summed at once. A layer reads and writes whole vectors, so its arrays need this much to spare."""


def tanh(x: Vector) -> Vector:
    """A minimax rational fit, within 1e-6 of the true function."""
    x = clamp(x, 7.6)
    s = x * x
    above = ((1.1730847e-05 * s + 0.0029773428) * s + 0.12949447) * s + 0.9999996
    below = (((2.5595742e-07 * s + 0.00024249328) * s + 0.023921166) * s + 0.46282625) * s + 1.0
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

    return layer


def chain(earlier: Layer, later: Layer) -> Layer:
    """`later` reads what `earlier` wrote."""

    def both(weights: Array, values: Array, results: Array) -> None:
        earlier(weights, values, results)
        later(weights, results, results)

    return both
