"""How a walker moves through a maze. Cells are numbered row by row."""

from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.base import TRUNCATED

GOAL = 16
"""Added to a cell's exits where it is a goal."""
CHIP_BONUS = 64
"""What the chip's fitness adds at the goal."""


class Level(NamedTuple):
    rows: int
    columns: int
    start: int
    cells: Array
    """For each cell, a bit for each open direction (north, east, south, west), and `GOAL`."""
    offsets: Array
    """For each direction, what a move adds to a cell's number."""
    goals: Array
    """(goals, 2): rows and columns."""
    most_turns: int
    allow_revisits: bool
    walls_end: bool
    chip_fitness: bool


def state_type(visited_bytes: int) -> np.dtype:
    """`visited` has a bit for each cell. It is used only where revisits are not allowed."""
    counters = [(name, np.int32) for name in ("cell", "moves", "turns")]
    return np.dtype([*counters, ("visited", np.uint8, (visited_bytes,))], align=True)


def _at_goal(state: Record, level: Level) -> bool:
    return level.cells[np.uint64(state.cell)] >= GOAL


def _visit(state: Record, cell: int) -> bool:
    """Note a visit to `cell`, and say whether it is the first."""
    index = np.uint64(cell >> 3)
    bit = 1 << (cell & 7)
    before = state.visited[index]
    state.visited[index] = before | bit
    return not before & bit


def reset(state: Record, level: Level, rng: Stream) -> None:
    state.cell = level.start
    state.moves = 0
    state.turns = 0
    if not level.allow_revisits:
        for index in range((len(level.cells) + 7) >> 3):
            state.visited[index] = 0
        _visit(state, level.start)


def sense(state: Record, level: Level, agent: int, senses: Array) -> None:
    for direction in range(4):
        senses[direction] = level.cells[np.uint64(state.cell)] >> direction & 1


def step(state: Record, level: Level, actions: Array, rng: Stream) -> int:
    cell = state.cell
    direction = actions[0] & 3
    exits = level.cells[np.uint64(cell)]
    if exits >= GOAL:
        return True
    moved = exits >> direction & 1
    if not level.allow_revisits:
        moved &= _visit(state, cell + moved * level.offsets[direction])
    state.cell = cell + moved * level.offsets[direction]
    state.moves += moved
    state.turns += 1
    # The flags are combined without branches, for speed.
    return _at_goal(state, level) | (level.walls_end & (moved == 0)) | TRUNCATED * (state.turns == level.most_turns)


def score(state: Record, level: Level, agent: int, result: Record) -> None:
    row, column = divmod(state.cell, level.columns)
    result.solved = _at_goal(state, level)
    result.moves = state.moves
    result.row = row
    result.column = column
    if level.chip_fitness:
        x, y = column, level.rows - 1 - row
        result.fitness = x * y + x + y + CHIP_BONUS * result.solved
    else:
        distance = level.rows + level.columns
        for goal in range(len(level.goals)):
            distance = min(distance, abs(level.goals[goal, 0] - row) + abs(level.goals[goal, 1] - column))
        result.fitness = 1 / (1 + distance)


def niche(state: Record, level: Level) -> int:
    return state.cell
