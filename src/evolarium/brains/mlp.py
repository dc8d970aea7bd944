"""The multi-layer perceptron."""

import math
from functools import reduce
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from evolarium.body import Body
from evolarium.brains.brain import Brain, Diagram, Policy
from evolarium.brains.layers import WIDEST, chain, dense, identity, tanh
from evolarium.kernels.types import Array
from evolarium.settings import split_numbers
from evolarium.spaces import Space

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
        sizes = (len(body.senses), *self.hidden, len(body.actions))
        layers = []
        length = source = target = 0
        for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
            activation = tanh if body.continuous or depth < len(self.hidden) else identity
            layers.append(
                dense(
                    inputs, outputs, biased=self.biases, activation=activation, at=length, source=source, target=target
                )
            )
            length += (inputs + self.biases) * outputs
            source, target = target, target + outputs
        forward, first_output, output_count = reduce(chain, layers), source, sizes[-1]

        def choose(weights: Array, units: Array, senses: Array, actions: Array, agent: int) -> bool:
            forward(weights, senses, units)
            best, largest = 0, units[first_output]
            for action in range(1, output_count):
                if units[first_output + action] > largest:
                    best, largest = action, units[first_output + action]
            actions[agent] = best
            return False

        def steer(weights: Array, units: Array, senses: Array, actions: Array, agent: int) -> bool:
            forward(weights, senses, units)
            for action in range(output_count):
                actions[agent, action] = units[first_output + action]
            return False

        first = min(self.first_weight_limit, self.weight_limit)
        space = Space(length, -self.weight_limit, self.weight_limit, first=(-first, first), dtype=np.float32)
        return Policy(space, _with_spare_room, steer if body.continuous else choose, memory=target + WIDEST)

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        shapes = list(pairwise((len(body.senses), *self.hidden, len(body.actions))))
        layers = np.split(genome, np.cumsum([(inputs + self.biases) * outputs for inputs, outputs in shapes]))
        weights = [layer[: math.prod(shape)].reshape(shape) for layer, shape in zip(layers, shapes, strict=False)]
        hidden = np.split(memory, np.cumsum(self.hidden, dtype=int))[:-1]
        outputs = action if body.continuous else np.eye(len(body.actions))[action]
        return Diagram(body.senses, body.actions, [senses, *hidden, outputs], weights)


def _with_spare_room(genomes: Array) -> Array:
    count, length = genomes.shape
    weights = np.zeros((count, (length // WIDEST + 2) * WIDEST), np.float32)  # whole vectors, so that rows are aligned
    weights[:, :length] = genomes
    return weights
