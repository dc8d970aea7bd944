"""A maze as data: which ways lead out of each cell."""

import itertools
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array

Place: TypeAlias = tuple[int, int]
"""(row, column), from the top left."""

MAX_CELLS = 2048 * 2048
NORTH = 1
EAST = 2
SOUTH = 4
WEST = 8


@dataclass(frozen=True, eq=False)
class Grid:
    tiles: Array
    """True where there is wall. With `thin` walls, cell (r, c) is tile (2r + 1, 2c + 1) and walls lie between."""
    thin: bool = False
    start: Place | None = None
    goals: tuple[Place, ...] = ()

    def __post_init__(self) -> None:
        check_size(*self.shape)

    @property
    def solid(self) -> Array:
        """True for each cell that is itself a wall."""
        return self.tiles[1::2, 1::2] if self.thin else self.tiles

    @property
    def shape(self) -> Place:
        return self.solid.shape

    def exits(self) -> Array:
        """For each cell, the sum of the directions that are open. The edge is always closed."""
        free = ~self.solid
        down = free[:-1] & free[1:]
        across = free[:, :-1] & free[:, 1:]
        if self.thin:
            down &= ~self.tiles[2:-1:2, 1::2]
            across &= ~self.tiles[1::2, 2:-1:2]
        exits = np.zeros(self.shape, np.uint8)
        exits[1:][down] |= NORTH
        exits[:-1][down] |= SOUTH
        exits[:, :-1][across] |= EAST
        exits[:, 1:][across] |= WEST
        return exits

    def tile_of(self, place: Place) -> Place:
        return (2 * place[0] + 1, 2 * place[1] + 1) if self.thin else place

    def gaps(self) -> list[Place] | None:
        """The cell at the middle of each opening in the border wall, from the top. None if there is no such wall."""
        ring = border(self.tiles.shape)
        walls = self.tiles[*ring.T]
        if walls.mean() <= 0.5:
            return None
        runs = itertools.groupby(np.roll(ring, -walls.argmax(), axis=0).tolist(), lambda tile: self.tiles[*tile])
        openings = [list(tiles) for is_wall, tiles in runs if not is_wall]
        middles = np.array([tiles[len(tiles) // 2] for tiles in openings]).reshape(-1, 2)
        cells = np.minimum(middles // 2, np.array(self.shape) - 1) if self.thin else middles
        return sorted((row, column) for row, column in cells.tolist())

    def through_gaps(self) -> "Grid":
        """With the gaps in the border as start and goal, if there are just as many as marks are missing."""
        if self.start and self.goals:
            return self
        gaps = [gap for gap in self.gaps() or () if gap not in (self.start, *self.goals)]
        missing = 1 if self.start or self.goals else 2
        if len(set(gaps)) != missing:
            return self
        return replace(self, start=self.start or gaps[0], goals=self.goals or (gaps[-1],))

    def to_text(self) -> str:
        """Text that reads back as this maze."""
        letters = np.where(self.tiles, "#", ".")
        if self.thin:
            letters = np.where(self.tiles, "|", " ")
            letters[::2] = np.where(self.tiles[::2], "-", " ")
            letters[::2, ::2] = "+"
        for mark, places in (("G", self.goals), ("S", [self.start] if self.start else [])):
            for place in places:
                letters[self.tile_of(place)] = mark
        if self.thin:
            letters = letters.repeat(np.resize([1, 3], letters.shape[1]), axis=1)
            letters[1::2, 1::2] = " "  # a mark stays only in the middle of its cell
        return "".join(f"{row}\n" for row in letters.view(f"U{letters.shape[1]}")[:, 0])


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} x {columns:,} cells is past the limit of {MAX_CELLS:,} (2048 x 2048). Use a smaller maze."
        )


def border(shape: tuple[int, ...]) -> Array:
    """The places round the edge of an array, clockwise."""
    bottom, right = shape[0] - 1, shape[1] - 1
    rows = np.r_[[0] * right, 0:bottom, [bottom] * right, bottom:0:-1]
    columns = np.r_[0:right, [right] * bottom, right:0:-1, [0] * bottom]
    return np.c_[rows, columns].astype(int) if bottom or right else np.zeros((1, 2), int)


def closed_lattice(rows: int, columns: int) -> Array:
    """The tiles of a maze with every thin wall in place."""
    tiles = np.ones((2 * rows + 1, 2 * columns + 1), bool)
    tiles[1::2, 1::2] = False
    return tiles


def widened(tiles: Array, wall: int, cell: int) -> Array:
    """A thin-walled maze's tiles as pixels, with walls and cells of these widths."""
    rows, columns = (np.resize([wall, cell], size) for size in tiles.shape)
    return tiles.repeat(rows, axis=0).repeat(columns, axis=1)


def contest_grid(tiles: Array, start: Place | None = None, goals: tuple[Place, ...] = ()) -> Grid:
    """A micromouse maze, whose walls are thin. Unless it is marked, it runs from the bottom left to the centre."""
    rows, columns = tiles[1::2, 1::2].shape
    start = start or (rows - 1, 0)
    centre = {(row, column) for row in ((rows - 1) // 2, rows // 2) for column in ((columns - 1) // 2, columns // 2)}
    return Grid(tiles, thin=True, start=start, goals=goals or tuple(sorted(centre - {start})))
