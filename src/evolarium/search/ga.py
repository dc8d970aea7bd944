"""The genetic algorithm."""

from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.settings import SettingError, Share
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose
from evolarium.search.base import Search, ranking
from evolarium.search.operators.selection import SELECTIONS, MatingPool
from evolarium.search.operators.variation import Breeder, VariationSettings
from evolarium.search.population import PopulationSearch

if TYPE_CHECKING:
    SelectionName = str
else:
    SelectionName = Literal[*SELECTIONS]


class GA(VariationSettings):
    """A genetic algorithm over bits, integers, reals or permutations."""

    portable: ClassVar = True

    selection: SelectionName = Field("tournament", description="How parents are chosen.")
    tournament: int = Field(3, ge=1, le=1000, description="Genomes in a tournament.")
    survivors: Share = Field(0.3, description="The best share, which the *_survivors selections choose from.")
    reproduction: Literal["parents_by_child", "parents_by_epoch"] = Field(
        "parents_by_child", description="A new couple for each two children, or one for the whole generation."
    )
    elites: int | Literal["auto", "survivors"] = Field(
        "auto", description="How many of the best stay: a number, survivors, or auto (1, or 0 in a population of 1)."
    )
    immigrants: int = Field(0, ge=0, description="Random newcomers in each generation.")
    mutate_survivors: bool = Field(False, description="Mutate the survivors before they breed.")
    mutate_elites: bool = Field(False, description="Mutate the elites along with the children.")

    @property
    def survivor_count(self) -> int:
        return max(1, round(self.survivors * self.population))

    @property
    def elite_count(self) -> int:
        if self.elites == "auto":
            return min(1, self.population - 1)
        return self.survivor_count if self.elites == "survivors" else self.elites

    @model_validator(mode="after")
    def _fit_the_population(self) -> Self:
        if not 0 <= self.elite_count <= self.population:
            raise SettingError(
                "elites", f"should be from 0 to the population of {self.population}, but got {self.elites}."
            )
        if self.immigrants > (room := self.population - self.elite_count):
            raise SettingError(
                "immigrants", f"should be at most the {room} places left by elites, but got {self.immigrants}."
            )
        return self

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        return GeneticAlgorithm(self, space, seed, device or Device())


class GeneticAlgorithm(PopulationSearch):
    def __init__(self, settings: GA, space: Space, seed: int, device: Device) -> None:
        super().__init__(space, settings.population, seed)
        self._pool = MatingPool(np.zeros(self.population), settings.survivor_count, settings.tournament)
        self._breeder = Breeder(
            settings,
            space,
            SELECTIONS[settings.selection],
            device,
            elites=settings.elite_count,
            immigrants=settings.immigrants,
            one_couple=settings.reproduction == "parents_by_epoch",
            mutate_survivors=settings.mutate_survivors,
            mutate_elites=settings.mutate_elites,
        )
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        if genome is None:
            self.state = {"genomes": self._breeder.random(self._key(Purpose.FIRST_GENOMES))}
        else:
            self.state = {"genomes": np.tile(genome, (self.population, 1))}

    def begin_with(self, genomes: Array) -> None:
        """It makes a new array, since the population may be on a GPU."""
        others = self.state["genomes"][len(genomes) :]
        self.state = {"genomes": np.concatenate([genomes, others], dtype=self.space.dtype, casting="unsafe")}

    def _learn(self, scores: Scores) -> None:
        fitness = scores.fitness
        order = ranking(fitness)
        old = self.state["genomes"]
        self.best_row = order[0]
        self.recommended = old[self.best_row].copy()
        self.state = {"genomes": self._breeder.children(old, fitness, order, self._pool, self._key())}
