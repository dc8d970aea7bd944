"""How a network changes. Each function keeps the genome in its space, and does nothing where there is no room."""

from typing import NamedTuple

import numpy as np

from evolarium.core.graphs import BIAS, FIRST_OUTPUT, Frame, innovation, innovation_of, list_hidden, size
from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream, below, derive, normal, uniform

_TRIES = 8  # to find a place for a new unit or link


class Rates(NamedTuple):
    """The settings of `NEAT` that make a child, as kernels see them."""

    survivors: float
    elites: int
    crossover_rate: float
    add_unit_rate: float
    add_link_rate: float
    removal_rate: float
    mutation_rate: float
    mutation_step: float
    redraw_rate: float
    first_links: float


def _within_limit(weight: float, frame: Frame) -> float:
    return min(max(weight, -frame.weight_limit), frame.weight_limit)


def _parts(link: Record) -> tuple[float, float, float]:
    """As float64, like all the numbers passed around here: each other type would be compiled anew."""
    return np.float64(link.target), np.float64(link.source), np.float64(link.weight)


def _put(links: Array, place: int, target: float, source: float, weight: float) -> None:
    links[place].target, links[place].source = target, source
    links[place].weight = weight


def _has(links: Array, target: float, source: float) -> bool:
    found = False
    for index in range(size(links)):
        found |= innovation(links[index]) == innovation_of(target, source)
    return found


def _insert(links: Array, target: float, source: float, weight: float) -> None:
    place = size(links)
    while place and innovation(links[place - 1]) > innovation_of(target, source):
        links[place] = links[place - 1]
        place -= 1
    _put(links, place, target, source, weight)


def _remove(links: Array, chosen: int) -> None:
    """Remove a link. A hidden unit goes with its bias, and takes all its links along; an output's bias stays."""
    unit = links[chosen].target
    whole_unit = links[chosen].source == BIAS
    if whole_unit and unit >= FIRST_OUTPUT:
        return
    count = size(links)
    kept = 0
    for index in range(count):
        if not (index == chosen or (whole_unit and (links[index].target == unit or links[index].source == unit))):
            links[kept] = links[index]
            kept += 1
    for index in range(kept, count):
        _put(links, index, 0.0, 0.0, 0.0)


def _add_unit(links: Array, frame: Frame, rng: Stream) -> None:
    """Split a link in two with a new unit, which passes on about what the link did.

    The unit's number lies between those of the link's ends, and depends on nothing else, so the same split is the same
    innovation wherever it happens. Only a genome that already has that unit takes the next number.
    """
    count = size(links)
    if count + 2 > len(links):  # three links replace one
        return
    for _ in range(_TRIES):
        chosen = below(rng, count)
        target, source, weight = _parts(links[chosen])
        if source == BIAS:
            continue
        after = max(int(source), frame.inputs)
        before = min(int(target), FIRST_OUTPUT)
        spread = max((before - after) // 2, 1)
        key = np.uint64(innovation(links[chosen]))
        unit = float(after + spread // 2 + int(np.int64(derive(key, 0) >> 1)) % spread)
        while unit < before and _has(links, unit, float(BIAS)):
            unit += 1
        if after < unit < before:
            _remove(links, chosen)
            _insert(links, unit, float(BIAS), 0.0)
            _insert(links, unit, source, _within_limit(1.0, frame))
            _insert(links, target, unit, weight)
            return


def _add_link(links: Array, hidden: Array, frame: Frame, step: float, rng: Stream) -> None:
    if size(links) == len(links):
        return
    for _ in range(_TRIES):
        start = below(rng, frame.inputs + len(hidden))
        end = below(rng, frame.outputs + len(hidden))
        source = float(1 + start if start < frame.inputs else int(hidden[start - frame.inputs]))
        target = float(FIRST_OUTPUT + end if end < frame.outputs else int(hidden[end - frame.outputs]))
        if (frame.recurrent or source < target) and not _has(links, target, source):
            _insert(links, target, source, _within_limit(step * normal(rng), frame))
            return


def mutate(links: Array, hidden: Array, frame: Frame, rates: Rates, rng: Stream) -> None:
    """`hidden` is scratch space for `frame.max_hidden` units."""
    if uniform(rng) < rates.removal_rate:
        _remove(links, below(rng, size(links)))
    if uniform(rng) < rates.add_unit_rate and list_hidden(links, hidden) < frame.max_hidden:
        _add_unit(links, frame, rng)
    if uniform(rng) < rates.add_link_rate:
        _add_link(links, hidden[: list_hidden(links, hidden)], frame, rates.mutation_step, rng)
    for index in range(size(links)):
        if uniform(rng) < rates.mutation_rate:
            kept = 0.0 if uniform(rng) < rates.redraw_rate else float(links[index].weight)
            links[index].weight = _within_limit(kept + rates.mutation_step * normal(rng), frame)


def draw_first(genomes: Array, frame: Frame, rates: Rates, rng: Stream) -> None:
    """Fill blank genomes with networks that have no hidden unit."""
    for row in range(len(genomes)):
        count = 0
        for output in range(frame.outputs):
            for source in range(1 + frame.inputs):
                if source == BIAS or uniform(rng) < rates.first_links:
                    weight = _within_limit(rates.mutation_step * normal(rng), frame)
                    _put(genomes[row], count, FIRST_OUTPUT + output, source, weight)
                    count += 1
