"""Puts a job in the GPU's memory, laid out for its threads."""

from collections.abc import Sequence

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.scores import SavedStates
from evolarium.core.types import Array
from evolarium.engine.base import Batch
from evolarium.engine.cuda.threads import clear, pad
from evolarium.engine.rollout import Job, result_type, typed
from evolarium.jit.gpu.compiler import GpuKernel
from evolarium.jit.gpu.device import WARP, DeviceArray, DeviceMemory, find_gpu
from evolarium.worlds.base import World


class Sender:
    """Each job takes the place of the last."""

    def __init__(self, world: World, policies: Sequence[Policy], most_warps: int) -> None:
        self._most_warps, self._memory = most_warps, DeviceMemory()
        self._agents, self._state_type, self._result_type = world.agents, world.state_type(), result_type(world)
        self._teams = [_Team(policy) for policy in policies]
        self._clear = GpuKernel(clear, (np.zeros(0),), "the clearing of results")
        self._none_saved = SavedStates.empty(0, self._state_type.itemsize)
        self._level = self._level_there = None
        empty = self.send(Batch.none(world, policies))
        self.example = empty._replace(teams=tuple(team.example for team in self._teams))
        """Has the types of every job."""

    def send(self, batch: Batch) -> Job:
        level, teams, lineups, key, trials, starts, _, (first_exploring, exploration) = batch
        upload, episodes = self._memory.upload, batch.episodes
        if level is not self._level:
            self._level = None  # in case Ctrl-C leaves half of each there
            self._level_there, self._level = upload("level", level), level
        run = max(WARP, -(-episodes // self._most_warps))
        return Job(
            level=self._level_there,
            teams=tuple(team.send(genomes) for team, genomes in zip(self._teams, teams, strict=True)),
            lineups=upload("lineups", np.asarray(lineups, np.int64)),
            key=key,
            first_trial=trials.start,
            trials=len(trials),
            results=self._blank_results(episodes),
            unclaimed=upload("unclaimed", np.arange(0, episodes, run, dtype=np.int64)),
            chunk=run,
            saved=upload("saved", typed(starts or self._none_saved, self._state_type)),
            first_exploring=first_exploring,
            exploration=exploration,
        )

    def _blank_results(self, episodes: int) -> DeviceArray:
        results = self._memory.room("results", (episodes, self._agents), self._result_type)
        if episodes:
            values = results.ravel().view(np.float64)
            self._clear.launch(min(values.size, find_gpu().resident_threads), values)
        return results


class _Team:
    """Genomes as their brain expresses them, but stored gene by gene."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._memory = policy, DeviceMemory()
        blank = policy.decode(np.zeros((1, policy.space.length), policy.space.dtype))
        self._padded_length = blank.shape[1] if policy.only_pads else 0
        self.example = np.zeros((2, 2), blank.dtype, order="F")  # with any fewer, its type would not show the order
        self._pad = GpuKernel(pad, (self.example.copy(order="C"), self.example), "the layout of genomes")

    def send(self, genomes: Array) -> DeviceArray:
        """The GPU transposes and, where it can, pads: the host would take longer over that than the games last."""
        rows = np.asarray(genomes if self._padded_length else self._policy.decode(genomes), self.example.dtype)
        shape = (len(rows), self._padded_length or rows.shape[1])
        decoded = self._memory.room("decoded", shape, rows.dtype, order="F")
        if len(rows):
            threads = min(decoded.size, find_gpu().resident_threads)
            self._pad.launch(threads, self._memory.upload("rows", rows), decoded)
        return decoded
