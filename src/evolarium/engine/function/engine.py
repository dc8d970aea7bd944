"""The engine whose episodes are calls of a fitness function."""

import logging
import math

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.answers import FAILURE, one_of
from evolarium.engine.base import Batch, Engine
from evolarium.engine.function.calls import Calls
from evolarium.engine.function.layout import Layout
from evolarium.engine.parallel.processes import Pool
from evolarium.jit.threads import Heartbeat, Threads
from evolarium.worlds.user.function import Function

log = logging.getLogger(__name__)


class FunctionEngine(Engine):
    def __init__(self, world: Function, pool: Pool | None, threads: Threads | None) -> None:
        super().__init__()
        self._world = world
        self._has_code = False
        self._announced: set[str] = set()
        self.calls = Calls(world, pool, threads)
        self.layout = Layout(world.score_columns(), {})

    @property
    def heartbeat(self) -> Heartbeat:
        """For whoever is about to have the function called."""
        if not self._has_code:
            self._world.require_code()
            self._has_code = True
        return self._heartbeat

    @property
    def watcher(self) -> Heartbeat:
        """For whoever only waits."""
        return self._heartbeat

    def scores(self, genomes: Array) -> Scores:
        """From one call for each."""
        answers = self.calls.take(genomes, self.heartbeat)
        scores = self.layout.scores(answers, len(genomes))
        if FAILURE in answers or (scores.columns.constrained and math.isnan(scores.values[:, 0].max())):
            self._announce(self.layout.why_failed(one_of(answers, int(scores.unscored.argmax()))))
        return scores

    def play(self, batch: Batch) -> Scores:
        order = batch.lineups.ravel().repeat(len(batch.trials) // batch.lineups.shape[1])
        scores = self.scores(batch.teams[0].take(order, 0))
        return scores.replace(scores.values.reshape(len(batch.lineups), len(batch.trials), 1, -1))

    def close(self) -> None:
        self.calls.close()

    def _announce(self, failure: str) -> None:
        """The first of each kind, since a run of hours in which every call fails should not do so in silence."""
        if failure and (kind := failure.partition(":")[0]) not in self._announced:
            self._announced.add(kind)
            log.warning("A call %s. Such calls count as failed, and the run goes on.", failure)
