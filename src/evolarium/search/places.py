"""Genomes as a model sees them."""

import numpy as np

from evolarium.core.spaces import Kind, Space
from evolarium.core.types import Array
from evolarium.search.relaxation import Relaxation

_STEP_EXPONENTS = (-2.5, -0.4)  # a mutation's step is ten to a power between these, as a share of the range
_JUMP_SHARE = 0.5  # of the mutants, in which one gene is drawn anew


class Places:
    """A place has a coordinate from -1/2 to 1/2 for each gene. A point has a column for each option of a choice too."""

    def __init__(self, space: Space) -> None:
        genes = space.genes
        self._relaxation = Relaxation(space)
        reals = self._relaxation.reals.genes
        self._middle = (reals.low + reals.high) / 2
        self._span = np.where(reals.high > reals.low, reals.high - reals.low, 1)
        self._is_choice = (genes.kind == Kind.CATEGORY) & (genes.high > 1)
        self._is_number = genes.kind != Kind.CATEGORY
        widths = np.where(self._is_choice, genes.high + 1, 1).astype(int)
        self.gene_of = np.arange(space.length).repeat(widths)
        self._options = np.concatenate([(np.arange(width) + 0.5) / width - 0.5 for width in widths])
        self._least_step = np.where(genes.whole & (genes.kind == Kind.LINEAR), 0.3 / self._span, 0)
        self.reals = np.flatnonzero(~genes.whole & (genes.high > genes.low))
        self.real_columns = np.searchsorted(self.gene_of, self.reals)

    def of(self, genomes: Array) -> Array:
        return (self._relaxation.coordinates(genomes) - self._middle) / self._span

    def genomes(self, places: Array) -> Array:
        return self._relaxation.genomes(self._middle + places * self._span)

    def rounded(self, places: Array) -> Array:
        return self.of(self.genomes(places))

    def points(self, places: Array) -> Array:
        columns = places[..., self.gene_of]
        return np.where(self._is_choice[self.gene_of], 0.5 * (abs(columns - self._options) < 1e-9), columns)

    def spread(self, count: int, rng: np.random.Generator) -> Array:
        """A Latin hypercube: each of `count` equal parts of each gene's range has one place."""
        parts = rng.permuted(np.tile(np.arange(count), (len(self._span), 1)), axis=1).T
        return self.rounded((parts + rng.random(parts.shape)) / count - 0.5)

    def mutants(self, parents: Array, rng: np.random.Generator, stride: float = 1.0) -> Array:
        """Each moves a share of its numbers by a step of its own size, or draws one gene anew, or both."""
        count, genes = parents.shape
        steps = stride * 10 ** rng.uniform(*_STEP_EXPONENTS, (count, 1))
        moves = self._is_number & (rng.random(parents.shape) < rng.uniform(1 / genes, 1, (count, 1)))
        mutants = parents + moves * np.maximum(steps, self._least_step) * rng.standard_normal(parents.shape)
        jumpers = np.flatnonzero((rng.random(count) < _JUMP_SHARE * stride) | ~moves.any(axis=1))
        mutants[jumpers, rng.integers(genes, size=len(jumpers))] = rng.uniform(-0.5, 0.5, len(jumpers))
        return self.rounded(mutants.clip(-0.5, 0.5))
