"""NEAT, which grows networks (after Stanley and Miikkulainen, 2002)."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from evolarium.core.graphs import LINK, Graphs
from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.settings import SettingError, Share
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose, stream
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings, ranking
from evolarium.search.neat.breeding import Breeding, ReproductionSettings, breed, share_out
from evolarium.search.neat.mutation import Rates, draw_first
from evolarium.search.neat.species import SPECIES, Speciation, match

_FIRST_REACH, _LEAST_REACH, _GREATEST_REACH = 3.0, 0.01, 1e9
_ROOM = 2  # for this many times the species that are wanted


class NEAT(SearchSettings):
    """Grows the graph brain's networks from no hidden units, and shelters new shapes in species of their own."""

    encoding: ClassVar = "graph"

    population: int = Field(150, ge=1, le=MAX_POPULATION, description="Genomes in each generation.")
    species: int = Field(10, ge=1, le=1000, description="About how many species to keep.")
    weight_importance: Annotated[float, Field(ge=0, le=1e6)] = Field(
        0.5, description="Two genomes are as far apart as their unshared links, plus this times the weights' mean gap."
    )
    stagnation: int = Field(
        20,
        ge=1,
        le=10**9,
        description="A species dies after this many generations with no new record, unless among the best 2.",
    )
    survivors: Share = Field(0.2, description="The best share of each species, which breeds.")
    elites: int = Field(1, ge=0, le=MAX_POPULATION, description="How many of each species' best stay unchanged.")
    crossover_rate: Share = Field(0.75, description="The share of children with two parents.")
    add_unit_rate: Share = Field(0.05, description="A child's chance of a new unit, which splits a link.")
    add_link_rate: Share = Field(0.3, description="A child's chance of a new link.")
    removal_rate: Share = Field(0.25, description="A child's chance of losing a link or a unit.")
    mutation_rate: Share = Field(0.2, description="Each weight's chance of a mutation.")
    mutation_step: Annotated[float, Field(ge=0, le=1e6)] = Field(
        1.5, description="The sigma of a weight's mutations, and of new weights."
    )
    redraw_rate: Share = Field(0.05, description="The share of those mutations that draw the weight anew.")
    first_links: Share = Field(1.0, description="The share of links from senses to actions that a first genome has.")

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if not isinstance(space, Graphs):
            raise SettingError("name", "cannot be 'neat' here: it grows only the graph brain's networks. Use 'ga'.")
        return NEATSearch(self, space, seed, device or Device())


class NEATSearch(Search):
    def __init__(self, settings: NEAT, space: Graphs, seed: int, device: Device) -> None:
        super().__init__(space, settings.population, seed)
        self._wanted, self._frame = settings.species, space.frame
        self._plan = ReproductionSettings(*(getattr(settings, name) for name in ReproductionSettings._fields))
        self._rates = Rates(*(getattr(settings, name) for name in Rates._fields))
        rooms = (1, np.uint64), (space.frame.max_hidden, np.float32)
        self._scratch = [device.scratch(self.population, *room) for room in rooms]
        self._draw_first, self._share_out = Kernel(draw_first, "NEAT"), Kernel(share_out, "NEAT")
        self._match, self._breed = device.loop(match, "NEAT"), device.loop(breed, "NEAT")
        self.restart()
        self._reproduce(np.zeros(self.population))  # compiles now, while no clock is running
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        genomes = np.zeros((self.population, self.space.length), self.space.dtype)
        if genome is None:
            self._draw_first(genomes.view(LINK), self._frame, self._rates, stream(self._key(Purpose.FIRST_GENOMES)))
        else:
            genomes[:] = genome
        models = np.zeros_like(genomes[: _ROOM * self._wanted])
        species = np.zeros(len(models), SPECIES)
        self.state = {"genomes": genomes, "models": models, "species": species, "reach": np.array(_FIRST_REACH)}

    def _check_fits(self, state: dict[str, Array]) -> None:
        super()._check_fits(state)
        if not all(map(self.space.holds, [*state["genomes"], *filter(np.any, state["models"])])):
            raise ValueError("a genome does not fit the brain")

    def _propose(self) -> Array:
        return self.state["genomes"]

    def _learn(self, scores: Scores) -> None:
        self._reproduce(scores.fitness)

    def _reproduce(self, fitness: Array) -> None:
        state, order, reach = self.state, ranking(fitness), float(self.state["reach"])
        self.best_row = order[0]
        self.recommended = state["genomes"][self.best_row].copy()
        fresh = {name: np.zeros(state[name].shape, self.space.dtype) for name in ("genomes", "models")}
        species, old, models = state["species"].view(SPECIES), state["genomes"].view(LINK), state["models"].view(LINK)
        species["links"] = np.count_nonzero(models["target"], axis=1)
        kinds, rows = np.empty((2, self.population), np.int64)
        speciation = Speciation(species, models, old, kinds, reach, self._plan.weight_importance)
        self._match(self.population, speciation)
        count = self._share_out(speciation, fitness, order, rows, fresh["models"].view(LINK), self._plan.stagnation)
        fixtures: Any = self._plan, self._rates, self._frame, *self._scratch
        self._breed(self.population, Breeding(fresh["genomes"].view(LINK), old, species, rows, self._key(), *fixtures))
        # Too many species widen the reach at once. It narrows gently, since genomes drift apart by themselves.
        reach *= max(math.sqrt(count / self._wanted), 0.95)
        self.state = state | fresh | {"reach": np.array(min(max(reach, _LEAST_REACH), _GREATEST_REACH))}
