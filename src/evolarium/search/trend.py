"""Whether a population's fitness is still rising."""

import math
from typing import NamedTuple

from evolarium.core.types import Array

_LEAST_GAIN = 0.2  # of the standard deviation within a generation


class Trend(NamedTuple):
    """Over a `span` of generations, of which `seen` are in."""

    span: float
    """An even number."""
    seen: float = 0
    lead: float = 0
    """The sum of the mean fitness in its second half, less that in its first."""
    variance: float = 0
    """The sum of the variances within generations."""

    def with_generation(self, fitness: Array) -> "Trend":
        half = math.copysign(1, 2 * self.seen - self.span)
        return Trend(self.span, self.seen + 1, self.lead + half * fitness.mean(), self.variance + fitness.var())

    @property
    def complete(self) -> bool:
        return self.seen >= self.span

    @property
    def rising(self) -> bool:
        return 2 * self.lead / self.span > _LEAST_GAIN * math.sqrt(self.variance / self.span)
