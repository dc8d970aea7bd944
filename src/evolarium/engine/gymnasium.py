"""Plays a Gymnasium environment: its own Python steps, with a compiled brain."""

import logging
import math
import weakref
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env

from evolarium.brains.base import Policy
from evolarium.core.generators import GlobalGenerators, seed_globals
from evolarium.core.scores import Scores
from evolarium.core.trajectories import note
from evolarium.core.types import Array, Record
from evolarium.engine.acting import NOT_FINITE, Acting, Mind
from evolarium.engine.base import Batch, ReplayEngine, episode_seed, stride_in_python
from evolarium.worlds.user.cycles import CycleFinder
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.masks import mask_reader
from evolarium.worlds.user.repeatability import WARM_UP, Cause, Trace, diagnose
from evolarium.worlds.user.spaces import as_reward, converter, flattener, refuse_senses

log = logging.getLogger(__name__)

_FIRST_CHECK = 100  # episodes played
_CHECK_GROWTH = 1.5  # so a million episodes take 23 checks


class _Episode(NamedTuple):
    row: Array
    """The genome, as the brain reads it."""
    seed: int

    @classmethod
    def of(cls, row: Array, key: np.uint64, trial: int) -> "_Episode":
        return cls(row, episode_seed(key, trial))


class _Outcome(NamedTuple):
    total: float
    steps: int
    skipped: int = 0
    """Those of the steps that were not played, since they only went round a cycle."""

    def agrees_with(self, other: "_Outcome") -> bool:
        return np.array_equal(self[:2], other[:2], equal_nan=True)


