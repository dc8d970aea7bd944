"""The multi-layer perceptron."""

from functools import reduce
from itertools import accumulate, pairwise
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from evolarium.brains.base import Brain, Diagram, Listen, Policy, Stack, as_they_are, shown
from evolarium.brains.choosing import Network, acting, chooser
from evolarium.brains.circuit import Circuit, Signal
from evolarium.brains.layers import Layer, forward
from evolarium.brains.priors import mixture_of, network_prior, reader
from evolarium.core.body import Body
from evolarium.core.numerals import split_numbers
from evolarium.core.prior import Prior
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.types import Array

_USUAL_LIMIT = 100.0

Sizes = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], BeforeValidator(split_numbers)]


class MLP(Brain):
    """A feed-forward network of tanh units.

    It takes the action with the largest output or, where actions are continuous, the tanh of each output. The genome
    runs layer by layer: a row of weights for each input, then the biases.
    """

    hidden: Sizes = Field((16,), max_length=16, description="Units in each hidden layer.")
    biases: bool = Field(True, description="Whether units have a bias.")
    weight_limit: Annotated[float, Field(gt=0, le=1e6)] | None = Field(
        None,
        description=f"Weights stay within plus or minus this: {_USUAL_LIMIT:g} unless given, "
        "or none where the senses are scaled.",
    )
    first_weight_limit: Annotated[float, Field(ge=0)] = Field(
        1.0, description="Random weights are drawn within plus or minus this, or weight_limit if that is less."
    )
    sense_centres: Annotated[tuple[float, ...], BeforeValidator(split_numbers)] | None = Field(
        None, description="A number to subtract from each sense. Unless given, it is measured for any far from zero."
    )

    def policy(self, body: Body) -> Policy:
        layers = self._layers(body, len(body.senses), at=0)
        if self.sense_centres:
            policy = self._policy(body, layers, self._copying_senses(body), len(body.senses))
        else:
            policy = self._policy(body, layers, _the_senses, 0)

        def prior() -> Prior:
            mixture = mixture_of(layers, one_choice=body.discrete)
            return self._prior(body, network_prior(layers), layers[0])._replace(mixture=mixture)

        return policy._replace(prior=prior)

    def centred(self, senses: Array) -> Array:
        return senses - np.array(self.sense_centres, np.float32) if self.sense_centres else senses

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        return self._layers_diagram(body, genome, self.centred(senses), action)

    def circuit(self, body: Body, genome: Array, senses: Signal) -> Circuit:
        return Circuit(self._outputs(body, genome, self._centred_signal(senses)))

    def _centred_signal(self, senses: Signal) -> Signal:
        return senses - self.sense_centres if self.sense_centres else senses

    def _copying_senses(self, body: Body) -> Listen:
        """A `listen` that puts the senses at the start of memory, less any centres."""
        count = len(body.senses)
        centres = np.array(self.sense_centres or (), np.float32)
        if len(centres) not in (0, count):
            raise SettingError("sense_centres", f"should have {count} numbers, one for each sense.")

        def copy(weights: Array, senses: Array, memory: Array) -> Array:
            for sense in range(count):
                memory[sense] = senses[sense]
            return memory

        def subtract(weights: Array, senses: Array, memory: Array) -> Array:
            for sense in range(count):
                memory[sense] = senses[sense] - centres[sense]
            return memory

        return subtract if len(centres) else copy

    def _layers_diagram(self, body: Body, genome: Array, senses: Array, action: Array) -> Diagram:
        layers = self._unpack(genome, len(senses), *self.hidden, len(body.outputs))
        units = accumulate(layers[:-1], lambda values, layer: np.tanh(values @ layer[0] + layer[1]), initial=senses)
        weights = {(depth, depth + 1): matrix for depth, (matrix, _) in enumerate(layers)}
        return Diagram(body.senses, body.outputs, [*units, shown(body, action)], weights)

    def _outputs(self, body: Body, genome: Array, senses: Signal) -> Signal:
        *hidden, last = self._unpack(genome, senses.size, *self.hidden, len(body.outputs))
        outputs = reduce(lambda values, layer: values.affine(*layer).tanh(), hidden, senses).affine(*last)
        return outputs.tanh() if body.continuous else outputs

    def _layers(self, body: Body, inputs: int, at: int) -> tuple[Layer, ...]:
        """The layers, whose weights start at gene `at`."""
        layers = []
        for depth, sizes in enumerate(pairwise((inputs, *self.hidden, len(body.outputs)))):
            squashed = body.continuous or depth < len(self.hidden)
            layers.append(Layer(*sizes, at, self.biases, squashed, reads_senses=depth == 0))
            at = layers[-1].end
        return tuple(layers)

    def _policy(
        self, body: Body, layers: tuple[Layer, ...], listen: Listen, memory: int, remembered: range = range(0)
    ) -> Policy:
        """The layers' units follow the `memory` that `listen` uses."""
        limit = self.weight_limit or _USUAL_LIMIT
        first = min(self.first_weight_limit, limit)
        through = forward(layers, memory)
        space = Space(layers[-1].end, -limit, limit, first=(-first, first), dtype=np.float32)

        def think(weights: Array, senses: Array, units: Array) -> None:
            through(weights, listen(weights, senses, units), units)

        end = memory + sum(layer.outputs for layer in layers)
        network = Network(think, end - len(body.outputs), end, remembered)
        stack = None if body.rated else Stack(listen, memory, layers, chooser(body))
        return Policy(space, as_they_are, *acting(network, body), stack=stack, remembers=bool(remembered))

    def _prior(self, body: Body, genes: Prior, *readers: Layer) -> Prior:
        """The prior of the whole brain. The more choices it makes at once, the less each should change."""
        return genes._replace(
            step=genes.step / np.sqrt(len(body.spans())),
            senses=len(body.senses),
            readers=tuple(map(reader, readers)),
            limit=self.weight_limit or genes.limit,
        )

    def _unpack(self, genes: Array, *sizes: int) -> list[tuple[Array, Array]]:
        """The weights and biases of layers of these sizes, from the start of `genes`."""
        layers = []
        for inputs, outputs in pairwise(sizes):
            rows, genes = np.split(genes, [(inputs + self.biases) * outputs])
            rows = rows.reshape(-1, outputs)
            layers.append((rows[:inputs], rows[inputs:].sum(axis=0)))
        return layers


def _the_senses(weights: Array, senses: Array, memory: Array) -> Array:
    return senses
