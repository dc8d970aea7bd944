"""The cells within an outline: it is straightened, a lattice is fitted to the ink's edges, and each tile is sampled."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Grid, Place, border
from evolarium.worlds.maze.readers.pictures.dots import Dots

_REGULAR = 0.7  # how well edges must agree with a pitch, from 0 to 1
_FAINT = 0.28  # of a wall's ink; less is taken for bare paper
_FINEST = 2.8  # pixels in a pitch
_FEWEST_EDGES = 8  # fewer than three cells a side can be made out of almost anything
_MOST_STRETCH = 2.5  # of a cell's one side over its other
_UNLIKE_WIDTHS = 0.04  # of a pitch: walls that differ this much from half of it are lines, and not blocks
_MOST_UNCLEAR = 0.1  # of the tiles
_LEAST_OUTER_WALL = 0.7  # of the border's tiles
_DRAWN = 0.45  # of a wall's ink; more is taken for wall
_WALL_SLACK = 0.13  # of a cell: how far off its line a thin wall may lie
_DOUBTFUL_SLACK = 0.35  # a wall that is only found this far off is unclear
_SAMPLES = np.linspace(0.2, 0.8, 7)  # across a tile, clear of its neighbours


class Spacing(NamedTuple):
    """Along one axis, ink begins at `rise` and ends at `fall`, give or take whole pitches."""

    pitch: float
    rise: float
    fall: float

    @property
    def wall_share(self) -> float:
        return (self.fall - self.rise) / self.pitch % 1

    def edges(self, length: int, by_turns: bool) -> Array:
        """Where the tiles meet: walls and cells by turns, or else equal blocks."""
        if not by_turns:
            return np.linspace(0, length, round(length / self.pitch) + 1)
        cell = self.pitch * (1 - self.wall_share)
        starts = np.arange(self.fall % self.pitch - self.pitch, length, self.pitch)
        starts = starts[(starts > -cell / 4) & (starts + cell < length + cell / 4)]
        return np.r_[0, np.add.outer(starts, [0, cell]).ravel().clip(1, length - 1), length]


class Reading(NamedTuple):
    grid: Grid
    doubt: str | None


def read(ink: Array, corners: Array, dots: Dots) -> Reading | None:
    """None if no lattice fits."""
    ink, to_page = _straightened(ink, corners)
    places = [None if dot is None else _project(np.linalg.inv(to_page), dot + 0.5) for dot in dots.middles]
    for rows, columns, by_turns in itertools.product(_spacings(ink.T), _spacings(ink), (True, False)):
        edges = rows.edges(ink.shape[0], by_turns), columns.edges(ink.shape[1], by_turns)
        if min(map(len, edges)) < _FEWEST_EDGES or not 1 / _MOST_STRETCH < rows.pitch / columns.pitch < _MOST_STRETCH:
            continue
        thin = by_turns and abs((rows.wall_share + columns.wall_share) / 2 - 0.5) > _UNLIKE_WIDTHS
        tiles, unclear = _tiles(ink, edges, thin)
        walled = tiles[*border(tiles.shape).T].mean() > _LEAST_OUTER_WALL
        if unclear.mean() < _MOST_UNCLEAR and walled and _explains(tiles, edges, ink):
            grid = Grid(tiles, thin)
            start, goal = (None if place is None else _cell_at(place, grid, edges) for place in places)
            grid = replace(grid, start=start, goals=(goal,) if goal and goal != start else ())
            return Reading(grid, _doubt(grid, unclear))
    return None


def _straightened(ink: Array, corners: Array) -> tuple[Array, Array]:
    """The inside of the corners, with its walls at about 1, and the homography that leads from there to the page."""
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
    height, width = (round(side * (2 if sides.max() < 700 else 1)) for side in (sides[::2].max(), sides[1::2].max()))
    equations = [
        row
        for (x, y), (v, u) in zip([(0, 0), (width, 0), (width, height), (0, height)], corners + 0.5, strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    terms = np.linalg.solve(equations, (corners[:, ::-1] + 0.5).ravel())
    straight = Image.fromarray(ink).transform(
        (width, height), Image.Transform.PERSPECTIVE, terms.tolist(), Image.Resampling.BILINEAR
    )
    ink = np.asarray(straight)
    crests = np.concatenate([_crests(ink[::3]), _crests(ink.T[::3]), [1]])
    return ink / np.median(crests[crests > 0.3 * np.percentile(crests, 98)]), np.append(terms, 1).reshape(3, 3)


def _crests(ink: Array) -> Array:
    """The ink at the middle of each stroke that the rows cross."""
    middle = ink[:, 1:-1]
    return middle[(middle > ink[:, :-2]) & (middle >= ink[:, 2:]) & (middle > 0.1)]


def _project(homography: Array, place: Array) -> Array:
    x, y, scale = homography @ [place[1], place[0], 1]
    return np.array([y, x]) / scale


def _spacings(ink: Array) -> list[Spacing]:
    """The likeliest spacings of the edges that the rows cross. Half a pitch fits as well, so the coarser come first."""
    drawn = ink > 0.5
    bare = ink <= 0.5
    counts = [(before[:, :-1] & after[:, 1:]).sum(axis=0) for before, after in ((bare, drawn), (drawn, bare))]
    length = ink.shape[1]
    margin = 2 + length // 200  # the outline's own edges are off the lattice if the outer wall is thicker
    size = 64 * length
    rises, falls = (np.fft.rfft(np.r_[np.zeros(margin + 1), count[margin:-margin]], size) for count in counts)
    fit = (abs(rises) + abs(falls)) / max(1, abs(rises[0]) + abs(falls[0]))
    peaks = np.flatnonzero((fit[1:-1] > fit[:-2]) & (fit[1:-1] >= fit[2:]) & (fit[1:-1] > _REGULAR)) + 1
    peaks = peaks[(size / peaks > _FINEST) & (size / peaks < 0.55 * length)]
    best = sorted(peaks, key=lambda peak: 0.06 * np.log2(peak) - fit[peak])[:3]
    return [Spacing(size / k, *(-np.angle([rises[k], falls[k]]) / (2 * np.pi) * size / k)) for k in best]


def _samples(ink: Array, edges: tuple[Array, Array], reach: float) -> Array:
    """By (row, column, sample). A thin wall is sampled along its length, up to `reach` cells off its line."""
    rows, columns = ((ends[:-1, None] + np.diff(ends)[:, None] * _SAMPLES).astype(int) for ends in edges)
    samples = ink[rows[:, None, :, None], columns[None, :, None, :]]
    if reach:
        for view, page, across, along, ends in (
            (samples, ink, rows, columns, edges[0]),
            (samples.transpose(1, 0, 3, 2), ink.T, columns, rows, edges[1]),
        ):
            slack = max(1, round(reach * (ends[2] - ends[1]) + (ends[3] - ends[2]) / 4))
            near = (across[::2, len(_SAMPLES) // 2, None] + np.arange(-slack, slack + 1)).clip(0, len(page) - 1)
            strips = page[near[:, None, :, None], along[None, :, None, :]]
            darkest = np.fmax.reduce(strips, axis=2, keepdims=True)
            hidden = np.isnan(strips[:, :, slack - 1 : slack + 2]).any(axis=2, keepdims=True)
            view[::2] = np.where(hidden & ~(darkest > 0.8), np.nan, darkest)
    return samples.reshape(len(rows), len(columns), -1)


def _tiles(ink: Array, edges: tuple[Array, Array], thin: bool) -> tuple[Array, Array]:
    """Which tiles are wall, and which are neither clearly wall nor clearly floor."""
    samples = _samples(ink, edges, _WALL_SLACK if thin else 0)
    known = (~np.isnan(samples)).mean(axis=2)
    drawn, faint = ((samples > level).mean(axis=2) / np.maximum(known, 0.01) for level in (_DRAWN, _FAINT))
    tiles = drawn > 0.5
    unclear = np.where(tiles, drawn < 0.8, faint >= 0.5)
    if thin:
        uneven = np.fmax.reduce(samples, axis=2) - np.fmin.reduce(samples, axis=2) > 0.6
        unclear |= (known < 0.1) | (tiles & uneven & (known < 1))  # a dot hides it, or its halo looks like a wall
        unclear |= ~tiles & (
            (_samples(ink, edges, _DOUBTFUL_SLACK) > _DRAWN).mean(axis=2) > 0.8
        )  # a wall may be out of line
        cells = tiles[1::2, 1::2]
        unclear[1::2, 1::2] = cells.sum() > 2 + cells.size / 50  # a few cells may hold letters
        unclear[::2, ::2] = False
        cells[:] = False
        tiles[::2, ::2] |= ndimage.binary_dilation(tiles)[::2, ::2]
    else:
        dotted = (known < 0.7) & (known == ndimage.minimum_filter(known, 3))  # a dot stands on floor
        tiles = tiles & ~dotted
        unclear = (unclear | (known < 0.2)) & ~dotted
    ring = tuple(border(tiles.shape).T)  # an arrow may stand in a gap
    tiles[ring] = np.where(unclear[ring], faint[ring] > 0.8, tiles[ring])
    unclear[ring] = False
    return tiles, unclear


def _explains(tiles: Array, edges: tuple[Array, Array], ink: Array) -> bool:
    """Whether nearly all the ink is on or beside these walls, and they are inked all through."""
    rows, columns = (np.diff(ends.round().astype(int)) for ends in edges)
    slack = int(np.percentile(np.r_[rows, columns], 75) / 6) + 1
    walls = tiles.repeat(rows, axis=0).repeat(columns, axis=1)
    drawn = ink > _FAINT
    stray = drawn & ~ndimage.maximum_filter(walls, 2 * slack + 1)
    missing = (ink < _FAINT) & ndimage.minimum_filter(walls, 2 * slack + 1, mode="constant")
    strokes = sum(ndimage.minimum_filter1d(stray, 2 * slack + 1, axis).sum() for axis in (0, 1))  # and not specks
    return bool(stray.sum() < 0.2 * drawn.sum() and strokes + missing.sum() < 0.03 * drawn.sum())


def _doubt(grid: Grid, unclear: Array) -> str | None:
    if unclear.any():
        row, column = np.argwhere(unclear)[0] // (1 + grid.thin)
        return f"a wall near cell {row},{column} (row,column from 0) is neither clearly there nor clearly absent"
    for lines in (grid.tiles[2:-1:2], grid.tiles.T[2:-1:2]) if grid.thin else ():
        walls = lines[:, 1::2]
        posts = lines[:, 2:-1:2]
        empty = ~walls.any(axis=1)
        if not posts[empty].all() or (walls.shape[1] > 4 and empty.sum() > 1 + len(lines) / 4):
            return "a whole line of its walls is missing, as happens when a picture is shrunk"
    return None


def _cell_at(place: Array, grid: Grid, edges: tuple[Array, Array]) -> Place | None:
    """A dot just outside the maze marks the gap beside it."""
    bounds = [np.r_[0, (ends[2:-2:2] + ends[3:-1:2]) / 2, ends[-1]] if grid.thin else ends for ends in edges]
    row, column = (int(ends.searchsorted(at)) - 1 for ends, at in zip(bounds, place, strict=True))
    if 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1]:
        return row, column
    cell = place / [ends[-1] for ends in edges] * grid.shape - 0.5
    return next((gap for gap in grid.gaps() or () if np.linalg.norm(gap - cell) < 3), None)
