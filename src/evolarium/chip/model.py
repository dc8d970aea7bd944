"""The core in software: the same genomes and ranks in every generation, with no clock or pipeline."""

from typing import NamedTuple

import numpy as np

from evolarium.chip.design import EAST, FRESH_GENERATIONS, NORTH, SEED_BITS, SOUTH, WEST, XORSHIFT, Design, bits_for
from evolarium.core.types import Array
from evolarium.jit import Kernel


class History(NamedTuple):
    """How each generation ends. A genome is a row of moves."""

    children: Array
    """(generations, population, moves)"""
    parents: Array
    """(generations, survivors, moves)"""
    merits: Array
    """(generations, survivors): the `Design.merit` of each genome that will breed next."""
    routes: Array
    """(generations, moves): the best so far."""


class _Rules(NamedTuple):
    walls: Array
    merits: Array
    """Like `walls`, indexed by y and x."""
    idle: int
    patience: int
    parent_bits: int
    site_bits: int


class _Registers(NamedTuple):
    noise: Array
    """The state of each xorshift generator."""
    couples: Array
    """(population, 2): the parents of each child."""
    accepted: Array
    """For each mutant, the latest random number that names a bit of a genome."""
    sites: Array
    """For each mutant, the bit that it flips in this generation."""
    sources: Array
    """For each survivor, its index among the former survivors followed by the ranked children."""


def search(design: Design, walls: Array, seed: int) -> tuple[bool, History]:
    """Whether the goal is reached, and how. `walls` has the goal's row first, as in a maze file."""
    rules = _Rules(
        walls=walls[::-1].copy(),
        merits=np.array([[design.merit(x, y) for x in range(design.columns)] for y in range(design.rows)]),
        idle=design.idle,
        patience=design.patience,
        parent_bits=bits_for(design.survivors),
        site_bits=bits_for(2 * design.moves),
    )
    registers = _Registers(
        noise=np.array(design.salts, np.int64) ^ (seed << SEED_BITS | seed),
        couples=np.zeros((design.population, 2), np.int64),
        accepted=np.zeros(design.mutants, np.int64),
        sites=np.zeros(design.mutants, np.int64),
        sources=np.zeros(design.survivors, np.int64),
    )
    history = History(
        children=np.zeros((design.generations, design.population, design.moves), np.uint8),
        parents=np.zeros((design.generations, design.survivors, design.moves), np.uint8),
        merits=np.zeros((design.generations, design.survivors), np.int64),
        routes=np.zeros((design.generations, design.moves), np.uint8),
    )
    solved, generations = _compiled_search(rules, registers, history)
    return solved, History(*(column[:generations] for column in history))


def _search(rules: _Rules, registers: _Registers, history: History) -> tuple[bool, int]:
    age = 0  # generations since the last restart
    stalled = 0  # generations since the best survivor improved
    record = 0  # the best merit so far
    copying = False  # whether the best parent has just set that record, and so becomes the route
    for now in range(len(history.routes)):
        if age >= FRESH_GENERATIONS:
            _choose_parents(registers.sources, history, now)
        _breed(rules, registers, history.parents[now], history.children[now], age < FRESH_GENERATIONS)
        for move in range(history.routes.shape[1]):
            former = history.routes[now - 1, move] if now else SOUTH
            history.routes[now, move] = history.parents[now, 0, move] if copying else former
        if age:
            _rank(rules, registers.sources, history, now)
            stalled = 0 if history.merits[now, 0] > history.merits[now - 1, 0] else stalled

        if record == rules.merits[-1, -1]:
            return True, now + 1
        copying = history.merits[now, 0] > record
        record = max(record, history.merits[now, 0])
        age = 0 if stalled == rules.patience else age + 1
        stalled = stalled + 1 if age else 0
    return False, len(history.routes)


def _choose_parents(sources: Array, history: History, now: int) -> None:
    for place, source in enumerate(sources):
        child = source - len(sources)
        genome = history.parents[now - 1, source] if child < 0 else history.children[now - 2, child]
        for move, gene in enumerate(genome):
            history.parents[now, place, move] = gene


def _breed(rules: _Rules, registers: _Registers, parents: Array, children: Array, fresh: bool) -> None:
    """One generation, a clock cycle at a time. The cycles before move 0 are idle, but still draw random numbers."""
    population, moves = children.shape
    noise, couples, accepted, sites, _ = registers
    for move in range(-rules.idle, moves):
        if move >= 0 and fresh:
            for parent in range(len(parents)):
                parents[parent, move] = _field(noise, 0, population + parent, 2)
            for child in range(population):
                children[child, move] = _field(noise, 0, child, 2)
        elif move >= 0:
            for child in range(population):
                children[child, move] = parents[couples[child, _field(noise, 0, child, 2) & 1], move]
            for mutant, site in enumerate(sites):
                children[population - len(sites) + mutant, move] ^= (site >> 1 == move) << (site & 1)

        if move == moves - 1:
            for pick in range(couples.size):
                couples[pick >> 1, pick & 1] = _field(noise, 0, pick, rules.parent_bits)
            for mutant in range(len(sites)):
                sites[mutant] = accepted[mutant]
        for mutant in range(len(sites)):
            draw = _field(noise, 2 * population, mutant, rules.site_bits)
            accepted[mutant] = draw if draw < 2 * moves else accepted[mutant]
        _advance(noise)


def _rank(rules: _Rules, sources: Array, history: History, now: int) -> None:
    """Insert each child into the sorted survivors. One that ties with a survivor replaces it."""
    merits = history.merits[now]
    for place in range(len(merits)):
        merits[place] = history.merits[now - 1, place]
        sources[place] = place
    for child in range(history.children.shape[1]):
        merit = _walk(rules, history.children[now - 1, child])
        place = 0
        while place < len(merits) and merits[place] > merit:
            place += 1
        if place < len(merits):
            if merits[place] < merit:
                for below in range(len(merits) - 1, place, -1):
                    merits[below] = merits[below - 1]
                    sources[below] = sources[below - 1]
            merits[place] = merit
            sources[place] = len(merits) + child


def _walk(rules: _Rules, genome: Array) -> int:
    """The merit of the cell where the walk ends."""
    rows, columns = rules.walls.shape
    x, y = 0, 0
    for move in genome:
        to_x, to_y = x + (move == EAST) - (move == WEST), y + (move == NORTH) - (move == SOUTH)
        free = 0 <= to_x < columns and 0 <= to_y < rows and not rules.walls[to_y, to_x]
        if not free or (x, y) == (columns - 1, rows - 1):
            break
        x, y = to_x, to_y
    return rules.merits[y, x]


def _field(noise: Array, offset: int, index: int, width: int) -> int:
    """One of the numbers of `width` bits that the noise holds, from bit `offset` up."""
    number = 0
    for bit in range(width):
        place = offset + index * width + bit
        number |= (noise[place >> 5] >> (place & 31) & 1) << bit
    return number


def _advance(noise: Array) -> None:
    for index, state in enumerate(noise):
        state ^= state << XORSHIFT[0] & 0xFFFF_FFFF
        state ^= state >> XORSHIFT[1]
        noise[index] = state ^ state << XORSHIFT[2] & 0xFFFF_FFFF


_compiled_search = Kernel(_search, "the chip's model")
