"""Whether a grid that fits a picture is the maze, or the frame round it, or its negative."""

import numpy as np
from scipy import ndimage

from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Grid, border

_MOST_GAPS = 4


def is_maze(grid: Grid, light: bool) -> bool:
    """It has an outer wall. Light is taken for wall only if the dark is then one floor, with the marks on it."""
    gaps = grid.gaps()
    if gaps is None or len(gaps) > _MOST_GAPS or grid.tiles.mean() > 0.8 or _holds_a_maze(grid.tiles):
        return False
    if not light:
        return True
    regions, count = ndimage.label(~grid.tiles)
    sizes = np.bincount(regions[~grid.tiles])
    marks = [regions[grid.tile_of(mark)] for mark in (grid.start, *grid.goals) if mark]
    return bool(count and sizes.max() > 0.9 * sizes.sum() and all(mark == sizes.argmax() for mark in marks))


def has_route(grid: Grid) -> bool:
    if not (grid.start and grid.goals):
        return False
    regions, _ = ndimage.label(~grid.tiles)
    return regions[grid.tile_of(grid.start)] == regions[grid.tile_of(grid.goals[0])] > 0


def _holds_a_maze(tiles: Array) -> bool:
    """Whether a side is a loose line, or the walls that do not touch the outer one have an outer wall of their own."""
    if not all(line.any() for line in (tiles[1], tiles[-2], tiles[:, 1], tiles[:, -2])):
        return True
    shapes, count = ndimage.label(tiles)
    sizes = np.bincount(shapes[tiles], minlength=count + 1)
    sizes[shapes[*border(tiles.shape).T]] = 0
    loose = (sizes > sizes.max() / 8)[shapes]
    if loose.sum() <= tiles[2:-2, 2:-2].sum() / 4 or loose[_box(loose)].mean() > 0.8:
        return False  # too few, or solid obstacles
    return _ring(loose, loose).mean() > 0.85


def is_frame(grid: Grid) -> bool:
    """The outer wall is closed, and a corridor runs all round within it, but for a way in and a way out."""
    if grid.gaps() or grid.tiles.all():
        return False
    ring = _ring(grid.tiles, ~grid.tiles)
    return (ring & ~np.roll(ring, 1)).sum() <= 2 and ring.mean() < 0.25


def _box(part: Array) -> tuple[slice, slice]:
    return ndimage.find_objects(part.view(np.uint8))[0]


def _ring(tiles: Array, part: Array) -> Array:
    """The tiles round the edge of the box that holds this part of them."""
    box = tiles[_box(part)]
    return box[*border(box.shape).T]
