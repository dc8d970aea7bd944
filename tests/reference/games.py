"""Falling blocks and four in a row, on plain sets of (row, column)."""

import itertools

PIECES = [
    {(0, 0), (0, 1), (0, 2), (0, 3)},
    {(0, 0), (0, 1), (1, 0), (1, 1)},
    {(0, 0), (0, 1), (0, 2), (1, 1)},
    {(0, 0), (0, 1), (1, 1), (1, 2)},
    {(1, 0), (1, 1), (0, 1), (0, 2)},
    {(0, 0), (0, 1), (0, 2), (1, 0)},
    {(0, 0), (0, 1), (0, 2), (1, 2)},
]


def turns(piece):
    shapes, cells = [], PIECES[piece]
    while cells not in shapes:
        shapes.append(cells)
        width = max(column for _, column in cells)
        cells = {(width - column, row) for row, column in cells}
    return shapes


def dropped(well, piece, turn, left):
    """The well afterwards and the rows cleared; or None if the move is not legal."""
    if turn >= len(turns(piece)):
        return None
    cells = {(row + 20, column + left) for row, column in turns(piece)[turn]}
    while not ((lower := {(row - 1, column) for row, column in cells}) & well or min(lower)[0] < 0):
        cells = lower
    if any(row > 9 or column > 9 for row, column in cells):
        return None
    well = well | cells
    full = [row for row in range(10) if all((row, column) in well for column in range(10))]
    return {(row - sum(gone < row for gone in full), column) for row, column in well if row not in full}, len(full)


def holes(well):
    return {(row, column) for top, column in well for row in range(top)} - well


def has_four(discs):
    ways = itertools.product(discs, [(0, 1), (1, 0), (1, 1), (1, -1)])
    return any(
        all((row + k * up, column + k * right) in discs for k in range(4)) for (row, column), (up, right) in ways
    )
