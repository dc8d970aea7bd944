"""Shares a world's episodes among threads. The kernel releases the GIL, so they run on all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from evolarium.brains.brain import Policy
from evolarium.engine.episodes import Job, episode_loop, lane_type, result_type
from evolarium.errors import InputError
from evolarium.kernels import Kernel
from evolarium.kernels.types import Array, Record
from evolarium.trips import Trips
from evolarium.worlds.world import World

MAX_WORKERS = 1024

_MOST_LANES = 8
_FAST_MEMORY = 32 * 1024  # bytes: lanes pay only while all their weights stay in the first-level cache
_GENES_A_SLICE = 200_000_000  # about 20 ms of work, after which Python gets a say
_STEP_IN_GENES = 100  # what a world's own step costs, roughly
_WORTH_A_THREAD = 1_000_000  # genes: about the time that it takes to wake one


class Outcome(NamedTuple):
    results: Array
    """(line-ups, rounds, agents, 1 + metrics): fitness, then each metric."""
    steps: int


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Engine:
    """A world fused with one brain for each team. Results do not depend on `workers`."""

    def __init__(self, world: World, policies: Sequence[Policy], workers: int | None = None) -> None:
        self.workers = available_cores() if workers is None else workers
        if not 1 <= self.workers <= MAX_WORKERS:
            raise InputError(f"workers should be from 1 to {MAX_WORKERS}, but got {workers}.")
        self._pulse: Callable[[], None] = lambda: None
        self._policies = policies
        self._agents, self._columns, self._state_type = world.agents, 1 + len(world.metrics), world.state_type()
        self._lane_type, self._result_type = lane_type(world, policies), result_type(world)
        genes = max(policy.space.length for policy in policies)
        self._lanes = 1 if world.agents > 1 else min(max(_FAST_MEMORY // (4 * genes), 1), _MOST_LANES)
        self._step_cost = genes + _STEP_IN_GENES
        self._ticks = max(1, _GENES_A_SLICE // (self._step_cost * self._lanes * world.agents))
        self._episode_cost = float("inf")
        self._threads = ThreadPoolExecutor(max(1, self.workers - 1))
        self._kernel = Kernel(episode_loop(world, policies, self._lanes), f"{type(world).__name__} and its brain")
        self._no_trips = self._typed(Trips.empty(0, self._state_type.itemsize))
        nobody = [np.zeros((0, policy.space.length), policy.space.dtype) for policy in policies]
        job = self._job(world.level(), nobody, np.zeros((0, 1, world.agents), np.int64), np.uint64(0), range(1))
        self._kernel.prepare(*self._fresh_lanes(), job, 0)  # now, while no clock is running

    def play(
        self,
        level: Any,
        teams: Sequence[Array],
        lineups: Array,
        key: np.uint64,
        rounds: range,
        trips: Trips | None = None,
    ) -> Outcome:
        """Have each line-up play each round. The arguments are as in `Job`, but `teams` holds plain genomes."""
        job = self._job(level, teams, lineups, key, rounds, trips)
        episodes = len(job.results)
        helpers = int(min(self.workers - 1, episodes - 1, episodes * self._episode_cost / _WORTH_A_THREAD))
        steps = self._share(job, helpers) if helpers else self._work(job, self._pulse)
        self._episode_cost = steps * self._step_cost / episodes
        return Outcome(np.ndarray((len(lineups), len(rounds), self._agents, self._columns), buffer=job.results), steps)

    def replay(
        self, level: Any, teams: Sequence[Array], lineup: Array, key: np.uint64, round_: int
    ) -> Iterator[Record]:
        """The lane of one episode, at its start and after each tick. The record is reused, so copy from it."""
        job = self._job(level, teams, lineup[None, None], key, range(round_, round_ + 1))
        lanes, claim = self._fresh_lanes()
        finished = False
        while not finished:
            _, finished = self._kernel(lanes, claim, job, 1)
            yield lanes[0]

    @contextmanager
    def watched_by(self, pulse: Callable[[], None]) -> Iterator[None]:
        """Call `pulse` many times a second while playing. It may raise to abandon the episodes."""
        before, self._pulse = self._pulse, pulse
        try:
            yield
        finally:
            self._pulse = before

    def _job(
        self,
        level: Any,
        teams: Sequence[Array],
        lineups: Array,
        key: np.uint64,
        rounds: range,
        trips: Trips | None = None,
    ) -> Job:
        episodes = len(lineups) * len(rounds)
        expressed = tuple(policy.express(genomes) for policy, genomes in zip(self._policies, teams, strict=True))
        results = np.zeros((episodes, self._agents), self._result_type)
        batch = min(max(episodes // (64 * self.workers), 1), 64)
        trips = self._typed(trips) if trips else self._no_trips
        return Job(
            level, expressed, lineups, key, rounds.start, len(rounds), results, np.zeros(1, np.int64), batch, trips
        )

    def _typed(self, trips: Trips) -> Trips:
        return Trips(np.ndarray(len(trips.states), self._state_type, trips.states), *trips[1:])

    def _fresh_lanes(self) -> tuple[Array, Array]:
        return np.zeros(self._lanes, self._lane_type), np.zeros(2, np.int64)

    def _share(self, job: Job, helpers: int) -> int:
        abandoned = Event()

        def give_up_if_abandoned() -> None:
            if abandoned.is_set():
                raise InterruptedError

        shares = [self._threads.submit(self._work, job, give_up_if_abandoned) for _ in range(helpers)]
        try:
            steps = self._work(job, self._pulse)
            while wait(shares, timeout=0.05).not_done:
                self._pulse()
            return steps + sum(share.result() for share in shares)
        finally:
            abandoned.set()

    def _work(self, job: Job, pulse: Callable[[], None]) -> int:
        lanes, claim = self._fresh_lanes()
        total = 0
        while True:
            steps, finished = self._kernel(lanes, claim, job, self._ticks)
            total += steps
            if finished:
                return total
            pulse()
