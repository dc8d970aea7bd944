"""Breadth-first search. It only reports the true answer, or that there is none; nothing that evolves sees it."""

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.worlds.maze.rules import GOAL, Level


def _flood(level: Level, distances: Array, queue: Array) -> int:
    queue[0] = level.start
    distances[level.start] = 0
    head = 0
    tail = 1
    while head < tail:
        cell = queue[head]
        head += 1
        if level.cells[cell] >= GOAL:
            return distances[cell]
        for direction in range(4):
            neighbour = cell + level.offsets[direction]
            if level.cells[cell] >> direction & 1 and distances[neighbour] < 0:
                distances[neighbour] = distances[cell] + 1
                queue[tail] = neighbour
                tail += 1
    return -1


_compiled_flood = Kernel(_flood, "the check for a route")


def fewest_moves(level: Level) -> int | None:
    moves = _compiled_flood(level, np.full(len(level.cells), -1), np.zeros(len(level.cells), np.int64))
    return None if moves < 0 else int(moves)
