"""One genome and its brain, outside any world."""

import copy
import hashlib

import numpy as np
from numpy.typing import ArrayLike

from evolarium.brains.base import Policy
from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.jit import Kernel


class Player:
    """Acts on observations with the same compiled code as in training. Memory lasts from one `act` to the next."""

    def __init__(self, genome: Array, policy: Policy, body: Body) -> None:
        self.genome = genome
        self.body = body
        self._row = policy.decode(genome[None])[0]
        self._memory = np.zeros(policy.memory, np.float32)
        self._actions = np.zeros(1, body.action_type)
        self._act = Kernel(policy.act, "the brain")

    @property
    def senses(self) -> int:
        """The length of an observation. `body.senses` names its parts."""
        return len(self.body.senses)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.genome.tobytes()).hexdigest()

    def reset(self) -> None:
        """Forget everything, as at the start of an episode."""
        self._memory[:] = 0

    def clone(self) -> "Player":
        """The same brain with a blank memory of its own, for another agent in the same game."""
        twin = copy.copy(self)
        twin._memory, twin._actions = np.zeros_like(self._memory), np.zeros_like(self._actions)
        return twin

    def act(self, observation: ArrayLike) -> int | Array:
        """The index of an action in `body.actions` or, where they are continuous, a value for each."""
        senses = np.array(observation, np.float32)
        if senses.shape != (self.senses,):
            raise InputError(f"An observation is {self.senses} numbers, but got shape {senses.shape}.")
        if not np.isfinite(senses).all():
            raise InputError(f"An observation is finite numbers, but got {senses}.")
        self._act(self._row, self._memory, senses, self._actions, 0)
        return self._actions[0].copy() if self.body.continuous else int(self._actions[0])
