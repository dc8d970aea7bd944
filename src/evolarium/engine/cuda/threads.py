"""What a GPU's threads run: the episode loop, with one lane each.

A workspace lies in its thread's local memory, which the hardware interleaves across a warp, and is parked between
launches. Each warp plays a run of neighbouring episodes, and so of neighbouring genomes.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from evolarium.brains.base import Policy
from evolarium.core.types import Array
from evolarium.engine.cuda.weights import NO_GENOME, Weights, copier
from evolarium.engine.deciding import in_place
from evolarium.engine.rollout import Job, episode_loop
from evolarium.engine.workspace import Layout, workspace_type
from evolarium.jit.gpu.arrays import GpuMemory
from evolarium.jit.gpu.device import WARP
from evolarium.worlds.base import World

FINISHED, PAUSED, FAILED = range(3)
LAYOUT = Layout(starts_every=8, catches_errors=False)
"""A whole warp waits while one of its threads starts an episode, so they gather and do that together."""


class Threads(NamedTuple):
    """What each thread keeps from one launch to the next."""

    status: Any
    steps: Any
    parked: Any
    """(words of a workspace, threads)."""

    @classmethod
    def empty(cls, memory: GpuMemory, count: int, words: int) -> "Threads":
        room = memory.empty
        return cls(room((count,), np.uint8), room((count,), np.int64), room((words, count), np.uint64))


def player(world: World, policies: Sequence[Policy], weights: Weights) -> Callable[[Threads, Job, int, bool], None]:
    """In its `job`, `chunk` is the length of a warp's run of episodes, and `unclaimed` has a counter for each warp."""
    in_registers = weights is Weights.IN_REGISTERS
    genes = policies[0].space.length
    play = episode_loop(world, policies, LAYOUT, copier(genes) if in_registers else in_place)
    kind = workspace_type(world, policies, LAYOUT)
    words = kind.itemsize // 8

    def advance(threads: Threads, job: Job, ticks: int, first: bool) -> None:
        thread = cuda.grid(1)
        if thread >= len(threads.status) or (not first and threads.status[thread] != PAUSED):
            return
        local = cuda.local.array(words, np.uint64)
        for word in range(words):
            local[word] = np.uint64(0) if first else threads.parked[word, thread]
        workspace = local.view(kind)[0]
        threads.status[thread] = FAILED  # an error ends the thread at once, and leaves this
        if in_registers:
            registers = cuda.local.array((1, genes), np.float32)
            copied = cuda.local.array(1, np.uint64)
            copied[0] = NO_GENOME
            more = play(workspace, _share(job, thread // WARP, (registers, copied, job.teams[0])), ticks)
        else:
            more = play(workspace, _share(job, thread // WARP, job.teams), ticks)
        threads.steps[thread] = workspace.steps
        threads.status[thread] = PAUSED if more else FINISHED
        if more:
            for word in range(words):
                threads.parked[word, thread] = local[word]

    return advance


def _share(job: Job, warp: int, teams: tuple[Array, ...]) -> Job:
    """The job as one warp sees it, which ends where its run does."""
    return Job(
        level=job.level,
        teams=teams,
        designs=job.designs,
        lineups=job.lineups,
        key=job.key,
        trial_numbers=job.trial_numbers,
        trials=job.trials,
        results=job.results[: (warp + 1) * job.chunk],
        unclaimed=job.unclaimed[warp : warp + 1],
        chunk=1,
        workers=1,
        saved=job.saved,
        first_exploring=job.first_exploring,
        exploration=job.exploration,
        trajectories=job.trajectories,
    )
