"""From the road in a picture to a track on a grid of cells."""

import math
from dataclasses import dataclass, replace

import contourpy
import numpy as np
from PIL import Image
from scipy import ndimage

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.tracks import areas
from evolarium.worlds.tracks.canvas import Canvas
from evolarium.worlds.tracks.ribbons import Ribbon

CENTRE_POINTS = 200

# These are in cells.
_VERGE = 7
_LEAST_SPAN = 100
_LEAST_USUAL_WIDTH = 7
_LEAST_WIDTH = 3
_LARGEST_SPECK = 6
_SMOOTHING = 2

_ZOOMS = 1, 1.5  # the second is for a road with a narrow place
_WIDTHS_FOR_A_LINE = 1 / 16, 1 / 24, 1 / 40  # of its span
_MOST_OFF_THE_LAP = 0.1  # of the road's area


@dataclass(frozen=True, eq=False)
class Track:
    """A closed road on a grid of cells. x counts columns and y counts rows, as in `raycast_grid`."""

    name: str
    """That of the picture's file."""
    walls: Array
    """True at `[row, column]` if that cell is off the road."""
    progress: Array
    """For each cell of the road, the share of a clockwise lap that leads to it, from 0 to 1. It is 0 at walls."""
    centre: Array
    """x, y and the clockwise heading in radians, at 200 evenly spaced points along the middle of the road."""
    length: float
    """Of a lap along the middle, in cells."""
    width: float
    """The road's usual width, in cells."""
    origin: tuple[float, float]
    """The pixel of the picture at which x and y are 0."""
    scale: float
    """The picture's pixels to one cell, so that a place is at the pixel `origin + scale * (x, y)`."""

    def padded(self, rows: int, columns: int) -> "Track":
        """On a larger grid, with every place where it was."""
        room = (0, rows - self.walls.shape[0]), (0, columns - self.walls.shape[1])
        return replace(self, walls=np.pad(self.walls, room, constant_values=True), progress=np.pad(self.progress, room))


class _Grid:
    """A road in cells, and where they lie on the canvas."""

    def __init__(self, road: Array, corner: Array, cell: float) -> None:
        """`road` is an area whose first pixel is at `corner` on the canvas, and a cell is `cell` pixels across."""
        walls = areas.around(np.pad(~_wall_cells(~road, cell), _VERGE))
        walls[np.bincount(walls.ravel())[walls] <= _LARGEST_SPECK] = 0
        self.road = walls == 0
        self.corner = corner - _VERGE * cell
        self.cell = cell
        self.to_outside = ndimage.distance_transform_edt(walls != 1)
        self.to_infield = ndimage.distance_transform_edt(walls <= 1)
        self.widths = self.to_outside + self.to_infield - 1
        has_one_infield = len(np.unique(walls[walls > 1])) == 1
        self.is_loop = has_one_infield and self.widths[self.road].min() >= _LEAST_WIDTH

    def centre_line(self) -> Array:
        """Rows and columns, a cell or so apart, going clockwise from the top."""
        lines = contourpy.contour_generator(z=self.to_infield - self.to_outside).lines(0)
        line = max(map(np.asarray, lines), key=np.size)[:-1, ::-1]
        line = ndimage.gaussian_filter1d(_evenly_spaced(line, len(line)), _SMOOTHING, axis=0, mode="wrap")
        rows, columns = line.T
        if columns @ np.roll(rows, -1) < rows @ np.roll(columns, -1):  # the shoelace formula
            line = line[::-1]
        return _evenly_spaced(np.roll(line, -line[:, 0].argmin(), axis=0), 2 * len(line))

    def on_canvas(self, place: Array) -> Array:
        return self.corner + (place + 0.5) * self.cell


