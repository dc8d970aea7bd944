"""Plays a Gymnasium environment: its own Python steps, with a compiled brain."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from evolarium.brains.base import Policy
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, Engine, Outcome
from evolarium.jit import Kernel
from evolarium.jit.random import derive
from evolarium.worlds.user.environment import Environment

_STEPS_A_HEARTBEAT = 200


class EnvironmentEngine(Engine):
    def __init__(self, world: Environment, policy: Policy) -> None:
        super().__init__()
        self._world, self._policy = world, policy
        lane, nobody = self._lane(), policy.decode(np.zeros((1, policy.space.length), policy.space.dtype))
        self._act = Kernel(policy.act, "the brain").prepare(nobody[0], lane.memory[0], lane.senses[0], lane.actions, 0)

    @cached_property
    def _env(self) -> Env[Any, Any]:
        return self._world.make()

    def play(self, games: Batch) -> Outcome:
        _, teams, lineups, key, rounds, *_ = games
        rows, results = self._policy.decode(teams[0]), np.zeros((len(lineups), len(rounds), 1, 3))
        seats = np.broadcast_to(lineups[..., 0], results.shape[:2])
        for place in np.ndindex(seats.shape):
            lane = self._lane()
            for total, steps in self._episode(self._env, lane, rows[seats[place]], key, rounds[place[1]]):
                self._heartbeat()
                results[place] = total, total, steps
        return Outcome(results, int(results[..., 2].sum()))

    def replay(self, games: Batch) -> Iterator[Record]:
        drawn = "rgb_array" in self._env.metadata.get("render_modes", ())
        lane, row = self._lane(), self._policy.decode(games.teams[0])[games.lineups.item()]
        with closing(self._world.make(**({"render_mode": "rgb_array"} if drawn else {}))) as env:
            for total, steps in self._episode(env, lane, row, games.key, games.rounds[0], every=1):
                lane.state = env, total, steps
                yield lane

    def _lane(self) -> SimpleNamespace:
        body = self._world.body()
        senses, memory = (np.zeros((1, length), np.float32) for length in (len(body.senses), self._policy.memory))
        return SimpleNamespace(playing=True, senses=senses, memory=memory, actions=np.zeros(1, body.action_type))

    def _episode(
        self, env: Env[Any, Any], lane: Any, row: Array, key: np.uint64, round_: int, every: int = _STEPS_A_HEARTBEAT
    ) -> Iterator[tuple[float, int]]:
        """The return and the steps so far: at the start, every so many steps and at the end."""
        act, senses, memory, actions = self._act, lane.senses[0], lane.memory[0], lane.actions
        flat, native = _flattener(env.observation_space), _converter(env.action_space)
        total, steps = 0.0, 0
        with self._world.blamed():
            observation, _ = env.reset(seed=derive(key, round_) >> 32)  # many simulators take only 32 bits
            while lane.playing:
                senses[:] = flat(observation)
                last = act(row, memory, senses, actions, 0)
                if steps % every == 0:
                    yield total, steps
                observation, reward, terminated, truncated, _ = env.step(native(actions[0]))
                total, steps = total + _number(reward), steps + 1
                lane.playing = not (terminated or truncated or last)
        yield total, steps


def _number(reward: Any) -> float:
    return reward.item() if isinstance(reward, np.ndarray) else float("nan" if reward is None else reward)


def _flattener(space: Any) -> Callable[[Any], Any]:
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        return np.asarray
    return partial(spaces.flatten, space)


def _converter(space: Any) -> Callable[[Any], Any]:
    """From a brain's action to the environment's own type."""
    if isinstance(space, spaces.Discrete):
        return int
    if space.dtype.kind != "f":
        return lambda action: np.rint(action).astype(space.dtype).reshape(space.shape)
    if space.dtype == np.float32:
        return lambda action: action.reshape(space.shape).copy()
    return lambda action: action.astype(space.dtype).reshape(space.shape).clip(space.low, space.high)
