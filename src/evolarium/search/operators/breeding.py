"""One generation of the genetic algorithm, as a kernel put together from the chosen operators."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evolarium.core.spaces import Genes
from evolarium.core.types import Array
from evolarium.jit.random import Stream, derive, shuffle, uniform
from evolarium.search.operators.crossover import Inheritance, Pattern
from evolarium.search.operators.selection import MatingPool, Selection, fill_wheel


class Operators(NamedTuple):
    select: Selection
    pattern: Pattern
    inherit: Inheritance
    mutate: Callable[[Array, float, Genes, Stream], None]
    randomise: Callable[[Array, Genes, Stream], None]


class BreedingSettings(NamedTuple):
    """The settings that are not compiled in. A generation is its elites, then children, then immigrants."""

    crossover_rate: float
    mutation_rate: float
    elites: int = 0
    immigrants: int = 0
    one_couple: bool = False
    mutate_survivors: bool = False
    mutate_elites: bool = False


class Scratch(NamedTuple):
    rng: Stream
    swapped: Array
    displaced: Array


def _copy(target: Array, source: Array) -> None:
    for gene in range(len(target)):
        target[gene] = source[gene]


def _shuffle_ties(order: Array, fitness: Array, rng: Stream) -> None:
    start = 0
    for rank in range(1, len(order) + 1):
        # NaN ranks last, so all that follow one tie with it.
        if rank == len(order) or not (
            fitness[order[rank]] == fitness[order[start]] or math.isnan(fitness[order[start]])
        ):
            shuffle(rng, order[start:rank])
            start = rank


def breeder(operators: Operators) -> Callable[..., None]:
    select, pattern, inherit, mutate, randomise = operators

    def breed(
        young: Array,
        old: Array,
        fitness: Array,
        order: Array,
        key: np.uint64,
        plan: BreedingSettings,
        pool: MatingPool,
        genes: Genes,
        scratch: Scratch,
    ) -> None:
        """Fill `young` from `old`, whose rows `order` ranks from fittest to least fit."""
        rng, swapped, displaced = scratch
        rng[0] = derive(key, 0)
        _shuffle_ties(order, fitness, rng)
        fill_wheel(pool.wheel, fitness, order)
        if plan.mutate_survivors:
            for rank in range(pool.survivors):
                mutate(old[order[rank]], plan.mutation_rate, genes, rng)
        mother = father = 0
        crossed = False
        for row in range(len(young)):
            child = row - plan.elites
            if row >= len(young) - plan.immigrants:
                randomise(young[row], genes, rng)
                continue
            if child < 0:
                mother = row
            elif child & 1:
                mother, father = father, mother  # the sibling gets what the first child did not
            else:
                if child == 0 or not plan.one_couple:
                    mother, father = select(pool, child >> 1, rng)
                crossed = uniform(rng) < plan.crossover_rate
                if crossed:
                    pattern(swapped, genes.block, rng)
            if crossed:
                inherit(young[row], old[order[mother]], old[order[father]], swapped, displaced)
            else:
                _copy(young[row], old[order[mother]])
            if child >= 0 or plan.mutate_elites:
                mutate(young[row], plan.mutation_rate, genes, rng)

    return breed
