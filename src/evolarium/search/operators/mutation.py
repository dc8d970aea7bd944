"""Mutation. Each method changes a genome at one gene and keeps it valid; `mutate` chooses the genes."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evolarium.core.spaces import Genes
from evolarium.core.types import Array
from evolarium.jit.random import Stream, below, between, normal, shuffle, uniform

Mutation: TypeAlias = Callable[[Array, int, Genes, Stream], None]
"""`mutation(genome, gene, genes, rng)`."""


def _draw(low: float, high: float, whole: bool, rng: Stream) -> float:
    return low + below(rng, int(high - low) + 1) if whole else min(between(rng, low, high), high)


def random_genes(genome: Array, genes: Genes, rng: Stream) -> None:
    for gene in range(len(genome)):
        if genes.first_chance[gene] < 1 and uniform(rng) >= genes.first_chance[gene]:
            genome[gene] = genes.low[gene]
        else:
            genome[gene] = _draw(genes.first_low[gene], genes.first_high[gene], genes.whole[gene], rng)


def random_order(genome: Array, genes: Genes, rng: Stream) -> None:
    for place in range(len(genome)):
        genome[place] = place
    shuffle(rng, genome)


def _redraw(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    genome[gene] = _draw(genes.low[gene], genes.high[gene], genes.whole[gene], rng)


def _flip(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    """Any other value, which for a bit is its opposite."""
    others = int(genes.high[gene] - genes.low[gene])
    if others:
        value = genes.low[gene] + below(rng, others)
        genome[gene] = value + (value >= genome[gene])


def _shift(genome: Array, gene: int, genes: Genes, change: float) -> None:
    genome[gene] = min(max(float(genome[gene]) + change, genes.low[gene]), genes.high[gene])


def _gaussian(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    change = normal(rng) * genes.step[gene]
    if genes.whole[gene]:  # at least 1, or a small step would never move it
        change = math.copysign(max(1.0, np.rint(abs(change))), change)
    _shift(genome, gene, genes, change)


def _creep(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    """A uniform change within the gene's step. For a whole gene, a step under 1 is its chance of a flip."""
    step = genes.step[gene]
    if not genes.whole[gene]:
        _shift(genome, gene, genes, step * between(rng, -1.0, 1.0))
    elif step >= 1:
        _shift(genome, gene, genes, np.rint(step * between(rng, -1.0, 1.0)))
    elif uniform(rng) < step:
        _flip(genome, gene, genes, rng)


def _other_place(genome: Array, place: int, rng: Stream) -> int:
    return (place + 1 + below(rng, len(genome) - 1)) % len(genome)


def _swap(genome: Array, place: int, genes: Genes, rng: Stream) -> None:
    other = _other_place(genome, place, rng)
    genome[place], genome[other] = genome[other], genome[place]


def _reverse(genome: Array, place: int, genes: Genes, rng: Stream) -> None:
    other = _other_place(genome, place, rng)
    left, right = min(place, other), max(place, other)
    while left < right:
        genome[left], genome[right] = genome[right], genome[left]
        left, right = left + 1, right - 1


def _insert(genome: Array, place: int, genes: Genes, rng: Stream) -> None:
    other = _other_place(genome, place, rng)
    direction = 1 if other > place else -1
    for here in range(place, other, direction):
        genome[here], genome[here + direction] = genome[here + direction], genome[here]


VALUE_MUTATIONS: dict[str, Mutation] = {"gaussian": _gaussian, "creep": _creep, "redraw": _redraw, "flip": _flip}
ORDER_MUTATIONS: dict[str, Mutation] = {"reverse": _reverse, "swap": _swap, "insert": _insert}


def each_gene(mutation: Mutation) -> Callable[[Array, float, Genes, Stream], None]:
    """Mutate each gene with probability `rate`, drawing the gap to the next mutation and not a number for each gene."""

    def mutate(genome: Array, rate: float, genes: Genes, rng: Stream) -> None:
        gene, log_of_miss = 0, math.log1p(-rate) if rate < 1 else 0.0
        while rate > 0 and gene < len(genome):
            if rate < 1:
                gap = math.log(1.0 - uniform(rng)) / log_of_miss
                if gap >= len(genome) - gene:
                    return
                gene += int(gap)
            mutation(genome, gene, genes, rng)
            gene += 1

    return mutate


def one_gene(mutation: Mutation) -> Callable[[Array, float, Genes, Stream], None]:
    """With probability `rate`, mutate one gene."""

    def mutate(genome: Array, rate: float, genes: Genes, rng: Stream) -> None:
        if uniform(rng) < rate:
            mutation(genome, below(rng, len(genome)), genes, rng)

    return mutate
