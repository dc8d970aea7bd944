"""The recurrent brain: a network with cells that it can write to and read again."""

import numpy as np
from pydantic import Field

from evolarium.brains.base import Diagram, Policy
from evolarium.brains.circuit import Circuit, Memory, Signal, join
from evolarium.brains.layers import Layer, dense
from evolarium.brains.mlp import MLP
from evolarium.brains.priors import layer_prior, network_prior
from evolarium.core.body import Body
from evolarium.core.prior import Prior, joined
from evolarium.core.types import Array
from evolarium.jit.primitives import clamp, load, multiply_add, store, tanh

_AT_ONCE = 4  # cells in one SIMD register
_KEEP = 1.0  # added to every gate, so that random cells tend to remember


class Recurrent(MLP):
    """An MLP that also reads gated memory cells, which are 0 when an episode starts.

    In each step the senses give each cell a gate k (1 plus its sum, held within [-1, 1]) and a tanh value v. The cell c
    then becomes k c + (1 - k^2) v: a gate of 1 keeps it, 0 overwrites it and -1 flips its sign. The genome is the
    gates' layer, the values' layer and then the MLP, whose inputs are the senses and the new cells.
    """

    cells: int = Field(8, ge=1, le=4096, description="Memory cells.")
    feedback: bool = Field(
        False, description="Gates and values also read the cells. It can do more, but can magnify rounding errors."
    )

    def policy(self, body: Body) -> Policy:
        # Memory holds the senses, the cells, the gates, the values and then the MLP's units.
        count = len(body.senses)
        cells = self.cells
        gates = count + cells + _AT_ONCE
        gating = Layer(self._gate_inputs(body), cells, 0, self.biases, squashed=False, reads_senses=True)
        writing = gating._replace(at=gating.end)
        values = gates + cells
        set_gates = dense(gating)
        set_values = dense(writing, tanh)
        copy_senses = self._copying_senses(body)

        def listen(weights: Array, senses: Array, memory: Array) -> Array:
            copy_senses(weights, senses, memory)
            set_gates(weights, memory, 0, memory, gates)
            set_values(weights, memory, 0, memory, values)
            for cell in range(0, cells, _AT_ONCE):
                gate = clamp(load(memory, gates + cell, _AT_ONCE) + _KEEP, 1.0)
                before = load(memory, count + cell, _AT_ONCE)
                value = load(memory, values + cell, _AT_ONCE)
                store(memory, count + cell, multiply_add(gate, before - gate * value, value))
            return memory

        layers = self._layers(body, count + cells, at=writing.end)
        policy = self._policy(body, layers, listen, values + cells + _AT_ONCE, range(count, count + cells))

        def prior() -> Prior:
            genes = joined([_gates_prior(gating), layer_prior(writing, spread=0.5, step=0.5), network_prior(layers)])
            halved = genes._replace(step=genes.step / 2)  # memory carries each change on into later steps
            return self._prior(body, halved, gating, writing, layers[0])

        return policy._replace(prior=prior)

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        """The cells are the second column, with the links that write their values."""
        count = len(senses)
        _, (writing, _), rest = self._parts(body, genome)
        inner = self._layers_diagram(body, rest, memory[: count + self.cells], action)
        weights = {(source + 1, target + 1): matrix for (source, target), matrix in inner.weights.items()}
        weights[0, 2], weights[1, 2] = np.split(weights[1, 2], [count])
        weights[0, 1] = writing[:count]
        weights[1, 1] = writing[count:] if self.feedback else np.eye(self.cells)
        return inner._replace(
            activations=[*np.split(inner.activations[0], [count]), *inner.activations[1:]], weights=weights
        )

    def circuit(self, body: Body, genome: Array, senses: Signal) -> Circuit:
        gating, writing, rest = self._parts(body, genome)
        senses = self._centred_signal(senses)
        before = Signal(self.cells)
        inputs = join(senses, before) if self.feedback else senses
        gate = (inputs.affine(*gating) + _KEEP).clip(-1, 1)
        value = inputs.affine(*writing).tanh()
        after = gate * (before - gate * value) + value
        return Circuit(self._outputs(body, rest, join(senses, after)), Memory(before, after))

    def _gate_inputs(self, body: Body) -> int:
        """How many inputs the gates and values have."""
        return len(body.senses) + self.cells * self.feedback

    def _parts(self, body: Body, genome: Array) -> tuple[tuple[Array, Array], tuple[Array, Array], Array]:
        """The gates' layer, the values' layer and the MLP's genes."""
        inputs = self._gate_inputs(body)
        gating, writing, rest = np.split(genome, (inputs + self.biases) * self.cells * np.array([1, 2]))
        return self._unpack(gating, inputs, self.cells)[0], self._unpack(writing, inputs, self.cells)[0], rest


def _gates_prior(layer: Layer) -> Prior:
    """The cells start as running means of the senses, over spans from one step to many.

    The gates of the short ones, which tell speeds, change slowly. Those of the long ones can soon learn to latch.
    """
    prior = layer_prior(layer, step=0.1)
    prior.step[:, layer.outputs // 2 :] *= 5
    if layer.biased:
        prior.mean[-1] = -np.linspace(0.9, 0.03, layer.outputs)
    return prior
