"""Puts a job in the GPU's memory, laid out for its threads, and fetches its results."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.scores import SavedStates
from evolarium.core.types import Array
from evolarium.engine.base import Batch, trial_numbers
from evolarium.engine.cuda.weights import Weights, transpose
from evolarium.engine.rollout import Job, as_table, designs_in, result_type, typed
from evolarium.jit.device import Device
from evolarium.jit.gpu.arrays import GpuArray
from evolarium.jit.gpu.device import WARP
from evolarium.jit.gpu.loops import GpuDevice
from evolarium.worlds.base import World


class Jobs:
    def __init__(self, world: World, policies: Sequence[Policy], gpu: GpuDevice, processor: Device) -> None:
        self._policies = policies
        self._gpu = gpu
        self._processor = processor
        self._agents = world.agents
        self._senses = len(world.body().senses)
        self._state_type = world.state_type()
        self._result_type = result_type(world)
        self._columns = len(world.score_columns().names)
        self._none_saved = SavedStates.empty(0, self._state_type.itemsize)
        self._transpose = [gpu.loop(transpose, "the layout of genomes") for _ in policies]
        self._clear = gpu.loop(_clear, "the results")
        self._average = gpu.loop(_average, "the results")
        self._sent: dict[str, tuple[Any, Any]] = {}

    def send(self, batch: Batch, weights: Weights, most_warps: int) -> Job:
        episodes = batch.episodes
        episodes_a_warp = max(WARP, math.ceil(episodes / most_warps))
        results = self._gpu.empty((episodes, self._agents), self._result_type)
        self._clear(episodes * self._agents * self._columns, self._numbers(results))
        return Job(
            level=self._unless_sent("level", batch.level),
            teams=tuple(self._laid_out(team, genomes, weights) for team, genomes in enumerate(batch.teams)),
            designs=self._gpu.put(designs_in(self._policies, batch)),
            lineups=self._unless_sent("lineups", np.asarray(batch.lineups, np.int64)),
            key=batch.key,
            trial_numbers=self._gpu.put(trial_numbers(batch.trials)),
            trials=len(batch.trials),
            results=results,
            unclaimed=self._gpu.put(np.arange(0, episodes, episodes_a_warp, dtype=np.int64)),
            chunk=episodes_a_warp,
            workers=1,
            saved=self._gpu.put(typed(batch.starts or self._none_saved, self._state_type)),
            first_exploring=batch.exploration.first,
            exploration=batch.exploration.share,
            trajectories=self._gpu.put(batch.blank_trajectories(self._senses)),
        )

    def results(self, job: Any, pooled: bool) -> Array:
        """By (line-up, trial, agent, column). If they are `pooled`, only each line-up's means need come back."""
        if pooled:
            means = self._gpu.empty((len(job.lineups), self._columns), np.float64)
            self._average(len(means) * self._columns, (self._numbers(job.results), means, job.trials * self._agents))
            if not np.isnan(means := np.asarray(means)).any():  # `Scores.mean` knows what to do with NaN
                return means[:, None, None]
        return as_table(np.asarray(job.results), job.trials)

    def _unless_sent(self, name: str, value: Any) -> Any:
        if self._sent.get(name, (None,))[0] is not value:
            self._sent[name] = value, self._gpu.put(value)
        return self._sent[name][1]

    def _laid_out(self, team: int, genomes: Array, weights: Weights) -> Any:
        """Genomes that were bred on the GPU never leave it."""
        bred_there = isinstance(genomes, GpuArray)
        rows: Any = genomes if bred_there else self._gpu.put(self._policies[team].rows(genomes, self._processor))
        if weights is not Weights.BY_GENE:
            return rows
        columns = self._gpu.memory.empty(rows.shape, rows.dtype, "F")
        self._transpose[team](rows.shape[0] * rows.shape[1], (rows, columns))
        return columns

    def _numbers(self, results: GpuArray) -> Any:
        return results.buffer.ravel().view(np.float64) if len(results) else np.zeros(0)


def _clear(index: int, worker: int, numbers: Array) -> None:
    numbers[index] = 0


def _average(index: int, worker: int, arguments: tuple[Array, Array, int]) -> None:
    numbers, means, count = arguments
    lineup, column = divmod(index, means.shape[1])
    total = 0.0
    for seat in range(lineup * count, (lineup + 1) * count):
        total += numbers[seat * means.shape[1] + column]
    means[lineup, column] = total / count
