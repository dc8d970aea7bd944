"""Our worlds as Gymnasium and PettingZoo environments. Importing this registers `evolarium/Snake-v0` and the others.

A reward is the change in the agent's fitness, so an episode's rewards add up to its fitness. `info` has the metrics.
"""

from pathlib import Path
from typing import Any

import numpy as np

from evolarium.core.errors import InputError, require
from evolarium.core.scene import Moment
from evolarium.core.types import Array
from evolarium.engine.stepper import Stepper
from evolarium.runs.config.sources import build_config
from evolarium.worlds import WORLDS
from evolarium.worlds.base import TERMINATED, World

require("gym", "gymnasium", "pettingzoo")

import gymnasium  # noqa: E402
import pettingzoo  # noqa: E402

_SIDE = 480


class _Episodes:
    """What the two interfaces share."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(
        self, world: str | Path, preset: str | None, render_mode: str | None, settings: dict[str, Any]
    ) -> None:
        found = build_config(world, preset, {f"world.{key}": value for key, value in settings.items()}).world
        if not isinstance(found, World):
            raise InputError(f"{world} is an environment already.")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode should be None or 'rgb_array', but got {render_mode!r}.")
        self.world, self.render_mode, self._body, self._stepper = found, render_mode, found.body(), Stepper(found)
        self._view = found.make_view()
        self.metadata = self.metadata | {"name": str(world), "render_fps": self._view.pace}
        self._ending = TERMINATED

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from evolarium.render.painter import paint

        moment = Moment(self._stepper.states[0], self._stepper.senses)
        return np.array(paint(self._view.draw(moment), _SIDE))

    def _spaces(self) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
        limit, count, spaces = self.world.sense_limit, len(self._body.actions), gymnasium.spaces
        actions = spaces.Box(-1, 1, (count,)) if self._body.continuous else spaces.Discrete(count)
        return spaces.Box(-limit, limit, (len(self._body.senses),)), actions

    def _begin(self, generator: np.random.Generator) -> None:
        self._stepper.reset(int(generator.integers(2**63)))
        self._ending = 0

    def _advance(self, actions: dict[int, Any]) -> list[float]:
        """Each agent's reward. Our rules check no index, so each action is checked here."""
        if self._ending:
            raise gymnasium.error.ResetNeeded("Call reset before the first step, and after an episode has ended.")
        for agent, action in actions.items():
            self._stepper.actions[agent] = self._checked(np.asarray(action))
        before = self._stepper.results["fitness"].copy()
        self._ending = self._stepper.step()
        if self._ending:
            self._stepper.sense_the_end()
        return (self._stepper.results["fitness"] - before).tolist()

    def _checked(self, action: Array) -> Any:
        count = len(self._body.actions)
        if self._body.continuous and action.shape == (count,) and not np.isnan(action).any():
            return action.clip(-1, 1)
        if not self._body.continuous and action.size == 1 and action.item() in range(count):
            return action.item()
        expected = f"{count} numbers" if self._body.continuous else f"a whole number from 0 to {count - 1}"
        raise InputError(f"An action is {expected}, but got {action}.")

    def _observation(self, agent: int) -> Array:
        return self._stepper.senses[agent].clip(-self.world.sense_limit, self.world.sense_limit)

    def _terminated(self, agent: int) -> bool:
        return bool(self._ending & TERMINATED or not self._stepper.living[agent])

    def _truncated(self, agent: int) -> bool:
        return bool(self._ending) and not self._terminated(agent)

    def _info(self, agent: int) -> dict[str, Any]:
        return {name: float(self._stepper.results[agent][name]) for name in self.world.metrics}


class Env(_Episodes, gymnasium.Env[Any, Any]):
    """A world with one agent: one of ours, or your own file. Further arguments are the world's settings."""

    def __init__(
        self, world: str | Path, *, preset: str | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(world, preset, render_mode, settings)
        if self.world.agents > 1:
            raise InputError(f"{world} has {self.world.agents} agents here. Use evolarium.gym.ParallelEnv.")
        self.observation_space, self.action_space = self._spaces()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin(self.np_random)
        return self._observation(0), self._info(0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        (reward,) = self._advance({0: action})
        return (
            self._observation(0),
            reward,
            bool(self._ending) and self._terminated(0),
            self._truncated(0),
            self._info(0),
        )


class ParallelEnv(_Episodes, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """A world with any number of agents, called `agent_0` and so on. The arguments are as for `Env`."""

    def __init__(
        self, world: str | Path, *, preset: str | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(world, preset, render_mode, settings)
        self._seats = {f"agent_{seat}": seat for seat in range(self.world.agents)}
        self.possible_agents, self.agents = list(self._seats), list[str]()
        self._own_spaces = {name: self._spaces() for name in self._seats}
        self._generator = np.random.default_rng()

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self._own_spaces[agent][0]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self._own_spaces[agent][1]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Array], dict[str, Any]]:
        self._generator = self._generator if seed is None else np.random.default_rng(seed)
        self._begin(self._generator)
        self.agents = list(self._seats)
        return self._each(self._observation), self._each(self._info)

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        for name in set(self.agents) - actions.keys():
            raise InputError(f"Every live agent needs an action, and {name} has none.")
        rewards = self._advance({self._seats[name]: actions[name] for name in self.agents})
        parts = self._observation, rewards.__getitem__, self._terminated, self._truncated, self._info
        answer = _, _, terminated, truncated, _ = tuple(map(self._each, parts))
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return answer

    def _each(self, read: Any) -> dict[str, Any]:
        return {name: read(self._seats[name]) for name in self.agents}


for _name, _kind in WORLDS.items():
    if not _kind.contest:  # which always has several agents
        gymnasium.register(f"evolarium/{_name.title()}-v0", "evolarium.gym:Env", kwargs={"world": _name})
