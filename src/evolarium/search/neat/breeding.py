"""One generation of NEAT, as kernels."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.graphs import Frame, size
from evolarium.core.types import Array
from evolarium.jit.random import below, derive, uniform
from evolarium.search.neat.alignment import cross
from evolarium.search.neat.mutation import Rates, mutate
from evolarium.search.neat.species import Speciation, apportion, found_species, line_up, take_census
from evolarium.search.operators.breeding import copy_genes


class Breeding(NamedTuple):
    """The blank `young` is filled from `old`."""

    young: Array
    old: Array
    species: Array
    rows: Array
    """The rows of `old`, species by species and fittest first."""
    key: np.uint64
    rates: Rates
    frame: Frame
    streams: Array
    """A row of scratch space for each worker, as `hidden` has."""
    hidden: Array


def share_out(speciation: Speciation, fitness: Array, order: Array, rows: Array, models: Array, stagnation: int) -> int:
    """Give each species its members and its places, and fill `rows` and the blank `models`. Returns how many."""
    species = speciation.species
    kinds = speciation.kinds
    found_species(speciation, order)
    count = take_census(species, kinds, fitness, order, stagnation)
    apportion(species, len(order), kinds[order[0]])
    line_up(rows, species, kinds, order)
    for kind in range(len(species)):
        if species[kind].places:
            copy_genes(models[kind], speciation.genomes[rows[species[kind].start]])
    return count


def breed(row: int, worker: int, breeding: Breeding) -> None:
    """Fill one row of `young`. The species take their places in order."""
    young, old, species, rows, key, rates, frame, streams, hidden = breeding
    kind = 0
    end = species[0].places
    while row >= end:
        kind += 1
        end += species[kind].places
    rng = streams[worker, :1]
    rng[0] = derive(key, row)
    own = species[kind]
    parents = max(math.ceil(rates.survivors * own.members), 1)
    place = end - 1 - row  # elites come last, so that a child which ties with one outranks it
    is_elite = place < min(rates.elites, own.members, own.places - 1)
    fitter = place if is_elite else below(rng, parents)  # a rank within the species
    other = fitter
    if not is_elite and uniform(rng) < rates.crossover_rate:
        mate = below(rng, parents)
        fitter, other = min(fitter, mate), max(fitter, mate)
    mother, father = old[rows[own.start + fitter]], old[rows[own.start + other]]
    child = young[row]
    links = size(mother)
    copy_genes(child, mother[:links])
    if fitter != other:
        cross(child[:links], father[: size(father)], rng)
    if not is_elite:
        mutate(child, hidden[worker, : frame.max_hidden], frame, rates, rng)
