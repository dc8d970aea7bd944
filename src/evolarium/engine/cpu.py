"""Plays a compiled world on this machine's processor."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.errors import InputError
from evolarium.core.scores import SavedStates, Scores
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, ReplayEngine, trial_numbers
from evolarium.engine.rollout import Job, Play, as_table, episode_loop, result_type, typed
from evolarium.engine.uncompiled import Advance, compare, copied, traced, uncompiled
from evolarium.engine.workspace import Layout, workspace_type
from evolarium.jit.atomics import exchange
from evolarium.jit.checked import loops
from evolarium.jit.device import Device
from evolarium.jit.threads import LINE, Pace, Task
from evolarium.worlds.base import World
from evolarium.worlds.user.base import UserProblem
from evolarium.worlds.user.file import FileWorld

_PIECE_STEPS, _PIECE_GENES = 1000, 1_000_000  # a piece of work has at most so many steps, and reads so many genes
_FEW_EPISODES = 8  # for each worker


class CpuEngine(ReplayEngine):
    """A world fused with its brains into one kernel. Uncompiled, it plays one episode at a time in plain Python."""

    def __init__(
        self, world: World, policies: Sequence[Policy], device: Device | None = None, *, compiled: bool = True
    ) -> None:
        super().__init__()
        compiled = compiled and world.compilable
        self._policies, self._device = policies, device or Device()
        self._agents, self._state_type, self._columns = world.agents, world.state_type(), world.score_columns()
        self._layout = layout = Layout.for_a_processor(world, policies) if compiled else Layout()
        self._result_type = result_type(world)
        self._none_saved = typed(SavedStates.empty(0, self._state_type.itemsize), self._state_type)
        self._workspace_type = workspace_type(world, policies, layout, margin=LINE)
        steps = min(_PIECE_STEPS, _PIECE_GENES // max(policy.space.length for policy in policies))
        self._ticks, self._pace = max(1, steps // (layout.lanes * world.agents)), Pace(seconds=1.0)
        work = _taking_turns(episode_loop(world, policies, layout))
        self._uncompiled = uncompiled(partial(work, 0))
        self._task = Task(work, f"{type(world).__name__} and its brain") if compiled else None
        self._advance = self._task or self._uncompiled
        if self._task:  # now, while no clock is running
            none = Batch.none(world, policies)
            self._device.threads.prepare()
            test = partial(self._compare, world, none) if isinstance(world, UserProblem) else None
            try:
                self._task.prepare(self._workspaces(1), self._job(none), 0, test=test)
            except Exception as error:
                if isinstance(world, FileWorld):
                    uncompiled(world.explain)(error)
                raise

    def play(self, batch: Batch) -> Scores:
        saved, episodes = batch.starts.copy() if batch.starts else None, batch.episodes
        workers = self._pace.workers(episodes, self._device.threads)
        # Where a few long episodes do not divide evenly among the workers, they take turns.
        extra = episodes % workers if self._layout.lanes == 1 and episodes < _FEW_EPISODES * workers else 0
        workspaces, job = self._workspaces(workers + extra), self._job(batch, saved, workers)
        with loops.watched_by(self._heartbeat):
            self._explained(partial(self._finish, workspaces, job), workspaces, job)
        return Scores(as_table(job.results, job.trials), self._columns, sum(workspaces["steps"].tolist()), saved)

    def replay(self, batch: Batch) -> Generator[Record, None, None]:
        workspaces, job, more = self._workspaces(1), self._job(batch), True
        while more:
            more = self._explained(partial(self._advance, workspaces, job, 1), workspaces, job)
            yield workspaces["lanes"][0, 0]

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        workspaces, job, moments = self._workspaces(1), self._job(batch), list[list[Array]]()
        seen = [workspaces["lanes"][name][0, 0] for name in ("senses", "acting", "allowed")]

        def play() -> None:
            while self._advance(workspaces, job, stride if moments else 1):
                moments.append([part.copy() for part in seen])
                self._heartbeat()

        with loops.watched_by(self._heartbeat):
            self._explained(play, workspaces, job)
        senses, acting, allowed = map(np.array, zip(*moments, strict=True))
        return senses[acting[..., None] & allowed if senses.ndim > 3 else acting], int(workspaces["steps"][0])

    def _finish(self, workspaces: Array, job: Job) -> None:
        if self._task:
            threads, arguments = self._device.threads, (workspaces, job, self._ticks)
            seconds = threads.run(self._task.post, arguments, job.workers, self._heartbeat)
            self._pace.note(len(job.results), job.workers, seconds)
        else:
            while self._uncompiled(workspaces, job, 1):
                self._heartbeat()

    def _job(self, batch: Batch, saved: SavedStates | None = None, workers: int = 1) -> Job:
        (level, teams, lineups, key, trials, *_), episodes = batch, batch.episodes
        decoded = tuple(policy.rows(team, self._device) for policy, team in zip(self._policies, teams, strict=True))
        results, unclaimed = np.zeros((episodes, self._agents), self._result_type), np.zeros(1, np.int64)
        chunk = min(max(episodes // (64 * workers), 1), 64)
        if self._layout.lineups < self._layout.lanes:  # one line-up's trials should meet in the lanes
            together = min(len(trials), self._layout.lanes, max(episodes // (4 * workers), 1))
            chunk = -(-chunk // together) * together
        saved = typed(saved, self._state_type) if saved else self._none_saved
        return Job(
            level,
            decoded,
            lineups,
            key,
            trial_numbers(trials),
            len(trials),
            results,
            unclaimed,
            chunk,
            workers,
            saved,
            *batch.exploration,
        )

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
        """Play each up to where it was. The tick that then fails is played uncompiled."""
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
        teams = [np.zeros((1, team.shape[1]), team.dtype) for team in none.teams]
        batch = none._replace(teams=teams, lineups=np.zeros((1, 1, self._agents), np.int64), trials=range(32))
        compare(compiled, self._uncompiled, self._workspaces(1), self._job(batch), world.body())


def _taking_turns(play: Play) -> Callable[[int, Array, Job, int], bool]:
    """A worker keeps to its own workspace, unless there are more of those than workers. A finished one stays taken."""

    def work(worker: int, workspaces: Array, job: Job, ticks: int) -> bool:
        count, own = len(workspaces), workspaces[worker]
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
