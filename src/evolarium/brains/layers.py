"""Fully connected layers as kernel code, with every size a compile-time constant.

A layer's outputs sit side by side in SIMD registers. Each is summed in one order, however the code is arranged.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from evolarium.core.types import Array
from evolarium.jit.primitives import (
    Vector,
    folded,
    load,
    lowest_bit,
    multiply_add,
    nonzero_bits,
    padded,
    register_width,
    repeated,
    store,
    tanh,
    width_for,
    zeros,
)

Activation: TypeAlias = Callable[[Vector], Vector]
Weigh: TypeAlias = Callable[[Array, Array, int, Array, int], None]
"""`weigh(weights, values, source, results, target)` sets `results[target:]` from `values[source:]`."""
Think: TypeAlias = Callable[[Array, Array, Array], None]
"""`think(weights, inputs, units)`."""

_AT_ONCE = 32  # outputs
_WORTH_SKIPPING = 96  # senses: among fewer, finding the zeros takes as long as weighing them
_SCANNED_AT_ONCE = 32  # senses
_SAMPLED = 8  # senses, to judge whether most are zero
_MOST_SAMPLES_SET = 2


class Layer(NamedTuple):
    """From `weights[at]` lies one row of `outputs` weights for each input, and then the biases if there are any."""

    inputs: int
    outputs: int
    at: int
    biased: bool
    squashed: bool
    reads_senses: bool = False
    """Its inputs may be mostly zero, as a one-hot state or the planes of a board are."""

    @property
    def end(self) -> int:
        return self.at + (self.inputs + self.biased) * self.outputs


def identity(x: Vector) -> Vector:
    return x


def dense(layer: Layer, activation: Activation = identity, *, roomy: bool = False, twice: bool = False) -> Weigh:
    """If `results` is `roomy`, this fills a processor's registers, and may write 3 values past the last output.

    With `twice`, a second agent's inputs and outputs follow the first's, and each weight is read once for both.
    """
    inputs, outputs, at, biased, *_ = layer
    exact = min(outputs, max(_AT_ONCE, 4 * register_width()) if roomy else _AT_ONCE)
    biases = at + inputs * outputs
    width = width_for(exact) if roomy and biased and outputs > 2 else exact  # a row may run on into the biases
    four_rows = 4 * outputs

    def wide(weights: Array, values: Array, source: int, results: Array, target: int) -> None:
        for block in range(0, outputs, exact):
            first = min(block, outputs - exact)
            one = other = padded(load(weights, biases + first, exact), width) if biased else zeros(width)
            for index in range(inputs):
                row = load(weights, at + index * outputs + first, width)
                one = multiply_add(values[np.uint64(source + index)], row, one)
                if twice:
                    other = multiply_add(values[np.uint64(source + inputs + index)], row, other)
            store(results, target + first, activation(one))
            if twice:
                store(results, target + outputs + first, activation(other))

    def sparse(weights: Array, values: Array, source: int, results: Array, target: int) -> None:
        """The sums of `wide` for one agent, without the terms that are zero."""
        for block in range(0, outputs, exact):
            first = min(block, outputs - exact)
            total = padded(load(weights, biases + first, exact), width) if biased else zeros(width)
            for start in range(0, inputs, _SCANNED_AT_ONCE):
                overhang = max(start + _SCANNED_AT_ONCE - inputs, 0)
                bits = nonzero_bits(load(values, source + start - overhang, _SCANNED_AT_ONCE)) >> overhang
                while bits:
                    index = start + lowest_bit(bits)
                    bits &= bits - 1
                    row = load(weights, at + index * outputs + first, width)
                    total = multiply_add(values[np.uint64(source + index)], row, total)
            store(results, target + first, activation(total))

    def sparse_or_wide(weights: Array, values: Array, source: int, results: Array, target: int) -> None:
        if _looks_empty(values, source, inputs):
            for agent in range(1 + twice):
                sparse(weights, values, source + agent * inputs, results, target + agent * outputs)
        else:
            wide(weights, values, source, results, target)

    def narrow(weights: Array, values: Array, source: int, results: Array, target: int) -> None:
        """One register would wait for each sum in turn, so the even and the odd inputs have one each."""
        even = padded(load(weights, biases, exact), width) if biased else zeros(width)
        odd = zeros(width)
        for index in range(0, inputs, 2):
            row = at + index * outputs
            even = multiply_add(values[np.uint64(source + index)], load(weights, row, width), even)
            if index + 1 < inputs:
                odd = multiply_add(values[np.uint64(source + index + 1)], load(weights, row + outputs, width), odd)
        store(results, target, activation(even + odd))

    def narrowest(weights: Array, values: Array, source: int, results: Array, target: int) -> None:
        """One or two outputs would not fill a register, so the rows of four inputs sit side by side."""
        products = zeros(four_rows)
        total = load(weights, biases, outputs) if biased else zeros(outputs)
        for index in range(0, inputs - 3, 4):
            spread = repeated(load(values, source + index, 4), outputs)
            products = multiply_add(spread, load(weights, at + index * outputs, four_rows), products)
        for index in range(inputs // 4 * 4, inputs):
            total = multiply_add(values[np.uint64(source + index)], load(weights, at + index * outputs, outputs), total)
        store(results, target, activation(total + folded(products, outputs)))

    if outputs <= 4 and inputs >= 8:
        return narrow if outputs > 2 else narrowest
    return sparse_or_wide if layer.reads_senses and inputs >= _WORTH_SKIPPING else wide


def _looks_empty(values: Array, source: int, count: int) -> bool:
    """A wrong guess costs only time."""
    found = 0
    for sample in range(_SAMPLED):
        found += values[np.uint64(source + sample * (count - 1) // (_SAMPLED - 1))] != 0
    return found <= _MOST_SAMPLES_SET


def forward(layers: Sequence[Layer], first_unit: int) -> Think:
    """One agent's way through the layers, whose units lie one after another from `units[first_unit]`."""
    *earlier, last = layers
    weigh = dense(last, tanh if last.squashed else identity)
    target = first_unit + sum(x.outputs for x in earlier)

    def only(weights: Array, inputs: Array, units: Array) -> None:
        weigh(weights, inputs, 0, units, target)

    if not earlier:
        return only
    before = forward(earlier, first_unit)
    source = target - last.inputs

    def in_turn(weights: Array, inputs: Array, units: Array) -> None:
        before(weights, inputs, units)
        weigh(weights, units, source, units, target)

    return in_turn
