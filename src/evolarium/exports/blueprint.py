"""The one description of a brain that every format is written from."""

from typing import NamedTuple

import numpy as np

from evolarium.brains.base import Brain
from evolarium.brains.circuit import Circuit, Memory, Signal, join
from evolarium.core.body import LARGEST_SENSE, Body
from evolarium.core.errors import InputError
from evolarium.core.types import Array


class Blueprint(NamedTuple):
    """From the world's own senses to its own actions: the body's scales and the choosing are inside the circuit."""

    kind: str
    """The brain's name, such as `mlp`."""
    body: Body
    observation: Signal
    """One row of senses."""
    allowed: Signal | None
    """1 for each legal action and 0 for the rest, if the body is masked."""
    circuit: Circuit
    """Its outputs are the action. Where that is one index, it counts from 0, and is -1 if no action is legal."""
    per_row: Circuit | None
    """Where actions are rated, the part of `circuit` that is worked out for each row, up to its stacks."""


def blueprint(kind: str, brain: Brain, body: Body, genome: Array, to: str) -> Blueprint:
    observation = Signal(len(body.senses))
    network = brain.circuit(body, genome, _scaled(body, observation))
    if network is None:
        raise InputError(f"The {kind} brain cannot be exported to {to}. Export a replay instead, as gif or html.")
    outputs, memory = network
    count = len(body.actions)
    allowed = Signal(count) if body.masked else None
    per_row = None
    if body.rated:
        per_row = Circuit(outputs.stack(count), memory and memory._replace(after=memory.after.stack(count)))
        outputs, memory = per_row
    action = _action(body, outputs, allowed)
    if memory and body.rated:
        cells = memory.before.size
        memory = Memory(Signal(cells), memory.after.row(action.clip(0, count), cells))
    if memory and allowed:
        acting = allowed.affine(np.ones((count, 1))).at_least(1)
        memory = memory._replace(after=memory.after.where(acting, memory.before))
    circuit = Circuit(action, memory)
    if not all(np.isfinite(constant).all() for constant in circuit.constants()):
        raise InputError(f"This {kind} brain cannot be exported: some of its numbers are not finite.")
    return Blueprint(kind, body, observation, allowed, circuit, per_row)


def _scaled(body: Body, observation: Signal) -> Signal:
    """Each runtime treats NaN and infinity in its own way, so none gets into the network."""
    if not body.sense_scales:
        return observation.finite(0, LARGEST_SENSE)
    centres, spreads = np.array(body.sense_scales, np.float32).T
    return (observation.finite(centres, LARGEST_SENSE) - centres) / spreads


def _action(body: Body, outputs: Signal, allowed: Signal | None) -> Signal:
    if body.continuous:
        return _stretched(body, _unless_forbidden(outputs, allowed))
    if body.discrete:
        return outputs.argmax(allowed)
    choices = []
    for branch, span in body.spans():
        values = outputs.part(span)
        flags = allowed and allowed.part(span)
        choices.append(values.argmax(flags) if branch.options else _unless_forbidden(values.tanh(), flags))
    indices = join(*choices)
    if not any(body.first_options):
        return indices
    numbered = indices + body.first_options
    return numbered.where(indices.at_least(0), body.waiting) if allowed else numbered


def _unless_forbidden(numbers: Signal, flags: Signal | None) -> Signal:
    return numbers.where(flags, 0) if flags else numbers


def _stretched(body: Body, numbers: Signal) -> Signal:
    if not body.action_bounds:
        return numbers
    lows, highs = np.array(body.action_bounds, np.float32).T
    numbers = (numbers * (highs / 2 - lows / 2) + (lows / 2 + highs / 2)).clip(lows, highs)
    return (numbers - lows + 0.5).floor() + lows if body.whole_actions else numbers
