"""Whether a population's fitness is still rising, and whether its genomes still differ."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array

_LEAST_GAIN = 0.2  # of the standard deviation within a generation
_LEAST_LEAD = 0.07  # of all that has been gained
_NEWEST_SHARE = 0.6  # that the last generation has in the level of late
_FIRST_HALF_SPAN = 15  # generations
_AGE_TO_SPAN = 8  # half a span grows by one generation in so many


class Trend(NamedTuple):
    """Over a `span` of generations, of which `seen` are in."""

    span: float
    """An even number."""
    seen: float = 0
    lead: float = 0
    """The sum of the mean fitness in its second half, less that in its first."""
    variance: float = 0
    """The sum of the variances within generations."""

    @classmethod
    def at(cls, age: int) -> "Trend":
        """A new one for an attempt of that age. An older attempt gains more slowly, and is given longer to show it."""
        return cls(span=2.0 * (_FIRST_HALF_SPAN + age // _AGE_TO_SPAN))

    def with_generation(self, fitness: Array) -> "Trend":
        half = math.copysign(1, 2 * self.seen - self.span)
        mean = fitness.sum() / len(fitness)  # for so few, `mean` and `var` take several times as long
        variance = np.square(fitness - mean).sum() / len(fitness)
        return Trend(self.span, self.seen + 1, self.lead + half * mean, self.variance + variance)

    @property
    def complete(self) -> bool:
        return self.seen >= self.span

    @property
    def rising(self) -> bool:
        return 2 * self.lead / self.span > _LEAST_GAIN * math.sqrt(self.variance / self.span)


class Level(NamedTuple):
    """The fitness that two in five genomes reach: in the first generation, and lately."""

    first: float = math.nan
    lately: float = math.nan
    top: float = math.nan
    """What one in eight reached in the last generation."""

    def with_generation(self, fitness: Array) -> "Level":
        usual, top = np.sort(fitness)[[len(fitness) * 3 // 5, len(fitness) * 7 // 8]].tolist()
        if math.isnan(self.first):
            return Level(usual, usual, top)
        return Level(self.first, self.lately + _NEWEST_SHARE * (usual - self.lately), top)

    @property
    def plateau(self) -> bool:
        """Even the best are hardly ahead, beside all that has been gained: as when a robot has learned to stand."""
        return self.top - self.lately < _LEAST_LEAD * (self.lately - self.first)
