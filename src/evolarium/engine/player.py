"""One genome, and its brain if it has one, outside any world."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from evolarium.brains.base import Policy
from evolarium.core.body import NO_BODY, Body
from evolarium.core.errors import InputError
from evolarium.core.masks import MaskError, flags_in
from evolarium.core.notebooks import Showable
from evolarium.core.types import Array
from evolarium.engine.acting import Acting, Mind
from evolarium.worlds.problem import from_pettingzoo

_FOR_A_DICT = " For a Gymnasium Dict, open the run with world=, or flatten it first with gymnasium.spaces.flatten."


class UnexpectedFlagsError(InputError):
    """A brain that may always take any action was told which are allowed."""


class Individual(Showable):
    """`genome` is as a fitness function is given it, and `genes` as the run holds it."""

    def __init__(self, genes: Array, genome: Any) -> None:
        self.genes = genes
        self.genome = genome

    def __repr__(self) -> str:
        return f"<Individual {self.genome!r}>"

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.genes.tobytes()).hexdigest()


class Player(Individual):
    """Acts on observations with the same compiled code as in training. Memory lasts from one `act` to the next."""

    def __init__(self, genome: Array, policy: Policy, body: Body, config: Any = None) -> None:
        """`config` is the run's, if there is one."""
        self._start(genome, policy.rows(genome[None])[0], Acting(policy, body), config)

    @classmethod
    def of(cls, genome: Array, row: Array, acting: Acting) -> Self:
        """A quick way to make many. `row` is the genome as the policy reads it."""
        player = cls.__new__(cls)
        player._start(genome, row, acting, config=None)
        return player

    def _start(self, genome: Array, row: Array, acting: Acting, config: Any) -> None:
        super().__init__(genome, genome)
        self.body = body = acting.body
        self.config = config
        self._row = row
        self._acting = acting
        self._steps = [0]  # in a list, which its clones share
        self._takes_only_senses = not (body.masked or body.rated)
        self._idle: list[Mind] = []
        """Threads may share a player, so each call takes a mind for itself."""

    def __repr__(self) -> str:
        if self.body == NO_BODY:
            return f"<Player {self.design!r}>"
        counts = {"sense": self.senses, "action": len(self.body.actions)}
        parts = (f"{count:,} {thing}{'s' * (count != 1)}" for thing, count in counts.items())
        return f"<Player with {' and '.join(parts)}>"

    @property
    def design(self) -> dict[str, Any] | None:
        """In a world with a `DESIGN`, the value of each of its genes."""
        design = self._acting.policy.design
        return design.of(self.genes) if design else None

    @property
    def senses(self) -> int:
        """The length of an observation. `body.senses` names its parts."""
        return len(self.body.senses)

    @property
    def steps(self) -> int:
        """How often it and its clones have acted."""
        return self._steps[0]

    def reset(self) -> None:
        """Forget everything, as at the start of an episode."""
        self._idle = []

    def clone(self) -> Self:
        """The same brain with a blank memory of its own, for another agent in the same game."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _idle=[])
        return twin

    def act(self, observation: Any, allowed: ArrayLike | None = None) -> Any:
        """The index of an action in `body.actions` or, where they are not discrete, an array with each choice's value.

        Args:
            observation: the senses: in order, as a grid, or as a dict by their names. For a brain that rates actions,
                it is a row of senses for each action. PettingZoo's dict of `observation` and `action_mask` gives both
                arguments, as does a Gymnasium `Dict` with a mask.
            allowed: if some moves may be illegal, a flag for each action, or an environment's mask as it gives it. A
                choice with no legal option is -1. With no flag set at all, the agent waits.
        """
        idle = self._idle
        try:
            mind = idle.pop()
        except IndexError:
            mind = Mind(self._acting, self._row)
        try:
            if allowed is None and self._takes_only_senses and mind.think_about(observation):
                action = mind.action()
            else:
                action = self._act_on_anything(mind, observation, allowed)
        finally:
            idle.append(mind)
        self._steps[0] += 1
        return action

    def _act_on_anything(self, mind: Mind, observation: Any, allowed: ArrayLike | None) -> Any:
        body = self.body
        advice = ""
        if isinstance(observation, Mapping) and observation.keys() == {*body.senses}:
            observation = [observation[name] for name in body.senses]
        elif isinstance(observation, Mapping):
            observation, mask = getattr(self.config and self.config.world, "sensed", from_pettingzoo)(observation)
            allowed = allowed if mask is None else mask
            is_from_gymnasium = body.senses[0].startswith("observation")
            advice = _FOR_A_DICT if is_from_gymnasium else f" A dict has the keys {', '.join(body.senses):.200}."
        if allowed is not None or body.masked:
            mind.allowed[:] = self._flags(allowed)
        mind.senses[...] = self._senses(observation, mind.allowed, advice)
        if allowed is None or mind.allowed.any():
            mind.think()
        else:
            mind.actions[:] = body.waiting
        if body.masked and body.action_bounds and body.branches:
            return self._as_an_environment_takes(mind.actions[0], mind.allowed)
        return mind.action()

    def _as_an_environment_takes(self, choices: Array, flags: Array) -> Array:
        """Several choices in the type of their space, or in a signed one if some choice has no legal option."""
        has_an_option = [flags[options].any() for options in self.body.choices]
        if all(has_an_option):
            return self.body.native(choices)
        return np.where(has_an_option, choices, self.body.waiting).astype(np.int64)

    def _flags(self, allowed: ArrayLike | None) -> Array:
        if not self.body.masked:
            raise UnexpectedFlagsError("This brain's world has no `legal`, so act takes only an observation.")
        if allowed is None:
            raise InputError(
                "Not every action is always legal in this brain's world. Call act(observation, allowed), where allowed "
                f"is {len(self.body.actions)} flags, True or False for each action."
            )
        try:
            return flags_in(allowed, self.body)
        except MaskError as error:
            hint = " All senses go in one list, as in act([x, y])." if np.isscalar(allowed) else ""
            raise InputError(f"allowed {error}{hint}") from None

    def _senses(self, observation: Any, flags: Array, advice: str) -> Array:
        """The row of an action that is not allowed may be anything, such as None. A grid is read row by row."""
        rated = self.body.rated
        try:
            if rated and not isinstance(observation, np.ndarray) and len(observation) == len(flags):
                observation = [row if flag else [0] * self.senses for row, flag in zip(observation, flags, strict=True)]
            senses = np.array(observation, np.float32)
            given = f"shape {senses.shape}" if rated or senses.ndim > 1 else f"{senses.size:,}"
            senses = senses if rated else senses.ravel()
        except (TypeError, ValueError, OverflowError):
            senses = np.zeros(0, np.float32)
            given = f"{observation!r:.200}"
        if senses.shape != self.body.observation_shape:
            rows = f"{len(flags)} rows, one for each action, of " * rated
            raise InputError(f"An observation is {rows}{self.senses} numbers, but got {given}.{advice}")
        if rated:
            senses[~flags] = 0
        if not np.isfinite(senses).all():
            place = tuple(np.argwhere(~np.isfinite(senses))[0])
            raise InputError(f"An observation is finite numbers, but {self.body.senses[place[-1]]} is {senses[place]}.")
        return senses
