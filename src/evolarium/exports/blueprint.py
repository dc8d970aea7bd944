"""The one description of a brain that every format is written from."""

import json
from typing import NamedTuple

import numpy as np

from evolarium.brains.base import Brain
from evolarium.brains.circuit import Circuit, Signal
from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.types import Array


class Blueprint(NamedTuple):
    """From the world's own senses to its own actions: the body's scales are inside the circuit."""

    kind: str
    """The brain's name, such as `mlp`."""
    body: Body
    observation: Signal
    circuit: Circuit

    def legend(self) -> list[str]:
        """The senses and actions in order, as lines of ASCII in which every name is a quoted string."""
        body = self.body
        lines = ["Senses, by their index in the observation:"]
        lines += [f"  {index} {json.dumps(name)}" for index, name in enumerate(body.senses)]
        if not body.continuous:
            numbered = enumerate(body.actions, body.first_action)
            return [*lines, "Actions, of which it picks one:", *(f"  {i} {json.dumps(name)}" for i, name in numbered)]
        lines.append("Actions, each a number:")
        for index, name in enumerate(body.actions):
            low, high = body.action_bounds[index] if body.action_bounds else (-1, 1)
            lines.append(f"  {index} {json.dumps(name)}, from {low:g} to {high:g}")
        return lines


def blueprint(kind: str, brain: Brain, body: Body, genome: Array, to: str) -> Blueprint:
    senses = observation = Signal(len(body.senses))
    if body.sense_scales:
        centres, spreads = np.array(body.sense_scales, np.float32).T
        senses = (observation - centres) / spreads
    circuit = brain.circuit(body, genome, senses)
    if circuit is None:
        raise InputError(f"The {kind} brain cannot be exported to {to}. Export a replay instead, as gif or html.")
    if body.action_bounds:
        lows, highs = np.array(body.action_bounds, np.float32).T
        stretched = circuit.outputs * (highs / 2 - lows / 2) + (lows / 2 + highs / 2)
        actions = stretched.clip(lows, highs)
        circuit = circuit._replace(outputs=(actions - lows + 0.5).floor() + lows if body.whole_actions else actions)
    if not all(np.isfinite(constant).all() for constant in circuit.constants()):
        raise InputError(f"This {kind} brain cannot be exported: some of its numbers are not finite.")
    return Blueprint(kind, body, observation, circuit)
