"""What all our evolution strategies for networks share. They differ in how they size their steps."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose
from evolarium.search.base import Search, shared_ranks
from evolarium.search.directions import Directions
from evolarium.search.pairing import leads_over_partners

_STRIDE = 1.07  # of the centre: in sigmas for each gene, over the fourth root of the population
_AVERAGED_GENERATIONS = 10
_LARGEST_FITNESS = 1e100  # whose square does not overflow


class Sizes(NamedTuple):
    """Of the adaptive search's first generations."""

    population: int
    sigma: float
    most_doublings: int
    """Of the population."""
    paired: bool
    """Each pair plays episodes of its own."""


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

    def _stride_towards(self, fitness: Array, *, paired: bool) -> Array:
        """A move of a fixed length, in sigmas, or none if all are equally fit.

        The fittest of all show what is possible. Where each pair has its own episodes, a lead over the partner counts
        too, or only the lucky episodes would teach anything.
        """
        weights = utility(shared_ranks(fitness) / len(fitness))
        if paired:
            weights += utility(shared_ranks(leads_over_partners(fitness)) / len(fitness))
        leads = leads_of(weights)
        length = math.sqrt(math.fsum((leads**2).tolist()))
        return self._gradient(_STRIDE / self.population**0.25 / (length or 1) * leads)

    def _step(self, move: Array | float, newest_share: float) -> Array:
        """Move the centre. Returns the average, in which the new centre has `newest_share`."""
        centre = self.state["centre"] + move
        centre = np.minimum(np.maximum(centre, self._bounds.low), self._bounds.high)
        average = self.state["average"]
        average = average + newest_share * (centre - average) if newest_share < 1 else centre
        self.state = self.state | {"centre": centre, "average": average}
        return average.astype(self.space.dtype)


def newest_share(age: int) -> float:
    """For an average over about ten generations, which at first follows the centre more closely."""
    return max(_AVERAGED_GENERATIONS / age, 1 / _AVERAGED_GENERATIONS)


def finite(fitness: Array) -> Array:
    """The fitness with NaN and infinity moved to just past the ends of the rest."""
    is_finite = np.isfinite(fitness)
    if is_finite.all():
        return fitness.clip(-_LARGEST_FITNESS, _LARGEST_FITNESS)
    low = fitness.min(where=is_finite, initial=0).clip(-_LARGEST_FITNESS)
    high = fitness.max(where=is_finite, initial=0).clip(max=_LARGEST_FITNESS)
    return np.fmax(fitness, 2 * low - high - 1).clip(max=2 * high - low + 1)


def leads_of(weights: Array) -> Array:
    """For each pair, the weight of its first genome less that of its second."""
    return weights[0::2] - weights[1::2]


def utility(ranks: Array) -> Array:
    """Weights that favour the better half, and sum to 0."""
    weights = np.maximum(0, -np.log(2 - 2 * ranks))
    total = weights.sum()
    return (weights - total / len(weights)) / (total or 1)
