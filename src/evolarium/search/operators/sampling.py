"""Random genomes outside any search."""

import numpy as np

from evolarium.core.spaces import Genes, Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, derive, stream
from evolarium.search.operators.mutation import random_genes


def _fill(genomes: Array, genes: Genes, key: np.uint64, first: int, rng: Stream) -> None:
    for row in range(len(genomes)):
        rng[0] = derive(key, first + row)
        random_genes(genomes[row], genes, rng)


class Sampler:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._kernel = Kernel(_fill, "random genomes")
        self.draw(np.uint64(0), range(0))  # compiles now, while no clock is running

    def draw(self, key: np.uint64, numbers: range) -> Array:
        """A genome depends only on the key and its number."""
        genomes = np.empty((len(numbers), self._space.length), self._space.dtype)
        self._kernel(genomes, self._space.genes, key, numbers.start, stream(0))
        return genomes
