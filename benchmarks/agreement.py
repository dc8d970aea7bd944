"""Whether a GPU plays as the processor does. They round differently, so long episodes may drift apart."""

from itertools import count, islice, pairwise
from unittest.mock import patch

import numpy as np

from evolarium.engine import cuda
from evolarium.engine.backend import Backend
from evolarium.engine.cuda.threads import PAUSED, Threads
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.statistics import estimate

TOLERANCES = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-9}
"""Absolute and relative. Whole numbers must be equal."""
TIES = 0.002
"""The share of steps that may differ, since rounding decides between two outputs that are all but equal."""
COMPARED = ("playing", "ticks", "rng", "genomes", "actions", "senses", "acting", "allowed", "state")
"""The parts of a lane that both lay out alike."""
KEY = np.uint64(2**63 + 1)


def on_the_gpu():
    """A context in which even the smallest batch is played there."""
    return patch.object(cuda, "FEWEST_EPISODES", 1)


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
        engine, schedule = self.gpu.engine.gpu, self.gpu.schedule(KEY, range(1))
        lineups = np.zeros((steps, 1, self.gpu.config.world.agents), np.int64)
        batch = self.gpu.alone.together(self.genomes, schedule)._replace(lineups=lineups)
        kernel, weights, warps = engine.player(self.gpu.trials)
        workspaces = np.zeros(steps, engine.workspace_type)
        workspaces[["busy", "used", "next", "end"]] = 1, 1, steps, steps
        for name in COMPARED:
            workspaces["lanes"][name][:, 0] = before[name]
        memory = workspaces["lanes"]["memory"][:, 0]
        memory[..., : before["memory"].shape[-1]] = before["memory"]
        parked = workspaces.view(np.uint64).reshape(steps, -1).T
        threads = engine.device.put(Threads(np.full(steps, PAUSED, np.uint8), np.zeros(steps, np.int64), parked))
        kernel.launch(steps, threads, engine.jobs.send(batch, weights, warps), 1, False)
        lanes = np.asarray(threads.parked).T.copy().view(workspaces.dtype)["lanes"][:, 0, 0]
        return np.all([_close(lanes[name], after[name]) for name in COMPARED], axis=0)

    def mean_scores(self):
        """For each column of a generation's scores, whether the two 95% intervals overlap."""
        scores = [matchmaker.train(self.genomes, 0, FINAL_STAGE).values for matchmaker in (self.cpu, self.gpu)]
        overlaps = []
        for column in range(scores[0].shape[1]):
            one, other = (estimate(each[:, column], share=False) for each in scores)
            overlaps.append(one.low <= other.high + 1e-9 and other.low <= one.high + 1e-9)
        return np.array(overlaps)

    def bred_genes(self, generations):
        """Given the same fitness, whether each gene of the last generation is the same on both."""
        settings, dice = self.cpu.config.search, np.random.default_rng(0)
        searches = [settings.start(self.cpu.space, device=device) for device in (None, self.gpu.prepare_to_train())]
        for fitness in dice.random((generations, settings.population)):
            for search in searches:
                search.tell(fitness)
        ours, theirs = (search.propose() for search in searches)
        assert not isinstance(theirs, np.ndarray), "the population should be on the GPU"
        return _close(ours.ravel(), np.asarray(theirs).ravel())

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
