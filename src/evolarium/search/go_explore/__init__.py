"""Go-Explore (after Ecoffet et al., 2021): remember how to reach each place, return to one, and explore from there."""

from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec, SavedStates, Scores
from evolarium.core.settings import SettingError
from evolarium.core.spaces import PADDING, Space, Steps
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.device import Device
from evolarium.jit.random import stream
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings, fitted
from evolarium.search.go_explore import archive
from evolarium.search.go_explore.archive import ENTRY, NOWHERE, ROOT, TALLY, Archive, Offspring

MAX_ARCHIVE_BYTES = 2**30
_LABEL = "the explorer"
_spawn = Kernel(archive.spawn, _LABEL)
_absorb = Kernel(archive.absorb, _LABEL)
_prune = Kernel(archive.prune, _LABEL)
_trace = Kernel(archive.trace, _LABEL)


class Explore(SearchSettings):
    """Go-Explore, for the route brain in a deterministic, compiled world with niches.

    It keeps the best route into each niche. A child adds a few random moves to one of those, from its saved state,
    so routes grow as long as they need to. Parents are routes that are new or lately improved, the shorter
    the likelier; how near they are to a goal plays no part.
    """

    settles: ClassVar = True

    population: int = Field(1024, ge=1, le=MAX_POPULATION, description="Children in each generation.")
    patience: int = Field(
        160, ge=1, le=10**9, description="It has settled once each route has had this many children since it improved."
    )

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if not (spec and spec.niches and spec.state_bytes) or not isinstance(space, Steps):
            needs = 'brain.name = "route" and a deterministic, compiled world with niches, such as maze'
            raise SettingError("name", f"cannot be 'explore' here: it needs {needs}.")
        if spec.niches * (spec.state_bytes + space.length) > MAX_ARCHIVE_BYTES:
            size = f"{spec.niches:,} states of {spec.state_bytes:,} bytes, each with {space.length:,} genes,"
            raise SettingError("name", f"cannot be 'explore' here: {size} are past the limit of 1 GB.")
        return GoExplore(self, space, seed, spec)

    def reached(self, state: Mapping[str, Array], niches_of: Callable[[Array], Array]) -> Array:
        return np.flatnonzero(state["entries"]["node"][:-1] != NOWHERE)  # the last entry is the start's


class GoExplore(Search):
    starts: SavedStates

    def __init__(self, settings: Explore, space: Space, seed: int, spec: ProblemSpec) -> None:
        super().__init__(space, settings.population, seed)
        self._patience = settings.patience
        self._spec = spec
        self.starts = SavedStates.empty(self.population, spec.state_bytes)
        genomes = np.zeros((self.population, space.length), space.dtype)
        self._offspring = Offspring(genomes, *np.zeros((2, self.population), np.int64))
        self.restart()
        self.recommended = self._propose()[0].copy()
        # These compile now, while no clock is running.
        _absorb.prepare(self._archive, self._offspring, self.starts, np.zeros(0), 0)
        _prune.prepare(self._archive, np.zeros(0, np.int32))
        _trace.prepare(self._archive, 0, self.recommended)

    def restart(self, genome: Array | None = None) -> None:
        """Always from the world's start: an archive cannot be rebuilt from one route."""
        start = self._spec.niches  # the index of the start's entry
        nodes = 2 * (self._spec.niches + self.population)
        never = np.iinfo(np.int32).max  # more steps than any route has
        entries = np.full(start + 1, np.array((-np.inf, NOWHERE, never, 0, 0), ENTRY))
        entries[start] = (-np.inf, ROOT, 0, self._patience, 0)
        self._adopt(
            Archive(
                tally=np.array([(-np.inf, ROOT, never, 1, 1, False)], TALLY),
                entries=entries,
                states=np.zeros((start + 1, self._spec.state_bytes), np.uint8),
                lively=np.full(start + 1, start, np.int32),
                parents=np.zeros(nodes, np.int32),
                suffixes=np.zeros((nodes, self.space.length), self.space.dtype),
            )
        )

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        state = {name: state[name] for name in self.state}
        # The tree grows, so only its beginning has a known shape.
        fitted(state | {name: state[name][: len(self.state[name])] for name in ("parents", "suffixes")}, self.state)
        if len(state["parents"]) != len(state["suffixes"]):
            raise ValueError("the tree of routes is torn")
        self._adopt(Archive(**state | {"tally": state["tally"].view(TALLY), "entries": state["entries"].view(ENTRY)}))
        self.recommended = best
        self.generation = generation

    @property
    def settled(self) -> bool:
        return bool(self._archive.tally["settled"][0])

    def sample(self, genomes: Array, scores: Scores, most: int, most_bytes: int) -> Array:
        """A child is only the end of a route. So these are the best route, and others that it is extending."""
        entries = self._archive.entries[:-1]
        lively = entries["tries_left"] > 0
        entries = entries[lively if lively.any() else entries["node"] != NOWHERE]
        longest = entries["steps"].max(initial=0) * self.space.genes.block + self.space.length
        length = max(len(self.recommended), longest)
        routes = np.full((min(most, len(entries) + 1, most_bytes // length), length), PADDING, self.space.dtype)
        routes[:1, : len(self.recommended)] = self.recommended
        for row, entry in enumerate(np.linspace(0, len(entries) - 1, max(len(routes) - 1, 0), dtype=int), 1):
            route = self._route(int(entries["node"][entry]), room=length)
            routes[row, : len(route)] = route
        return routes

    def _route(self, node: int, room: int) -> Array:
        """The genes that lead to a node of the tree, of which there are at most `room`."""
        route = np.empty(room, self.space.dtype)
        return route[_trace(self._archive, node, route) :]

    def _adopt(self, arrays: Archive) -> None:
        self._archive = arrays
        self.state = arrays._asdict()
        self._nodes = arrays.tally["nodes"]  # a view, which is quicker to read than the record

    def _propose(self) -> Array:
        _spawn(self._archive, self._offspring, self.starts, self.space.genes.block, stream(self._key()))
        return self._offspring.genomes

    def _learn(self, scores: Scores) -> None:
        record = _absorb(self._archive, self._offspring, scores.saved, scores.fitness, self._patience)
        self.best_row = None if record == NOWHERE else record
        if record != NOWHERE:
            tally = self._archive.tally[0]
            # The last child may have been cut short by the end of its episode, and keeps its unplayed moves.
            room = tally.best_steps * self.space.genes.block + self.space.length
            self.recommended = self._route(tally.best_node, room)
        if self._nodes[0] + self.population > len(self._archive.parents):
            self._make_room()

    def _make_room(self) -> None:
        """Prune the tree, and double it if the next generation could still fill two thirds of it."""
        old = self._archive
        _prune(old, np.zeros(len(old.parents), np.int32))
        if 3 * (self._nodes[0] + self.population) > 2 * len(old.parents):
            parents, suffixes = (np.concatenate([array, np.zeros_like(array)]) for array in (old.parents, old.suffixes))
            self._adopt(old._replace(parents=parents, suffixes=suffixes))
