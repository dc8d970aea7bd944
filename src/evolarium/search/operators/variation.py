"""Making children of chosen parents: what the genetic algorithm and MAP-Elites share."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from evolarium.core.settings import SettingError, Share
from evolarium.core.spaces import Permutation, Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import stream
from evolarium.search.base import SearchSettings
from evolarium.search.operators import crossover, mutation
from evolarium.search.operators.breeding import BreedingSettings, Operators, Scratch, breeder
from evolarium.search.operators.selection import MatingPool, Selection

if TYPE_CHECKING:
    CrossoverName = str
    MutationName = str
else:
    CrossoverName = Literal[*crossover.PATTERNS]
    MutationName = Literal["auto", *mutation.VALUE_MUTATIONS, *mutation.ORDER_MUTATIONS]


class VariationSettings(SearchSettings):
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

    def operators(self, space: Space, select: Selection) -> Operators:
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
        return Operators(select, pattern, inherit, scope(mutations[name]), randomise)


class Breeder:
    """`plan` is as in `BreedingSettings`, but for the rates, which `variation` has."""

    def __init__(self, variation: VariationSettings, space: Space, select: Selection, **plan: Any) -> None:
        self._shape, self._dtype, self._genes = (variation.population, space.length), space.dtype, space.genes
        if variation.mutation_step != "auto":
            self._genes = space.genes._replace(step=np.full(space.length, variation.mutation_step))
        usual_rate = 1 / space.length if variation.mutation_scope == "gene" else 1.0
        rate = usual_rate if variation.mutation_rate == "auto" else variation.mutation_rate
        self._plan = BreedingSettings(variation.crossover_rate, rate, **plan)
        self._scratch = Scratch(stream(0), np.zeros(space.length, np.bool_), np.zeros(space.length, np.bool_))
        self._kernel = Kernel(breeder(variation.operators(space, select)), "the genetic algorithm")

    def random(self, key: np.uint64) -> Array:
        young, count = np.zeros(self._shape, self._dtype), self._shape[0]
        plan = self._plan._replace(elites=0, immigrants=count, mutate_survivors=False)
        self._kernel(
            young,
            young,
            np.zeros(count),
            np.arange(count),
            key,
            plan,
            MatingPool(np.zeros(count), 1, 1),
            self._genes,
            self._scratch,
        )
        return young

    def children(self, old: Array, fitness: Array, order: Array, pool: MatingPool, key: np.uint64) -> Array:
        """A generation bred from the rows of `old` that `order` ranks from fittest to least fit."""
        young = np.empty(self._shape, self._dtype)
        if self._plan.mutate_survivors:
            old = old.copy()  # the caller of `ask` may still hold these
        self._kernel(young, old, fitness, order, key, self._plan, pool, self._genes, self._scratch)
        return young
