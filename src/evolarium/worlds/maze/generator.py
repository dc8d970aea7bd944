"""Random mazes."""

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, below, stream, uniform
from evolarium.worlds.maze.grid import Grid, check_size, closed_lattice

_ROW_STEPS = np.array([-1, 0, 1, 0])
_COLUMN_STEPS = np.array([0, 1, 0, -1])


def generate(rows: int, columns: int, seed: int, loops: float) -> Grid:
    """A maze from the bottom left to the top right, with a share `loops` of its inner walls knocked out."""
    check_size(rows, columns)
    tiles = closed_lattice(rows, columns)
    path = np.zeros((rows * columns, 2), np.int64)
    Kernel(_carve, "the maze generator")(tiles, np.zeros((rows, columns), bool), path, loops, stream(seed))
    return Grid(tiles, thin=True, start=(rows - 1, 0), goals=((0, columns - 1),))


def _carve(tiles: Array, dug: Array, path: Array, loops: float, rng: Stream) -> None:
    """Randomised depth-first search: dig onwards at random, and back up wherever all the neighbours are dug."""
    rows, columns = dug.shape
    dug[0, 0] = True
    depth = 0
    while depth >= 0:
        row, column = path[depth, 0], path[depth, 1]
        choices = 0
        to_y = row
        to_x = column
        for way in range(4):
            y, x = row + _ROW_STEPS[way], column + _COLUMN_STEPS[way]
            if 0 <= y < rows and 0 <= x < columns and not dug[y, x]:
                choices += 1
                if below(rng, choices) == 0:  # reservoir sampling
                    to_y = y
                    to_x = x
        depth += 1 if choices else -1
        if choices:
            path[depth, 0] = to_y
            path[depth, 1] = to_x
            dug[to_y, to_x] = True
            tiles[row + to_y + 1, column + to_x + 1] = False  # the wall between the two cells
    for y in range(1, 2 * rows):
        for x in range(1 + y % 2, 2 * columns, 2):
            tiles[y, x] &= uniform(rng) >= loops
