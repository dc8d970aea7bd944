"""Mazes as the chip takes them: a wall or a floor in every cell, from the bottom left to the top right."""

from pathlib import Path
from typing import Self

import numpy as np

from evolarium.chip.design import MAX_MOVES, MAX_SIDE, Design
from evolarium.core.errors import InputError, NoSolutionError
from evolarium.core.types import Array
from evolarium.worlds.maze import Maze
from evolarium.worlds.maze.grid import Grid, Place
from evolarium.worlds.maze.shortest import fewest_moves

_STEPS = (-1, 0), (0, 1), (1, 0), (0, -1)  # north, east, south and west, in rows and columns
_TOO_MUCH = "That is too much for any core: use evolarium solve"


class Puzzle:
    """A maze and the core that is to solve it. A maze smaller than the design gets a core of its own size."""

    def __init__(self, walls: Array, design: Design) -> None:
        rows, columns = walls.shape
        self.walls = walls
        self.design = design.model_copy(update={"rows": rows, "columns": columns})
        self.grid = Grid(walls, start=(rows - 1, 0), goals=((0, columns - 1),))

    @classmethod
    def read(
        cls,
        file: str | Path | None,
        design: Design,
        *,
        start: Place | str | None = None,
        goal: Place | str | None = None,
        wall: str | None = None,
    ) -> Self:
        """The maze in `file`, if a genome can solve it. With no file, a hall of pillars."""
        if file is None:
            puzzle = cls(_pillars(design), design)
        else:
            puzzle = cls(_walls_of(Maze(file=file, start=start, goal=goal, wall=wall).grid(), design), design)
        if (shortest := puzzle.shortest()) is None:
            raise NoSolutionError("No route leads from the start to the goal.")
        if shortest > design.moves:
            fix = f"Give --moves {shortest} or more" if shortest <= MAX_MOVES else _TOO_MUCH
            raise InputError(f"The goal is {shortest} moves away, but a genome has only {design.moves}. {fix}.")
        return puzzle

    @property
    def bits(self) -> int:
        """The maze as the core's `walls` port takes it: a bit for each cell, from the bottom row up."""
        return pack(self.walls[::-1].ravel(), 1)

    def shortest(self) -> int | None:
        return fewest_moves(Maze(layout=self.grid.to_text()).level())

    def follow(self, genome: int) -> list[Place]:
        """The cells that the core's `route` leads through, start included."""
        exits = self.grid.exits()
        route = [(self.design.rows - 1, 0)]
        for index in range(self.design.moves):
            move = genome >> 2 * index & 3
            row, column = route[-1]
            if (row, column) in self.grid.goals or not exits[row, column] >> move & 1:
                break
            route.append((row + _STEPS[move][0], column + _STEPS[move][1]))
        return route


def pack(fields: Array, width: int) -> int:
    """Fields of `width` bits as one number, with the first in its lowest bits."""
    return sum(field << width * index for index, field in enumerate(fields.tolist()))


def _walls_of(grid: Grid, design: Design) -> Array:
    """The inside of any border wall. Thin walls become cells of their own, so that n cells take 2n - 1."""
    (top, left), (bottom, right) = _inside(grid)
    walls = grid.tiles[1:-1, 1:-1] if grid.thin else grid.tiles[top : bottom + 1, left : right + 1]
    rows, columns = walls.shape
    size = f"{rows}x{columns} cells{' with its thin walls' if grid.thin else ''}"
    if rows > design.rows or columns > design.columns:
        fix = f"Add --size {rows}x{columns}" if max(rows, columns) <= MAX_SIDE else _TOO_MUCH
        raise InputError(f"The maze has {size}, but the core has only {design.rows}x{design.columns}. {fix}.")
    if min(rows, columns) < 2:
        raise InputError(f"The maze has {size}, but the core needs at least 2x2. Add a row or a column.")
    # A mark in a gap of the border stands for the cell just inside it.
    marks = np.array([grid.start, *grid.goals]).clip((top, left), (bottom, right))
    if marks.tolist() != [[bottom, left], [top, right]]:
        fix = f"Move their marks, or add --start {bottom},{left} --goal {top},{right}"
        if walls[-1, 0] or walls[0, -1]:
            fix = f"Make floor of the cells {bottom},{left} and {top},{right}, and mark them"
        raise InputError(f"The chip needs the start at the bottom left and one goal, at the top right. {fix}.")
    return walls


def _inside(grid: Grid) -> tuple[Array, Array]:
    """The top left and bottom right cells within the border wall, which may have a way in and a way out."""
    floor = np.argwhere(~grid.solid)
    within = floor[((floor > 0) & (floor < np.array(grid.shape) - 1)).all(axis=1)]
    if grid.solid[[-1, 0], [0, -1]].any() and len(within) >= max(1, len(floor) - 2):
        floor = within
    return floor.min(axis=0), floor.max(axis=0)


def _pillars(design: Design) -> Array:
    walls = np.zeros((design.rows, design.columns), bool)
    walls[-2:0:-2, 1:-1:2] = True
    return walls
