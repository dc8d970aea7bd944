"""One generation of NEAT, as a kernel."""

import math
from typing import NamedTuple

from evolarium.core.graphs import Frame, size
from evolarium.core.types import Array
from evolarium.jit.random import Stream, below, uniform
from evolarium.search.neat.alignment import copy, cross
from evolarium.search.neat.mutation import Rates, mutate
from evolarium.search.neat.species import apportion, line_up, speciate, take_census


class ReproductionSettings(NamedTuple):
    """The settings of `NEAT` that choose parents."""

    weight_importance: float
    stagnation: int
    survivors: float
    elites: int
    crossover_rate: float


class Population(NamedTuple):
    genomes: Array
    models: Array
    """For each species, the genome that newcomers are compared with: the best of its parents."""


class Workspace(NamedTuple):
    kinds: Array
    rows: Array
    hidden: Array


def breed(
    young: Population,
    old: Population,
    species: Array,
    reach: float,
    fitness: Array,
    order: Array,
    plan: ReproductionSettings,
    rates: Rates,
    frame: Frame,
    scratch: Workspace,
    rng: Stream,
) -> int:
    """Fill the blank `young` from `old`, whose rows `order` ranks. Returns how many species `old` had."""
    kinds, rows, hidden = scratch
    speciate(species, old.models, kinds, old.genomes, order, reach, plan.weight_importance)
    count = take_census(species, kinds, fitness, order, plan.stagnation)
    apportion(species, len(order), kinds[order[0]])
    line_up(rows, species, kinds, order)
    row = 0
    for kind in range(len(species)):
        members, places, ranked = species[kind].members, species[kind].places, rows[species[kind].start :]
        if places:
            copy(young.models[kind], old.genomes[ranked[0]])
        parents, elites = max(math.ceil(plan.survivors * members), 1), min(plan.elites, members, places - 1)
        for place in range(places - 1, -1, -1):  # elites come last, so that a child which ties with one outranks it
            fitter = other = place if place < elites else below(rng, parents)
            if place >= elites and uniform(rng) < plan.crossover_rate:
                mate = below(rng, parents)
                fitter, other = min(fitter, mate), max(fitter, mate)
            child, mother, father = young.genomes[row], old.genomes[ranked[fitter]], old.genomes[ranked[other]]
            links = size(mother)
            copy(child, mother[:links])
            if fitter != other:
                cross(child[:links], father[: size(father)], rng)
            if place >= elites:
                mutate(child, hidden, frame, rates, rng)
            row += 1
    return count
