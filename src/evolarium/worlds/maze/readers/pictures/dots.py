"""The green dot at the start, and the red one at the goal."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from evolarium.core.types import Array

_COLOURED = 55  # how far a dot's own colour stands above the other two, at least
_CANDIDATES = 8


class Dots(NamedTuple):
    middles: list[Array | None]
    """The (row, column) of the green and of the red."""
    covered: Array
    """True at their pixels."""


def find_dots(picture: Image.Image) -> Dots:
    red, green, blue = (np.asarray(band, np.int16) for band in picture.split())
    dots = Dots([], np.zeros(red.shape, bool))
    for colour in green - np.maximum(red, blue), red - np.maximum(green, blue):
        colour -= max(0, int(np.median(colour[::4, ::4])))  # the paper's own tint
        pixels = _dot(colour)
        dots.middles.append(None if pixels is None else nearest(pixels, np.median(pixels, axis=0)))
        if pixels is not None:
            dots.covered[*pixels.T] = True
    return dots


def nearest(pixels: Array, place: Array) -> Array:
    return pixels[((pixels - place) ** 2).sum(axis=1).argmin()]


def _dot(colour: Array) -> Array | None:
    """The pixels of the one patch that stands out in this colour, which walls and lettering may share."""
    if colour.max() <= _COLOURED:
        return None
    coloured = colour > max(_COLOURED, 0.6 * colour.max())
    labels, _ = ndimage.label(coloured, np.ones((3, 3)))
    boxes = ndimage.find_objects(labels)
    patches = []
    for index in np.argsort(-np.bincount(labels[coloured])[1:])[:_CANDIDATES]:
        patch = labels[boxes[index]] == index + 1
        if max(patch.shape) <= max(colour.shape) / 2:
            patches.append((ndimage.distance_transform_edt(np.pad(patch, 1)).max(), index, patch))
    if not patches:
        return None
    (thickness, index, patch), *others = sorted(patches, key=lambda entry: -entry[0])
    is_round = patch.sum() > 0.5 * max(patch.shape) ** 2 and all(1.4 * other[0] < thickness for other in others)
    if not is_round and patch.sum() < 0.7 * coloured.sum():
        return None
    return np.argwhere(patch) + np.array([side.start for side in boxes[index]])
