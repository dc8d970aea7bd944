"""Go-Explore's archive, as kernels: the best route into each niche, and the state that it leads to.

Routes share their beginnings, so they are kept as a tree: each node is a parent and the few moves that follow it.
"""

from typing import NamedTuple

import numpy as np

from evolarium.core.scores import SavedStates
from evolarium.core.spaces import PADDING
from evolarium.core.types import Array
from evolarium.jit.random import Stream, below, bits

ROOT = 0
"""The node of the empty route. The archive's last entry is the world's start, with this route."""
NOWHERE = -1

ENTRY = np.dtype((np.record, [("fitness", "f8"), *((name, "i4") for name in ("node", "steps", "tries_left", "place"))]))
TALLY = np.dtype(
    (
        np.record,
        [("best_fitness", "f8"), *((name, "i8") for name in ("best_node", "best_steps", "nodes", "lively", "settled"))],
    )
)


class Archive(NamedTuple):
    tally: Array
    """One `TALLY`: the best route ever, how many nodes and lively entries there are, and whether it has settled."""
    entries: Array
    """An `ENTRY` for each niche. While it has `tries_left` it is lively, and `place` is its index in `lively`."""
    states: Array
    """The world's state at the end of each entry's route."""
    lively: Array
    """The niches that parents are drawn from."""
    parents: Array
    """For each node of the tree, the node before it."""
    suffixes: Array
    """For each node, the genes that it adds."""


class Offspring(NamedTuple):
    """One generation's children."""

    genomes: Array
    origins: Array
    """The niche that each starts from."""
    nodes: Array
    """The route that each extends: the entry may improve before the child is judged."""


def copy_row(target: Array, row: int, source: Array, source_row: int) -> None:
    for column in range(target.shape[1]):
        target[np.uint64(row), column] = source[np.uint64(source_row), column]


def _choose_parent(archive: Archive, rng: Stream) -> int:
    """The shorter of two lively routes, since a saving early in a route undoes all the work that grew from it."""
    first = archive.lively[below(rng, archive.tally[0].lively)]
    second = archive.lively[below(rng, archive.tally[0].lively)]
    return second if archive.entries[second].steps < archive.entries[first].steps else first


def spawn(archive: Archive, offspring: Offspring, starts: SavedStates, block: int, rng: Stream) -> None:
    """Each child adds random moves to a lively entry: one move, and each further one with a chance of a half."""
    for child in range(len(offspring.genomes)):
        niche = _choose_parent(archive, rng)
        entry = archive.entries[niche]
        offspring.origins[child] = niche
        offspring.nodes[child] = entry.node
        starts.steps[child] = entry.steps
        copy_row(starts.states, child, archive.states, niche)
        length = block
        coins = bits(rng)
        while coins & 1 and length < offspring.genomes.shape[1]:
            length += block
            coins >>= 1
        for gene in range(offspring.genomes.shape[1]):
            offspring.genomes[child, gene] = PADDING
        for gene in range(length):
            coins = coins >> 1 if gene & 63 else bits(rng)
            offspring.genomes[child, gene] = coins & 1


def absorb(archive: Archive, offspring: Offspring, ends: SavedStates, fitness: Array, patience: int) -> int:
    """Keep each child that is the first or best in its niche. Returns the child that is the best ever, if one is."""
    tally = archive.tally[0]
    for niche in offspring.origins:
        parent = archive.entries[niche]
        if parent.tries_left == 1:  # the last lively entry takes its place
            tally.lively -= 1
            moved = archive.lively[tally.lively]
            archive.lively[parent.place] = moved
            archive.entries[moved].place = parent.place
        parent.tries_left = max(parent.tries_left - 1, 0)
    record = NOWHERE
    for child in range(len(fitness)):
        steps = ends.steps[child]
        niche = ends.niches[child]
        entry = archive.entries[niche]
        best_ever = _beats(fitness[child], steps, tally.best_fitness, tally.best_steps)
        best_here = not ends.ended[child] and _beats(fitness[child], steps, entry.fitness, entry.steps)
        if best_ever or best_here:
            archive.parents[tally.nodes] = offspring.nodes[child]
            copy_row(archive.suffixes, tally.nodes, offspring.genomes, child)
            tally.nodes += 1
        if best_ever:
            tally.best_fitness = fitness[child]
            tally.best_steps = steps
            tally.best_node = tally.nodes - 1
            record = child
        if best_here:
            entry.fitness = fitness[child]
            entry.steps = steps
            entry.node = tally.nodes - 1
            copy_row(archive.states, niche, ends.states, child)
            _enliven(archive, niche, patience)
    tally.settled = not tally.lively
    if tally.settled:  # for a run that is told to go on all the same
        for niche in range(len(archive.entries)):
            if archive.entries[niche].node != NOWHERE:
                _enliven(archive, niche, patience)
    return record


def _beats(fitness: float, steps: int, other_fitness: float, other_steps: int) -> bool:
    return fitness > other_fitness or (fitness == other_fitness and steps < other_steps)


def _enliven(archive: Archive, niche: int, patience: int) -> None:
    entry = archive.entries[niche]
    if not entry.tries_left:
        entry.place = archive.tally[0].lively
        archive.lively[entry.place] = niche
        archive.tally[0].lively += 1
    entry.tries_left = patience


def prune(archive: Archive, renumbered: Array) -> None:
    """Drop the nodes that no route uses. A parent always comes before its children, so two passes do it.

    `renumbered` starts as zeros. It first marks the nodes in use, and then holds their new numbers.
    """
    tally = archive.tally[0]
    renumbered[tally.best_node] = True
    for entry in archive.entries:
        renumbered[max(entry.node, ROOT)] = True
    for node in range(tally.nodes - 1, ROOT, -1):
        renumbered[archive.parents[node]] |= renumbered[node]
    kept = 0
    for node in range(tally.nodes):
        if renumbered[node]:
            renumbered[node] = kept
            archive.parents[kept] = renumbered[archive.parents[node]]
            copy_row(archive.suffixes, kept, archive.suffixes, node)
            kept += 1
    for entry in archive.entries:
        entry.node = NOWHERE if entry.node == NOWHERE else renumbered[entry.node]
    tally.nodes = kept
    tally.best_node = renumbered[tally.best_node]


def trace(archive: Archive, node: int, route: Array) -> int:
    """Write the genes of the route to `node` at the end of `route`, and return where they start."""
    start = len(route)
    while node != ROOT:
        for gene in range(archive.suffixes.shape[1] - 1, -1, -1):
            if archive.suffixes[node, gene] != PADDING:
                start -= 1
                route[start] = archive.suffixes[node, gene]
        node = archive.parents[node]
    return start
