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
from evolarium.kernels.types import Array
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
        self._agents = world.agents
        self._lane_type, self._result_type = lane_type(world, policies), result_type(world)
        genes = max(policy.space.length for policy in policies)
        self._lanes = 1 if world.agents > 1 else min(max(_FAST_MEMORY // (4 * genes), 1), _MOST_LANES)
        self._step_cost = genes + _STEP_IN_GENES
        self._ticks = max(1, _GENES_A_SLICE // (self._step_cost * self._lanes * world.agents))
        self._episode_cost = float("inf")
        self._threads = ThreadPoolExecutor(max(1, self.workers - 1))
        self._kernel = Kernel(episode_loop(world, policies, self._lanes), f"{type(world).__name__} and its brain")
        # A job with no episodes compiles the kernel, so that no clock is running when that happens.
        nobody = [np.zeros((0, policy.space.length), policy.space.dtype) for policy in policies]
        self._work(self._job(world.level(), nobody, np.zeros((0, world.agents), np.int64), np.uint64(0), range(1)))

    def play(self, level: Any, teams: Sequence[Array], lineups: Array, key: np.uint64, rounds: range) -> Outcome:
        """Have each line-up play each round. The arguments are as in `Job`, but `teams` holds plain genomes."""
        job = self._job(level, teams, lineups, key, rounds)
        episodes = len(job.results)
        helpers = int(min(self.workers - 1, episodes - 1, episodes * self._episode_cost / _WORTH_A_THREAD))
        steps = self._share(job, helpers) if helpers else self._work(job, self._pulse)
        self._episode_cost = steps * self._step_cost / episodes
        return Outcome(job.results.view(np.float64).reshape(len(lineups), len(rounds), self._agents, -1), steps)

    @contextmanager
    def watched_by(self, pulse: Callable[[], None]) -> Iterator[None]:
        """Call `pulse` many times a second while playing. It may raise to abandon the episodes."""
        before, self._pulse = self._pulse, pulse
        try:
            yield
        finally:
            self._pulse = before

    def _job(self, level: Any, teams: Sequence[Array], lineups: Array, key: np.uint64, rounds: range) -> Job:
        episodes = len(lineups) * len(rounds)
        expressed = tuple(policy.express(genomes) for policy, genomes in zip(self._policies, teams, strict=True))
        results = np.zeros((episodes, self._agents), self._result_type)
        batch = min(max(episodes // (64 * self.workers), 1), 64)
        return Job(level, expressed, lineups, key, rounds.start, len(rounds), results, np.zeros(1, np.int64), batch)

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

    def _work(self, job: Job, pulse: Callable[[], None] = lambda: None) -> int:
        lanes, claim = np.zeros(self._lanes, self._lane_type), np.zeros(2, np.int64)
        total = 0
        while True:
            steps, finished = self._kernel(lanes, claim, job, self._ticks)
            total += steps
            if finished:
                return total
            pulse()
