"""Where each pair of genomes plays episodes of its own, those that went worst are played again.

A failure in one episode of fifty is otherwise drowned by the other forty-nine.
"""

import numpy as np

from evolarium.core.types import Array

_PAIR_BITS = 24
_MOST_AGE = 30  # generations, so that episodes which nobody can win do not pile up


class Retries:
    """A pair's episodes have a number, made from the generation and the pair that first played them."""

    def __init__(self, share: float) -> None:
        self._share, self.kept = share, np.zeros(0, np.int64)

    def numbers(self, generation: int, population: int) -> Array:
        """One for each pair."""
        numbers = (generation << _PAIR_BITS) + np.arange((population + 1) // 2)
        numbers[: len(self.kept)] = self.kept[: len(numbers)]
        return numbers

    def note(self, generation: int, fitness: Array) -> None:
        """Keep the episodes of the pairs that did worst, if that is worse than usual."""
        numbers, sums = self.numbers(generation, len(fitness)), fitness[:-1:2] + fitness[1::2]
        order = np.argsort(sums, kind="stable")
        worst = order[: int(self._share * len(sums))]
        young = generation - (numbers[worst] >> _PAIR_BITS) < _MOST_AGE
        self.kept = numbers[worst[young & (sums[worst] < sums[order[len(order) // 2]])]]
