"""Tries every genome of a small space, in which other searches would mostly meet the same ones again."""

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.spaces import Kind, Space
from evolarium.core.types import Array
from evolarium.search.base import Search

MOST_GENOMES = 2**21
"""Their order takes 16 MB."""


class Enumeration(Search):
    """Genomes that differ from the `first` in the fewest genes come first. Each has a number, with a digit a gene."""

    def __init__(self, space: Space, population: int, first: Array) -> None:
        super().__init__(space, population, seed=0)
        genes = space.genes
        self._bases = (genes.high - genes.low - genes.place + 1).astype(np.int64)
        self._place_values = self._bases.cumprod() // self._bases
        changes = np.zeros(1, np.int8)
        for base in self._bases:
            changes = np.add.outer(np.arange(base) > 0, changes).ravel()
        self._order = changes.argsort(kind="stable")
        self.recommended = first
        self._first = first
        self.restart()

    @property
    def stalled(self) -> bool:
        return bool(self.state["tried"] >= len(self._order))

    def restart(self, genome: Array | None = None) -> None:
        self.state = {"tried": np.array(0)}

    def suggest(self, count: int, pending: Array) -> Array:
        genomes = self._next(count)
        self.state = {"tried": np.array(self.state["tried"] + count)}
        return genomes

    def observe(self, genomes: Array, scores: Scores) -> None:
        """Scores make no difference to it."""

    def _propose(self) -> Array:
        return self._next(self.population)

    def _learn(self, scores: Scores) -> None:
        self.state = {"tried": np.array(self.state["tried"] + self.population)}

    def _next(self, count: int) -> Array:
        """A digit says how far a value is moved on or, in a permutation, with which later item it changes places."""
        genes = self.space.genes
        numbers = self._order.take(self.state["tried"] + np.arange(count), mode="wrap")
        digits = numbers[:, None] // self._place_values % self._bases
        moved = genes.low + (self._first - genes.low + digits) % self._bases
        genomes = np.where(genes.kind == Kind.ITEM, self._first, moved).astype(self.space.dtype)
        rows = np.arange(count)
        for gene in np.flatnonzero(genes.kind == Kind.ITEM):
            others = gene + digits[:, gene]
            genomes[rows, gene], genomes[rows, others] = genomes[rows, others], genomes[rows, gene]
        return genomes
