"""One genome, and its brain if it has one, outside any world."""

import copy
import hashlib

import numpy as np
from numpy.typing import ArrayLike

from evolarium.brains.base import Policy
from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.types import Array, widened
from evolarium.jit import Kernel


class Individual:
    """One genome, in the wide type that a fitness function is given."""

    def __init__(self, genome: Array) -> None:
        self.genome, self.sha256 = widened(genome), hashlib.sha256(genome.tobytes()).hexdigest()


class Player(Individual):
    """Acts on observations with the same compiled code as in training. Memory lasts from one `act` to the next."""

    def __init__(self, genome: Array, policy: Policy, body: Body) -> None:
        super().__init__(genome)
        self.genome, self.body = genome, body
        self._row = policy.decode(genome[None])[0]
        self._memory = np.zeros(policy.memory, np.float32)
        self._act = Kernel(policy.act, "the brain")

    @property
    def senses(self) -> int:
        """The length of an observation. `body.senses` names its parts."""
        return len(self.body.senses)

    def reset(self) -> None:
        """Forget everything, as at the start of an episode."""
        self._memory = np.zeros_like(self._memory)

    def clone(self) -> "Player":
        """The same brain with a blank memory of its own, for another agent in the same game."""
        twin = copy.copy(self)
        twin.reset()
        return twin

    def act(self, observation: ArrayLike) -> int | Array:
        """The index of an action in `body.actions` or, where they are continuous, a value for each."""
        senses = np.array(observation, np.float32)
        if senses.shape != (self.senses,):
            raise InputError(f"An observation is {self.senses} numbers, but got shape {senses.shape}.")
        if not np.isfinite(senses).all():
            raise InputError(f"An observation is finite numbers, but got {senses}.")
        memory, actions = self._memory.copy(), np.zeros(1, self.body.action_type)  # threads may share a player
        self._act(self._row, memory, senses, actions, 0)
        self._memory = memory
        return self.body.native(actions[0]) if self.body.continuous else int(actions[0])
