"""A graph genome as the program that the graph brain runs, and as matrices for diagrams and exports.

Both give each unit a slot: the bias, the inputs, the hidden units in order, and from `1 + inputs + max_hidden` the
outputs. A program is its number of hidden units and then, for each hidden and output unit, its number of links and
each link's source slot and weight.
"""

from typing import NamedTuple

import numpy as np

from evolarium.brains.layers import Layer, scalar_tanh
from evolarium.graphs import BIAS, FIRST_OUTPUT, LINK, Frame, hidden_units, links_of, list_hidden, size
from evolarium.kernels import Kernel
from evolarium.kernels.types import Array


def _write_programs(programs: Array, genomes: Array, hidden: Array, frame: Frame) -> None:
    """Links that make no sense are left out, so that no genome can lead `act` out of bounds."""
    for row in range(len(genomes)):
        program, links = programs[row], genomes[row, : size(genomes[row])]
        count = list_hidden(links, hidden)
        program[0], end, index = count, 1, 0
        for unit in range(count + frame.outputs):
            target = hidden[unit] if unit < count else FIRST_OUTPUT + unit - count
            tally, end = end, end + 1
            while index < len(links) and links[index].target == target:
                slot = _slot(links[index].source, hidden[:count], frame)
                if slot >= 0:
                    program[end], program[end + 1] = slot, links[index].weight
                    program[tally] += 1
                    end += 2
                index += 1


def _slot(unit: float, hidden: Array, frame: Frame) -> int:
    if 0 <= unit <= frame.inputs:
        return int(unit)
    for index in range(len(hidden)):
        if hidden[index] == unit:
            return 1 + frame.inputs + index
    return -1


_WRITE_PROGRAMS = Kernel(_write_programs, "the graph brain")


def programs_of(frame: Frame, genomes: Array) -> Array:
    links = np.ascontiguousarray(genomes, np.float32).view(LINK)
    links.setflags(write=False)  # one type, and so one kernel, whether or not the genomes may be written
    programs = np.zeros((len(links), 1 + frame.max_hidden + frame.outputs + 2 * links.shape[1]), np.float32)
    _WRITE_PROGRAMS(programs, links, np.zeros(frame.max_hidden, np.float32), frame)
    return programs


def first_output(frame: Frame) -> int:
    return 1 + frame.inputs + frame.max_hidden


def runner(frame: Frame, squash_outputs: bool) -> Layer:
    """`run(program, senses, slots)`. Units fire in place, so a link that leads backwards reads the step before."""
    inputs, outputs, outputs_at = frame.inputs, frame.outputs, first_output(frame)

    def run(program: Array, senses: Array, slots: Array) -> None:
        slots[BIAS] = 1
        for sense in range(inputs):
            slots[1 + sense] = senses[sense]
        at = np.uint64(1)
        for unit in range(int(program[0])):
            total, at = _weigh(program, at, slots)
            slots[np.uint64(1 + inputs + unit)] = scalar_tanh(total)
        for unit in range(outputs):
            total, at = _weigh(program, at, slots)
            slots[outputs_at + unit] = scalar_tanh(total) if squash_outputs else total

    return run


def _weigh(program: Array, at: np.uint64, slots: Array) -> tuple[np.float32, np.uint64]:
    """The sum over the links of the unit at `program[at]`, and where the next unit is. Unsigned indices are quicker."""
    one, two = np.uint64(1), np.uint64(2)
    total, end = np.float32(0), at + one + two * np.uint64(program[at])
    at += one
    while at < end:
        total += slots[np.uint64(program[at])] * program[at + one]
        at += two
    return total, end


class Wiring(NamedTuple):
    """One network, whose units are numbered from 0 without gaps: the inputs, the hidden units, the outputs."""

    columns: list[Array]
    """The units by depth. Only links that lead backwards come from a unit's own column or a later one."""
    weights: Array
    """By (source, target)."""
    biases: Array


def wiring_of(frame: Frame, genome: Array) -> Wiring:
    links = links_of(genome)
    hidden = hidden_units(links)
    units = np.concatenate([np.arange(1 + frame.inputs), hidden, FIRST_OUTPUT + np.arange(frame.outputs)])
    biased = np.zeros((len(units), len(units)), np.float32)
    biased[units.searchsorted(links["source"]), units.searchsorted(links["target"])] = links["weight"]
    weights, depths = biased[1:, 1:], np.zeros(len(units) - 1, int)
    for unit in range(frame.inputs, frame.inputs + len(hidden)):
        # It fires after the units that it reads, and not before any earlier one that reads it.
        depths[unit] = max(
            1 + depths[:unit][weights[:unit, unit] != 0].max(initial=0),
            depths[:unit][weights[unit, :unit] != 0].max(initial=0),
        )
    depths[-frame.outputs :] = depths.max() + 1
    return Wiring([np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)], weights, biased[BIAS, 1:])
