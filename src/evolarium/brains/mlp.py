"""The multi-layer perceptron."""

from functools import reduce
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from evolarium.brains.base import Brain, Diagram, Policy, shown
from evolarium.brains.choosing import Network, acting
from evolarium.brains.circuit import Circuit, Signal
from evolarium.brains.layers import WIDEST, Layer, chain, dense, identity, tanh
from evolarium.core.body import Body
from evolarium.core.numerals import split_numbers
from evolarium.core.spaces import Space
from evolarium.core.types import Array

Sizes = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], BeforeValidator(split_numbers)]


class MLP(Brain):
    """A feed-forward network of tanh units.

    It takes the action with the largest output or, where actions are continuous, the tanh of each output. The genome
    runs layer by layer: a row of weights for each input, then the biases.
    """

    hidden: Sizes = Field((16,), max_length=16, description="Units in each hidden layer.")
    biases: bool = Field(True, description="Whether units have a bias.")
    weight_limit: Annotated[float, Field(gt=0, le=1e6)] = Field(
        1.0, description="Weights stay within plus or minus this."
    )
    first_weight_limit: Annotated[float, Field(ge=0)] = Field(
        1.0, description="Random weights are drawn within plus or minus this, or weight_limit if that is less."
    )

    def policy(self, body: Body) -> Policy:
        forward, genes, first_output = self._layers(body, len(body.senses), at=0, target=0)
        return self._policy(body, forward, genes, first_output)

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        layers = self._unpack(genome, len(senses), *self.hidden, len(body.outputs))
        hidden = np.split(memory, np.cumsum(self.hidden, dtype=int))[:-1]
        weights = {(depth, depth + 1): matrix for depth, (matrix, _) in enumerate(layers)}
        return Diagram(body.senses, body.outputs, [senses, *hidden, shown(body, action)], weights)

    def circuit(self, body: Body, genome: Array, senses: Signal) -> Circuit:
        *hidden, last = self._unpack(genome, senses.size, *self.hidden, len(body.outputs))
        outputs = reduce(lambda values, layer: values.affine(*layer).tanh(), hidden, senses).affine(*last)
        return Circuit(outputs.tanh() if body.continuous else outputs)

    def _layers(self, body: Body, inputs: int, at: int, target: int) -> tuple[Layer, int, int]:
        """The layers with weights from `at` and units from `target`; where the weights end and the outputs begin."""
        layers = []
        source = 0
        for depth, (before, units) in enumerate(pairwise((inputs, *self.hidden, len(body.outputs)))):
            activation = tanh if body.continuous or depth < len(self.hidden) else identity
            layers.append(
                dense(before, units, biased=self.biases, activation=activation, at=at, source=source, target=target)
            )
            at += (before + self.biases) * units
            source, target = target, target + units
        return reduce(chain, layers), at, source

    def _policy(self, body: Body, think: Layer, genes: int, first_output: int, remembered: range = range(0)) -> Policy:
        first = min(self.first_weight_limit, self.weight_limit)
        space = Space(genes, -self.weight_limit, self.weight_limit, first=(-first, first), dtype=np.float32)
        network = Network(think, first_output, first_output + len(body.outputs) + WIDEST, remembered)
        return Policy(space, _with_spare_room, *acting(network, body), only_pads=True, remembers=bool(remembered))

    def _unpack(self, genes: Array, *sizes: int) -> list[tuple[Array, Array]]:
        """The weights and biases of layers of these sizes, from the start of `genes`."""
        layers = []
        for inputs, outputs in pairwise(sizes):
            rows, genes = np.split(genes, [(inputs + self.biases) * outputs])
            rows = rows.reshape(-1, outputs)
            layers.append((rows[:inputs], rows[inputs:].sum(axis=0)))
        return layers


def _with_spare_room(genomes: Array) -> Array:
    count, length = genomes.shape
    weights = np.zeros((count, (length // WIDEST + 2) * WIDEST), np.float32)  # whole vectors, so that rows are aligned
    weights[:, :length] = genomes
    return weights
