"""Drawings in just two colours, which are read pixel for pixel as the coarsest grid that loses nothing."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from evolarium.core.types import Array
from evolarium.worlds.maze.grid import MAX_CELLS, Grid
from evolarium.worlds.maze.readers.pictures.dots import Dots, find_dots
from evolarium.worlds.maze.readers.pictures.plausibility import is_frame, is_maze

_ALIKE = 24  # levels in each band
_SMALL_MAP = 64


class Drawing(NamedTuple):
    dark: Array
    dots: Dots


def two_tone(picture: Image.Image) -> Drawing | None:
    """None if anything but the dots has a third colour."""
    if not (counted := picture.getcolors(1024)):
        return None
    commonest = np.array([colour for _, colour in sorted(counted, reverse=True)])
    tones = [commonest[0], *commonest[abs(commonest - commonest[0]).max(axis=1) > 2 * _ALIKE][:1]]
    dark, *light = (
        np.asarray(picture.point((abs(np.arange(256) - tone[:, None]) > _ALIKE).ravel().tolist())).max(axis=2) == 0
        for tone in sorted(tones, key=lambda tone: tone @ [3, 6, 1])
    )
    dots = find_dots(picture)
    if not light or not (dark | light[0] | ndimage.maximum_filter(dots.covered, 5)).all():
        return None
    return Drawing(dark, dots._replace(covered=dots.covered | ~(dark | light[0])))


def is_dithered(drawing: Drawing) -> bool:
    """Whether lone pixels stand for shades of grey."""
    dark = drawing.dark
    across, down = dark[1:-1, 1:] != dark[1:-1, :-1], dark[1:, 1:-1] != dark[:-1, 1:-1]
    return (across[:, 1:] & across[:, :-1] & down[1:] & down[:-1]).sum() > 0.01 * dark.size


def read(drawing: Drawing) -> Grid | None:
    """A grid with an outer wall, less the page around it."""
    dark = _walled(drawing.dark, drawing.dots)
    if dark and not is_frame(dark):
        return dark
    light = _walled(~drawing.dark, drawing.dots)
    return light if light and is_maze(light, light=True) and not is_frame(light) else dark


def read_unwalled(drawing: Drawing) -> Grid | None:
    """A map of scattered blocks, in which the page is floor."""
    walls = drawing.dark & ~drawing.dots.covered
    grid = _coarsest(walls, drawing.dots, np.zeros(2, int))
    return grid if grid and (grid.shape != walls.shape or max(walls.shape) <= _SMALL_MAP) else None


def is_too_fine(grid: Grid) -> bool:
    """Whether its corridors are several blocks wide, so that the blocks may not be the cells that were meant."""
    walls = grid.tiles
    wide = ~(walls[1:, 1:] | walls[1:, :-1] | walls[:-1, 1:] | walls[:-1, :-1])
    return not grid.thin and wide.sum() > 0.25 * (~walls).sum()


def _walled(walls: Array, dots: Dots) -> Grid | None:
    walls = walls & ~dots.covered
    rows, columns = np.flatnonzero(walls.any(axis=1)), np.flatnonzero(walls.any(axis=0))
    if not len(rows):
        return None
    box = walls[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if box.all() or min(side.mean() for side in (box[0], box[-1], box[:, 0], box[:, -1])) < 0.5:
        return None
    grid = _coarsest(box, dots, np.array([rows[0], columns[0]]))
    by_pixels = grid and grid.tiles.shape == box.shape and max(box.shape) > _SMALL_MAP // 4
    return None if grid and by_pixels and is_too_fine(grid) else grid


def _coarsest(walls: Array, dots: Dots, origin: Array) -> Grid | None:
    """Cells between thin lines, or square blocks. None if there are too many, or a dot is off the grid."""
    changes = [np.flatnonzero((side[1:] != side[:-1]).any(axis=1)) + 1 for side in (walls, walls.T)]
    edges = np.concatenate([*changes, walls.shape])
    wall = int(edges.min())
    pitch = _pitch(edges, wall, walls.shape)
    lines = [np.add.outer(np.arange(0, size, pitch or size), [0, wall]).ravel()[:-1] for size in walls.shape]
    thin = bool(pitch) and not walls[np.ix_(lines[0][1::2], lines[1][1::2])].any()
    if not thin:
        lines = [np.arange(0, size, np.gcd.reduce(edges)) for size in walls.shape]
    places = [None if dot is None else dot - origin for dot in dots.middles]
    if any(place is not None and not (place >= 0).all() & (place < walls.shape).all() for place in places):
        return None
    if not thin and len(lines[0]) * len(lines[1]) > MAX_CELLS and len(lines[0]) == len(walls):
        return None
    rows, columns = (starts[2:-1:2] if thin else starts[1:] for starts in lines)
    start, goal = (
        None if at is None else (int(rows.searchsorted(at[0], "right")), int(columns.searchsorted(at[1], "right")))
        for at in places
    )
    return Grid(walls[np.ix_(*lines)], thin, start, (goal,) if goal else ())


def _pitch(edges: Array, wall: int, shape: tuple[int, ...]) -> int | None:
    """The spacing of thin lines `wall` pixels thick, if such lines explain every edge in the picture."""
    spans = int(np.gcd.reduce(np.array(shape) - wall))
    fitting = (pitch for pitch in range(spans, 2 * wall, -1) if spans % pitch == 0)
    return next((pitch for pitch in fitting if np.isin(edges % pitch, (0, wall)).all()), None)
