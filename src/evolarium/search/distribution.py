"""What ES and CMA-ES share: they draw genomes around one centre, and must find a way out where none is valid."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.spaces import Reals
from evolarium.core.types import Array
from evolarium.search.base import Search, ranking

_LOST = -1


class DistributionSearch(Search):
    """A generation whose every fitness is NaN or minus infinity shows no way to go.

    The next ones are then drawn from all over the space, and the centre moves to the first valid genome among them.
    """

    _age: ClassVar[str]
    """The key in `state` of the generations since the centre was placed, or of `_LOST`."""

    @property
    def _is_lost(self) -> bool:
        return bool(self.state[self._age] == _LOST)

    def _propose(self) -> Array:
        return self._far_and_near(self._key()) if self._is_lost else self._sample()

    def _learn(self, scores: Scores) -> None:
        fitness = scores.fitness
        valid = np.count_nonzero(fitness > -np.inf)
        if not valid:
            if not self.generation:
                self.recommended = self._centre()
            self.state = self.state | {self._age: np.array(_LOST)}
        elif self._is_lost:
            self.recommended = self._propose()[ranking(fitness)[0]].copy()
            self._move_to(self.recommended)
        elif isinstance(self.space, Reals) and (_has_penalties(scores, fitness) or valid < 0.75 * self.population):
            fittest = self._propose()[ranking(fitness)[0]].copy()  # beside a penalty, the centre may be inside it
            self._update(self._guide(scores, fitness))
            self.recommended = fittest
        else:
            self.recommended = self._update(self._guide(scores, fitness))

    def _guide(self, scores: Scores, fitness: Array) -> Array:
        """What the centre follows."""
        return fitness

    def _far_and_near(self, key: np.uint64 | int) -> Array:
        """Genomes from anywhere. A few have genes that are alike, or on the bounds, and a few are close to the best."""
        genes = self.space.genes
        rng = np.random.default_rng(key)
        column = (self.population, 1)
        shares = rng.uniform(size=(self.population, self.space.length))
        level = rng.uniform(size=column)
        spread = rng.choice([0.1, 0.4, 1, 2], column, p=[0.05, 0.05, 0.85, 0.05])  # for limits on a sum or a norm
        anywhere = genes.first_low + (level + spread * (shares - level)) * (genes.first_high - genes.first_low)
        reach = 10 ** rng.uniform(-4, 36, column).clip(max=0)
        return (
            (self.recommended + reach * (anywhere - self.recommended))
            .clip(genes.low, genes.high)
            .astype(self.space.dtype)
        )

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


def _has_penalties(scores: Scores, fitness: Array) -> bool:
    return scores.columns.constrained or -np.inf in fitness
