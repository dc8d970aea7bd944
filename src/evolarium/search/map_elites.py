"""MAP-Elites (Mouret and Clune, 2015): the best genome for each way of behaving."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field

from evolarium.core.errors import InputError
from evolarium.core.scores import ProblemSpec, Scores, Trait
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose
from evolarium.search.base import MAX_POPULATION_GENES, Search, ranking
from evolarium.search.operators.selection import SELECTIONS, MatingPool
from evolarium.search.operators.variation import Breeder, VariationSettings
from evolarium.search.population import PopulationSearch

_MOST_CELLS = 1_000_000
_NO_CELL = -1


class Elites(NamedTuple):
    """An archive, with an axis for each trait."""

    traits: Mapping[str, Trait]
    fitness: Array
    """NaN in an empty cell."""
    genomes: Array
    designs: Array | None = None
    """In a world with a `DESIGN`, a dict in each cell, or None in an empty one."""


class MapElites(VariationSettings):
    """MAP-Elites: a grid over the world's traits, with the fittest genome in each cell. Any of them may be a parent.

    Where there is luck, elites are played again, and then go by the mean of those new scores.
    """

    bins: int | None = Field(None, ge=1, le=_MOST_CELLS, description="Cells along each trait, if not the world's own.")
    replayed: float = Field(0.25, ge=0, lt=1, description="The share of a generation that plays elites again.")

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if spec is None or not spec.traits:
            raise SettingError("name", "cannot be 'map_elites' here: it needs a world with traits, such as forage.")
        axes = self._axes(spec.traits)
        cells = math.prod(trait.bins for trait in axes.values())
        if cells > _MOST_CELLS or cells * space.length > MAX_POPULATION_GENES // 5:
            raise SettingError("bins", f"makes {cells:,} cells of {space.length:,} genes, which is too many.")
        replays = int(self.replayed * self.population) if spec.noisy else 0
        return MapElitesSearch(self, space, seed, axes, replays, device or Device())

    def elites(self, traits: Mapping[str, Trait], state: Mapping[str, Array]) -> Elites:
        """The archive in a search's `state`."""
        axes = self._axes(traits)
        shape = [trait.bins for trait in axes.values()]
        return Elites(axes, state["fitness"].reshape(shape), state["elites"].reshape(*shape, -1))

    def _axes(self, traits: Mapping[str, Trait]) -> dict[str, Trait]:
        return {name: trait._replace(bins=self.bins or trait.bins) for name, trait in traits.items()}


class MapElitesSearch(PopulationSearch):
    def __init__(
        self, settings: MapElites, space: Space, seed: int, axes: Mapping[str, Trait], replays: int, device: Device
    ) -> None:
        super().__init__(space, settings.population, seed)
        self._low, self._high, bins = np.array(list(axes.values()), float).T
        self._bins = bins.astype(int)
        self._replays = replays
        self._breeder = Breeder(settings, space, SELECTIONS["random"], device)
        self.restart()
        self.recommended = self.state["genomes"][0].copy()

    def restart(self, genome: Array | None = None) -> None:
        cells = self._bins.prod()
        self.state = {
            "genomes": self._breeder.random(self._key(Purpose.FIRST_GENOMES)),
            "replayed": np.full(self._replays, _NO_CELL),  # the cells whose elites lead this generation
            "elites": np.zeros((cells, self.space.length), self.space.dtype),
            "fitness": np.full(cells, np.nan),
            "replays": np.zeros(cells, np.int64),  # how often each elite has been played again
        }
        if genome is not None:
            self.begin_with(genome[None])

    def _cells(self, descriptors: Array) -> Array:
        if descriptors.shape != (shape := (self.population, len(self._bins))):
            raise InputError(f"MAP-Elites needs traits of shape {shape}, but got {descriptors.shape}.")
        spans = np.where(self._high == self._low, 1, self._high - self._low)
        places = np.nan_to_num((descriptors - self._low) / spans * self._bins).clip(0, self._bins - 1)
        return np.asarray(np.ravel_multi_index(tuple(places.astype(int).T), self._bins.tolist()))

    def _learn(self, scores: Scores) -> None:
        told = scores.fitness
        cells = self._cells(scores.descriptors)
        genomes, replayed, elites, fitness, replays = self.state.values()
        again = replayed[replayed != _NO_CELL]
        with np.errstate(invalid="ignore"):
            # The score that won an elite its place was lucky, so it is left out of the mean.
            earlier = np.where(replays[again], fitness[again] * replays[again], 0)
            replays[again] += 1
            fitness[again] = (earlier + told[: len(again)]) / replays[again]

        rows = len(again) + ranking(told[len(again) :])
        rows = rows[np.unique(cells[rows], return_index=True)[1]]  # the fittest newcomer in each cell
        rows = rows[~np.isnan(told[rows]) & ~(told[rows] < fitness[cells[rows]])]
        won = cells[rows]
        elites[won] = genomes[rows]
        fitness[won] = told[rows]
        replays[won] = 0

        order = ranking(fitness)[: np.count_nonzero(~np.isnan(fitness))]
        if not len(order):
            self.restart()
            return
        self.recommended = elites[order[np.argmax(replays[order] > 0)]].copy()  # the fittest replayed one, if any
        pool = MatingPool(np.zeros(len(order)), survivors=1, tournament=1)
        young = self._breeder.children(elites, fitness, order.copy(), pool, self._key())
        due = order[replays[order].argsort(kind="stable")][: self._replays]  # the least tested, fittest first
        young[: len(due)] = elites[due]
        replayed = np.pad(due, (0, self._replays - len(due)), constant_values=_NO_CELL)
        self.state |= {"genomes": young, "replayed": replayed}
