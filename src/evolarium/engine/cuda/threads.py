"""What a GPU's threads run: the episode loop, with one lane each.

A lane lies in its thread's local memory, which the hardware interleaves across a warp, and is parked between
launches. Each warp plays a run of neighbouring episodes, and so of neighbouring genomes. Those are stored gene by
gene, so that the warp reads a weight for all its lanes from one place.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from evolarium.brains.base import Policy
from evolarium.core.types import Array
from evolarium.engine.rollout import Job, episode_loop, lane_type
from evolarium.jit.gpu.device import WARP
from evolarium.worlds.base import World

FINISHED, PAUSED, FAILED = range(3)


class Threads(NamedTuple):
    """What each thread keeps from one launch to the next."""

    status: Array
    steps: Array
    claims: Array
    """(threads, 2), as the episode loop keeps them. The first is one past the episode being played."""
    parked: Array
    """(words of a lane, threads)."""

    @classmethod
    def made_by(cls, room: Callable[[str, tuple[int, ...], Any], Array], count: int, words: int) -> "Threads":
        return cls(
            room("status", (count,), np.uint8),
            room("steps", (count,), np.int64),
            room("claims", (count, 2), np.int64),
            room("parked", (words, count), np.uint64),
        )


def lane_words(world: World, policies: Sequence[Policy]) -> int:
    return lane_type(world, policies).itemsize // 8


def player(world: World, policies: Sequence[Policy]) -> Callable[[Threads, Job, int, bool], None]:
    """In its `job`, `chunk` is the length of a warp's run of episodes, and `unclaimed` has a counter for each warp."""
    play, lane, words = episode_loop(world, policies, 1), lane_type(world, policies), lane_words(world, policies)

    def advance(threads: Threads, job: Job, ticks: int, first: bool) -> None:
        thread = cuda.grid(1)
        if thread >= len(threads.status) or (not first and threads.status[thread] != PAUSED):
            return
        local = cuda.local.array(words, np.uint64)
        if first:
            threads.steps[thread] = threads.claims[thread, 0] = threads.claims[thread, 1] = 0
        for word in range(words):
            local[word] = np.uint64(0) if first else threads.parked[word, thread]
        threads.status[thread] = FAILED  # unless it comes back: an exception ends the thread
        steps, finished = play(local.view(lane), threads.claims[thread], _share(job, thread // WARP), ticks)
        threads.steps[thread] += steps
        threads.status[thread] = FINISHED if finished else PAUSED
        if not finished:
            for word in range(words):
                threads.parked[word, thread] = local[word]

    return advance


def _share(job: Job, warp: int) -> Job:
    """The job as one warp sees it, which ends where its run does."""
    results, unclaimed = job.results[: (warp + 1) * job.chunk], job.unclaimed[warp : warp + 1]
    return Job(
        job.level,
        job.teams,
        job.lineups,
        job.key,
        job.first_trial,
        job.trials,
        results,
        unclaimed,
        1,
        job.saved,
        job.first_exploring,
        job.exploration,
    )


def clear(values: Array) -> None:
    for index in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        values[index] = 0


def pad(rows: Array, longer: Array) -> None:
    """Copy `rows` into `longer`, which lies column by column, and fill the rest with zeros."""
    count, length = longer.shape
    for index in range(cuda.grid(1), count * length, cuda.gridsize(1)):
        column, row = divmod(index, count)
        longer[row, column] = rows[row, column] if column < rows.shape[1] else 0
