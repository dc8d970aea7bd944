"""From a network's outputs to an action: the largest that is legal, a number for each, or the best-rated move."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evolarium.brains.base import Act
from evolarium.brains.layers import Layer, tanh
from evolarium.core.body import WAIT, Body
from evolarium.core.types import Array
from evolarium.jit.primitives import load, store

_VECTOR = 4


class Network(NamedTuple):
    think: Layer
    """`think(row, senses, memory)` leaves its outputs at `memory[first_output:]`."""
    first_output: int
    memory: int
    remembered: range = range(0)
    """The part of memory that one step leaves for the next."""


def acting(network: Network, body: Body) -> tuple[Act, int]:
    """The network's `act`, and how much memory that needs."""
    if body.rated:
        return _rating(network, len(body.actions)), network.memory + len(network.remembered)
    if body.branches:
        return _branching(network, body), network.memory + _VECTOR
    think, first, count, masked = network.think, network.first_output, len(body.actions), body.masked
    largest = _largest(first, masked)

    def choose(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        think(row, senses, memory)
        actions[agent] = largest(memory, allowed, 0, count)
        return False

    def steer(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        think(row, senses, memory)
        for action in range(count):
            actions[agent, action] = memory[first + action] if not masked or allowed[action] else np.float32(0)
        return False

    return steer if body.continuous else choose, network.memory


def _largest(first: int, masked: bool) -> Callable[[Array, Array, int, int], int]:
    """Which of the `count` outputs from `start` is the first largest."""

    def of_all(memory: Array, allowed: Array, start: int, count: int) -> int:
        best, largest = 0, memory[first + start]
        for option in range(1, count):
            if memory[first + start + option] > largest:
                best, largest = option, memory[first + start + option]
        return best

    def of_legal(memory: Array, allowed: Array, start: int, count: int) -> int:
        best, largest = WAIT, np.float32(0)
        for option in range(count):
            if allowed[start + option] & ((best == WAIT) | (memory[first + start + option] > largest)):
                best, largest = option, memory[first + start + option]
        return best

    return of_legal if masked else of_all


def _branching(network: Network, body: Body) -> Act:
    think, first, spare, _ = network
    spans, masked = body.span_table(), body.masked
    largest = _largest(first, masked)

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        think(row, senses, memory)
        for branch, (start, options) in enumerate(spans):
            if options:
                actions[agent, branch] = largest(memory, allowed, start, options)
            else:
                store(memory, spare, tanh(load(memory, first + start, _VECTOR)))
                actions[agent, branch] = memory[spare] if not masked or allowed[start] else np.float32(0)
        return False

    return act


def _rating(network: Network, count: int) -> Act:
    think, rating, spare, remembered = network
    first_cell, cells = remembered.start, len(remembered)

    def rate(row: Array, memory: Array, senses: Array) -> np.float32:
        for cell in range(cells):
            memory[first_cell + cell] = memory[spare + cell]
        think(row, senses, memory)
        return memory[rating]

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        for cell in range(cells):
            memory[spare + cell] = memory[first_cell + cell]
        best, highest = WAIT, np.float32(0)
        for action in range(count):
            if allowed[action]:
                value = rate(row, memory, senses[action])
                if (best == WAIT) | (value > highest):
                    best, highest = action, value
        if cells:  # it remembers the move that it made, and not the last that it considered
            rate(row, memory, senses[best])
        actions[agent] = best
        return False

    return act
