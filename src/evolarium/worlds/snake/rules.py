"""How the snake moves, eats and dies.

Cells are numbered row by row on a board that includes a border of wall. Each holds the time at which the head last
entered it, so a move writes one cell and the tail follows by itself.
"""

from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream, below

WALL = np.iinfo(np.int32).max
NEVER = -WALL


class Level(NamedTuple):
    width: int
    height: int
    start_length: int
    hunger_cap: int
    textbook_fitness: bool
    quick_fitness: bool
    empty_board: Array
    offsets: Array
    """For each heading (north, east, south, west), what a move adds to a cell's number."""
    columns: Array
    rows: Array
    bearings: Array
    windows: Array
    scales: tuple[float, ...]


def state_type(cells: int) -> np.dtype:
    counters = [(name, np.int64) for name in ("head", "heading", "apple", "length", "time", "fed_at", "moves_left")]
    return np.dtype([*counters, ("chosen", np.int32, 3), ("entered", np.int32, cells)], align=True)


def blocked(state: Record, cell: int) -> bool:
    """Whether a move into `cell` kills. The cell that the tail is leaving does not."""
    return state.entered[np.uint64(cell)] > state.time - state.length + 1


def turned(heading: int, quarters: int) -> int:
    return (heading + quarters) & 3


def _enter(state: Record, cell: int) -> None:
    state.head = cell
    state.entered[np.uint64(cell)] = state.time


def _place_apple(state: Record, level: Level, rng: Stream) -> None:
    while True:
        state.apple = below(rng, len(level.empty_board))
        if state.entered[state.apple] <= state.time - state.length:
            return


def reset(state: Record, level: Level, rng: Stream) -> None:
    for cell in range(len(level.empty_board)):
        state.entered[cell] = level.empty_board[cell]
    for action in range(3):
        state.chosen[action] = 0
    state.heading = below(rng, 4)
    state.length = level.start_length
    state.fed_at = 0
    state.moves_left = level.width * level.height
    middle = (level.height // 2 + 1) * (level.width + 2) + level.width // 2 + 1
    for time in range(1 - level.start_length, 1):
        state.time = time
        _enter(state, middle + (time + (state.length - 1) // 2) * level.offsets[state.heading])
    _place_apple(state, level, rng)


def step(state: Record, level: Level, actions: Array, rng: Stream) -> bool:
    state.chosen[np.uint64(actions[0])] += 1
    state.heading = turned(state.heading, actions[0] - 1)
    cell = state.head + level.offsets[state.heading]
    crashed = blocked(state, cell)
    state.time += 1
    if crashed:
        return True
    _enter(state, cell)
    state.moves_left -= 1
    if cell == state.apple:
        cells = level.width * level.height
        state.length += 1
        state.fed_at = state.time
        if state.length == cells:
            return True
        state.moves_left = min(state.moves_left + cells, level.hunger_cap)
        _place_apple(state, level, rng)
    return state.moves_left == 0


def score(state: Record, level: Level, agent: int, result: Record) -> None:
    apples = state.length - level.start_length
    cells = level.width * level.height
    result.apples = apples
    result.won = state.length == cells
    result.steps = state.time
    result.left_turns = state.chosen[0] / max(state.time, 1)
    result.right_turns = state.chosen[2] / max(state.time, 1)
    if level.textbook_fitness:
        result.fitness = float(state.time) ** 2 * (1 << min(apples, 10)) * max(apples - 9, 1)
    elif level.quick_fitness:
        # Moves after the last apple are free, or a beginner would do best to crash at once.
        result.fitness = result.won + (apples - state.fed_at / cells) / cells
    else:
        result.fitness = apples
