"""The two kernels of a generation: sorting genomes into species, and breeding each species' children."""

from typing import NamedTuple

import numpy as np

from evolarium.graphs import Frame, size
from evolarium.kernels.random import Stream, below, uniform
from evolarium.kernels.types import Array
from evolarium.search.neat.alignment import cross, distance
from evolarium.search.neat.mutation import Rates, mutate


class Broods(NamedTuple):
    """Who breeds. `rows` runs species by species, fittest first; the other arrays have an entry for each species."""

    rows: Array
    starts: Array
    """Where it begins in `rows`."""
    parents: Array
    places: Array
    """Its size in the next generation."""
    elites: Array


def speciate(
    members: Array, genomes: Array, order: Array, models: Array, sizes: Array, reach: float, weight_importance: float
) -> None:
    """Give each genome, in `order`, the first species whose model is within `reach`, or else a new one.

    A place in `models` with no links is free; if none is, the nearest species has to do. `sizes` is scratch space.
    """
    for species in range(len(models)):
        sizes[species] = size(models[species])
    for row in order:
        genome = genomes[row, : size(genomes[row])]
        nearest, least, free = 0, np.inf, -1
        for species in range(len(models)):
            if not sizes[species]:
                free = species
                continue
            gap = distance(genome, models[species, : sizes[species]], weight_importance)
            if gap < least:
                nearest, least = species, gap
            if gap <= reach:
                break
        if least > reach and free >= 0:
            nearest, sizes[free] = free, len(genome)
            _copy(models[free], genome)
        members[row] = nearest


def breed(young: Array, old: Array, broods: Broods, hidden: Array, frame: Frame, rates: Rates, rng: Stream) -> None:
    """Fill the blank `young`. Elites come last in their species, so that a child which ties with one outranks it."""
    row = 0
    for species in range(len(broods.places)):
        ranked, parents = broods.rows[broods.starts[species] :], broods.parents[species]
        for place in range(broods.places[species] - 1, -1, -1):
            elite = place < broods.elites[species]
            fitter = other = place if elite else below(rng, parents)
            if not elite and uniform(rng) < rates.crossover_rate:
                mate = below(rng, parents)
                fitter, other = min(fitter, mate), max(fitter, mate)
            mother, father = old[ranked[fitter]], old[ranked[other]]
            count = size(mother)
            _copy(young[row], mother[:count])
            if fitter != other:
                cross(young[row, :count], father[: size(father)], rng)
            if not elite:
                mutate(young[row], hidden, frame, rates, rng)
            row += 1


def _copy(target: Array, links: Array) -> None:
    for index in range(len(links)):
        target[index] = links[index]
