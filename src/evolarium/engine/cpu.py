"""Plays a compiled world on this machine's processor."""

import math
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, ReplayEngine
from evolarium.engine.rollout import Job, JobMaker, Play, as_table, episode_loop
from evolarium.engine.uncompiled import Advance, compare, copied, traced, uncompiled
from evolarium.engine.workspace import Layout, sensed_rows, workspace_type
from evolarium.jit.atomics import exchange
from evolarium.jit.checked import loops
from evolarium.jit.device import Device
from evolarium.jit.threads import LINE, Pace, Task
from evolarium.worlds.base import World

# A worker returns to Python after each piece of work, so that it can be interrupted.
_PIECE_STEPS = 1000  # the most steps in a piece
_PIECE_GENES = 1_000_000  # and the most genes that its brains read
_FEW_EPISODES = 8  # for each worker
_CHUNKS_PER_WORKER = 64  # a worker claims episodes a chunk at a time; many chunks let all finish together
_LEAST_CHUNKS_PER_WORKER = 4
_LARGEST_CHUNK = 64
_COMPARED_TRIALS = 32


class CpuEngine(ReplayEngine):
    """A world fused with its brains into one kernel. Uncompiled, it plays one episode at a time in plain Python."""

    def __init__(
        self, world: World, policies: Sequence[Policy], device: Device | None = None, *, compiled: bool = True
    ) -> None:
        super().__init__()
        self._policies = policies
        self._device = device or Device()
        self._agents = world.agents
        self._columns = world.score_columns()
        layout = Layout.for_a_processor(world, policies) if compiled else Layout()
        self._layout = layout
        self._job = JobMaker(world, policies, self._device)
        self._workspace_type = workspace_type(world, policies, layout, margin=LINE)
        steps = min(_PIECE_STEPS, _PIECE_GENES // max(policy.space.length for policy in policies))
        self._ticks = max(1, steps // (layout.lanes * world.agents))
        self._pace = Pace(seconds=1.0)
        work = _taking_turns(episode_loop(world, policies, layout))
        self._uncompiled = uncompiled(partial(work, 0))
        self._task = Task(work, f"{type(world).__name__} and its brain") if compiled else None
        self._advance = self._task or self._uncompiled
        if self._task:  # now, while no clock is running
            none = Batch.none(world, policies)
            self._device.threads.prepare()
            test = partial(self._compare, world, none) if world.has_checked_rules else None
            with world.compiling():
                self._task.prepare(self._workspaces(1), self._job(none), 0, test=test)

    def play(self, batch: Batch) -> Scores:
        saved = batch.starts.copy() if batch.starts else None
        episodes = batch.episodes
        workers = self._pace.workers(episodes, self._device.threads)
        # Where a few long episodes do not divide evenly among the workers, they take turns.
        extra = episodes % workers if self._layout.lanes == 1 and episodes < _FEW_EPISODES * workers else 0
        workspaces = self._workspaces(workers + extra)
        job = self._job(batch, saved, workers=workers, chunk=self._chunk(batch, workers))
        with loops.watched_by(self._heartbeat):
            self._explained(partial(self._finish, workspaces, job), workspaces, job)
        steps = sum(workspaces["steps"].tolist())
        return Scores(as_table(job.results, job.trials), self._columns, steps, saved, batch.by_lineup(job.trajectories))

    def replay(self, batch: Batch) -> Generator[Record, int | None, None]:
        workspaces = self._workspaces(1)
        job = self._job(batch)
        lane = workspaces["lanes"][0, 0]
        ticks = 1
        more = True
        while more:
            more = self._explained(partial(self._advance, workspaces, job, ticks), workspaces, job)
            wanted = yield lane
            ticks = min(wanted or 1, self._ticks)

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        workspaces = self._workspaces(1)
        job = self._job(batch)
        lane = workspaces["lanes"][0, 0]
        views = lane["senses"], lane["acting"], lane["allowed"]  # finding a record's field is slow
        rows: list[Array] = []

        def play() -> None:
            arguments = workspaces, job, stride
            advance = self._task.bind(*arguments) if self._task else partial(self._uncompiled, *arguments)
            more = self._advance(workspaces, job, 1)
            while more:
                rows.append(sensed_rows(*views))
                self._heartbeat()
                more = advance()

        with loops.watched_by(self._heartbeat):
            self._explained(play, workspaces, job)
        return np.concatenate(rows), int(workspaces["steps"][0])

    def _finish(self, workspaces: Array, job: Job) -> None:
        if self._task:
            arguments = workspaces, job, self._ticks
            seconds = self._device.threads.run(self._task.post, arguments, job.workers, self._heartbeat)
            self._pace.note(len(job.results), job.workers, seconds)
        else:
            while self._uncompiled(workspaces, job, 1):
                self._heartbeat()

    def _chunk(self, batch: Batch, workers: int) -> int:
        """How many episodes a worker claims at a time."""
        episodes = batch.episodes
        chunk = min(max(episodes // (_CHUNKS_PER_WORKER * workers), 1), _LARGEST_CHUNK)
        if self._layout.lineups == self._layout.lanes:
            return chunk
        # One line-up's trials should meet in the lanes.
        together = min(len(batch.trials), self._layout.lanes, max(episodes // (_LEAST_CHUNKS_PER_WORKER * workers), 1))
        return math.ceil(chunk / together) * together

    def _workspaces(self, count: int) -> Array:
        return np.zeros(count, self._workspace_type)

    def _explained(self, playing: Callable[[], Any], workspaces: Array, job: Job) -> Any:
        try:
            return playing()
        except (InputError, InterruptedError):
            raise
        except Exception as error:
            stopped = workspaces[workspaces["taken"][:, 0] > 0]
            if suspects := [lane for workspace in stopped for lane in workspace.lanes if lane["playing"]]:
                raise traced(error, partial(self._fail_again, suspects, job)) from None
            raise

    def _fail_again(self, suspects: list[Record], job: Job) -> None:
        """Replay each episode that was under way up to where it was, and play the tick that fails uncompiled."""
        for suspect in suspects:
            episode = int(suspect.episode)
            alone = job._replace(results=job.results[: episode + 1], unclaimed=np.array([episode]), chunk=1, workers=1)
            again = self._workspaces(1), alone
            self._advance(*again, int(suspect.ticks))
            for _ in range(2):
                before = copied(*again)
                try:
                    self._advance(*again, 1)
                except Exception:
                    self._uncompiled(*before, 1)

    def _compare(self, world: World, none: Batch, compiled: Advance) -> None:
        teams = [policy.blank() for policy in self._policies]
        lineups = np.zeros((1, 1, self._agents), np.int64)
        batch = none._replace(teams=teams, lineups=lineups, trials=range(_COMPARED_TRIALS))
        compare(compiled, self._uncompiled, self._workspaces(1), self._job(batch), world.body())


def _taking_turns(play: Play) -> Callable[[int, Array, Job, int], bool]:
    """A worker keeps to its own workspace, unless there are more of those than workers. A finished one stays taken."""

    def work(worker: int, workspaces: Array, job: Job, ticks: int) -> bool:
        count = len(workspaces)
        own = workspaces[worker]
        shared = count > job.workers
        own.turn += shared
        for offset in range(count if shared else 1):
            workspace = workspaces[(worker + own.turn + offset) % count]
            if not exchange(workspace.taken, 0, 1):
                if play(workspace, job, ticks):
                    exchange(workspace.taken, 0, 0)
                    return True
                return shared
        return False

    return work
