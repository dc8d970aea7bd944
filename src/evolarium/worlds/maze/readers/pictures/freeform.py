"""Mazes that are no square grid, such as round or hexagonal ones: a cell for each pixel within the outer wall."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Grid
from evolarium.worlds.maze.readers.pictures.dots import find_dots, nearest
from evolarium.worlds.maze.readers.pictures.ink import ink_of, large_shapes, slant, windings

_WIDEST_GAP = 5  # in corridors; any wider, and a route could leave by one door and come back by another


def read(picture: Image.Image, crisp: bool) -> Grid | None:
    dots = find_dots(picture)
    walls = _walls(picture, dots.covered, crisp)
    if walls is None or not (shapes := _without_frames(walls)):
        return None
    pixels = np.concatenate(shapes)
    origin = pixels.min(axis=0)
    end = pixels.max(axis=0) + 1
    if min(end - origin) < 8:
        return None
    hull = _hull(pixels - origin, end - origin)
    walls = walls[*map(slice, origin, end)]
    free = hull & ~walls
    if not free.any():
        return None

    regions, _ = ndimage.label(free)
    floor = regions == np.bincount(regions[free]).argmax()
    room = ndimage.distance_transform_edt(np.pad(floor, 1))
    corridor = 2 * np.median(room[(room == ndimage.maximum_filter(room, 3)) & (room > 0)])
    rim = floor & ndimage.binary_dilation(~hull & ~walls)
    labels, count = ndimage.label(rim, np.ones((3, 3)))
    gaps = [np.argwhere(labels == label + 1) for label in range(count)]
    if floor.sum() < 0.4 * free.sum() or rim.sum() > 0.4 * sum(hull.shape):
        return None
    if any(len(gap) > _WIDEST_GAP * corridor for gap in gaps):
        return None

    marks = [dot - origin for dot in dots.middles if dot is not None]
    marks = marks if len(marks) == 2 else [gap.mean(axis=0) for gap in gaps if len(gap) > corridor / 4]
    if len(marks) != 2:
        return Grid(~free)
    start, goal = ends = np.array([nearest(np.argwhere(free), mark) for mark in marks]).tolist()
    if np.linalg.norm(np.subtract(ends, marks), axis=1).max() > 2 * corridor or regions[*start] != regions[*goal]:
        return None
    return Grid(~free, False, tuple(start), (tuple(goal),))


def _walls(picture: Image.Image, dots: Array, crisp: bool) -> Array | None:
    """None for a square grid that was too spoiled to be read as one, or if some walls are too faint to trust."""
    grey = np.asarray(picture.convert("L"))
    low, middle, high = np.percentile(grey, [1, 50, 99])
    light = high - middle > 2 * (middle - low)  # there is less wall than floor
    if crisp:
        return ((grey > (low + high) / 2) == light) & ~dots
    ink = ink_of(picture, dots, light)
    walls = ink > 0.3
    faint = walls & ~ndimage.maximum_filter(ink > 0.5, 7)
    return walls if slant(ink)[1] < 0.5 and faint.sum() < 0.01 * walls.sum() else None


def _without_frames(walls: Array) -> list[Array]:
    """The large shapes, but for those that enclose the most winding one."""
    if not (shapes := large_shapes(walls, 32)):
        return []
    maze = shapes[np.argmax(windings(walls, shapes))]

    def encloses(shape: Array) -> bool:
        page = np.ones(np.add(walls.shape, 2), bool)
        page[*(shape + 1).T] = False
        regions, _ = ndimage.label(page)
        return regions[*maze[0] + 1] > 1

    return [shape for shape in shapes if not (all(np.ptp(shape, axis=0) > np.ptp(maze, axis=0)) and encloses(shape))]


def _hull(pixels: Array, shape: Array) -> Array:
    """The inside of a band stretched round the pixels, less the slivers that it leaves along a straight wall."""
    corners = pixels[spatial.ConvexHull(pixels, qhull_options="QJ").vertices]
    hull = Image.new("1", (shape[1], shape[0]))
    ImageDraw.Draw(hull).polygon(corners[:, ::-1].ravel().tolist(), 1)
    return ndimage.binary_erosion(np.asarray(hull), iterations=2)
