"""A graph genome as a program for SIMD registers, and the code that runs it.

Units of one depth fire together in squads of four, each unit with a slot in memory. A program is its number of hidden
squads, and then each of those and each squad of outputs. A squad is its number of links from hidden units; four biases;
four weights for each input, linked or not; and for each of those links, its source's slot and four weights.
"""

from typing import NamedTuple

import numpy as np

from evolarium.brains.layers import Layer, identity, tanh
from evolarium.core.graphs import FIRST_OUTPUT, LINK, Frame, list_hidden, size
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.primitives import Vector, load, store, width_for

SQUAD = 4
_ENTRY = 1 + SQUAD
_NOWHERE = -1


class Places(NamedTuple):
    """For each hidden unit of one genome: its number, depth and slot."""

    units: Array
    depths: Array
    slots: Array

    @classmethod
    def blank(cls, frame: Frame) -> "Places":
        room = frame.max_hidden
        return cls(np.zeros(room, np.float32), np.zeros(room, np.int64), np.zeros(room, np.int64))


def first_output(frame: Frame) -> int:
    """The slot of the first output."""
    return SQUAD * frame.max_hidden


def _find(unit: float, units: Array) -> int:
    if len(units) and units[0] <= unit < FIRST_OUTPUT:
        for index in range(len(units)):
            if units[index] == unit:
                return index
    return _NOWHERE


def arrange(links: Array, places: Places) -> tuple[int, int]:
    """Fill in `places`, and return the numbers of hidden units and of their squads."""
    count = list_hidden(links, places.units)
    units, depths = places.units[:count], places.depths
    for index in range(count):
        depths[index] = 1
    for index in range(len(links) if count > 1 else 0):
        source, target = _find(links[index].source, units), _find(links[index].target, units)
        if _NOWHERE < source < target:
            depths[target] = max(depths[target], depths[source] + 1)
        elif _NOWHERE < target < source:  # it must be read before it fires again
            depths[source] = max(depths[source], depths[target])
    slot = placed = depth = 0
    while placed < count:
        depth += 1
        for index in range(count):
            if depths[index] == depth:
                places.slots[index], slot, placed = slot, slot + 1, placed + 1
        slot = width_for(slot)
    return count, slot // SQUAD


def _write(program: Array, links: Array, places: Places, frame: Frame) -> None:
    """Links that make no sense are left out, so that no genome can lead `act` out of bounds."""
    count, squads = arrange(links, places)
    program[0], units, end = squads, places.units[:count], 1
    for squad in range(squads + width_for(frame.outputs) // SQUAD):
        start, end = end, end + 1 + SQUAD * (1 + frame.inputs)
        target, member = np.float32(0), _NOWHERE
        for index in range(len(links)):
            source, weight = links[index].source, links[index].weight
            if links[index].target != target:
                target = links[index].target
                member = _slot(target, places, count, squads, frame) - SQUAD * squad
            if not 0 <= member < SQUAD:
                continue
            if 0 <= source <= frame.inputs:
                program[start + 1 + SQUAD * int(source) + member] = weight
                continue
            hidden = _find(source, units)
            if hidden != _NOWHERE:
                program[end], program[end + 1 + member] = places.slots[hidden], weight
                program[start] += 1
                end += _ENTRY


def _slot(target: float, places: Places, count: int, squads: int, frame: Frame) -> int:
    """As if the outputs came straight after the hidden squads."""
    if FIRST_OUTPUT <= target < FIRST_OUTPUT + frame.outputs:
        return SQUAD * squads + int(target) - FIRST_OUTPUT
    hidden = _find(target, places.units[:count])
    return _NOWHERE if hidden == _NOWHERE else places.slots[hidden]


def _write_all(programs: Array, genomes: Array, places: Places, frame: Frame) -> int:
    """Returns the room that any of the programs may need. They are written only where there is that much."""
    most = 1
    for row in range(len(genomes)):
        links = genomes[row, : size(genomes[row])]
        squads = list_hidden(links, places.units) + width_for(frame.outputs) // SQUAD
        most = max(most, 1 + squads * (1 + SQUAD * (1 + frame.inputs)) + _ENTRY * len(links))
        if most <= programs.shape[1]:
            _write(programs[row], links, places, frame)
    return most


_WRITE_ALL = Kernel(_write_all, "the graph brain")


def programs_of(frame: Frame, genomes: Array) -> Array:
    links, places = np.ascontiguousarray(genomes, np.float32).view(LINK), Places.blank(frame)
    links.setflags(write=False)  # one type, and so one kernel, whether or not the genomes may be written
    room = _WRITE_ALL(np.zeros((len(links), 0), np.float32), links, places, frame)
    programs = np.zeros((len(links), room), np.float32)
    _WRITE_ALL(programs, links, places, frame)
    return programs


def runner(frame: Frame, squash_outputs: bool) -> Layer:
    """`run(program, senses, slots)`. Units fire in place, so a link that leads backwards reads the step before."""
    inputs, outputs, outputs_at = frame.inputs, frame.outputs, first_output(frame)
    finish = tanh if squash_outputs else identity

    def weigh(program: Array, start: int, senses: Array, slots: Array) -> tuple[Vector, int]:
        """The sums of the squad at `program[start]`, and where the next squad starts."""
        total = load(program, start + 1, SQUAD)
        for sense in range(inputs):
            total = total + senses[sense] * load(program, start + 1 + SQUAD * (1 + sense), SQUAD)
        end = start + 1 + SQUAD * (1 + inputs)
        for _ in range(int(program[np.uint64(start)])):
            total = total + slots[np.uint64(program[np.uint64(end)])] * load(program, end + 1, SQUAD)
            end += _ENTRY
        return total, end

    def run(program: Array, senses: Array, slots: Array) -> None:
        start = 1
        for squad in range(int(program[0])):
            total, start = weigh(program, start, senses, slots)
            store(slots, SQUAD * squad, tanh(total))
        for first in range(0, outputs, SQUAD):
            total, start = weigh(program, start, senses, slots)
            store(slots, outputs_at + first, finish(total))

    return run
