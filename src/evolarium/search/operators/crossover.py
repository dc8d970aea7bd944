"""Crossover, in two steps: a pattern marks the genes that change hands, and the space says how they are inherited.

So every pattern works on every space.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evolarium.core.spaces import Genes, Kind
from evolarium.core.types import Array
from evolarium.jit.random import Stream, below, bits
from evolarium.search.operators.mutation import fitted

Pattern: TypeAlias = Callable[[Array, int, Stream], None]
"""`pattern(swapped, block, rng)` sets `swapped[gene]` where a child takes the gene from its second parent."""
Inheritance: TypeAlias = Callable[[Array, Array, Array, Array, Array, Genes, Stream], None]
"""`inherit(child, first, second, swapped, displaced, genes, rng)`, where `displaced` is scratch space."""


_COINS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(np.bool_)
"""The eight bits of each byte."""
_SBX_INDEX = 15  # the distribution index, eta, of simulated binary crossover: the greater, the nearer to a parent
_QUANTILES = (np.arange(64) + 0.5) / 64
_SPREADS = np.concatenate([np.ones(128), _QUANTILES ** (1 / (_SBX_INDEX + 1)), _QUANTILES ** (-1 / (_SBX_INDEX + 1))])
_PULLS = (1 - _SPREADS) / 2
"""For each random byte, the share of the way that a gene moves from one parent to the other. Half of them are 0."""


def _fill(marks: Array, mark: bool) -> None:
    for gene in range(len(marks)):
        marks[gene] = mark


def _mark(swapped: Array, start: int, stop: int) -> None:
    _fill(swapped[:start], False)
    _fill(swapped[start:stop], True)
    _fill(swapped[stop:], False)


def _one_point(swapped: Array, block: int, rng: Stream) -> None:
    _mark(swapped, (1 + below(rng, len(swapped) // block - 1)) * block, len(swapped))


def _two_point(swapped: Array, block: int, rng: Stream) -> None:
    gaps = len(swapped) // block - 1
    first = 1 + below(rng, gaps)
    second = 1 + below(rng, max(gaps - 1, 0))
    if second >= first:  # so that the cuts differ
        second += 1
    _mark(swapped, min(first, second) * block, max(first, second) * block)


def _uniform(swapped: Array, block: int, rng: Stream) -> None:
    """A coin for each block. Where a block is one gene, eight are laid down at once."""
    for start in range(0, len(swapped) + 1, 64 * block):
        coins = bits(rng)
        marks = swapped[start : start + 64 * block]
        if block == 1 and len(marks) == 64:
            for byte in range(8):
                eight = _COINS[np.uint8(coins >> 8 * byte & 255)]
                for coin in range(8):
                    marks[8 * byte + coin] = eight[coin]
        else:
            for coin in range(len(marks) // block):
                for gene in range(block):
                    marks[np.uint64(coin * block + gene)] = coins >> coin & 1


def _even_odd(swapped: Array, block: int, rng: Stream) -> None:
    for gene in range(len(swapped)):
        swapped[gene] = gene // block & 1


PATTERNS: dict[str, Pattern] = {
    "uniform": _uniform,
    "one_point": _one_point,
    "two_point": _two_point,
    "even_odd": _even_odd,
}


def inherit_genes(
    child: Array, first: Array, second: Array, swapped: Array, displaced: Array, genes: Genes, rng: Stream
) -> None:
    for gene in range(len(child)):
        kept, taken = first[gene], second[gene]  # both are read, so that the loop has no branch and vectorises
        child[gene] = taken if swapped[gene] else kept


def inherit_order(
    child: Array, first: Array, second: Array, swapped: Array, displaced: Array, genes: Genes, rng: Stream
) -> None:
    """Order crossover: the items at the swapped places are put back in the order that they have in `second`."""
    for place in range(len(child)):
        displaced[int(first[place])] = swapped[place]
    source = 0
    for place in range(len(child)):
        if swapped[place]:
            while not displaced[int(second[source])]:
                source += 1
            child[place] = second[source]
            source += 1
        else:
            child[place] = first[place]


def inherit_numbers(
    child: Array, first: Array, second: Array, swapped: Array, displaced: Array, genes: Genes, rng: Stream
) -> None:
    """Simulated binary crossover (Deb and Agrawal, 1995): half of the genes land near a parent's value, not on it."""
    for start in range(0, len(child), 8):
        luck = bits(rng)
        for offset in range(min(8, len(child) - start)):
            gene = np.uint64(start + offset)  # an unsigned index needs no test for wrapping around
            pull = _PULLS[np.uint8(luck >> 8 * offset & 255)]
            kept, taken = first[gene], second[gene]
            near, far = (taken, kept) if swapped[gene] else (kept, taken)
            child[gene] = fitted(near + pull * (far - near), gene, genes)


def inherit_mixed(
    child: Array, first: Array, second: Array, swapped: Array, displaced: Array, genes: Genes, rng: Stream
) -> None:
    inherit_numbers(child, first, second, swapped, displaced, genes, rng)
    for gene in range(len(child)):
        if genes.kind[gene] == Kind.CATEGORY:
            child[gene] = second[gene] if swapped[gene] else first[gene]
        elif genes.kind[gene] == Kind.ITEM and genes.place[gene] == 0:
            part = slice(gene, gene + int(genes.high[gene]) + 1)
            inherit_order(child[part], first[part], second[part], swapped[part], displaced, genes, rng)
