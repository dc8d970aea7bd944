"""From a network's outputs to an action: the largest that is legal, a number for each, or the best-rated move."""

from typing import NamedTuple

import numpy as np

from evolarium.brains.base import Act, Choose
from evolarium.brains.layers import Think
from evolarium.core.body import WAIT, Body
from evolarium.core.types import Array
from evolarium.jit.primitives import load, store, tanh


class Network(NamedTuple):
    think: Think
    """`think(row, senses, memory)` leaves its outputs at `memory[first_output:]`."""
    first_output: int
    memory: int
    remembered: range = range(0)
    """The part of memory that one step leaves for the next."""


def acting(network: Network, body: Body) -> tuple[Act, int]:
    """The network's `act`, and how much memory that needs."""
    if body.rated:
        return _rating(network, len(body.actions)), network.memory + len(network.remembered)
    think = network.think
    first = network.first_output
    choose = chooser(body)

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        think(row, senses, memory)
        choose(memory, first, allowed, actions, agent)
        return False

    return act, network.memory


def chooser(body: Body) -> Choose:
    count = len(body.actions)
    masked = body.masked
    spans = body.span_table()
    largest = _largest_legal if masked else _largest

    def pick(units: Array, first: int, allowed: Array, actions: Array, agent: int) -> None:
        actions[agent] = largest(units, first, allowed, 0, count)

    def steer(units: Array, first: int, allowed: Array, actions: Array, agent: int) -> None:
        for action in range(count):
            output = units[np.uint64(first + action)]
            actions[agent, action] = output if not masked or allowed[action] else np.float32(0)

    def branch(units: Array, first: int, allowed: Array, actions: Array, agent: int) -> None:
        for index, (start, options) in enumerate(spans):
            if options:
                actions[agent, index] = largest(units, first, allowed, start, options)
            else:
                store(units, first + start, tanh(load(units, first + start, 1)))
                actions[agent, index] = units[first + start] if not masked or allowed[start] else np.float32(0)

    return branch if body.branches else steer if body.continuous else pick


def _largest(units: Array, first: int, allowed: Array, start: int, count: int) -> int:
    """Which of the `count` outputs from `start` is the first largest."""
    best = 0
    largest = units[np.uint64(first + start)]
    for option in range(1, count):
        output = units[np.uint64(first + start + option)]
        if output > largest:
            best = option
            largest = output
    return best


def _largest_legal(units: Array, first: int, allowed: Array, start: int, count: int) -> int:
    best = WAIT
    largest = np.float32(0)
    for option in range(count):
        output = units[np.uint64(first + start + option)]
        if allowed[start + option] & ((best == WAIT) | (output > largest)):
            best = option
            largest = output
    return best


def _rating(network: Network, count: int) -> Act:
    think, rating, spare, remembered = network
    first_cell = remembered.start
    cells = len(remembered)

    def rate(row: Array, memory: Array, senses: Array) -> np.float32:
        for cell in range(cells):
            memory[first_cell + cell] = memory[spare + cell]
        think(row, senses, memory)
        return memory[rating]

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        for cell in range(cells):
            memory[spare + cell] = memory[first_cell + cell]
        best = WAIT
        highest = np.float32(0)
        for action in range(count):
            if allowed[action]:
                value = rate(row, memory, senses[action])
                if (best == WAIT) | (value > highest):
                    best = action
                    highest = value
        if cells:  # it remembers the move that it made, and not the last that it considered
            rate(row, memory, senses[best])
        actions[agent] = best
        return False

    return act
