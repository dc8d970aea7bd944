"""Making children of chosen parents: what the genetic algorithm and MAP-Elites share."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from evolarium.core.settings import SettingError, Share
from evolarium.core.spaces import Permutation, Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.device import Device
from evolarium.jit.random import stream
from evolarium.search.base import SearchSettings
from evolarium.search.operators import crossover, mutation
from evolarium.search.operators.breeding import (
    Breeding,
    BreedingSettings,
    Operators,
    breeder,
    rank_parents,
    survivor_mutator,
)
from evolarium.search.operators.selection import MatingPool, Selection

if TYPE_CHECKING:
    CrossoverName = str
    MutationName = str
else:
    CrossoverName = Literal[*crossover.PATTERNS]
    MutationName = Literal["auto", *mutation.VALUE_MUTATIONS, *mutation.ORDER_MUTATIONS]

_LABEL = "the genetic algorithm"
_rank_parents = Kernel(rank_parents, _LABEL)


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

    def __init__(
        self,
        variation: VariationSettings,
        space: Space,
        select: Selection,
        device: Device,
        *,
        mutate_survivors: bool = False,
        **plan: Any,
    ) -> None:
        count, genes, operators = variation.population, space.genes, variation.operators(space, select)
        self._device, self._shape, self._dtype = device, (count, space.length), space.dtype
        if variation.mutation_step != "auto":
            genes = genes._replace(step=np.full(space.length, variation.mutation_step))
        usual_rate = 1 / space.length if variation.mutation_scope == "gene" else 1.0
        rate = usual_rate if variation.mutation_rate == "auto" else variation.mutation_rate
        self._plan = BreedingSettings(variation.crossover_rate, rate, **plan)
        streams, flags = device.scratch(count, 1, np.uint64), device.scratch(count, 2 * space.length, np.bool_)
        self._fixed, self._breed = (device.put(genes), streams, flags), device.loop(breeder(operators), _LABEL)
        self._mutate_survivors = device.loop(survivor_mutator(operators), _LABEL) if mutate_survivors else None

    def random(self, key: np.uint64) -> Array:
        """This also compiles all that `children` needs."""
        young, count = self._device.empty(self._shape, self._dtype), self._shape[0]
        order, pool = np.arange(count), MatingPool(np.zeros(count), 1, 1)
        _rank_parents.prepare(order, pool.wheel, pool.wheel, key, stream(0))
        plan = self._plan._replace(elites=0, immigrants=count)
        breeding = Breeding(young, young, self._device.put(order), self._device.put(pool), key, plan, *self._fixed)
        for loop in filter(None, (self._mutate_survivors, self._breed)):
            loop(0, breeding)
        self._breed(count // 2 + 1, breeding)
        return young

    def children(self, old: Array, fitness: Array, order: Array, pool: MatingPool, key: np.uint64) -> Array:
        """A generation bred from the rows of `old` that `order` ranks from fittest to least fit."""
        _rank_parents(order, pool.wheel, fitness, key, stream(0))
        young = self._device.empty(self._shape, self._dtype)
        old, order, pool = self._device.put((old, order, pool))
        breeding = Breeding(young, old, order, pool, key, self._plan, *self._fixed)
        if self._mutate_survivors:
            mutated = self._device.empty(self._shape, self._dtype)  # the caller of `ask` may still hold the old ones
            self._mutate_survivors(len(order), breeding._replace(young=mutated))
            breeding = breeding._replace(old=mutated)
        self._breed(len(young) // 2 + 1, breeding)
        return young
