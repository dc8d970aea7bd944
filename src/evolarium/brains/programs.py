"""A graph genome as a program for SIMD registers, and the code that runs it.

Units of one depth fire together in squads of four, each unit with a slot in memory. A program is its number of hidden
squads, and then each of those and each squad of outputs. A squad is its number of links from hidden units; four biases;
four weights for each input, linked or not; and for each of those links, its source's slot and four weights.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from evolarium.brains.layers import Think, identity
from evolarium.core.graphs import FIRST_OUTPUT, LINK, Frame, list_hidden, size
from evolarium.core.types import Array, read_only
from evolarium.jit.device import Device, Loop
from evolarium.jit.primitives import Vector, load, multiply_add, store, tanh, width_for

SQUAD = 4
_ENTRY = 1 + SQUAD  # the numbers in a program for one link from a hidden unit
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
    units = places.units[:count]
    depths = places.depths
    for index in range(count):
        depths[index] = 1
    for index in range(len(links) if count > 1 else 0):
        source = _find(links[index].source, units)
        target = _find(links[index].target, units)
        if _NOWHERE < source < target:
            depths[target] = max(depths[target], depths[source] + 1)
        elif _NOWHERE < target < source:  # it must be read before it fires again
            depths[source] = max(depths[source], depths[target])
    slot = 0
    placed = 0
    depth = 0
    while placed < count:
        depth += 1
        for index in range(count):
            if depths[index] == depth:
                places.slots[index] = slot
                slot += 1
                placed += 1
        slot = width_for(slot)
    return count, slot // SQUAD


def _write(program: Array, links: Array, places: Places, frame: Frame) -> None:
    """Links that make no sense are left out, so that no genome can lead `act` out of bounds."""
    count, squads = arrange(links, places)
    program[0] = squads
    units = places.units[:count]
    end = 1
    for squad in range(squads + width_for(frame.outputs) // SQUAD):
        start = end
        end += 1 + SQUAD * (1 + frame.inputs)
        target = np.float32(0)
        member = _NOWHERE
        for index in range(len(links)):
            source = links[index].source
            weight = links[index].weight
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
                program[end] = places.slots[hidden]
                program[end + 1 + member] = weight
                program[start] += 1
                end += _ENTRY


def _slot(target: float, places: Places, count: int, squads: int, frame: Frame) -> int:
    """As if the outputs came straight after the hidden squads."""
    if FIRST_OUTPUT <= target < FIRST_OUTPUT + frame.outputs:
        return SQUAD * squads + int(target) - FIRST_OUTPUT
    hidden = _find(target, places.units[:count])
    return _NOWHERE if hidden == _NOWHERE else places.slots[hidden]


def _write_if_it_fits(row: int, worker: int, arguments: tuple[Array, Array, Array, Places, Frame]) -> None:
    """`needs` gets the room that the program may need. `scratch` has a row for each worker."""
    programs, needs, genomes, scratch, frame = arguments
    links = genomes[row, : size(genomes[row])]
    most = frame.max_hidden
    places = Places(scratch.units[worker, :most], scratch.depths[worker, :most], scratch.slots[worker, :most])
    squads = list_hidden(links, places.units) + width_for(frame.outputs) // SQUAD
    needs[row] = 1 + squads * (1 + SQUAD * (1 + frame.inputs)) + _ENTRY * len(links)
    if needs[row] <= programs.shape[1]:
        for place in range(needs[row]):
            programs[row, place] = 0
        _write(programs[row], links, places, frame)


_writers = WeakKeyDictionary[Device, Loop]()


def programs_of(frame: Frame, genomes: Array, device: Device) -> Array:
    if device not in _writers:
        _writers[device] = device.loop(_write_if_it_fits, "the graph brain")
    links = read_only(np.ascontiguousarray(genomes).view(LINK))
    needs = np.ones(len(genomes), np.int64)
    scratch = Places(*(device.scratch(len(links), frame.max_hidden, part.dtype) for part in Places.blank(frame)))
    _writers[device](len(links), (np.empty((len(links), 0), np.float32), needs, links, scratch, frame))
    programs = np.empty((len(links), needs.max(initial=1)), np.float32)
    _writers[device](len(links), (programs, needs, links, scratch, frame))
    return programs


def runner(frame: Frame, squash_outputs: bool) -> Think:
    """`run(program, senses, slots)`. Units fire in place, so a link that leads backwards reads the step before."""
    inputs = frame.inputs
    outputs = frame.outputs
    outputs_at = first_output(frame)
    finish = tanh if squash_outputs else identity

    def weigh(program: Array, start: int, senses: Array, slots: Array) -> tuple[Vector, int]:
        """The sums of the squad at `program[start]`, and where the next squad starts."""
        total = load(program, start + 1, SQUAD)
        for sense in range(inputs):
            total = multiply_add(senses[sense], load(program, start + 1 + SQUAD * (1 + sense), SQUAD), total)
        end = start + 1 + SQUAD * (1 + inputs)
        for _ in range(int(program[np.uint64(start)])):
            total = multiply_add(slots[np.uint64(program[np.uint64(end)])], load(program, end + 1, SQUAD), total)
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
