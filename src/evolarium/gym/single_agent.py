"""Gymnasium's interface."""

from typing import Any

import gymnasium

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.gym.actions import IllegalActionError, action_space
from evolarium.gym.episodes import Episodes
from evolarium.worlds.base import TRUNCATED
from evolarium.worlds.lookup import Code

_MOST_ILLEGAL = 1000  # so many illegal actions in a row truncate the episode


class Env(Episodes, gymnasium.Env[Any, Any]):
    """A world with one agent: one of ours, or your own. Further arguments are the world's settings.

    A step lasts until the agent may act again. An illegal action changes nothing, but counts towards the time limit.
    """

    def __init__(
        self, world: Code, *, preset: str | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(world, preset, render_mode, settings)
        if (agents := self.world.agents) > 1:
            raise InputError(
                f"{self.metadata['name']} has {agents} agents here. Use evolarium.gym.ParallelEnv or AECEnv."
            )
        self.observation_space = self._senses_space()
        self.action_space = action_space(self._body)
        self._under_way = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin(self.np_random)
        self._under_way = True
        self._steps = 0
        self._illegal = 0  # actions in a row
        self._wait()
        return self._senses(0), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._require(self._under_way)
        if not self._ending:  # an episode may end before the agent's first turn
            self._try(action)
        self._under_way = not self._ending
        return self._senses(0), self._rewards()[0], self._terminated(0), self._truncated(0), self._info()

    def action_masks(self) -> Array:
        """A bool for each action or option, which is True if it is legal now."""
        return self._stepper.allowed[0].copy()

    def _try(self, action: Any) -> None:
        try:
            self._choose(0, action)
        except IllegalActionError:
            self._illegal += 1
        else:
            self._illegal = 0
            self._tick()
            self._wait()
        self._steps += 1
        if self._body.masked and (self._illegal == _MOST_ILLEGAL or self._steps == getattr(self.world, "max_steps", 0)):
            self._ending = self._ending or TRUNCATED

    def _wait(self) -> None:
        while not (self._ending or self._stepper.acting[0]):
            self._tick()

    def _info(self) -> dict[str, Any]:
        legality = {"action_mask": self._mask(0), "illegal_action": self._illegal > 0} if self._body.masked else {}
        return self._metrics(0) | legality