class EnvironmentEngine(ReplayEngine):
    """It keeps one copy of the environment, and now and then checks that a new copy would give the same score."""

    def __init__(self, world: Environment, policy: Policy) -> None:
        super().__init__()
        self._world = world
        self._policy = policy
        self._body = world.body()
        self._env: Env[Any, Any] | None = None
        self._played = 0
        self._next_check = _FIRST_CHECK
        self._copies = world.copies
        self._skips_cycles = bool(world.cycles_until) and not (policy.remembers or policy.blind)
        self._acting = Acting(policy, self._body).prepare()

    def play(self, batch: Batch) -> Scores:
        rows = self._policy.rows(batch.teams[0])
        results = np.zeros((len(batch.lineups), len(batch.trials), 1, 3))
        seats = np.broadcast_to(batch.lineups[..., 0], results.shape[:2])
        trajectories = batch.blank_trajectories(len(self._body.senses))
        skips_cycles = self._skips_cycles and not batch.reporting
        steps = 0
        with self._world.running():
            for number, (lineup, trial) in enumerate(np.ndindex(seats.shape), 1):
                episode = _Episode.of(rows[seats[lineup, trial]], batch.key, int(batch.trials[trial]))
                with self._copy() as env:
                    trajectory = trajectories[number - 1] if batch.moments else None
                    outcome = self._outcome(env, episode, trajectory, skips_cycles=skips_cycles)
                    self._played += 1
                    is_due = self._played >= self._next_check or (batch.reporting and number == seats.size)
                    if is_due and self._copies == "checked" and not self._holds(env, episode, outcome):
                        return self.play(batch)
                results[lineup, trial] = outcome.total, outcome.total, outcome.steps
                steps += outcome.steps - outcome.skipped
        return Scores(results, self._world.score_columns(), steps, trajectories=batch.by_lineup(trajectories))

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        lane = _lane()
        seen = []
        with self._world.running(), self._copy() as env:
            for _, steps, _ in self._steps(env, lane, self._only_episode(batch), shown=True):
                if lane.playing and steps % stride_in_python(stride) == 0:
                    seen.append(lane.senses.copy())
        return np.concatenate(seen), steps

    def replay(self, batch: Batch) -> Generator[Record, int | None, None]:
        lane = _lane()
        generators = GlobalGenerators()
        with self._world.running(generators):
            env = self._world.make(drawn=True)
        with closing(env):
            steps = self._steps(env, lane, self._only_episode(batch), shown=True)
            while lane.playing:
                with self._world.running(generators):
                    total, lane.ticks, _ = next(steps)
                lane.state = env, total, lane.ticks
                yield lane

    def close(self) -> None:
        if self._env is not None:
            self._env = None
            self._close()

    def _copy(self) -> AbstractContextManager[Env[Any, Any]]:
        """The copy of the environment in which to play one episode."""
        if self._copies == "fresh":
            return closing(self._world.make())
        if self._env is None:
            self._env = self._world.make()
            self._close = weakref.finalize(self, self._env.close)  # nobody closes a worker's engine
        return nullcontext(self._env)

    def _holds(self, used: Env[Any, Any], episode: _Episode, outcome: _Outcome) -> bool:
        """Whether a new copy gives the same outcome. If not, it changes how episodes are played from now on.

        Some state shows only after many episodes, or after good ones, and so escapes the check before the run.
        """
        self._next_check = max(math.ceil(self._played * _CHECK_GROWTH), _FIRST_CHECK)
        with closing(self._world.make()) as new:
            in_full = self._outcome(new, episode)
        if in_full.agrees_with(outcome):
            return True
        if outcome.skipped:
            self._skips_cycles = False
            log.warning(
                "A cycle in %s did not last, so episodes are now played in full. For a run that can be repeated, set "
                "world.cycles_until to 0.",
                self._world.origin.name,
            )
            return False
        cause = diagnose(self._world, used, lambda env: [self._trace(env, episode) for _ in range(WARM_UP + 1)])
        self._copies = "unchecked" if cause is Cause.LUCK else "fresh"
        log.warning(
            "The same brain and seed scored differently in a new copy of %s, so this run cannot be repeated.%s",
            self._world.origin.name,
            "" if cause is Cause.LUCK else " For a run that can, set world.copies to fresh.",
        )
        return False

    def _only_episode(self, batch: Batch) -> _Episode:
        return _Episode.of(self._policy.rows(batch.teams[0])[batch.lineups.item()], batch.key, batch.trials[0])

    def _outcome(
        self, env: Env[Any, Any], episode: _Episode, trajectory: Array | None = None, *, skips_cycles: bool = False
    ) -> _Outcome:
        lane = _lane()
        cycles = CycleFinder() if skips_cycles else None
        for outcome in self._steps(env, lane, episode, shown=trajectory is not None, cycles=cycles):
            if trajectory is not None and lane.playing:
                note(trajectory, outcome.steps, lane.senses)
        return outcome

    def _trace(self, env: Env[Any, Any], episode: _Episode) -> Trace:
        lane = _lane()
        return np.array([np.append(lane.senses, each.total) for each in self._steps(env, lane, episode, shown=True)])

    def _steps(
        self, env: Env[Any, Any], lane: Any, episode: _Episode, shown: bool = False, cycles: CycleFinder | None = None
    ) -> Iterator[_Outcome]:
        """The return and the steps so far: before each step if it is `shown`, and at the end."""
        world = self._world
        row, seed = episode
        mind = Mind(self._acting, row)
        senses = mind.senses
        lane.senses = senses[None]
        lane.memory = mind.memory[None]
        lane.allowed = allowed = mind.allowed
        lane.actions = actions = mind.actions
        flat = flattener(env.observation_space, world.ignored)
        native = converter(env.action_space, self._body)
        read_mask = mask_reader(env, world.mask, self._body) if self._body.masked else None
        total = 0.0
        steps = 0
        reward = 0.0
        end_of_cycles = min(world.cycles_until, world.time_limit)
        playing = True
        seed_globals(seed)
        observation, info = env.reset(seed=seed)
        while playing:
            senses[...] = flat(observation)
            if cycles and 0 < steps < end_of_cycles and cycles.is_in_a_cycle(senses, reward):
                lane.playing = False
                for reward in cycles.rewards_until(end_of_cycles)[steps:]:
                    total += reward
                yield _Outcome(total, end_of_cycles, skipped=end_of_cycles - steps)
                return
            if read_mask:
                allowed[:] = read_mask(observation, info)
            last = mind.think()
            if last == NOT_FINITE:
                refuse_senses(world.origin.name, env.observation_space, world.ignored, flat(observation), steps)
            self._heartbeat()
            if shown:
                yield _Outcome(total, steps)
            observation, given, terminated, truncated, info = env.step(native(actions[0]))
            reward = as_reward(given)
            total += reward
            steps += 1
            playing = not (terminated or truncated or last)
        lane.playing = False
        yield _Outcome(total, steps)


def _lane() -> SimpleNamespace:
    """What a replay reads of an episode. Playing it adds the brain's arrays."""
    return SimpleNamespace(playing=True, acting=[True])
