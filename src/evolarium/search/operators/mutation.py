"""Mutation. Each method changes a genome at one gene and keeps it valid; `mutate` chooses the genes."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evolarium.core.spaces import Genes, Kind, Permutation, Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.jit.random import Stream, below, between, normal, uniform

Mutation: TypeAlias = Callable[[Array, int, Genes, Stream], None]
"""`mutation(genome, gene, genes, rng)`."""

# These are empirical.
_EXCHANGE_TRIES = 8
_NEARBY = 12.0  # genes
_FLIP_SHARE = 0.25  # of an integer's mutations, which go to any value, since it may be a label and not an amount
_STEP_SIZES = np.array([3, 3, 2, 1.5, 1, 1, 1, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.005, 0.001])
"""Multiples of a gene's step, of which each mutation takes one at random."""


def _draw(low: float, high: float, whole: bool, rng: Stream) -> float:
    return low + below(rng, int(high - low) + 1) if whole else min(between(rng, low, high), high)


def random_genes(genome: Array, genes: Genes, rng: Stream) -> None:
    for gene in range(len(genome)):
        if genes.first_chance[gene] < 1 and uniform(rng) >= genes.first_chance[gene]:
            genome[gene] = genes.low[gene]
        else:
            genome[gene] = _draw(genes.first_low[gene], genes.first_high[gene], genes.whole[gene], rng)


def random_mixed(genome: Array, genes: Genes, rng: Stream) -> None:
    for gene in range(len(genome)):
        if genes.kind[gene] == Kind.ITEM:  # a shuffle that adds one item at a time
            other = gene - below(rng, genes.place[gene] + 1)
            genome[gene] = genome[other]
            genome[other] = genes.place[gene]
        else:
            genome[gene] = _draw_on_its_scale(gene, genes, rng)


def _draw_on_its_scale(gene: int, genes: Genes, rng: Stream) -> float:
    low, high = genes.low[gene], genes.high[gene]
    if genes.kind[gene] != Kind.LOG:
        return _draw(low, high, genes.whole[gene], rng)
    half = 0.5 if genes.whole[gene] else 0.0  # the ends of the range get all that rounds to them
    return fitted(math.exp(between(rng, math.log(low - half), math.log(high + half))), gene, genes)


def randomiser(space: Space) -> Callable[[Array, Genes, Stream], None]:
    return random_mixed if isinstance(space, Permutation | Variables) else random_genes


def fitted(value: float, gene: int | np.uint64, genes: Genes) -> float:
    """The gene's nearest valid value. Adding 0 leaves no -0.0, which would count as another genome."""
    return min(max(np.rint(value) + 0.0 if genes.whole[gene] else value, genes.low[gene]), genes.high[gene])


def _redraw(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    genome[gene] = _draw(genes.low[gene], genes.high[gene], genes.whole[gene], rng)


def _flip(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    """Any other value, which for a bit is its opposite."""
    others = int(genes.high[gene] - genes.low[gene])
    if others:
        value = genes.low[gene] + below(rng, others)
        genome[gene] = value + (value >= genome[gene])


def anywhere(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    """Draw the gene anew, from its whole range."""
    if genes.whole[gene] and genes.kind[gene] != Kind.LOG:
        _flip(genome, gene, genes, rng)
    else:
        genome[gene] = _draw_on_its_scale(gene, genes, rng)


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


def reorder(genome: Array, gene: int, move: int, genes: Genes, rng: Stream) -> None:
    """Reverse, insert or swap, for a `move` of 0, 1 or 2, within the permutation that the gene is part of."""
    place = genes.place[gene]
    items = genome[gene - place : gene - place + int(genes.high[gene]) + 1]
    if move == 0:
        _reverse(items, place, genes, rng)
    elif move == 1:
        _insert(items, place, genes, rng)
    else:
        _swap(items, place, genes, rng)


def exchange(genome: Array, gene: int, genes: Genes, rng: Stream) -> bool:
    """Swap values with a whole gene of the same kind and range, if one is found. That keeps sums and counts.

    Half of the time it looks nearby, since genes that are summed together mostly stand together.
    """
    nearby = uniform(rng) < 0.5
    for _ in range(_EXCHANGE_TRIES):
        other = below(rng, len(genome))
        if nearby:
            other = (gene + (2 * below(rng, 2) - 1) * int(_NEARBY ** uniform(rng))) % len(genome)
        alike = genes.low[other] == genes.low[gene] and genes.high[other] == genes.high[gene]
        if alike and genes.kind[other] == genes.kind[gene] and genes.whole[other] and genome[other] != genome[gene]:
            genome[gene], genome[other] = genome[other], genome[gene]
            return True
    return False


def by_kind(genome: Array, gene: int, genes: Genes, rng: Stream) -> None:
    """Whatever suits the gene. A number takes steps of many sizes, since nothing says which size it needs."""
    kind = genes.kind[gene]
    luck = uniform(rng)
    if kind == Kind.ITEM:
        reorder(genome, gene, int(3 * luck), genes, rng)
    elif kind == Kind.CATEGORY or (genes.whole[gene] and kind == Kind.LINEAR and luck < _FLIP_SHARE):
        _flip(genome, gene, genes, rng)
    else:
        value = float(genome[gene])
        change = normal(rng) * genes.step[gene] * _STEP_SIZES[int(luck * len(_STEP_SIZES))]
        if kind == Kind.LOG:
            change = value * math.expm1(change)
        if genes.whole[gene]:
            change = math.copysign(max(1.0, abs(change)), change)
        moved = fitted(value + change, gene, genes)
        genome[gene] = fitted(value - change, gene, genes) if moved == value else moved  # it may be on a bound


VALUE_MUTATIONS: dict[str, Mutation] = {"gaussian": _gaussian, "creep": _creep, "redraw": _redraw, "flip": _flip}
ORDER_MUTATIONS: dict[str, Mutation] = {"reverse": _reverse, "swap": _swap, "insert": _insert}


def each_gene(mutation: Mutation) -> Callable[[Array, float, Genes, Stream], None]:
    """Mutate each gene with probability `rate`, drawing the gap to the next mutation and not a number for each gene."""

    def mutate(genome: Array, rate: float, genes: Genes, rng: Stream) -> None:
        log_of_miss = math.log1p(-rate) if rate < 1 else 0.0
        gene = 0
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
