"""Plays a compiled world on this machine's processor."""

import operator
from collections.abc import Generator, Sequence
from functools import partial
from time import perf_counter

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.errors import InputError
from evolarium.core.scores import SavedStates, Scores
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, Heartbeat, ReplayEngine
from evolarium.engine.parallel.threads import ThreadPool
from evolarium.engine.rollout import Job, as_table, episode_loop, lane_type, result_type, typed
from evolarium.engine.uncompiled import Play, compare, copied, traced, uncompiled
from evolarium.jit import Kernel
from evolarium.jit.checked import loops
from evolarium.worlds.base import World
from evolarium.worlds.user.base import UserProblem
from evolarium.worlds.user.file import FileWorld

_MOST_LANES = 8
_FAST_MEMORY = 32 * 1024  # bytes: lanes pay only while all their weights stay in the first-level cache
_SLICE_SECONDS, _MOST_GROWTH = 0.02, 4  # after each slice of ticks, Python gets a say
_FIRST_SLICE_GENES = 1_000_000
_WORTH_A_THREAD = 1.5e-4  # seconds: about twice the time that it takes to wake one


class CpuEngine(ReplayEngine):
    """A world fused with its brains into one kernel. Uncompiled, it plays one episode at a time in plain Python."""

    def __init__(self, world: World, policies: Sequence[Policy], workers: int = 1, *, compiled: bool = True) -> None:
        super().__init__()
        self._decoders, self._threads = [policy.decode for policy in policies], ThreadPool(workers if compiled else 1)
        self._agents, self._state_type, self._columns = world.agents, world.state_type(), world.score_columns()
        self._lane_type, self._result_type = lane_type(world, policies), result_type(world)
        genes = max(policy.space.length for policy in policies)
        alone = world.agents > 1 or world.body().rated or not compiled  # those have work to overlap in one episode
        self._lanes = 1 if alone else min(max(_FAST_MEMORY // (4 * genes), 1), _MOST_LANES)
        self._episode_seconds, own = float("inf"), isinstance(world, UserProblem)
        self._ticks = 1 if own else 1 + _FIRST_SLICE_GENES // (genes * world.agents)  # a user's step may cost anything
        self._work = self._work_watching_loops if own else self._work_through
        loop = episode_loop(world, policies, self._lanes)
        self._uncompiled = self._kernel = uncompiled(loop)
        self._none_saved = typed(SavedStates.empty(0, self._state_type.itemsize), self._state_type)
        if compiled:  # now, while no clock is running
            kernel, none = Kernel(loop, f"{type(world).__name__} and its brain"), Batch.none(world, policies)
            test = partial(self._compare, world, none) if own else None
            try:
                self._kernel = kernel.prepare(*self._fresh_lanes(), self._job(none), 0, test=test)
            except Exception as error:
                if isinstance(world, FileWorld):
                    uncompiled(world.explain)(error)
                raise

    def play(self, batch: Batch) -> Scores:
        saved = batch.starts.copy() if batch.starts else None
        job = self._job(batch, saved)
        episodes = len(job.results)
        helpers = min(episodes - 1, episodes * self._episode_seconds / _WORTH_A_THREAD)
        busy: list[float] = []
        steps = self._threads.run(partial(self._work, job, busy), helpers, self._heartbeat)
        self._episode_seconds = sum(busy) / episodes
        return Scores(as_table(job.results, job.trials), self._columns, steps, saved)

    def replay(self, batch: Batch) -> Generator[Record, None, None]:
        job = self._job(batch)
        lanes, claim = self._fresh_lanes()
        finished = False
        while not finished:
            _, finished = self._advance(lanes, claim, job, 1)
            yield lanes[0]

    def _job(self, batch: Batch, saved: SavedStates | None = None) -> Job:
        (level, teams, lineups, key, trials, *_), episodes = batch, batch.episodes
        decoded = tuple(map(operator.call, self._decoders, teams))
        results, unclaimed = np.zeros((episodes, self._agents), self._result_type), np.zeros(1, np.int64)
        chunk = min(max(episodes // (64 * self._threads.size), 1), 64)
        saved = typed(saved, self._state_type) if saved else self._none_saved
        return Job(
            level,
            decoded,
            lineups,
            key,
            trials.start,
            len(trials),
            results,
            unclaimed,
            chunk,
            saved,
            *batch.exploration,
        )

    def _fresh_lanes(self) -> tuple[Array, Array]:
        return np.zeros(self._lanes, self._lane_type), np.zeros(2, np.int64)

    def _work_through(self, job: Job, busy: list[float], heartbeat: Heartbeat) -> int:
        """Returns its steps, and adds to `busy` the seconds that they took."""
        lanes, claim = self._fresh_lanes()
        total = 0
        while True:
            ticks, began = self._ticks, perf_counter()
            steps, finished = self._advance(lanes, claim, job, ticks)
            busy.append(seconds := perf_counter() - began)
            total += steps
            if finished:
                return total
            self._ticks = max(1, int(ticks * _SLICE_SECONDS / max(seconds, _SLICE_SECONDS / _MOST_GROWTH)))
            heartbeat()

    def _work_watching_loops(self, job: Job, busy: list[float], heartbeat: Heartbeat) -> int:
        with loops.watched_by(heartbeat):
            return self._work_through(job, busy, heartbeat)

    def _advance(self, lanes: Array, claim: Array, job: Job, ticks: int) -> tuple[int, bool]:
        try:
            return self._kernel(lanes, claim, job, ticks)
        except (InputError, InterruptedError):  # the second is a thread's heartbeat
            raise
        except Exception as error:
            raise traced(error, partial(self._fail_again, lanes, job)) from None

    def _fail_again(self, lanes: Array, job: Job) -> None:
        """Play each suspect up to where it was. The tick that then fails is played uncompiled."""
        for suspect in lanes[lanes["playing"]]:
            episode = int(suspect.episode)
            alone = job._replace(results=job.results[: episode + 1], unclaimed=np.array([episode]), chunk=1)
            again = *self._fresh_lanes(), alone
            self._kernel(*again, int(suspect.ticks))
            for _ in range(2):
                before = copied(*again)
                try:
                    self._kernel(*again, 1)
                except Exception:
                    self._uncompiled(*before, 1)

    def _compare(self, world: World, none: Batch, kernel: Play) -> None:
        teams = [np.zeros((1, team.shape[1]), team.dtype) for team in none.teams]
        batch = none._replace(teams=teams, lineups=np.zeros((1, 1, self._agents), np.int64), trials=range(32))
        compare(kernel, self._uncompiled, *self._fresh_lanes(), self._job(batch), world.body())
