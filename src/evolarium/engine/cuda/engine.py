"""The host's part: it sends a job to the GPU, launches the threads until they finish, and fetches the results."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.engine.cuda.jobs import Jobs
from evolarium.engine.cuda.limits import most_warps
from evolarium.engine.cuda.threads import FAILED, LAYOUT, PAUSED, Threads, player
from evolarium.engine.cuda.weights import Weights
from evolarium.engine.rollout import typed
from evolarium.engine.workspace import workspace_type
from evolarium.jit.device import Device
from evolarium.jit.gpu.compiler import GpuKernel, Tuning
from evolarium.jit.gpu.device import WARP, driver_errors_explained
from evolarium.jit.gpu.loops import GpuDevice
from evolarium.worlds.base import World

_SECONDS_A_LAUNCH = 0.05  # then Python can see Ctrl-C or a time limit. A display's watchdog allows 2 s
_MOST_GROWTH = 4  # of the ticks, from one launch to the next
_MOST_FIRST_TICKS = 1024  # the last job's pace is only a guide, since this one may be far larger


class Player(NamedTuple):
    """The episode loop, compiled for one place of the weights."""

    kernel: GpuKernel
    weights: Weights
    most_warps: int


class GpuEngine(Engine):
    """`cpu` plays the same world, and finds the line at which an episode failed."""

    def __init__(self, world: World, policies: Sequence[Policy], processor: Device, cpu: Engine) -> None:
        super().__init__()
        self._world = world
        self._policies = policies
        self._cpu = cpu
        self.device = GpuDevice()
        self.jobs = Jobs(world, policies, self.device, processor)
        self._players = dict[Weights, Player]()
        self.workspace_type = workspace_type(world, policies, LAYOUT)
        self._columns = world.score_columns()
        self._first_ticks = 1

    def expect(self, lineups: int, trials: int) -> Device:
        self.player(trials)
        return self.device

    def player(self, trials: int) -> Player:
        """For line-ups that keep their genomes for so many trials."""
        weights = Weights.best(self._world, self._policies, trials)
        if weights not in self._players:
            with driver_errors_explained():
                self._players[weights] = self._compile(weights)
        return self._players[weights]

    def play(self, batch: Batch) -> Scores:
        kernel, weights, warps = self.player(len(batch.trials) // batch.lineups.shape[1])
        with driver_errors_explained():
            job = self.jobs.send(batch, weights, warps)
            threads = self._threads(len(job.unclaimed) * WARP)
            if len(failed := self._run(kernel, threads, job)):
                raise self._traced(failed[0] // WARP * job.chunk, job.chunk, batch)
            saved = batch.starts.copy() if batch.starts else None
            if saved:
                for here, there in zip(typed(saved, self._world.state_type()), job.saved, strict=True):
                    here[:] = np.asarray(there)
            table = self.jobs.results(job, batch.pooled)
            trajectories = batch.by_lineup(np.asarray(job.trajectories)) if batch.moments else None
            return Scores(table, self._columns, int(np.sum(threads.steps)), saved, trajectories)

    def _compile(self, weights: Weights) -> Player:
        tuning = Tuning(weights.threads_a_processor(self._policies[0].space.length), self._world.single_precision)
        warps = most_warps(self.workspace_type.itemsize, tuning.threads_a_processor)
        job = self.jobs.send(Batch.none(self._world, self._policies), weights, warps)
        self.jobs.results(job, pooled=True)  # compiles the averaging now, while no clock is running
        label = f"{type(self._world).__name__} for the GPU"
        example = (self._threads(0), job, 0, False)
        return Player(GpuKernel(player(self._world, self._policies, weights), example, label, tuning), weights, warps)

    def _threads(self, count: int) -> Threads:
        return Threads.empty(self.device.memory, count, self.workspace_type.itemsize // 8)

    def _run(self, kernel: GpuKernel, threads: Threads, job: Any) -> Array:
        """Launch until all threads have finished, or some have failed. Returns those."""
        ticks = self._first_ticks
        first = True
        while True:
            began = perf_counter()
            kernel.launch(len(threads.status), threads, job, ticks, first)
            status = np.asarray(threads.status)
            ticks = max(1, int(ticks * min(_SECONDS_A_LAUNCH / (perf_counter() - began), _MOST_GROWTH)))
            if first:
                self._first_ticks = min(ticks, _MOST_FIRST_TICKS)
                first = False
            if status.max() != PAUSED:
                return np.flatnonzero(status == FAILED)
            self._heartbeat()

    def _traced(self, first: int, count: int, batch: Batch) -> InputError:
        """A GPU says only that one of these episodes failed. Played on the processor, it raises with its line."""
        row, column = divmod(first, len(batch.trials))
        last_row = (first + count - 1) // len(batch.trials)
        with self._cpu.watched_by(self._heartbeat):
            trials = slice(column, column + count) if row == last_row else slice(None)
            self._cpu.play(batch.part(slice(row, last_row + 1), trials))
        return InputError(
            "The world raised an error or used an index out of range on the GPU, but not in the same episode on the "
            "processor, which rounds differently and allows longer loops. Train with --backend cpu to find the line."
        )
