"""The host's part: it sends a job to the GPU, launches the threads until they finish, and fetches the results."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.engine.cpu import CpuEngine
from evolarium.engine.cuda.jobs import Sender
from evolarium.engine.cuda.limits import most_warps
from evolarium.engine.cuda.threads import FAILED, PAUSED, Threads, lane_words, player
from evolarium.engine.rollout import Job, as_table, typed
from evolarium.jit.gpu.compiler import GpuKernel
from evolarium.jit.gpu.device import WARP, DeviceMemory, download, driver_errors_explained
from evolarium.worlds.base import World

_SECONDS_A_LAUNCH = 0.05  # then Python gets a say. A display's watchdog allows 2 s
_MOST_GROWTH = 4  # of the ticks, from one launch to the next
_MOST_FIRST_TICKS = 256  # the last job's pace is only a guide, since this one may be far larger


class CudaEngine(Engine):
    def __init__(self, world: World, policies: Sequence[Policy]) -> None:
        super().__init__()
        self._world, self._policies, self._memory = world, policies, DeviceMemory()
        self._state_type, self._words = world.state_type(), lane_words(world, policies)
        self._columns, self._first_ticks = world.score_columns(), 1
        with driver_errors_explained():
            warps = most_warps(8 * self._words)
            self.sender = Sender(world, policies, warps)
            example = (Threads.made_by(self._memory.room, 0, self._words), self.sender.example, 0, False)
            try:
                self.kernel = GpuKernel(player(world, policies), example, f"{type(world).__name__} for the GPU")
            except InputError:
                CpuEngine(world, policies)  # if the code is wrong there too, that message is the more helpful
                raise

    def play(self, batch: Batch) -> Scores:
        with driver_errors_explained():
            job = self.sender.send(batch)
            threads = Threads.made_by(self._memory.room, len(job.unclaimed) * WARP, self._words)
            if len(failed := self._run(threads, job)):
                episode = int(download(threads.claims)[failed, 0].min()) - 1
                raise self._traced(episode, batch)
            saved = batch.starts.copy() if batch.starts else None
            if saved:
                for here, there in zip(typed(saved, self._state_type), job.saved, strict=True):
                    here[:] = download(there)
            results, steps = download(job.results), download(threads.steps)
        return Scores(as_table(results, len(batch.trials)), self._columns, int(steps.sum()), saved)

    def _run(self, threads: Threads, job: Job) -> Array:
        """Launch until all threads have finished, or some have failed. Returns those."""
        ticks, first = self._first_ticks, True
        while True:
            began = perf_counter()
            self.kernel.launch(len(threads.status), threads, job, ticks, first)
            status = download(threads.status)
            ticks = max(1, int(ticks * min(_SECONDS_A_LAUNCH / (perf_counter() - began), _MOST_GROWTH)))
            if first:
                self._first_ticks, first = min(ticks, _MOST_FIRST_TICKS), False
            if status.max() != PAUSED:
                return np.flatnonzero(status == FAILED)
            self._heartbeat()

    def _traced(self, episode: int, batch: Batch) -> InputError:
        """A GPU says only that an episode failed. Played again on the processor, it raises with the cause and line."""
        row, column = divmod(episode, len(batch.trials))
        with (cpu := CpuEngine(self._world, self._policies)).watched_by(self._heartbeat):
            cpu.play(batch.part(slice(row, row + 1), slice(column, column + 1)))
        return InputError(
            "The world raised an error or used an index out of range on the GPU, but not in the same episode on the "
            "processor, which rounds differently and allows longer loops. Train with --backend cpu to find the line."
        )
