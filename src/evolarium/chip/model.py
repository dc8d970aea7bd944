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
    """(generations, survivors): of those who will breed next."""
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
    couples: Array
    accepted: Array
    sites: Array
    sources: Array


def search(design: Design, walls: Array, seed: int) -> tuple[bool, History]:
    """Whether the goal is reached, and how. `walls` has the goal's row first, as in a maze file."""
    population, survivors, moves, limit = design.population, design.survivors, design.moves, design.generations
    merits = np.array([[design.merit(x, y) for x in range(design.columns)] for y in range(design.rows)])
    rules = _Rules(walls[::-1].copy(), merits, design.idle, design.patience, bits_for(survivors), bits_for(2 * moves))
    noise = np.array(design.salts, np.int64) ^ (seed << SEED_BITS | seed)
    shapes = (population, 2), design.mutants, design.mutants, survivors
    history = History(
        children=np.zeros((limit, population, moves), np.uint8),
        parents=np.zeros((limit, survivors, moves), np.uint8),
        merits=np.zeros((limit, survivors), np.int64),
        routes=np.zeros((limit, moves), np.uint8),
    )
    solved, generations = _compiled_search(rules, _Registers(noise, *(np.zeros(n, np.int64) for n in shapes)), history)
    return solved, History(*(column[:generations] for column in history))


def _search(rules: _Rules, registers: _Registers, history: History) -> tuple[bool, int]:
    age, stalled, record, copying = 0, 0, 0, False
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
        age, stalled = (0, 0) if stalled == rules.patience else (age + 1, stalled + 1)
    return False, len(history.routes)


def _choose_parents(sources: Array, history: History, now: int) -> None:
    for place, source in enumerate(sources):
        child = source - len(sources)
        genome = history.parents[now - 1, source] if child < 0 else history.children[now - 2, child]
        for move, gene in enumerate(genome):
            history.parents[now, place, move] = gene


def _breed(rules: _Rules, registers: _Registers, parents: Array, children: Array, fresh: bool) -> None:
    (population, moves), (noise, couples, accepted, sites, _) = children.shape, registers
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
    merits = history.merits[now]
    for place in range(len(merits)):
        merits[place], sources[place] = history.merits[now - 1, place], place
    for child in range(history.children.shape[1]):
        merit, place = _walk(rules, history.children[now - 1, child]), 0
        while place < len(merits) and merits[place] > merit:
            place += 1
        if place < len(merits):
            if merits[place] < merit:
                for below in range(len(merits) - 1, place, -1):
                    merits[below], sources[below] = merits[below - 1], sources[below - 1]
            merits[place], sources[place] = merit, len(merits) + child


def _walk(rules: _Rules, genome: Array) -> int:
    (rows, columns), x, y = rules.walls.shape, 0, 0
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
