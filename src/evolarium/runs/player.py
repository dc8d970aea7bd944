"""One genome, and its brain if it has one, outside any world."""

import copy
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evolarium.brains.base import Policy
from evolarium.core.body import LARGEST_SENSE, Body
from evolarium.core.errors import InputError
from evolarium.core.masks import MaskError, flags_in
from evolarium.core.notebooks import Showable
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.runs.config.model import Config
from evolarium.runs.wording import counted
from evolarium.worlds.problem import from_pettingzoo

_FOR_A_DICT = " For a Gymnasium Dict, open the run with world=, or flatten it first with gymnasium.spaces.flatten."


class Individual(Showable):
    """`genome` is as a fitness function is given it, and `genes` as the run holds it."""

    def __init__(self, genes: Array, genome: Any) -> None:
        self.genes = genes
        self.genome = genome
        self.sha256 = hashlib.sha256(genes.tobytes()).hexdigest()

    def __repr__(self) -> str:
        return f"<Individual {self.genome!r}>"


class Player(Individual):
    """Acts on observations with the same compiled code as in training. Memory lasts from one `act` to the next."""

    def __init__(self, genome: Array, policy: Policy, body: Body, config: Config | None = None) -> None:
        super().__init__(genome, genome)
        self.body = body
        self.config = config
        self._row = policy.rows(genome[None])[0]
        self._memory = np.zeros(policy.memory, np.float32)
        self._act = Kernel(policy.act, "the brain")
        self._all_allowed = np.ones(len(body.actions), np.bool_)
        self._waiting = body.waiting
        self._sensed = getattr(config and config.world, "sensed", from_pettingzoo)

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
                dict of `observation` and `action_mask` gives both arguments, as does a Gymnasium `Dict` with a mask.
            allowed: in a world with `legal`, a flag for each action, or an environment's mask as it gives it. A choice
                with no legal option is -1. With no flag set at all, the agent waits.
        """
        is_a_dict = isinstance(observation, Mapping)
        if is_a_dict:
            observation, mask = self._sensed(observation)
            allowed = allowed if mask is None else mask
        body = self.body
        flags = self._flags(allowed)
        senses = self._senses(observation, flags, advice=_FOR_A_DICT if is_a_dict else "")
        actions = np.zeros(1, body.action_type)
        if allowed is None or flags.any():
            memory = self._memory.copy()  # threads may share a player
            self._act(self._row, memory, senses, flags, actions, 0)
            self._memory = memory
        else:
            actions[:] = self._waiting
        if body.discrete:
            return int(actions[0])
        if body.masked and body.action_bounds and body.branches:
            return self._as_an_environment_takes(actions[0], flags)
        return body.native(actions[0])

    def _as_an_environment_takes(self, choices: Array, flags: Array) -> Array:
        """Several choices in the type of their space, or in a signed one if some choice has no legal option."""
        has_an_option = [flags[options].any() for options in self.body.choices]
        if all(has_an_option):
            return self.body.native(choices)
        return np.where(has_an_option, choices, self._waiting).astype(np.int64)

    def _flags(self, allowed: ArrayLike | None) -> Array:
        if not self.body.masked:
            if allowed is not None:
                raise InputError("This brain's world has no `legal`, so act takes only an observation.")
            return self._all_allowed
        if allowed is None:
            raise InputError(
                "Not every action is always legal in this brain's world. Call act(observation, allowed), where allowed "
                f"is {len(self.body.actions)} flags, True or False for each action."
            )
        try:
            return flags_in(allowed, self.body)
        except MaskError as error:
            raise InputError(f"allowed {error}") from None

    def _senses(self, observation: Any, flags: Array, advice: str) -> Array:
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
            raise InputError(f"An observation is {rows}{self.senses} numbers, but got {given}.{advice}")
        used = senses[flags] if self.body.rated else senses
        if np.count_nonzero(abs(used) <= LARGEST_SENSE) == used.size:  # quicker than all()
            return senses
        for place in np.argwhere(~np.isfinite(used)):
            name = self.body.senses[place[-1]]
            raise InputError(f"An observation is finite numbers, but {name} is {used[tuple(place)]}.")
        return senses.clip(-LARGEST_SENSE, LARGEST_SENSE)
