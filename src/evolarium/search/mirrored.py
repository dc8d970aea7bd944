"""The evolution strategy that `ES` and `Adaptive` both are. They differ only in how they size its steps."""

import numpy as np

from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose
from evolarium.search.base import Search
from evolarium.search.directions import Directions


class MirroredSearch(Search):
    """It draws pairs of genomes on opposite sides of one centre, and moves that towards the better of each pair.

    It recommends a running average of the centre, which is steadier.
    """

    centres = ("centre", "average")

    def __init__(self, space: Space, population: int, seed: int, device: Device, *, bounds: Space) -> None:
        """The centre and its pairs keep within `bounds`."""
        super().__init__(space, population, seed)
        self._bounds = bounds.genes
        self._directions = Directions(bounds, self._key(Purpose.NOISE), device)

    def _first_direction(self) -> Array:
        """A normal number for each gene, with which to place a new centre."""
        return self._directions.one(self._key(Purpose.FIRST_GENOMES))

    def _centre(self) -> Array:
        return self.state["centre"].astype(self.space.dtype)

    def _pairs(self, sigmas: Array) -> Array:
        """This generation's genomes."""
        return self._directions.scatter(self.population, self._centre(), sigmas, self._key())

    def _gradient(self, leads: Array) -> Array:
        """In sigmas. Each pair's direction counts by the lead of its first genome."""
        return self._directions.weigh(leads, self._key())

    def _step(self, move: Array | float, newest_share: float) -> Array:
        """Move the centre. Returns the average, in which the new centre has `newest_share`."""
        centre = self.state["centre"] + move
        centre = np.minimum(np.maximum(centre, self._bounds.low), self._bounds.high)
        average = self.state["average"]
        average = average + newest_share * (centre - average) if newest_share < 1 else centre
        self.state = self.state | {"centre": centre, "average": average}
        return average.astype(self.space.dtype)


def leads_of(weights: Array) -> Array:
    """For each pair, the weight of its first genome less that of its second."""
    return weights[0::2] - weights[1::2]


def utility(ranks: Array) -> Array:
    """Weights that favour the better half, and sum to 0."""
    weights = np.maximum(0, -np.log(2 - 2 * ranks))
    return (weights - weights.mean()) / (weights.sum() or 1)
