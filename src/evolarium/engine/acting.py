"""A compiled brain that Python calls for one agent, one step at a time."""

import math
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from evolarium.brains.base import Act, Policy
from evolarium.core.body import LARGEST_SENSE, Body
from evolarium.core.types import Array
from evolarium.jit import Kernel

NOT_FINITE = -1


class Acting:
    """A policy that is compiled when it first acts, once for all of its genomes."""

    def __init__(self, policy: Policy, body: Body) -> None:
        self.policy = policy
        self.body = body
        self.pack_senses: Callable[..., None] = struct.Struct(f"{len(body.senses)}f").pack_into
        self._compiled: Callable[..., int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Acting, (self.policy, self.body)

    def bind(self, row: Array, memory: Array, senses: Array, allowed: Array, actions: Array) -> Callable[[], int]:
        arrays = (row, memory, senses, allowed, actions)
        if self._compiled is None:
            self._compiled = Kernel(_on_finite_senses(self.policy.act), "the brain").entry_point(*arrays)
        return partial(self._compiled, *arrays)

    def prepare(self) -> "Acting":
        """Compile now, while no clock is running."""
        space = self.policy.space
        Mind(self, self.policy.rows(np.zeros((1, space.length), space.dtype))[0])
        return self


class Mind:
    """The arrays with which one genome acts in one episode.

    Attributes:
        think: sets `actions[0]` from `senses` and `allowed`. It returns `NOT_FINITE` if a sense is not, and otherwise
            whether that action was the brain's last.
        action: returns that action as a game takes it.
    """

    __slots__ = ("_acting", "_row", "action", "actions", "allowed", "memory", "senses", "think")

    def __init__(self, acting: Acting, row: Array, memory: Array | None = None) -> None:
        body = acting.body
        self._acting = acting
        self._row = row
        self.memory = np.zeros(acting.policy.memory, np.float32) if memory is None else memory.copy()
        self.senses = np.zeros(body.observation_shape, np.float32)
        self.allowed = ~np.zeros(len(body.actions), np.bool_)
        self.actions = np.zeros(1, body.action_type)
        self.think = acting.bind(row, self.memory, self.senses, self.allowed, self.actions)
        self.action = _action_reader(self.actions, body)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mind, (self._acting, self._row, self.memory)

    def think_about(self, senses: Any) -> bool:
        """The quick way, for a list, tuple or array of finite numbers. Given anything else, it only returns False."""
        kind = type(senses)
        try:
            if kind is list or kind is tuple:
                self._acting.pack_senses(self.senses, 0, *senses)
            elif kind is np.ndarray and senses.shape == self.senses.shape:
                self.senses[...] = senses
            else:
                return False
        except (struct.error, TypeError, ValueError, OverflowError):
            return False
        return self.think() != NOT_FINITE


def _action_reader(actions: Array, body: Body) -> Callable[[], Any]:
    if body.discrete:
        return actions.item
    if body.action_bounds:
        return partial(body.native, actions[0])
    return partial(actions[0].astype, np.dtype(body.action_dtype))  # as `native` would, in half the time


def _on_finite_senses(act: Act) -> Callable[..., int]:
    """In compiled code, these checks cost next to nothing."""

    def checked_act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array) -> int:
        each = senses.flat
        in_range = True
        for place in range(senses.size):  # with no way out of this loop, it takes several senses at a time
            in_range &= abs(each[place]) <= np.float32(LARGEST_SENSE)
        for place in range(0 if in_range else senses.size):
            if not math.isfinite(each[place]):
                return NOT_FINITE
            each[place] = min(max(each[place], -LARGEST_SENSE), LARGEST_SENSE)
        return int(act(row, memory, senses, allowed, actions, 0))

    return checked_act
