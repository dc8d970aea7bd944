"""Micromouse formats that list each cell's four walls, with (0, 0) at the bottom left."""

import re

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Grid, check_size, contest_grid
from evolarium.worlds.maze.readers.lines import TITLE_LINES, Line, filled

_MAZ_SIDES = {256: 16, 1024: 32}  # by the file's size in bytes
_NUM_LINE = re.compile(r"\W*(\d{1,6})\W+(\d{1,6})" + r"\W+([01])" * 4 + r"\W*")


def read_maz(content: bytes) -> Grid | None:
    """A byte for each cell, column by column, with a bit for each wall."""
    side = _MAZ_SIDES.get(len(content))
    if side is None or max(content) > 0b1111:
        return None
    return _grid(
        np.unpackbits(np.frombuffer(content, np.uint8).reshape(side, side, 1), axis=2, count=4, bitorder="little")
    )


def read_num(lines: list[Line]) -> Grid | None:
    """A line `x y N E S W` for each cell."""
    lines = filled(lines)
    first = next((index for index, line in enumerate(lines[: TITLE_LINES + 1]) if _NUM_LINE.fullmatch(line.text)), None)
    if first is None:
        return None
    matches = [(line.number, _NUM_LINE.fullmatch(line.text)) for line in lines[first:]]
    table = np.array([match.groups() for _, match in matches if match], int)
    x, y = table[:, 0], table[:, 1]
    if table.max() < 2 and sorted(2 * x + y) != [0, 1, 2, 3]:
        return None  # a maze of 0 and 1 that happens to be six wide
    for number, match in matches:
        if not match:
            raise InputError(f"line {number} should be x y N E S W, with 0 or 1 for each wall.")
    check_size(y.max() + 1, x.max() + 1)
    listed = np.zeros((x.max() + 1, y.max() + 1), int)
    np.add.at(listed, (x, y), 1)
    for wrong_x, wrong_y in np.argwhere(listed != 1)[:1]:
        raise InputError(f"cell {wrong_x} {wrong_y} is listed {listed[wrong_x, wrong_y]} times. List each cell once.")
    walls = np.zeros((*listed.shape, 4), bool)
    walls[x, y] = table[:, 2:]
    return _grid(walls)


def _grid(walls: Array) -> Grid:
    """`walls` is by (x, y, direction). A wall stands if either neighbour has it."""
    north, east, south, west = walls.astype(bool).transpose(2, 1, 0)[:, ::-1]
    tiles = np.zeros((2 * north.shape[0] + 1, 2 * north.shape[1] + 1), bool)
    tiles[::2, ::2] = True
    tiles[:-1:2, 1::2] |= north
    tiles[2::2, 1::2] |= south
    tiles[1::2, :-1:2] |= west
    tiles[1::2, 2::2] |= east
    return contest_grid(tiles)