def survey(road: Ribbon, canvas: Canvas, name: str) -> Track:
    grid = _grid_along_line(road, canvas) if road.is_line else _grid_of_road(road, canvas)
    line = grid.centre_line()
    widths = ndimage.map_coordinates(grid.widths, line.T, order=1)
    nearest = areas.walk(grid.road, line).start
    _check_all_is_on_the_lap(grid, line[nearest], widths[nearest] / 2 + np.median(widths) / 2, canvas)
    centre = _evenly_spaced(line, CENTRE_POINTS)
    south, east = (np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)).T
    top, left = (grid.corner * canvas.scale).tolist()
    return Track(
        name=name,
        walls=~grid.road,
        progress=nearest / len(line),
        centre=np.column_stack([centre[:, 1] + 0.5, centre[:, 0] + 0.5, np.arctan2(south, east)]),
        length=float(_distances_along(line)[-1]),
        width=float(np.median(widths)),
        origin=(left, top),
        scale=grid.cell * canvas.scale,
    )


def _cell_size(span: int, width: float) -> float:
    return min(span / _LEAST_SPAN, width / _LEAST_USUAL_WIDTH)


def _grid_of_road(road: Ribbon, canvas: Canvas) -> _Grid:
    within = areas.box(road.area)
    corner = np.array([side.start for side in within])
    for zoom in _ZOOMS:
        grid = _Grid(road.area[within], corner, _cell_size(areas.span(road.area), road.width) / zoom)
        if grid.is_loop:
            return grid
    widths = areas.depth(road.area | road.holes[0]) + ndimage.distance_transform_edt(~road.holes[0])
    narrowest = np.argwhere(road.area)[widths[road.area].argmin()]
    raise InputError(f"the road is too narrow near {canvas.point(narrowest)}. Paint it wider there.")


def _grid_along_line(line: Ribbon, canvas: Canvas) -> _Grid:
    """The road is as wide as it can be while its bends stay apart."""
    within = areas.box(line.area)
    span = areas.span(line.area)
    for share in _WIDTHS_FOR_A_LINE:
        radius = (share * span - line.width) / 2
        margin = math.ceil(radius)
        road = Ribbon(areas.grown(np.pad(line.area[within], margin), radius), line.colour)
        corner = np.array([side.start - margin for side in within])
        grid = _Grid(road.area, corner, _cell_size(span, share * span))
        if len(road.holes) == 1 and grid.is_loop and areas.depth(road.area).max() < 0.75 * share * span:
            return grid
    raise InputError(
        f"the line at {canvas.point(areas.deepest(line.area))} comes too near itself to be the middle of a road. "
        "Paint the road at its full width."
    )


def _wall_cells(walls: Array, cell: float) -> Array:
    """Those that are mostly wall, and those that a thin wall runs through, which would otherwise be lost."""
    rows, columns = (math.ceil(side / cell - 0.5) for side in walls.shape)
    margin = 2 * math.ceil(cell)
    walls = np.pad(walls, margin, constant_values=True)
    thin = walls & ~areas.with_rim(areas.without_threads(walls, math.ceil(cell / 2)), math.ceil(cell / 2))

    def share_of(pixels: Array) -> Array:
        window = (margin, margin, margin + columns * cell, margin + rows * cell)
        picture = Image.fromarray(pixels.astype(np.float32))
        return np.asarray(picture.resize((columns, rows), Image.Resampling.BOX, window))

    return (share_of(walls) > 0.5) | (share_of(thin) > 0)


def _distances_along(loop: Array) -> Array:
    """From its first point to each, and lastly back to the first."""
    steps = np.linalg.norm(np.roll(loop, -1, axis=0) - loop, axis=1)
    return np.concatenate([[0], steps.cumsum()])


def _evenly_spaced(loop: Array, count: int) -> Array:
    *distances, length = _distances_along(loop)
    wanted = np.linspace(0, length, count, endpoint=False)
    return np.column_stack([np.interp(wanted, distances, values, period=length) for values in loop.T])


def _check_all_is_on_the_lap(grid: _Grid, nearest: Array, reach: Array, canvas: Canvas) -> None:
    """Where two stretches have run together, the lap would cut one of them off."""
    away = np.linalg.norm(np.indices(grid.road.shape).transpose(1, 2, 0) - nearest, axis=2)
    off_the_lap = grid.road & (away > reach)
    if areas.size(off_the_lap) > _MOST_OFF_THE_LAP * areas.size(grid.road):
        place = canvas.point(grid.on_canvas(areas.deepest(off_the_lap)))
        raise InputError(
            f"a lap would miss much of the road, such as the part at {place}. "
            "Paint over dead ends, and leave a line between stretches that touch."
        )
