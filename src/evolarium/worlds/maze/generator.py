"""Random mazes."""

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, below, stream, uniform
from evolarium.worlds.maze.grid import Grid, check_size, closed_lattice

_SOUTH, _EAST = np.array([-1, 0, 1, 0]), np.array([0, 1, 0, -1])


def generate(rows: int, columns: int, seed: int, loops: float) -> Grid:
    """A maze from the bottom left to the top right, with a share `loops` of its inner walls knocked out."""
    check_size(rows, columns)
    tiles, path = closed_lattice(rows, columns), np.zeros((rows * columns, 2), np.int64)
    Kernel(_carve, "the maze generator")(tiles, np.zeros((rows, columns), bool), path, loops, stream(seed))
    return Grid(tiles, True, (rows - 1, 0), ((0, columns - 1),))


def _carve(tiles: Array, dug: Array, path: Array, loops: float, rng: Stream) -> None:
    """Dig onwards at random, and back up wherever all the neighbours are dug."""
    rows, columns = dug.shape
    dug[0, 0] = True
    depth = 0
    while depth >= 0:
        row, column = path[depth, 0], path[depth, 1]
        chosen, choices = 0, 0
        for way in range(4):
            y, x = row + _SOUTH[way], column + _EAST[way]
            if 0 <= y < rows and 0 <= x < columns and not dug[y, x]:
                choices += 1
                chosen = way if below(rng, choices) == 0 else chosen
        depth += 1 if choices else -1
        if choices:
            y, x = row + _SOUTH[chosen], column + _EAST[chosen]
            path[depth, 0], path[depth, 1] = y, x
            dug[y, x], tiles[row + y + 1, column + x + 1] = True, False
    for y in range(1, 2 * rows):
        for x in range(1 + y % 2, 2 * columns, 2):
            tiles[y, x] &= uniform(rng) >= loops
