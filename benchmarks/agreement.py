"""Whether a GPU plays as the processor does. They round differently, so long episodes may drift apart."""

from itertools import count, islice, pairwise

import numpy as np

from evolarium.engine.backend import Backend
from evolarium.engine.base import Batch
from evolarium.engine.cuda.threads import PAUSED, Threads
from evolarium.jit.gpu.device import DeviceMemory
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.statistics import estimate

TOLERANCES = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-9}
"""Absolute and relative. Whole numbers must be equal."""
TIES = 0.002
"""The share of steps that may differ, since rounding decides between two outputs that are all but equal."""
KEY = np.uint64(2**63 + 1)


class Pair:
    """One config on both back ends, with its search's first genomes."""

    def __init__(self, config):
        self.cpu, self.gpu = Matchmaker(config, Backend()), Matchmaker(config, Backend(backend="cuda"))
        self.genomes = config.search.start(self.cpu.space, spec=self.cpu.spec()).propose()

    def single_steps(self, steps):
        """Of `steps` states recorded on the processor, whether the GPU takes each to the same next one.

        That is the world's step, the senses that follow, and all that the brain makes of them.
        """
        before, after = np.array(list(islice(self._recorded_steps(), steps))).T
        engine, teams = self.gpu.engine, self.gpu.alone.together(self.genomes, self.gpu.schedule(KEY, range(1))).teams
        lineups = np.zeros((steps, 1, self.gpu.config.world.agents), np.int64)
        job = engine.sender.send(Batch(self.gpu.levels[FINAL_STAGE], teams, lineups, KEY, range(1)))
        parked = before.copy().view(np.uint64).reshape(steps, -1).T
        nothing_left = np.full((steps, 2), steps, np.int64)
        threads = Threads(np.full(steps, PAUSED, np.uint8), np.zeros(steps, np.int64), nothing_left, parked)
        threads = DeviceMemory().upload("threads", threads)
        engine.kernel.launch(steps, threads, job, 1, False)
        return _close(threads.parked.copy_to_host().T.copy().view(before.dtype)[:, 0], after)

    def mean_scores(self):
        """For each column of a generation's scores, whether the two 95% intervals overlap."""
        scores = [matchmaker.train(self.genomes, 0, FINAL_STAGE).values for matchmaker in (self.cpu, self.gpu)]
        overlaps = []
        for column in range(scores[0].shape[1]):
            one, other = (estimate(each[:, column], share=False) for each in scores)
            overlaps.append(one.low <= other.high + 1e-9 and other.low <= one.high + 1e-9)
        return np.array(overlaps)

    def _recorded_steps(self):
        """Pairs of lanes, a tick apart, from one episode after another."""
        for round_ in count():
            seats = (round_ + np.arange(self.cpu.config.world.agents)) % len(self.genomes)
            episode = self.cpu.alone.together(self.genomes[seats], self.cpu.schedule(KEY, range(round_, round_ + 1)))
            lanes = [lane.copy() for lane in self.cpu.engine.replay(episode)][:-1]
            for lane in lanes:
                lane.genomes = seats
            yield from pairwise(lanes)


def _close(ours, theirs):
    if ours.dtype.names:
        return np.all([_close(ours[name], theirs[name]) for name in ours.dtype.names], axis=0)
    tolerance = TOLERANCES.get(ours.dtype)
    close = np.isclose(ours, theirs, tolerance, tolerance) if tolerance else ours == theirs
    return close.reshape(len(close), -1).all(axis=1)
