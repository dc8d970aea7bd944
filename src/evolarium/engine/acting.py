"""A compiled brain that Python calls for one agent, one step at a time."""

import math
import struct
from collections.abc import Callable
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
        self._kernel = Kernel(_on_finite_senses(policy.act), "the brain")
        self.pack = struct.Struct(f"{len(body.senses)}f").pack_into

    def __reduce__(self) -> tuple[Any, ...]:
        return Acting, (self.policy, self.body)

    def bind(self, row: Array, memory: Array, senses: Array, allowed: Array, actions: Array) -> Callable[[], int]:
        return self._kernel.bound(row, memory, senses, allowed, actions)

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
    """

    __slots__ = ("_acting", "_row", "actions", "allowed", "memory", "senses", "think")

    def __init__(self, acting: Acting, row: Array, memory: Array | None = None) -> None:
        body = acting.body
        self._acting = acting
        self._row = row
        self.memory = np.zeros(acting.policy.memory, np.float32) if memory is None else memory.copy()
        self.senses = np.zeros(body.observation_shape, np.float32)
        self.allowed = ~np.zeros(len(body.actions), np.bool_)
        self.actions = np.zeros(1, body.action_type)
        self.think = acting.bind(row, self.memory, self.senses, self.allowed, self.actions)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mind, (self._acting, self._row, self.memory)


def _on_finite_senses(act: Act) -> Callable[..., int]:
    """In compiled code, these checks cost next to nothing."""

    def checked_act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array) -> int:
        each = senses.flat
        for place in range(senses.size):
            if not math.isfinite(each[place]):
                return NOT_FINITE
            each[place] = min(max(each[place], -LARGEST_SENSE), LARGEST_SENSE)
        return int(act(row, memory, senses, allowed, actions, 0))

    return checked_act
