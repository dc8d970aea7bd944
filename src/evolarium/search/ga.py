"""The genetic algorithm."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evolarium.kernels import Kernel
from evolarium.kernels.random import Purpose, stream
from evolarium.kernels.types import Array
from evolarium.search import crossover, mutation
from evolarium.search.breeding import Operators, Plan, Scratch, breeder
from evolarium.search.search import Method, Search, ranking
from evolarium.search.selection import SELECTIONS, Pool
from evolarium.settings import SettingError, Share
from evolarium.spaces import Permutation, Space
from evolarium.trips import Terrain

if TYPE_CHECKING:
    SelectionName = str
    CrossoverName = str
    MutationName = str
else:
    SelectionName = Literal[*SELECTIONS]
    CrossoverName = Literal[*crossover.PATTERNS]
    MutationName = Literal["auto", *mutation.VALUE_MUTATIONS, *mutation.ORDER_MUTATIONS]


class GA(Method):
    """A genetic algorithm over bits, integers, reals or permutations."""

    selection: SelectionName = Field("tournament", description="How parents are chosen.")
    tournament: int = Field(3, ge=1, le=1000, description="Genomes in a tournament.")
    survivors: Share = Field(0.3, description="The best share, which the *_survivors selections choose from.")
    reproduction: Literal["parents_by_child", "parents_by_epoch"] = Field(
        "parents_by_child", description="A new couple for each two children, or one for the whole generation."
    )
    crossover: CrossoverName = Field("uniform", description="Which genes the two children swap.")
    crossover_rate: Share = Field(0.9, description="The share of couples that cross; the others are copied.")
    mutation: MutationName = Field(
        "auto", description="auto is flip for whole genes, reverse for permutations and otherwise gaussian."
    )
    mutation_rate: Share | Literal["auto"] = Field("auto", description="auto is one mutation a child, on average.")
    mutation_scope: Literal["gene", "child"] = Field(
        "gene", description="The rate is each gene's chance of a mutation, or each child's chance of having one."
    )
    mutation_step: Annotated[float, Field(ge=0, le=1e300)] | Literal["auto"] = Field(
        "auto", description="The sigma of gaussian, or the reach of creep. auto is each gene's own."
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

    def start(self, space: Space, *, seed: int = 0, terrain: Terrain | None = None) -> Search:
        return _Population(self, space, seed)

    def _operators(self, space: Space) -> Operators:
        if isinstance(space, Permutation):
            inherit, randomise, mutations = crossover.inherit_order, mutation.random_order, mutation.ORDER_MUTATIONS
            usual = "reverse"
        else:
            inherit, randomise, mutations = (
                crossover.inherit_genes,
                mutation.random_genes,
                dict(mutation.VALUE_MUTATIONS),
            )
            usual = "flip" if space.genes.whole.all() else "gaussian"
            if usual != "flip":
                del mutations["flip"]
        name = usual if self.mutation == "auto" else self.mutation
        if name not in mutations:
            raise SettingError("mutation", f"cannot be {name!r} for these genes. Choose from: {', '.join(mutations)}.")
        scope = mutation.each_gene if self.mutation_scope == "gene" else mutation.one_gene
        pattern = crossover.PATTERNS[self.crossover]
        return Operators(SELECTIONS[self.selection], pattern, inherit, scope(mutations[name]), randomise)

    def _plan(self, space: Space) -> Plan:
        usual_rate = 1 / space.length if self.mutation_scope == "gene" else 1.0
        return Plan(
            elites=self.elite_count,
            immigrants=self.immigrants,
            crossover_rate=self.crossover_rate,
            mutation_rate=usual_rate if self.mutation_rate == "auto" else self.mutation_rate,
            one_couple=self.reproduction == "parents_by_epoch",
            mutate_survivors=self.mutate_survivors,
            mutate_elites=self.mutate_elites,
        )


class _Population(Search):
    def __init__(self, settings: GA, space: Space, seed: int) -> None:
        super().__init__(space, settings.population, seed)
        genes = space.genes
        if settings.mutation_step != "auto":
            genes = genes._replace(step=np.full(space.length, settings.mutation_step))
        pool = Pool(np.zeros(self.population), settings.survivor_count, settings.tournament)
        scratch = Scratch(stream(0), np.zeros(space.length, np.bool_), np.zeros(space.length, np.bool_))
        self._fixtures = (pool, genes, scratch)
        self._kernel = Kernel(breeder(settings._operators(space)), "the genetic algorithm")
        self._plan = settings._plan(space)
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        if genome is not None:
            self.state = {"genomes": np.tile(genome, (self.population, 1))}
            return
        self.state = {"genomes": np.zeros((self.population, self.space.length), self.space.dtype)}
        all_immigrants = self._plan._replace(elites=0, immigrants=self.population, mutate_survivors=False)
        self._breed(np.zeros(self.population), np.arange(self.population), all_immigrants, Purpose.FIRST_GENOMES)

    def _propose(self) -> Array:
        return self.state["genomes"]

    def _learn(self, fitness: Array) -> None:
        order = ranking(fitness)
        self.best_row = order[0]
        self.best = self.state["genomes"][self.best_row].copy()
        self._breed(fitness, order, self._plan, Purpose.SEARCH)

    def _breed(self, fitness: Array, order: Array, plan: Plan, purpose: Purpose) -> None:
        old = self.state["genomes"]
        young = np.empty_like(old)
        if plan.mutate_survivors:
            old = old.copy()  # the caller of `ask` may still hold these
        self._kernel(young, old, fitness, order, self._key(purpose), plan, *self._fixtures)
        self.state = {"genomes": young}
