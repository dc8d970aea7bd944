"""A network's layers for a batch of agents, from any episodes, one layer at a time.

Their units lie end to end, so that tanh fills every register however narrow a layer is, and agents who have the same
genome share each read of a wide layer's weights.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from evolarium.brains.layers import Layer, dense
from evolarium.core.types import Array
from evolarium.jit.primitives import load, register_width, store, tanh

BATCH = 16
"""The most agents that go through the layers together."""

_WORTH_SHARING = 1024  # weights in a layer

ThinkForAll: TypeAlias = Callable[[Array, Array, int, Array], None]
"""`think(rows, genomes, count, units)`, where agent `n` has the weights `rows[genomes[n]]`."""


class Batched(NamedTuple):
    """`units` holds the inputs of one agent after another from its start, and gets their outputs from `outputs_at`."""

    think: ThinkForAll
    outputs_at: int
    units: int
    """How long `units` must be."""
    shares_weights: bool
    """Pairs of agents who have the same genome should come first."""


def batched(layers: Sequence[Layer]) -> Batched:
    *earlier, last = layers
    before = batched(earlier) if earlier else Batched(_nothing, 0, _room(last.inputs), False)
    think_before, source, target, _ = before
    inputs, outputs, _, _, squashed, _ = last
    width = _squashed_at_once()
    shares = outputs > 4 and inputs * outputs >= _WORTH_SHARING
    for_one = dense(last, roomy=True)
    for_two = dense(last, roomy=True, twice=True)

    def think(rows: Array, genomes: Array, count: int, units: Array) -> None:
        if source:
            think_before(rows, genomes, count, units)
        paired = 0
        if shares:
            while paired + 1 < count and genomes[paired] == genomes[paired + 1]:
                for_two(rows[genomes[paired]], units, source + paired * inputs, units, target + paired * outputs)
                paired += 2
        for agent in range(paired, count):
            for_one(rows[genomes[agent]], units, source + agent * inputs, units, target + agent * outputs)
        if squashed:
            for start in range(target, target + count * outputs, width):
                store(units, start, tanh(load(units, start, width)))

    return Batched(think, target, target + _room(outputs), shares or before.shares_weights)


def _nothing(rows: Array, genomes: Array, count: int, units: Array) -> None:
    pass


def _squashed_at_once() -> int:
    """A few registers, whose work overlaps."""
    return max(16, 2 * register_width())


def _room(units: int) -> int:
    return BATCH * units + _squashed_at_once()
