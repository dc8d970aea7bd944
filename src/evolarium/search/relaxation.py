"""Lets a search of real numbers work on any space, through coordinates that are rounded or sorted into genes."""

from collections.abc import Callable

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.spaces import Integers, Kind, Permutation, Reals, Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.search.base import Search
from evolarium.search.wrapper import Wrapper


class Relaxation:
    """A whole gene has the stretch within a half of each value, and a log scale has the logarithm.

    Each item of a permutation has a key, by which the items are sorted. Given a genome `around`, only the numbers get
    coordinates, and the other genes stay as they are there.
    """

    def __init__(self, space: Space, around: Array | None = None) -> None:
        self.space = space
        genes = space.genes
        self._free = np.flatnonzero((genes.kind <= Kind.LOG) | (around is None))
        self._base = genes.low if around is None else around
        kind = genes.kind[self._free]
        self._whole = genes.whole[self._free]
        self._low = genes.low[self._free]
        self._high = genes.high[self._free]
        self._log = kind == Kind.LOG
        starts = np.flatnonzero((kind == Kind.ITEM) & (genes.place[self._free] == 0))
        self._orders = [slice(start, start + int(self._high[start]) + 1) for start in starts]
        margin = 0.5 * self._whole
        self.reals = Reals(len(self._free), self._scaled(self._low - margin), self._scaled(self._high + margin))

    def genomes(self, coordinates: Array) -> Array:
        values = np.exp(coordinates, out=coordinates.copy(), where=self._log)
        values = np.where(self._whole, np.rint(values) + 0.0, values).clip(self._low, self._high)
        for part in self._orders:
            values[..., part] = coordinates[..., part].argsort(kind="stable")
        genomes = np.empty((*values.shape[:-1], self.space.length), self.space.dtype)
        genomes[...] = self._base
        genomes[..., self._free] = values
        return genomes

    def at(self, places: Array) -> Array:
        """The genomes at these places, where -1 and 1 are the ends of each coordinate's range.

        Past those the range is mirrored, since a search would lose its way where nothing changes.
        """
        shares = abs((places.astype(float) - 1) % 4 - 2) / 2
        genes = self.reals.genes
        return self.genomes(genes.low + shares * (genes.high - genes.low))

    def coordinates(self, genomes: Array) -> Array:
        values = genomes[..., self._free].astype(float)
        for part in self._orders:
            values[..., part] = values[..., part].argsort()
        return self._scaled(values)

    def rounded(self, coordinates: Array) -> Array:
        """The coordinates of the genomes that these stand for."""
        return np.where(self._whole, self.coordinates(self.genomes(coordinates)), coordinates)

    def spacing(self, coordinates: Array) -> Array:
        """The distance from one value to the next, near there. It is 0 for a real gene."""
        return self._whole * np.exp(-coordinates, out=np.ones(len(coordinates)), where=self._log).clip(max=1)

    def _scaled(self, values: Array) -> Array:
        return np.log(values, out=values.astype(float), where=self._log)


class Relaxed(Wrapper):
    """The `inner` search, which works on the relaxation's coordinates, as a search of the space itself."""

    def __init__(self, inner: Search, relaxation: Relaxation) -> None:
        super().__init__(inner, relaxation.space)
        self._relaxation = relaxation

    @staticmethod
    def if_needed(
        space: Space, start: Callable[[Space, Relaxation | None], Search], around: Array | None = None
    ) -> Search:
        if not isinstance(space, Integers | Permutation | Variables):
            return start(space, None)
        relaxation = Relaxation(space, around)
        return Relaxed(start(relaxation.reals, relaxation), relaxation)

    def draft(self, number: int) -> tuple[Array, Array]:
        """The notes begin with the coordinates, which rounding would lose."""
        coordinates, notes = self.inner.draft(number)
        return self._outward(coordinates), np.hstack([coordinates, notes])

    def adopt(self, genomes: Array, notes: Array) -> None:
        coordinates, notes = np.hsplit(notes, [self.inner.space.length])
        self.inner.adopt(coordinates.copy(), notes)

    def _learn(self, scores: Scores) -> None:
        super()._learn(scores)
        self.inner.recommended = self._inward(self.recommended)  # as it would be after a resume

    def _inward(self, genomes: Array) -> Array:
        return self._relaxation.coordinates(genomes)

    def _outward(self, genomes: Array) -> Array:
        return self._relaxation.genomes(genomes)
