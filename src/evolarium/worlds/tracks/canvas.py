"""A picture at the size at which it is read, and its patches of one colour."""

import functools
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from scipy import ndimage

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.tracks import areas

_SMALLEST_SIDE = 500
_LARGEST_SIDE = 1000
_RIM = 0.05  # the share of the picture, on each side, that gives the ground's colour
_MOST_PATCHES = 30
_SHORTEST_PATCH = 0.06  # of the picture
_TEXTURE_BLOCK = 4  # pixels
_TEXTURE_BLOCKS = 10  # across the smallest area that counts as a texture; a start line is narrower

# Colours and contrasts are in levels from 0 to 255.
ALIKE = 40
_FAINTEST_EDGE = 14
_ROUGHEST_TEXTURE = 50


class Canvas(NamedTuple):
    pixels: Array
    """(4, rows, columns), a little blurred. Colours are multiplied by alpha, so all that is transparent is alike."""
    ground: Array
    """The usual colour near the rim."""
    scale: float
    """The file's pixels to one of these."""

    @classmethod
    def of(cls, picture: Image.Image) -> Self:
        resized = _resized(picture.convert("RGBA").convert("RGBa"))
        pixels = _blurred(np.array([np.asarray(band) for band in resized.split()], np.int16))
        return cls(pixels, _rim_colour(pixels), max(picture.size) / max(resized.size))

    @property
    def side(self) -> int:
        return max(self.pixels.shape[1:])

    def contrast(self, colour: Array) -> Array:
        """How far each pixel is from this colour."""
        differences = (abs(band - int(level)) for band, level in zip(self.pixels, colour, strict=True))
        return functools.reduce(np.maximum, differences)

    def colour_of(self, area: Array) -> Array:
        places = np.flatnonzero(area)
        return np.median(self.pixels.reshape(4, -1)[:, places[:: len(places) // 1000 + 1]], axis=1)

    def place(self, x: int, y: int) -> tuple[int, int]:
        """The row and column here of a pixel in the file."""
        rows, columns = self.pixels.shape[1:]
        row, column = int((y + 0.5) / self.scale), int((x + 0.5) / self.scale)
        if not (0 <= row < rows and 0 <= column < columns):
            size = f"{round(columns * self.scale)} x {round(rows * self.scale)}"
            raise InputError(f"the point {x},{y} is outside the picture, which is {size} pixels.")
        return row, column

    def point(self, place: Array) -> str:
        """A row and a column here, as x and y in the file."""
        row, column = (place + 0.5) * self.scale
        return f"{int(column)},{int(row)}"

    def patches(self) -> Iterator[Array]:
        """Each starts as an area with no edge in it, and spreads as far as its colour goes."""
        smooth, _ = ndimage.label(_smooth(self.pixels))
        taken = np.zeros(smooth.shape, bool)
        for start in areas.large_parts(smooth, _SHORTEST_PATCH * self.side, _MOST_PATCHES):
            if taken[start].any():
                continue
            contrast = self.contrast(self.colour_of(start))
            tolerance = min(_FAINTEST_EDGE + 4 * np.median(contrast[start][::16]), ALIKE)
            parts, _ = ndimage.label(start | areas.without_threads(contrast <= tolerance))
            patch = parts == parts.flat[start.argmax()]
            taken |= patch
            yield patch


def are_alike(first: Array, second: Array) -> bool:
    return bool(abs(first - second).max() <= ALIKE)


def colour_name(colour: Array) -> str:
    *levels, alpha = colour.tolist()
    if alpha <= ALIKE:
        return "transparent"
    return "#" + "".join(f"{min(round(255 * level / alpha), 255):02x}" for level in levels)


def _resized(picture: Image.Image) -> Image.Image:
    side = max(picture.size)
    if side < _SMALLEST_SIDE:
        factor = -(-_SMALLEST_SIDE // side)
        return picture.resize((factor * picture.width, factor * picture.height), Image.Resampling.NEAREST)
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE), Image.Resampling.BILINEAR)
    return picture


def _blurred(pixels: Array) -> Array:
    """The mean of each three by three, which quietens noise and dithering."""
    padded = np.pad(pixels, ((0, 0), (1, 1), (1, 1)), "edge")
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return (rows[:, :, :-2] + rows[:, :, 1:-1] + rows[:, :, 2:]) // 9


def _rim_colour(pixels: Array) -> Array:
    sample = pixels[:, ::4, ::4]
    rim = np.ones(sample.shape[1:], bool)
    rows, columns = (int(_RIM * side) + 1 for side in sample.shape[1:])
    rim[rows:-rows, columns:-columns] = False
    return np.median(sample[:, rim], axis=1)


def _smooth(pixels: Array) -> Array:
    """Where the colour changes no faster than the texture nearby would explain."""
    slope = np.zeros_like(pixels[0])
    for band in pixels:
        across = abs(band[1:-1, 2:] - band[1:-1, :-2])
        down = abs(band[2:, 1:-1] - band[:-2, 1:-1])
        np.maximum(slope[1:-1, 1:-1], across + down, out=slope[1:-1, 1:-1])
    blocks = np.asarray(Image.fromarray(slope.astype(np.float32)).reduce(_TEXTURE_BLOCK))
    texture = ndimage.grey_opening(ndimage.uniform_filter(blocks, 2), _TEXTURE_BLOCKS)
    limit = np.clip(2 * texture, _FAINTEST_EDGE, _ROUGHEST_TEXTURE)
    limit = limit.repeat(_TEXTURE_BLOCK, axis=0).repeat(_TEXTURE_BLOCK, axis=1)
    return areas.without_threads(slope <= limit[: slope.shape[0], : slope.shape[1]])
