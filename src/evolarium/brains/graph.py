"""The graph brain: a network of any shape, which NEAT grows."""

from functools import partial
from itertools import product
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from evolarium.brains.base import Brain, Diagram, Policy, shown
from evolarium.brains.choosing import Network, acting
from evolarium.brains.circuit import Circuit, Memory, Signal, join
from evolarium.brains.programs import Places, arrange, first_output, programs_of, runner
from evolarium.core.body import Body
from evolarium.core.graphs import BIAS, FIRST_OUTPUT, Frame, Graphs, links_of
from evolarium.core.types import Array
from evolarium.jit.primitives import width_for


class Graph(Brain):
    """A network of tanh units whose links the neat search grows.

    It takes the action with the largest output or, where actions are continuous, the tanh of each output. The limits
    only set aside room: a step costs only as much as what has grown.
    """

    encoding: ClassVar = "graph"

    max_hidden: int = Field(32, ge=0, le=1000, description="The most hidden units.")
    max_links: int = Field(
        128, ge=0, le=100_000, description="Room for links, besides one from the bias and each sense to each action."
    )
    recurrent: bool = Field(False, description="Links between hidden units may form loops, which are its memory.")
    weight_limit: Annotated[float, Field(gt=0, le=1e6)] = Field(
        30.0, description="Weights stay within plus or minus this."
    )

    def policy(self, body: Body) -> Policy:
        frame = self._frame(body)
        first = first_output(frame)
        remembered = range(first if self.recurrent else 0)
        network = Network(runner(frame, body.continuous), first, first + width_for(frame.outputs), remembered)
        act, memory = acting(network, body)
        return Policy(Graphs(frame, self.max_links), partial(programs_of, frame), act, memory, remembers=self.recurrent)

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        columns, slots, weights, _ = _wiring(self._frame(body), genome)
        activations = [senses, *(memory[slots[units - len(senses)]] for units in columns[1:-1]), shown(body, action)]
        pairs = product(range(len(columns) - 1), range(1, len(columns)))
        blocks = {(source, target): weights[np.ix_(columns[source], columns[target])] for source, target in pairs}
        return Diagram(body.senses, body.outputs, activations, {at: x for at, x in blocks.items() if x.any()})

    def circuit(self, body: Body, genome: Array, senses: Signal) -> Circuit:
        """A layer for each depth, which reads the layers before it and, from the step before, all hidden units."""
        columns, _, weights, biases = _wiring(self._frame(body), genome)
        hidden = np.concatenate(columns)[senses.size : -len(body.outputs)]
        before = Signal(len(hidden))
        layers = [senses]
        forwards = np.triu(weights, 1)
        backwards = np.tril(weights)[hidden]
        for depth, units in enumerate(columns[1:], 1):
            total = join(*layers).affine(forwards[np.ix_(np.concatenate(columns[:depth]), units)], biases[units])
            if backwards[:, units].any():
                total += before.affine(backwards[:, units])
            layers.append(total.tanh() if body.continuous or depth < len(columns) - 1 else total)
        return Circuit(layers[-1], Memory(before, join(*layers[1:-1])) if backwards.any() else None)

    def _frame(self, body: Body) -> Frame:
        return Frame(len(body.senses), len(body.outputs), self.max_hidden, self.recurrent, self.weight_limit)


class _Wiring(NamedTuple):
    """One network, whose units are numbered from 0 without gaps: the inputs, the hidden units, the outputs."""

    columns: list[Array]
    """The units by depth."""
    slots: Array
    """Where in memory each hidden unit is."""
    weights: Array
    """By (source, target)."""
    biases: Array


def _wiring(frame: Frame, genome: Array) -> _Wiring:
    links = links_of(genome)
    places = Places.blank(frame)
    count, _ = arrange(links, places)
    hidden, depths, slots = (part[:count] for part in places)
    units = np.concatenate([np.arange(1 + frame.inputs), hidden, FIRST_OUTPUT + np.arange(frame.outputs)])
    biased = np.zeros((len(units), len(units)), np.float32)
    biased[units.searchsorted(links["source"]), units.searchsorted(links["target"])] = links["weight"]
    last = depths.max(initial=0) + 1
    depths = np.concatenate([np.zeros(frame.inputs), depths, np.full(frame.outputs, last)])
    return _Wiring(
        [np.flatnonzero(depths == depth) for depth in range(last + 1)], slots, biased[1:, 1:], biased[BIAS, 1:]
    )
