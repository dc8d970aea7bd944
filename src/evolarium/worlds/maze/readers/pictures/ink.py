"""Ink: how far each pixel differs from the paper around it, from 0 for bare paper to 1 for the strongest lines."""

import itertools

import numpy as np
from PIL import Image
from scipy import ndimage

from evolarium.core.types import Array


def ink_of(picture: Image.Image, hidden: Array, light: bool) -> Array:
    """In any colour and under any lighting. It is NaN where a dot hides the page."""
    bands = [ndimage.gaussian_filter(np.asarray(band, np.float32), 0.6) for band in picture.split()]
    # Bands that go against the brightness are left out: yellow ink on blue is lighter, though it has less blue.
    steps = np.array([np.diff(band[::4, ::5]).ravel() for band in bands])
    agreements = steps @ (steps.T @ np.array([0.3, 0.6, 0.1], np.float32))
    near_dots = ndimage.maximum_filter(hidden, 7)
    window = max(picture.size) // 3 | 1
    ink = np.zeros(hidden.shape, np.float32)
    for band in itertools.compress(bands, agreements >= 0.4 * agreements.max()):
        levels = 255 - band if light else band
        paper = ndimage.grey_closing(np.where(near_dots, 0, levels), window)
        np.maximum(ink, (paper - levels) / (1 if light else paper + 32), out=ink)  # shade dims dark ink's contrast
    bare, strongest = np.percentile(ink[~hidden], [20, 99.5])
    ink = ((ink - bare) / max(strongest - bare, 1e-3)).astype(np.float32)
    for box in ndimage.find_objects(ndimage.label(near_dots)[0]):
        reach = (box[0].stop - box[0].start) // 4
        around = tuple(slice(max(0, side.start - reach), side.stop + reach) for side in box)
        _erase_dot(ink[around], hidden[around])
    return ink


def _erase_dot(ink: Array, dot: Array) -> None:
    """Its soft edge is alike all round, and so can be told from the walls beside it."""
    rings = np.rint(2 * ndimage.distance_transform_edt(~dot))
    for ring in np.unique(rings[rings < 2 * (4 + dot.sum() ** 0.5 / 8)]):
        ink[rings == ring] -= np.percentile(ink[rings == ring], 12)
    ink[rings <= 2] = np.nan


def slant(ink: Array) -> tuple[float, float]:
    """The angle of the lines, in radians, and how much of the ink keeps to it or to a right angle, from 0 to 1."""
    down, across = (ndimage.gaussian_filter(np.nan_to_num(ink), 1.2, order)[::2, ::2] for order in ((1, 0), (0, 1)))
    squares = (across + 1j * down) ** 2
    total = (squares * squares).sum() / (abs(squares * squares).sum() + 1e-12)
    return float(np.angle(total) / 4), float(abs(total))


def large_shapes(drawn: Array, most: int) -> list[Array]:
    """The pixels of each connected shape that is too long for a letter or a speck, the longest first."""
    labels, _ = ndimage.label(drawn, np.ones((3, 3)))
    boxes = ndimage.find_objects(labels)
    spans = np.array([sum(side.stop - side.start for side in box) for box in boxes])
    return [
        np.argwhere(labels[boxes[index]] == index + 1) + np.array([side.start for side in boxes[index]])
        for index in np.argsort(-spans)[:most]
        if spans[index] > spans.max() / 20
    ]


def windings(drawn: Array, shapes: list[Array]) -> list[int]:
    """By how much each shape's edges are longer than those of a frame of its size."""
    edges = drawn & ~ndimage.binary_erosion(drawn)
    return [edges[*pixels.T].sum() - 5 * np.ptp(pixels, axis=0).sum() for pixels in shapes]
