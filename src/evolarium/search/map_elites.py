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

_MOST_CELLS = 1_000_000


class Elites(NamedTuple):
    """An archive, with an axis for each trait."""

    traits: Mapping[str, Trait]
    fitness: Array
    """NaN in an empty cell."""
    genomes: Array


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
        cells = math.prod(trait.bins for trait in self._axes(spec.traits).values())
        if cells > _MOST_CELLS or cells * space.length > MAX_POPULATION_GENES // 5:
            raise SettingError("bins", f"makes {cells:,} cells of {space.length:,} genes, which is too many.")
        replays = int(self.replayed * self.population * spec.noisy)
        return MapElitesSearch(self, space, seed, self._axes(spec.traits), replays, device or Device())

    def elites(self, traits: Mapping[str, Trait], state: Mapping[str, Array]) -> Elites:
        """The archive in a search's `state`."""
        axes = self._axes(traits)
        shape = [trait.bins for trait in axes.values()]
        return Elites(axes, state["fitness"].reshape(shape), state["elites"].reshape(*shape, -1))

    def _axes(self, traits: Mapping[str, Trait]) -> dict[str, Trait]:
        return {name: trait._replace(bins=self.bins or trait.bins) for name, trait in traits.items()}


class MapElitesSearch(Search):
    def __init__(
        self, settings: MapElites, space: Space, seed: int, axes: Mapping[str, Trait], replays: int, device: Device
    ) -> None:
        super().__init__(space, settings.population, seed)
        self._low, self._high, bins = np.array(list(axes.values()), float).T
        self._bins, self._replays = bins.astype(int), replays
        self._breeder = Breeder(settings, space, SELECTIONS["random"], device)
        self.restart()
        self.recommended = self.state["genomes"][0].copy()

    def restart(self, genome: Array | None = None) -> None:
        cells = self._bins.prod()
        self.state = {
            "genomes": self._breeder.random(self._key(Purpose.FIRST_GENOMES)),
            "replayed": np.full(self._replays, -1),  # the cells whose elites are the first genomes
            "elites": np.zeros((cells, self.space.length), self.space.dtype),
            "fitness": np.full(cells, np.nan),
            "replays": np.zeros(cells, np.int64),
        }
        if genome is not None:
            self.begin_with(genome[None])

    def begin_with(self, genomes: Array) -> None:
        self.state["genomes"][: len(genomes)] = genomes

    def _cells(self, descriptors: Array) -> Array:
        if descriptors.shape != (shape := (self.population, len(self._bins))):
            raise InputError(f"MAP-Elites needs traits of shape {shape}, but got {descriptors.shape}.")
        spans = np.where(self._high == self._low, 1, self._high - self._low)
        places = np.nan_to_num((descriptors - self._low) / spans * self._bins).clip(0, self._bins - 1)
        return np.asarray(np.ravel_multi_index(tuple(places.astype(int).T), self._bins.tolist()))

    def _propose(self) -> Array:
        return self.state["genomes"]

    def _learn(self, scores: Scores) -> None:
        told, cells = scores.fitness, self._cells(scores.descriptors)
        genomes, replayed, elites, fitness, replays = self.state.values()
        again = replayed[replayed >= 0]
        with np.errstate(invalid="ignore"):  # the score that won an elite its place was lucky, and is dropped
            earlier = np.where(replays[again], fitness[again] * replays[again], 0)
            fitness[again], replays[again] = (earlier + told[: len(again)]) / (replays[again] + 1), replays[again] + 1

        rows = len(again) + ranking(told[len(again) :])
        rows = rows[np.unique(cells[rows], return_index=True)[1]]  # the fittest newcomer in each cell
        rows = rows[~np.isnan(told[rows]) & ~(told[rows] < fitness[cells[rows]])]
        won = cells[rows]
        elites[won], fitness[won], replays[won] = genomes[rows], told[rows], 0

        order = ranking(fitness)[: np.count_nonzero(~np.isnan(fitness))]
        if not len(order):
            self.restart()
            return
        self.recommended = elites[order[np.argmax(replays[order] > 0)]].copy()
        young = self._breeder.children(
            elites, fitness, order.copy(), MatingPool(np.zeros(len(order)), 1, 1), self._key()
        )
        due = order[replays[order].argsort(kind="stable")][: self._replays]  # the least tested, fittest first
        young[: len(due)] = elites[due]
        self.state |= {"genomes": young, "replayed": np.pad(due, (0, self._replays - len(due)), constant_values=-1)}
