"""Pictures of mazes. Dark is wall; start and goal are green and red, or else the two gaps in the border."""

import io
import itertools
import warnings
from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Grid, Place

MAX_PIXELS = 6000 * 6000
_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "TIFF", "WEBP", "PPM")
_DARK = 128
_COLOURED = 60  # how far a mark's colour stands above the other two


def read(content: bytes) -> Grid:
    picture = _decoded(content)
    red, green, blue = (np.asarray(band, np.int16) for band in picture.split())
    dots = [green - np.maximum(red, blue) > _COLOURED, red - np.maximum(green, blue) > _COLOURED]
    dark = np.asarray(picture.convert("L")) < _DARK
    if marked := all(dot.any() for dot in dots):
        dark &= ~(dots[0] | dots[1])
    if not dark.any():
        raise InputError("the picture has no dark walls. Draw dark walls on a light ground.")
    top, left, dark = _without_margin(dark)
    grid, row_edges, column_edges = _as_cells(dark)
    if not marked:
        gaps = _border_gaps(grid)
        return replace(grid, start=gaps[0], goals=(gaps[1],)) if len(gaps) == 2 else grid
    start, goal = (
        (int(row_edges.searchsorted(y - top, "right")), int(column_edges.searchsorted(x - left, "right")))
        for y, x in map(_middle, dots)
    )
    return replace(grid, start=start, goals=(goal,))


def _decoded(content: bytes) -> Image.Image:
    """In RGB, upright, and laid on white where it is transparent."""
    too_large = InputError(f"the picture is past the limit of {MAX_PIXELS:,} pixels (6000 x 6000). Scale it down.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture = Image.open(io.BytesIO(content), formats=_FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise too_large
        colours = ImageOps.exif_transpose(picture).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(
            "it is not UTF-8 text, a picture or a 256-byte .maz file. Save it as UTF-8 or as PNG."
        ) from None
    except (OSError, SyntaxError) as error:
        raise InputError(f"the picture is damaged ({error}). Save it again.") from None
    return Image.alpha_composite(Image.new("RGBA", colours.size, "white"), colours).convert("RGB")


def _without_margin(dark: Array) -> tuple[int, int, Array]:
    """The light page around a walled maze is no part of it. Around scattered walls, it is open floor."""
    rows, columns = np.flatnonzero(dark.any(axis=1)), np.flatnonzero(dark.any(axis=0))
    box = dark[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    reach = 1 + min(box.shape) // 100  # allows for a ragged edge
    sides = (box[:reach].any(0), box[-reach:].any(0), box[:, :reach].any(1), box[:, -reach:].any(1))
    return (rows[0], columns[0], box) if min(side.mean() for side in sides) >= 0.5 else (0, 0, dark)


def _as_cells(dark: Array) -> tuple[Grid, Array, Array]:
    """The coarsest grid that loses nothing, and the pixel rows and columns at which its cells meet."""
    changes = [np.flatnonzero((side[1:] != side[:-1]).any(axis=1)) + 1 for side in (dark, dark.T)]
    edges = np.concatenate([*changes, dark.shape])
    wall = int(edges.min())
    pitch = _pitch(edges, wall, dark.shape)
    if pitch:
        lines = [np.add.outer(np.arange(0, size, pitch), [0, wall]).ravel()[:-1] for size in dark.shape]
        tiles = dark[np.ix_(*lines)]
        if not tiles[1::2, 1::2].any():
            return Grid(tiles, thin=True), lines[0][2:-1:2], lines[1][2:-1:2]
    scale = int(np.gcd.reduce(edges))
    row_edges, column_edges = (np.arange(scale, size, scale) for size in dark.shape)
    return Grid(dark[::scale, ::scale]), row_edges, column_edges


def _pitch(edges: Array, wall: int, shape: tuple[int, ...]) -> int | None:
    """The spacing of thin lines `wall` pixels thick, if such lines explain every edge in the picture."""
    spans = int(np.gcd.reduce(np.array(shape) - wall))
    fitting = (pitch for pitch in range(spans, 2 * wall, -1) if spans % pitch == 0)
    return next((pitch for pitch in fitting if np.isin(edges % pitch, (0, wall)).all()), None)


def _middle(dot: Array) -> Array:
    """The pixel of a mark that is nearest its centre."""
    pixels = np.argwhere(dot)
    return pixels[abs(pixels - np.median(pixels, axis=0)).sum(axis=1).argmin()]


def _border_gaps(grid: Grid) -> list[Place]:
    """The cell in the middle of each opening, from the top."""
    last_row, last_column = (size - 1 for size in grid.tiles.shape)
    ring = [
        *((0, column) for column in range(last_column)),
        *((row, last_column) for row in range(last_row)),
        *((last_row, column) for column in range(last_column, 0, -1)),
        *((row, 0) for row in range(last_row, 0, -1)),
    ]
    first_wall = next((index for index, tile in enumerate(ring) if grid.tiles[tile]), 0)
    runs = itertools.groupby(ring[first_wall:] + ring[:first_wall], key=lambda tile: grid.tiles[tile])
    gaps = [list(tiles) for is_wall, tiles in runs if not is_wall]
    middles = np.array([gap[len(gap) // 2] for gap in gaps]).reshape(-1, 2)
    cells = np.minimum(middles // 2, np.array(grid.shape) - 1) if grid.thin else middles
    return sorted((row, column) for row, column in cells.tolist())
