"""NEAT under way: who is of which species, which species live on, and how many children each has."""

from typing import TYPE_CHECKING

import numpy as np

from evolarium.graphs import LINK, Graphs
from evolarium.kernels import Kernel
from evolarium.kernels.random import Purpose, stream
from evolarium.kernels.types import Array
from evolarium.search.neat.breeding import Broods, breed, speciate
from evolarium.search.neat.mutation import Rates, draw_first
from evolarium.search.search import Search, ranking

if TYPE_CHECKING:
    from evolarium.search.neat import NEAT

_FIRST_REACH, _REACH_LIMITS, _REACH_STEP = 3.0, (0.01, 1e9), 1.1
_SPARED = 2
_ROOM = 2  # times as many species as are wanted; past that, a genome joins the nearest however far it is


class Ecosystem(Search):
    """Each species has a model (last generation's best), its record fitness, and the generations since it set that."""

    def __init__(self, settings: "NEAT", space: Graphs, seed: int) -> None:
        super().__init__(space, settings.population, seed)
        self._settings, self._frame = settings, space.frame
        self._rates = Rates(*(getattr(settings, name) for name in Rates._fields))
        self._room = min(_ROOM * settings.species, self.population)
        self._hidden = np.zeros(space.frame.max_hidden, np.float32)
        self._draw_first, self._speciate, self._breed = (Kernel(part, "NEAT") for part in (draw_first, speciate, breed))
        self.restart()
        self._learn(np.zeros(self.population))  # compiles now, while no clock is running
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        genomes = self._blank(self.population)
        if genome is None:
            self._draw_first(genomes.view(LINK), self._frame, self._rates, stream(self._key(Purpose.FIRST_GENOMES)))
        else:
            genomes[:] = genome
        self.state = {
            "genomes": genomes,
            "models": self._blank(self._room),
            "records": np.full(self._room, -np.inf),
            "stale": np.zeros(self._room, np.int64),
            "reach": np.array(_FIRST_REACH),
        }

    def _check_fits(self, state: dict[str, Array]) -> None:
        super()._check_fits(state)
        if not all(map(self.space.holds, state["genomes"])):
            raise ValueError("a genome does not fit the brain")

    def _propose(self) -> Array:
        return self.state["genomes"]

    def _learn(self, fitness: Array) -> None:
        old, order, settings = self.state["genomes"], ranking(fitness), self._settings
        self.best_row = order[0]
        self.best = old[self.best_row].copy()

        members = self._members(order)
        sizes = np.bincount(members, minlength=self._room)
        rows, starts = order[members[order].argsort(kind="stable")], sizes.cumsum() - sizes
        leaders = rows.take(starts, mode="clip")
        bests = np.where(sizes > 0, fitness[leaders], np.nan)
        stale = np.where(bests > self.state["records"], 0, self.state["stale"] + 1)
        thriving = stale < settings.stagnation
        thriving[ranking(bests)[:_SPARED]] = thriving[members[self.best_row]] = True

        # Fitness is shared: a species counts for the mean standing of its members, however many they are.
        shares = thriving * np.bincount(members, _standing(fitness, order), self._room) / np.maximum(sizes, 1)
        places = _apportion(shares, self.population, favourite=members[self.best_row])
        parents = np.maximum(np.ceil(settings.survivors * sizes).astype(np.int64), 1)
        elites = np.minimum(np.minimum(sizes, places - 1), settings.elites)
        young, broods = self._blank(self.population), Broods(rows, starts, parents, places, elites)
        rng = stream(self._key())
        self._breed(young.view(LINK), old.view(LINK), broods, self._hidden, self._frame, self._rates, rng)

        alive, models = places > 0, old[leaders]
        models[~alive] = 0
        reach = self.state["reach"] * _REACH_STEP ** np.sign(np.count_nonzero(sizes) - settings.species)
        self.state = {
            "genomes": young,
            "models": models,
            "records": np.where(alive, np.fmax(self.state["records"], bests), -np.inf),
            "stale": stale * alive,
            "reach": np.array(min(max(reach, _REACH_LIMITS[0]), _REACH_LIMITS[1])),
        }

    def _members(self, order: Array) -> Array:
        """Each genome's species. The fittest are placed first, so it is they that found new ones."""
        members, sizes = np.empty(self.population, np.int64), np.empty(self._room, np.int64)
        genomes, models = self.state["genomes"].view(LINK), self.state["models"].copy().view(LINK)
        reach, importance = float(self.state["reach"]), self._settings.weight_importance
        self._speciate(members, genomes, order, models, sizes, reach, importance)
        return members

    def _blank(self, count: int) -> Array:
        return np.zeros((count, self.space.length), self.space.dtype)


def _standing(fitness: Array, order: Array) -> Array:
    """The share of the population that each genome equals or beats, so that the scale of fitness does not matter."""
    losses = -fitness
    return 1 - losses[order].searchsorted(losses) / len(fitness)


def _apportion(shares: Array, total: int, favourite: int) -> Array:
    """Whole numbers that add up to `total`. The `favourite` first gets two, for an elite and a child."""
    reserved, running = min(2, total), shares.cumsum()
    places = np.rint(running / running[-1] * (total - reserved)).astype(np.int64)
    places[1:] -= places[:-1].copy()
    places[favourite] += reserved
    return places
