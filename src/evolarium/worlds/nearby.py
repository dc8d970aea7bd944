"""Finds the things near a point, at a cost that does not grow with how many there are elsewhere.

The floor is cut into square cells, and the things are kept sorted by cell, row by row. Those in any run of cells
along a row then lie side by side, so a search is a few short ranges:

    top, bottom, left, right = cells_within(mesh, x - reach, y - reach, x + reach, y + reach)
    for row in range(top, bottom):
        for slot in slots(things, mesh, row, left, right):
            thing = things.order[slot]
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Record
from evolarium.worlds.base import capacity, single

_CELLS_A_THING = 4  # finer than this, the empty cells would cost more than they save


class Mesh(NamedTuple):
    """The cells of a square floor whose middle is (0, 0). Points beyond the floor count as in its outermost cells."""

    side: int
    cells_a_unit: float
    middle: float

    @classmethod
    def over(cls, floor: float, cell: float, things: int) -> "Mesh":
        side = max(1, min(round(floor / cell), math.isqrt(_CELLS_A_THING * things)))
        return cls(side, single(side / floor), single(side / 2))


def things_type(count: int) -> np.dtype:
    """Room for `count` things, each with a place."""
    room = capacity(count, smallest=128)
    indices = [("cell", np.uint32, room), ("order", np.uint32, room), ("starts", np.uint32, _CELLS_A_THING * room + 1)]
    return np.dtype([("x", np.float32, room), ("y", np.float32, room), *indices], align=True)


def _line(mesh: Mesh, position: float) -> int:
    return min(max(int(position * mesh.cells_a_unit + mesh.middle), 0), mesh.side - 1)


def _cell(things: Record, mesh: Mesh, thing: int) -> int:
    return _line(mesh, things.y[thing]) * mesh.side + _line(mesh, things.x[thing])


def cells_within(mesh: Mesh, west: float, north: float, east: float, south: float) -> tuple[int, int, int, int]:
    """The rows and columns that a box touches, as two half-open ranges."""
    return _line(mesh, north), _line(mesh, south) + 1, _line(mesh, west), _line(mesh, east) + 1


def slots(things: Record, mesh: Mesh, row: int, left: int, right: int) -> range:
    return range(things.starts[np.uint64(row * mesh.side + left)], things.starts[np.uint64(row * mesh.side + right)])


def sort(things: Record, mesh: Mesh, chosen: Iterable[int]) -> None:
    """File these things afresh, and leave out all others."""
    cells = mesh.side * mesh.side + 1
    for cell in range(cells):
        things.starts[cell] = 0
    for thing in chosen:
        things.cell[thing] = _cell(things, mesh, thing)
        things.starts[things.cell[thing]] += 1
    for cell in range(1, cells):
        things.starts[cell] += things.starts[cell - 1]
    for thing in chosen:
        things.starts[things.cell[thing]] -= 1
        things.order[things.starts[things.cell[thing]]] = thing


def moved(things: Record, mesh: Mesh, thing: int) -> None:
    """Refile one thing whose place has changed, by handing its slot on from cell to cell."""
    target = _cell(things, mesh, thing)
    cell = int(np.int64(things.cell[thing]))
    if cell == target:
        return
    slot = things.starts[cell]
    while things.order[slot] != thing:
        slot += np.uint32(1)
    while cell != target:
        if cell < target:
            cell += 1
            things.starts[cell] -= 1
            edge = things.starts[cell]
        else:
            edge = things.starts[cell]
            things.starts[cell] += 1
            cell -= 1
        things.order[slot] = things.order[edge]
        slot = edge
    things.order[slot] = thing
    things.cell[thing] = target
