"""What the searches that keep a population have in common."""

import numpy as np

from evolarium.core.spaces import Genes
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, below, derive, stream, uniform
from evolarium.search.base import Search
from evolarium.search.operators.mutation import by_kind, random_mixed


def _vary(genomes: Array, afresh: bool, genes: Genes, rng: Stream) -> None:
    """Draw each genome afresh, or else mutate one of its genes or more."""
    for row in range(len(genomes)):
        if afresh:
            random_mixed(genomes[row], genes, rng)
            continue
        by_kind(genomes[row], below(rng, genomes.shape[1]), genes, rng)
        while uniform(rng) < 0.5:
            by_kind(genomes[row], below(rng, genomes.shape[1]), genes, rng)


class PopulationSearch(Search):
    """The generation that is to be scored is `state["genomes"]`."""

    _varying: Kernel | None = None

    def begin_with(self, genomes: Array) -> None:
        self.state["genomes"][: len(genomes)] = genomes

    def draft(self, number: int) -> tuple[Array, Array]:
        genomes = self.state["genomes"].copy()
        if number:
            self._varying = self._varying or Kernel(_vary, "the mutation")
            self._varying(genomes, self.generation == 0, self.space.genes, stream(derive(self._key(), number)))
        return genomes, np.zeros((self.population, 0))

    def adopt(self, genomes: Array, notes: Array) -> None:
        self.state["genomes"] = genomes

    def _propose(self) -> Array:
        return self.state["genomes"]
