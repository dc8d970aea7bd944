"""Plays a Gymnasium environment: its own Python steps, with a compiled brain."""

import weakref
from collections.abc import Generator, Iterator
from contextlib import closing
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import Env

from evolarium.brains.base import Policy
from evolarium.core.scores import Scores, as_numbers
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, ReplayEngine
from evolarium.jit import Kernel
from evolarium.jit.random import derive
from evolarium.worlds.user.environment import Environment, seed_globals
from evolarium.worlds.user.spaces import converter, flattener, mask_in

_NUMBERS = float, int, np.number


class EnvironmentEngine(ReplayEngine):
    def __init__(self, world: Environment, policy: Policy) -> None:
        super().__init__()
        self._world, self._policy, self._body = world, policy, world.body()
        self._env: Env[Any, Any] | None = None
        lane, nobody = self._lane(), policy.rows(np.zeros((1, policy.space.length), policy.space.dtype))
        self._act = Kernel(policy.act, "the brain").prepare(
            nobody[0], lane.memory[0], lane.senses[0], lane.allowed, lane.actions, 0
        )

    def play(self, batch: Batch) -> Scores:
        _, teams, lineups, key, trials, *_ = batch
        rows, results = self._policy.rows(teams[0]), np.zeros((len(lineups), len(trials), 1, 3))
        seats = np.broadcast_to(lineups[..., 0], results.shape[:2])
        with self._world.running():
            for place in np.ndindex(seats.shape):
                ((total, steps),) = self._episode(
                    self._own(), self._lane(), rows[seats[place]], key, int(trials[place[1]])
                )
                results[place] = total, total, steps
        scores = Scores(results, self._world.score_columns())
        scores.steps = int(scores["steps"].sum())
        return scores

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        lane, row = self._lane(), self._policy.rows(batch.teams[0])[batch.lineups.item()]
        seen = []
        with self._world.running():
            for _, steps in self._episode(self._own(), lane, row, batch.key, batch.trials[0], shown=True):
                if lane.playing and steps % (1 + stride // 6) == 0:  # here steps are dear, and rows are cheap
                    seen.append(lane.senses.copy())
        return np.concatenate(seen), steps

    def replay(self, batch: Batch) -> Generator[Record, None, None]:
        lane, row = self._lane(), self._policy.rows(batch.teams[0])[batch.lineups.item()]
        generators: list[Any] = []
        with self._world.running(generators):
            env = self._world.make(drawn=True)
        with closing(env):
            episode = self._episode(env, lane, row, batch.key, batch.trials[0], shown=True)
            while lane.playing:
                with self._world.running(generators):
                    lane.state = env, *next(episode)
                yield lane

    def close(self) -> None:
        if self._env is not None:
            self._env = None
            self._close()

    def _own(self) -> Env[Any, Any]:
        if self._env is None:
            self._env = self._world.make()
            self._close = weakref.finalize(self, self._env.close)  # nobody closes a worker's engine
        return self._env

    def _lane(self) -> SimpleNamespace:
        body = self._body
        senses, memory = (np.zeros((1, length), np.float32) for length in (len(body.senses), self._policy.memory))
        actions, allowed = np.zeros(1, body.action_type), np.ones(len(body.actions), np.bool_)
        return SimpleNamespace(
            playing=True, acting=[True], senses=senses, memory=memory, actions=actions, allowed=allowed
        )

    def _episode(
        self, env: Env[Any, Any], lane: Any, row: Array, key: np.uint64, trial: int, shown: bool = False
    ) -> Iterator[tuple[float, int]]:
        """The return and the steps so far: before each step if it is `shown`, and at the end."""
        act, senses, memory, actions = self._act, lane.senses[0], lane.memory[0], lane.actions
        body, allowed, masked = self._body, lane.allowed, self._body.masked
        flat, native = flattener(env.observation_space, self._world.ignored), converter(env.action_space, body)
        step, heartbeat, playing = env.step, self._heartbeat, True
        total, steps, seed = 0.0, 0, derive(key, trial) >> 32  # many simulators take only 32 bits
        seed_globals(seed)
        observation, info = env.reset(seed=seed)
        while playing:
            senses[...] = flat(observation)
            if masked:
                allowed[:] = mask_in(info, body)
            last = act(row, memory, senses, allowed, actions, 0)
            heartbeat()
            if shown:
                yield total, steps
            observation, reward, terminated, truncated, info = step(native(actions[0]))
            total, steps = total + (float(reward) if isinstance(reward, _NUMBERS) else _number(reward)), steps + 1
            playing = not (terminated or truncated or last)
        lane.playing = False
        yield total, steps


def _number(reward: Any) -> float:
    if (number := as_numbers(reward)) is None or number.size != 1:
        raise TypeError(f"a reward should be one number, but got {reward!r:.80}")
    return number.item()
