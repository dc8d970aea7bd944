"""NEAT, which grows networks (after Stanley and Miikkulainen, 2002)."""

import math
from typing import Annotated, ClassVar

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
from evolarium.search.neat.breeding import Breeding, breed, share_out
from evolarium.search.neat.mutation import Rates, draw_first
from evolarium.search.neat.species import SPECIES, Speciation, match

# The reach is the paper's compatibility threshold. It is steered to keep the wanted number of species.
_FIRST_REACH = 3.0  # as in the paper
_LEAST_REACH = 0.01
_GREATEST_REACH = 1e9
_NARROWING = 0.95  # the most that it shrinks in a generation
_ROOM = 2  # there is room for this many times the species that are wanted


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
        self._settings = settings
        self._frame = space.frame
        self._rates = Rates(*(getattr(settings, name) for name in Rates._fields))
        self._streams = device.scratch(self.population, 1, np.uint64)
        self._hidden = device.scratch(self.population, space.frame.max_hidden, np.float32)
        self._draw_first = Kernel(draw_first, "NEAT")
        self._share_out = Kernel(share_out, "NEAT")
        self._match = device.loop(match, "NEAT")
        self._breed = device.loop(breed, "NEAT")
        self.restart()
        self._reproduce(np.zeros(self.population))  # compiles now, while no clock is running
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        genomes = np.zeros((self.population, self.space.length), self.space.dtype)
        if genome is None:
            self._draw_first(genomes.view(LINK), self._frame, self._rates, stream(self._key(Purpose.FIRST_GENOMES)))
        else:
            genomes[:] = genome
        models = np.zeros_like(genomes[: _ROOM * self._settings.species])
        species = np.zeros(len(models), SPECIES)
        self.state = {"genomes": genomes, "models": models, "species": species, "reach": np.array(_FIRST_REACH)}

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        if not all(map(self.space.holds, [*state["genomes"], *filter(np.any, state["models"])])):
            raise ValueError("a genome does not fit the brain")

    def _propose(self) -> Array:
        return self.state["genomes"]

    def _learn(self, scores: Scores) -> None:
        self._reproduce(scores.fitness)

    def _reproduce(self, fitness: Array) -> None:
        state = self.state
        order = ranking(fitness)
        self.best_row = order[0]
        self.recommended = state["genomes"][self.best_row].copy()
        fresh = {name: np.zeros(state[name].shape, self.space.dtype) for name in ("genomes", "models")}
        old = state["genomes"].view(LINK)
        young = fresh["genomes"].view(LINK)
        models = state["models"].view(LINK)
        next_models = fresh["models"].view(LINK)
        species = state["species"].view(SPECIES)
        species["links"] = np.count_nonzero(models["target"], axis=1)
        kinds, rows = np.empty((2, self.population), np.int64)
        speciation = Speciation(species, models, old, kinds, float(state["reach"]), self._settings.weight_importance)
        self._match(self.population, speciation)
        count = self._share_out(speciation, fitness, order, rows, next_models, self._settings.stagnation)
        breeding = Breeding(
            young, old, species, rows, self._key(), self._rates, self._frame, self._streams, self._hidden
        )
        self._breed(self.population, breeding)
        # Too many species widen the reach at once. It narrows gently, since genomes drift apart by themselves.
        reach = speciation.reach * max(math.sqrt(count / self._settings.species), _NARROWING)
        self.state = state | fresh | {"reach": np.array(min(max(reach, _LEAST_REACH), _GREATEST_REACH))}
