"""One generation of the genetic algorithm, as kernels put together from the chosen operators.

Each couple has a random stream of its own, so any number of threads can breed them, on a processor or a GPU.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evolarium.core.spaces import Genes
from evolarium.core.types import Array
from evolarium.jit.device import Body
from evolarium.jit.random import Stream, derive, shuffle, uniform
from evolarium.search.operators.crossover import Inheritance, Pattern
from evolarium.search.operators.selection import MatingPool, Selection, fill_wheel

# A generation's random streams are numbered. Its pairs of rows count from 0, and these lie far beyond them.
_TIES_STREAM = 2**62
_ONE_COUPLE_STREAM = 2**62 + 1
_SURVIVORS_STREAM = 2**62 + 2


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
    mutate_elites: bool = False


class Breeding(NamedTuple):
    """`young` is filled from `old`, whose rows `order` ranks from fittest to least fit."""

    young: Array
    old: Array
    order: Array
    pool: MatingPool
    key: np.uint64
    plan: BreedingSettings
    genes: Genes
    streams: Array
    """A row of scratch space for each worker."""
    flags: Array
    """A row of scratch space for each worker, with two flags for each gene."""


def rank_parents(order: Array, wheel: Array, fitness: Array, key: np.uint64, rng: Stream) -> None:
    """Shuffle those that tie in `order`, and fill the roulette wheel."""
    rng[0] = derive(key, _TIES_STREAM)
    start = 0
    for rank in range(1, len(order) + 1):
        # NaN ranks last, so all that follow one tie with it.
        if rank == len(order) or not (
            fitness[order[rank]] == fitness[order[start]] or math.isnan(fitness[order[start]])
        ):
            shuffle(rng, order[start:rank])
            start = rank
    fill_wheel(wheel, fitness, order)


def copy_genes(target: Array, source: Array) -> None:
    """Into the start of `target`, which may be longer."""
    for gene in range(len(source)):
        target[gene] = source[gene]


def breeder(operators: Operators) -> Body:
    select, pattern, inherit, mutate, randomise = operators

    def breed(pair: int, worker: int, breeding: Breeding) -> None:
        """Fill two rows of `young`. Pairs are laid so that siblings share one, so the first and last may be half."""
        young, old, order, pool, key, plan, genes, streams, flags = breeding
        length = young.shape[1]
        first = 2 * pair - plan.elites % 2
        swapped = flags[worker, :length]
        displaced = flags[worker, length : 2 * length]
        rng = streams[worker, :1]
        rng[0] = derive(key, _ONE_COUPLE_STREAM if plan.one_couple else pair)
        couple = max(first - plan.elites, 0) >> 1
        mother, father = select(pool, 0 if plan.one_couple else couple, rng)
        if plan.one_couple:
            rng[0] = derive(key, pair)
        crossed = plan.elites <= first < len(young) - plan.immigrants and uniform(rng) < plan.crossover_rate
        if crossed:
            pattern(swapped, genes.block, rng)
        for row in range(max(first, 0), min(first + 2, len(young))):
            if row >= len(young) - plan.immigrants:
                randomise(young[row], genes, rng)
                continue
            if crossed:
                inherit(young[row], old[order[mother]], old[order[father]], swapped, displaced, genes, rng)
            else:
                copy_genes(young[row], old[order[row if row < plan.elites else mother]])
            if row >= plan.elites or plan.mutate_elites:
                mutate(young[row], plan.mutation_rate, genes, rng)
            mother, father = father, mother  # the sibling gets what the first child did not

    return breed


def survivor_mutator(operators: Operators) -> Body:
    mutate = operators.mutate

    def copy_and_mutate(rank: int, worker: int, breeding: Breeding) -> None:
        """Each genome keeps its row, and only the survivors change."""
        row = breeding.order[rank]
        copy_genes(breeding.young[row], breeding.old[row])
        if rank < breeding.pool.survivors:
            rng = breeding.streams[worker, :1]
            rng[0] = derive(derive(breeding.key, _SURVIVORS_STREAM), rank)
            mutate(breeding.young[row], breeding.plan.mutation_rate, breeding.genes, rng)

    return copy_and_mutate
