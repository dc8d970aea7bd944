"""What ES and CMA-ES share: they draw genomes around one centre, and must find a way out where none is valid."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from evolarium.core.types import Array
from evolarium.search.base import Search, ranking

_LOST = -1


class DistributionSearch(Search):
    """A generation whose every fitness is NaN or minus infinity shows no way to go.

    The next ones are then drawn from all over the space, and the centre moves to the first valid genome among them.
    """

    _age: ClassVar[str]
    """The key in `state` of the generations since the centre was placed, or of `_LOST`."""

    def _propose(self) -> Array:
        return self._far_and_near() if self.state[self._age] == _LOST else self._sample()

    def _learn(self, fitness: Array) -> None:
        valid = np.count_nonzero(fitness > -np.inf)
        if not valid:
            if not self.generation:
                self.best = self._centre()
            self.state = self.state | {self._age: np.array(_LOST)}
        elif self.state[self._age] == _LOST:
            self.best = self._propose()[ranking(fitness)[0]].copy()
            self._move_to(self.best)
        elif valid < 0.75 * self.population:  # among so many that are invalid, the centre may be too
            fittest = self._propose()[ranking(fitness)[0]].copy()
            self._update(fitness)
            self.best = fittest
        else:
            self.best = self._update(fitness)

    def _far_and_near(self) -> Array:
        """Three in four are anywhere, often on a bound. The others are near `best`, by up to six powers of ten."""
        genes, rng = self.space.genes, np.random.default_rng(self._key())
        shares = rng.uniform(-0.1, 1.1, (self.population, self.space.length))
        anywhere = genes.first_low + shares * (genes.first_high - genes.first_low)
        reach = 10 ** rng.uniform(-6, 18, (self.population, 1)).clip(max=0)
        return (self.best + reach * (anywhere - self.best)).clip(genes.low, genes.high).astype(self.space.dtype)

    @abstractmethod
    def _centre(self) -> Array: ...

    @abstractmethod
    def _sample(self) -> Array: ...

    @abstractmethod
    def _update(self, fitness: Array) -> Array:
        """Learn from the genomes of `_sample`, and return the centre that they lead to."""

    @abstractmethod
    def _move_to(self, genome: Array) -> None:
        """Go on from `genome` at an age of 0, with any steps that adapt halved."""
