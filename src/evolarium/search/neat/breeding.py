"""One generation of NEAT, as kernels."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.graphs import Frame, size
from evolarium.core.types import Array
from evolarium.jit.random import below, derive, uniform
from evolarium.search.neat.alignment import copy, cross
from evolarium.search.neat.mutation import Rates, mutate
from evolarium.search.neat.species import Speciation, apportion, found_species, line_up, take_census


class ReproductionSettings(NamedTuple):
    """The settings of `NEAT` that choose parents."""

    weight_importance: float
    stagnation: int
    survivors: float
    elites: int
    crossover_rate: float


class Breeding(NamedTuple):
    """The blank `young` is filled from `old`."""

    young: Array
    old: Array
    species: Array
    rows: Array
    """Those of `old`, species by species and fittest first."""
    key: np.uint64
    plan: ReproductionSettings
    rates: Rates
    frame: Frame
    streams: Array
    """A row of scratch space for each worker, as `hidden` has."""
    hidden: Array


def share_out(speciation: Speciation, fitness: Array, order: Array, rows: Array, models: Array, stagnation: int) -> int:
    """Settle each species' members and places, and fill `rows` and the blank `models`. Returns how many there were."""
    species, kinds = speciation.species, speciation.kinds
    found_species(speciation, order)
    count = take_census(species, kinds, fitness, order, stagnation)
    apportion(species, len(order), kinds[order[0]])
    line_up(rows, species, kinds, order)
    for kind in range(len(species)):
        if species[kind].places:
            copy(models[kind], speciation.genomes[rows[species[kind].start]])
    return count


def breed(row: int, worker: int, breeding: Breeding) -> None:
    young, old, species, rows, key, plan, rates, frame, streams, hidden = breeding
    kind, end, rng = 0, species[0].places, streams[worker, :1]
    while row >= end:
        kind += 1
        end += species[kind].places
    rng[0], members, ranked = derive(key, row), species[kind].members, rows[species[kind].start :]
    parents, elites = max(math.ceil(plan.survivors * members), 1), min(plan.elites, members, species[kind].places - 1)
    place = end - 1 - row  # elites come last, so that a child which ties with one outranks it
    fitter = other = place if place < elites else below(rng, parents)
    if place >= elites and uniform(rng) < plan.crossover_rate:
        mate = below(rng, parents)
        fitter, other = min(fitter, mate), max(fitter, mate)
    child, mother, father = young[row], old[ranked[fitter]], old[ranked[other]]
    links = size(mother)
    copy(child, mother[:links])
    if fitter != other:
        cross(child[:links], father[: size(father)], rng)
    if place >= elites:
        mutate(child, hidden[worker, : frame.max_hidden], frame, rates, rng)
