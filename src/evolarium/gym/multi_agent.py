"""PettingZoo's two interfaces."""

from itertools import compress
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

from evolarium.core.errors import InputError
from evolarium.gym.actions import action_space
from evolarium.gym.episodes import Episodes
from evolarium.worlds.lookup import Code
from evolarium.worlds.user.base import UserProblem

_TRIAL_STEPS = 2000  # of random play, to see whether a world's agents come back to life


class _Agents(Episodes):
    """A world's agents by name: `agent_0` and so on."""

    def __init__(
        self, world: Code, *, preset: str | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(world, preset, render_mode, settings)
        self._seats = {f"agent_{seat}": seat for seat in range(self.world.agents)}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {name: self._observation_space() for name in self._seats}
        self.action_spaces = {
            name: action_space(self._body, self._stepper.allowed[seat]) for name, seat in self._seats.items()
        }
        self._generator = np.random.default_rng()
        self._deaths_are_final = not isinstance(self.world, UserProblem) or self._dead_stay_dead()

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def _observation_space(self) -> gymnasium.Space[Any]:
        if not self._body.masked:
            return self._senses_space()
        mask = gymnasium.spaces.Box(0, 1, (len(self._body.actions),), np.int8)
        return gymnasium.spaces.Dict({"observation": self._senses_space(), "action_mask": mask})

    def _dead_stay_dead(self) -> bool:
        """Whether random play sees agents die, and none come back. A world may also use `alive` for turns."""
        stepper = self._stepper
        generator = np.random.default_rng(0)
        space = action_space(self._body)
        space.seed(0)
        steps = 0
        died = False
        while steps < _TRIAL_STEPS:
            if self._ending:
                self._begin(generator)
            dead = ~stepper.living
            seats = np.flatnonzero(stepper.acting).tolist()
            for seat in seats:
                self._choose(seat, space.sample(stepper.allowed[seat] if self._body.masked else None))
            self._ending = stepper.step()
            if (dead & stepper.living).any():
                return False
            steps += len(seats) or 1
            died = died or not stepper.living.all()
        return died

    def _start(self, seed: int | None) -> None:
        if seed is not None:
            self._generator = np.random.default_rng(seed)
        self._begin(self._generator)
        self.agents = list(self._seats)

    def _take(self, agent: str, action: Any) -> None:
        try:
            self._choose(self._seats[agent], action)
        except InputError as error:
            raise InputError(f"{agent}: {error}") from None

    def _acting(self) -> list[str]:
        acting = [] if self._ending else list(compress(self._seats, self._stepper.acting.tolist()))
        for name in set(acting).difference(self.agents):
            raise InputError(f"{name} is alive again, after it was terminated. For a pause, use legal and not alive.")
        return acting

    def _observation(self, seat: int) -> Any:
        senses = self._senses(seat)
        return {"observation": senses, "action_mask": self._mask(seat)} if self._body.masked else senses

    def _each(self, read: Any) -> dict[str, Any]:
        """What `read` gives for the seat of each agent that is still in the episode."""
        return {name: read(self._seats[name]) for name in self.agents}

    def _each_reward(self) -> dict[str, float]:
        return self._each(self._rewards().__getitem__)


class ParallelEnv(_Agents, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """A world with any number of agents, a tick in each step. The arguments are as for `Env`.

    An agent that waits stays in `agents`. Its action may be left out, and is ignored.
    """

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        self._start(seed)
        return self._each(self._observation), self._each(self._metrics)

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        self._require(self.agents)
        for name in self._acting():
            if name not in actions:
                raise InputError(f"Every agent that may act needs an action, and {name} has none.")
            self._take(name, actions[name])
        self._tick()
        terminated = self._each(self._terminated)
        truncated = self._each(self._truncated)
        answer = self._each(self._observation), self._each_reward(), terminated, truncated, self._each(self._metrics)
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return answer


class AECEnv(_Agents, pettingzoo.AECEnv):  # type: ignore[misc]
    """A world with any number of agents, one of which acts in each step. The arguments are as for `Env`.

    Those that act in the same tick are asked in turn, and then the tick is stepped. One that waits is not asked.
    """

    agent_selection: str
    _turns: list[str]
    """Those who have yet to act in this tick."""

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._start(seed)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._skip_agent_selection = None
        self._next_turns()
        if not self._turns:  # PettingZoo expects no reward before a first turn, so otherwise the first tick gives it
            self._reward()

    def observe(self, agent: str) -> Any:
        return self._observation(self._seats[agent])

    def step(self, action: Any) -> None:
        self._require(self.agents)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._take(agent, action)
        self._cumulative_rewards[agent] = 0.0
        self._clear_rewards()
        if len(self._turns) > 1:
            self._turns.pop(0)
            self.agent_selection = self._turns[0]
        else:
            self._tick()
            self._next_turns()
            self._reward()

    def close(self) -> None:
        """There is nothing to release, but PettingZoo asks for this of whatever renders."""

    def _next_turns(self) -> None:
        """Pass the ticks in which all wait. Agents whose episode has ended are asked first, as PettingZoo has it."""
        while not (self._ending or self._acting() or all(self._each(self._terminated).values())):
            self._tick()
        self.terminations = self._each(self._terminated)
        self.truncations = self._each(self._truncated)
        self.infos = self._each(self._metrics)
        self._turns = self._acting()
        self.agent_selection = (self._turns or self.agents)[0]
        self._deads_step_first()

    def _reward(self) -> None:
        self.rewards = self._each_reward()
        self._accumulate_rewards()
