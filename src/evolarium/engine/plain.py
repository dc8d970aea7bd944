"""Plays a world whose rules are plain Python: the same episode loop, uncompiled, with compiled brains."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.errors import at_line
from evolarium.core.generators import GlobalGenerators
from evolarium.core.scores import Scores
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, ReplayEngine
from evolarium.engine.rollout import JobMaker, as_table, episode_loop
from evolarium.engine.uncompiled import uncompiled
from evolarium.engine.watchdog import TICK, is_in_a_debugger, loops_around, users_lines, watched
from evolarium.engine.workspace import Layout, as_object, lane_type, sensed_rows, workspace_type
from evolarium.jit import Kernel
from evolarium.jit.checked import loops
from evolarium.jit.threads import Heartbeat
from evolarium.worlds.base import World

_ALL_TICKS = 2**62
_shared_ticks = ContextVar[list[int]]("ticks")
"""Within `under_one_watch`, it holds the count of the ticks that have begun."""


class _StuckError(Exception):
    """A tick has not ended."""


class PlainEngine(ReplayEngine):
    """It plays one episode at a time. Its lane is an ordinary object, which Python reads far quicker than a record."""

    def __init__(self, world: World, policies: Sequence[Policy]) -> None:
        super().__init__()
        self._world = world
        self._job = JobMaker(world, policies)
        self._lane_type = lane_type(world, policies, Layout())
        self._workspace_type = workspace_type(world, policies, Layout())
        brains = [self._with_a_compiled_act(policy) for policy in policies]
        self._loop = episode_loop(world, brains, Layout())

    def play(self, batch: Batch) -> Scores:
        workspace = self._workspace()
        job = self._job(batch)
        self._run(partial(self._loop, workspace, job, _ALL_TICKS), workspace, GlobalGenerators())
        table = as_table(job.results, job.trials)
        return Scores(table, self._world.score_columns(), workspace.steps, None, batch.by_lineup(job.trajectories))

    def replay(self, batch: Batch) -> Generator[Record, int | None, None]:
        workspace = self._workspace()
        tick = partial(self._loop, workspace, self._job(batch), 1)
        generators = GlobalGenerators()
        more = True
        while more:
            more = self._run(tick, workspace, generators)
            yield workspace.lanes[0]

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        workspace = self._workspace()
        job = self._job(batch)
        lane = workspace.lanes[0]
        rows: list[Array] = []

        def play() -> None:
            while self._loop(workspace, job, stride if rows else 1):
                rows.append(sensed_rows(lane.senses, lane.acting, lane.allowed))

        self._run(play, workspace, GlobalGenerators())
        return np.concatenate(rows), workspace.steps

    def _run(self, work: Callable[[], Any], workspace: Any, generators: GlobalGenerators) -> Any:
        lane = workspace.lanes[0]
        self._heartbeat()
        with generators.in_use():
            if ticks := _shared_ticks.get(None):
                ticks[0] += 1
                return uncompiled(work)()
            return unless_stuck(uncompiled(work), lambda: (lane.episode, lane.ticks), self._heartbeat)

    def _workspace(self) -> Any:
        workspace = as_object(self._workspace_type)
        workspace.lanes = [as_object(self._lane_type)]
        return workspace

    def _with_a_compiled_act(self, policy: Policy) -> Policy:
        if policy.script:
            return policy
        lane = as_object(self._lane_type)
        row = policy.rows(np.zeros((1, policy.space.length)))[0]
        act = Kernel(policy.act, "the brain").prepare(
            row, lane.memory[0], lane.senses[0], lane.allowed[0], lane.actions, 0
        )
        return policy._replace(act=act)


def under_one_watch(work: Callable[[], None]) -> None:
    """Do `work`, which plays single ticks of many replays. To start a watchdog for each would take longer than they."""
    ticks = [0]
    context = copy_context()
    context.run(_shared_ticks.set, ticks)
    unless_stuck(partial(context.run, work), lambda: ticks[0])


def unless_stuck(work: Callable[[], Any], progress: Callable[[], object], heartbeat: Heartbeat = lambda: None) -> Any:
    """Do `work` so that `heartbeat` can interrupt it. If its `progress` stays the same for too long, name the loop."""
    thread = threading.get_ident()
    last_seen = None
    checks_without_progress = 0

    def check() -> None:
        nonlocal last_seen, checks_without_progress
        heartbeat()
        seen = progress()
        checks_without_progress = checks_without_progress + 1 if seen == last_seen else 0
        last_seen = seen
        if checks_without_progress * TICK > loops.ENDLESS and not is_in_a_debugger(thread):
            raise _StuckError

    try:
        return watched(work, check)
    except _StuckError as error:
        problem = f"this does not seem to end, and was stopped after {loops.ENDLESS:g} seconds."
        places = loops_around(error) or users_lines(error) or [("<the rules>", 0)]
        raise at_line(*places[-1], problem) from None
