"""Keeps a queue of generations, so that workers have calls to make while the oldest is still being scored."""

import numpy as np

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.types import Array
from evolarium.search.base import Search, SearchSettings
from evolarium.search.cma import CMA
from evolarium.search.de import DE
from evolarium.search.ga import GA
from evolarium.search.repair import Repair
from evolarium.search.streaming import Streaming
from evolarium.search.wrapper import Wrapper

_QUEUED_PER_CALL = 2
"""Genomes for each call in flight. Scores are told in order, so a long call holds up the search but should not hold
up the other workers. In simulations of calls whose lengths vary threefold, 8 workers were 63% to 81% busy with a
queue of 8, and 89% to 96% with one of 15."""


def planned_ahead(search: Search, settings: SearchSettings, spec: ProblemSpec) -> Search:
    """The search of a function. If it goes by generations, it needs drafts of the next to get ahead."""
    if settings.streams:
        return search if spec.noisy else Ahead(search, spec.in_flight)
    # Under noise, the GA lost more by its drafts than it gained by busy workers.
    if spec.in_flight > 1 and isinstance(settings, CMA if spec.noisy else CMA | DE | GA):
        return Ahead(Streaming(search, Repair(search.space, enabled=False)), spec.in_flight)
    return search


class Ahead(Wrapper):
    """The `inner` search is one that streams. While the queue is empty, it proposes its own generations."""

    def __init__(self, inner: Search, in_flight: int) -> None:
        super().__init__(inner)
        self._beyond_the_oldest = _QUEUED_PER_CALL * (in_flight - 1)
        self.hold(self.space.none())

    @property
    def queue(self) -> Array:
        """The genomes that have been suggested and not yet observed, oldest first."""
        return self.own_state["ahead.genomes"]

    @property
    def sizes(self) -> list[int]:
        """Those of the generations in the queue."""
        return self.own_state["ahead.sizes"].tolist()

    @property
    def methods(self) -> dict[str, int]:
        return self.inner.methods

    def fill(self) -> None:
        while self._beyond_the_oldest and sum(self.sizes[1:]) < self._beyond_the_oldest:
            genomes = self.inner.suggest(self.inner.population, self.queue)
            self.hold(np.concatenate([self.queue, genomes]), [*self.sizes, len(genomes)])

    def hold(self, queue: Array, sizes: list[int] | None = None) -> None:
        """Make this the queue. Unless `sizes` are given, each genome is a generation."""
        sizes = [1] * len(queue) if sizes is None else sizes
        self.own_state = {"ahead.genomes": queue, "ahead.sizes": np.array(sizes, np.int64)}
        self._is_empty = not sizes
        self.population = sizes[0] if sizes else self.inner.population

    def observe(self, genomes: Array, scores: Scores) -> None:
        self.inner.observe(genomes, scores)
        self.recommended = self.inner.recommended
        self.restarts = self.inner.restarts
        if self._is_empty:
            self.population = self.inner.population

    def restart(self, genome: Array | None = None) -> None:
        self.inner.restart(genome)
        self.hold(self.space.none())

    def begin_with(self, genomes: Array) -> None:
        self.inner.begin_with(genomes)
        self.hold(self.space.none())

    def change_problem(self) -> None:
        self.inner.change_problem()
        self.hold(self.space.none())

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        if sum(self.sizes) != len(self.queue) or not all(map(self.space.holds, self.queue)):
            raise ValueError("the saved state does not fit the search")
        self.hold(self.queue, self.sizes)

    def propose(self) -> Array:
        return self.inner.propose() if self._is_empty else self.queue[: self.population]

    def _learn(self, scores: Scores) -> None:
        if self._is_empty:
            super()._learn(scores)
            self.restarts = self.inner.restarts
        else:
            self.observe(self.propose(), scores)
            self.hold(self.queue[self.population :], self.sizes[1:])
