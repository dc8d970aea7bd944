"""Who is of which species, which species live on, and how many places each has in the next generation."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.graphs import size
from evolarium.core.types import Array
from evolarium.search.neat.alignment import distance
from evolarium.search.operators.breeding import copy_genes

SPECIES = np.dtype(
    (
        np.record,
        [
            ("record", np.float64),  # its best fitness ever
            ("stale", np.int64),  # generations since it set that
            # The rest is worked out afresh in each generation.
            ("links", np.int64),  # in its model; 0 if this slot holds no species
            ("members", np.int64),
            ("start", np.int64),  # where they begin among all genomes, sorted by species
            ("claim", np.float64),  # its shared fitness
            ("places", np.int64),  # in the next generation
        ],
    )
)
_SPARED = 2  # so many of the best species never die of stagnation


class Speciation(NamedTuple):
    species: Array
    models: Array
    """Each species' representative, which genomes are compared with: its best of the generation before."""
    genomes: Array
    kinds: Array
    """Each genome's species. If even the nearest is out of `reach`, it is `~nearest`, which is negative."""
    reach: float
    """The compatibility threshold."""
    weight_importance: float


def match(row: int, worker: int, speciation: Speciation) -> None:
    """Find a genome the first species whose model is within reach, or else the nearest."""
    species, models, genomes, kinds, reach, weight_importance = speciation
    genome = genomes[row, : size(genomes[row])]
    nearest = 0
    least = np.inf
    for kind in range(len(species)):
        if species[kind].links and least > reach:
            gap = distance(genome, models[kind, : species[kind].links], weight_importance)
            if gap < least:
                nearest = kind
                least = gap
    kinds[row] = nearest if least <= reach else ~nearest


def found_species(speciation: Speciation, order: Array) -> None:
    """Each genome that `match` left out starts a species, unless one before it has started one within reach.

    If there is no room for a new one, the nearest has to do. The fittest go first, so it is they that found species.
    """
    species, models, genomes, kinds, _, _ = speciation
    free = 0
    founded = False
    for row in order:
        if kinds[row] < 0 and founded:
            match(row, 0, speciation)
        while free < len(species) and species[free].links:
            free += 1
        if kinds[row] < 0 and free < len(species):
            genome = genomes[row, : size(genomes[row])]
            copy_genes(models[free], genome)
            species[free].links = len(genome)
            species[free].record = -np.inf
            species[free].stale = 0
            kinds[row] = free
            founded = True
        elif kinds[row] < 0:
            kinds[row] = ~kinds[row]


def take_census(species: Array, kinds: Array, fitness: Array, order: Array, stagnation: int) -> int:
    """Count each species' members and weigh its claim to places. Returns how many species have members.

    Fitness is shared: a claim is the mean standing of the members, however many they are. A genome's standing is the
    share of the population that it equals or beats, so the scale of fitness does not matter.
    """
    for kind in range(len(species)):
        species[kind].members = 0
        species[kind].claim = 0.0
    count = 0
    ahead = 0  # how many genomes are fitter than this one
    for rank in range(len(order)):
        own = species[kinds[order[rank]]]
        score = fitness[order[rank]]
        if score != fitness[order[ahead]] and not math.isnan(fitness[order[ahead]]):
            ahead = rank
        if not own.members:  # this is its best
            own.stale += 1
            if score > own.record:
                own.record = score
                own.stale = 0
            if own.stale >= stagnation and count >= _SPARED:
                own.claim = -np.inf
            count += 1
        own.members += 1
        own.claim += 1 - ahead / len(order)
    for kind in range(len(species)):
        species[kind].claim = max(species[kind].claim, 0.0) / max(species[kind].members, 1)
    return count


def apportion(species: Array, population: int, favourite: int) -> None:
    """Share out exactly `population` places by claim. The `favourite` first gets two, for an elite and a child."""
    reserved = min(2, population)
    claims = 0.0
    for kind in range(len(species)):
        claims += species[kind].claim
    given = 0
    running = 0.0
    for kind in range(len(species)):
        running += species[kind].claim
        due = int(running / claims * (population - reserved) + 0.5)
        species[kind].places = due - given
        given = due
    species[favourite].places += reserved


def line_up(rows: Array, species: Array, kinds: Array, order: Array) -> None:
    """Fill `rows` with the genomes species by species, fittest first."""
    end = 0
    for kind in range(len(species)):
        end += species[kind].members
        species[kind].start = end
    for rank in range(len(order) - 1, -1, -1):
        own = species[kinds[order[rank]]]
        own.start -= 1
        rows[own.start] = order[rank]
