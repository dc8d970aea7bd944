"""One genome, and its brain if it has one, outside any world."""

import copy
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evolarium.brains.base import Policy
from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.notebooks import Showable
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.runs.config.model import Config
from evolarium.runs.wording import counted


class Individual(Showable):
    """`genome` is as a fitness function is given it, and `genes` as the run holds it."""

    def __init__(self, genes: Array, genome: Any) -> None:
        self.genes, self.genome, self.sha256 = genes, genome, hashlib.sha256(genes.tobytes()).hexdigest()

    def __repr__(self) -> str:
        return f"<Individual {self.genome!r}>"


class Player(Individual):
    """Acts on observations with the same compiled code as in training. Memory lasts from one `act` to the next."""

    def __init__(self, genome: Array, policy: Policy, body: Body, config: Config | None = None) -> None:
        super().__init__(genome, genome)
        self.body, self.config = body, config
        self._row = policy.rows(genome[None])[0]
        self._memory = np.zeros(policy.memory, np.float32)
        self._act, self._all_allowed = Kernel(policy.act, "the brain"), np.ones(len(body.actions), np.bool_)

    def __repr__(self) -> str:
        return f"<Player with {counted(self.senses, 'senses')} and {counted(len(self.body.actions), 'actions')}>"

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

    def act(self, observation: Any, allowed: ArrayLike | None = None) -> int | Array:
        """The index of an action in `body.actions` or, where they are not discrete, a value for each choice.

        Args:
            observation: the senses or, for a brain that rates actions, a row of senses for each action. PettingZoo's
                dict of `observation` and `action_mask` gives both arguments.
            allowed: in a world with `legal`, a flag for each action; all are set unless given. With none set, the
                agent waits, and an index is -1.
        """
        if isinstance(observation, Mapping):
            observation, allowed = observation.get("observation", ()), observation.get("action_mask", allowed)
        body, flags = self.body, self._flags(allowed)
        senses, actions = self._senses(observation, flags), np.zeros(1, body.action_type)
        if allowed is None or flags.any():
            memory = self._memory.copy()  # threads may share a player
            self._act(self._row, memory, senses, flags, actions, 0)
            self._memory = memory
        else:
            actions[:] = body.waiting
        return int(actions[0]) if body.discrete else body.native(actions[0])

    def _flags(self, allowed: ArrayLike | None) -> Array:
        if allowed is None:
            return self._all_allowed
        if not self.body.masked:
            raise InputError("This brain's world has no `legal`, so act takes only an observation.")
        given = np.asarray(allowed)
        if given.shape != self._all_allowed.shape or (given != (flags := given.astype(np.bool_))).any():
            count = len(self.body.actions)
            raise InputError(f"allowed is {count} flags, True or False for each action, but got {allowed!r:.200}.")
        return flags

    def _senses(self, observation: Any, flags: Array) -> Array:
        """The row of an action that is not allowed may be anything, such as None."""
        shape = self.body.observation_shape
        try:
            if self.body.rated and not isinstance(observation, np.ndarray) and len(observation) == len(flags):
                observation = [row if flag else [0] * self.senses for row, flag in zip(observation, flags, strict=True)]
            senses = np.array(observation, np.float32, order="C")
            given = "" if senses.shape == shape else f"shape {senses.shape}"
        except (TypeError, ValueError):
            given = f"{observation!r:.200}"
        if given:
            rows = f"{len(flags)} rows, one for each action, of " * self.body.rated
            raise InputError(f"An observation is {rows}{self.senses} numbers, but got {given}.")
        if not np.isfinite(senses[flags] if self.body.rated else senses).all():
            raise InputError(f"An observation is finite numbers, but got {senses}.")
        return senses
