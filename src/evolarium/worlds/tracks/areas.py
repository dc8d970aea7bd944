"""Measurements of areas. An area is a grid that is true at the places that belong to it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from evolarium.core.types import Array

_WIDEST_MARKING = 0.03  # of the span of the area that it lies on
_COARSE_WIDTH = 14  # cells across an area, which are enough to measure it


def box(area: Array) -> tuple[slice, slice]:
    rows, columns = (np.flatnonzero(area.any(axis=axis)) for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def span(area: Array) -> int:
    return max(area[box(area)].shape)


def size(area: Array) -> int:
    return int(np.count_nonzero(area))


def depth(area: Array) -> Array:
    """How far each place is from the nearest that is not in the area. All beyond the grid is outside it."""
    depths = np.zeros(area.shape)
    if area.any():
        within = box(area)
        depths[within] = ndimage.distance_transform_edt(np.pad(area[within], 1))[1:-1, 1:-1]
    return depths


def deepest(area: Array) -> Array:
    """The row and column of a place that is well within the area."""
    return np.array(np.unravel_index(depth(area).argmax(), area.shape))


def with_rim(area: Array, reach: int = 1) -> Array:
    """Grown by `reach` places on all sides, like `ndimage.maximum_filter` in a tenth of the time."""
    side = 2 * reach + 1
    area = np.pad(area, reach)
    covered = 1
    while covered < side:
        shift = min(covered, side - covered)
        area = area[shift:] | area[:-shift]
        area = area[:, shift:] | area[:, :-shift]
        covered += shift
    return area


def without_threads(area: Array, reach: int = 1) -> Array:
    """Less all that is too thin to hold a square which reaches so far from its middle."""
    return with_rim(~with_rim(~area, reach), reach)


def grown(area: Array, radius: float) -> Array:
    return ndimage.distance_transform_edt(~area) <= radius


def closed(area: Array, radius: float) -> Array:
    """With every gap filled that a disc of this radius cannot enter."""
    within = box(area)
    margin = int(radius) + 2
    depths = depth(grown(np.pad(area[within], margin), radius))
    filled = area.copy()
    filled[within] |= depths[margin:-margin, margin:-margin] > radius
    return filled


def large_parts(labels: Array, least_span: float, most: int) -> Iterator[Array]:
    """The areas that `ndimage.label` has numbered, the longest first."""
    spans = np.array([max(side.stop - side.start for side in part) for part in ndimage.find_objects(labels)])
    return (labels == index + 1 for index in np.argsort(-spans)[:most] if spans[index] >= least_span)


def largest_part(area: Array) -> Array:
    labels, _ = ndimage.label(area)
    return labels == np.bincount(labels[area]).argmax()


def around(area: Array) -> Array:
    """0 in the area, 1 outside it, and a higher number for each of its holes."""
    labels, _ = ndimage.label(np.pad(~area, 1, constant_values=True), np.ones((3, 3)))
    return labels[1:-1, 1:-1]


def fill_markings(area: Array) -> tuple[Array, list[Array]]:
    """The area with its dashes, arrows and specks filled in, and its other holes, the largest first."""
    labels = around(area)
    if labels.max() <= 1:
        return area, []
    clear = ~with_rim(area, int(_WIDEST_MARKING * span(area) / 2))
    holes = [labels == label for label in np.flatnonzero(np.bincount(labels[clear & (labels > 1)]))]
    return ~np.logical_or.reduce([labels == 1, *holes]), sorted(holes, key=size, reverse=True)


def coarseness(area: Array) -> int:
    """Of how many rows and columns one is enough to measure the area by."""
    edge = size(area[1:] != area[:-1]) + size(area[:, 1:] != area[:, :-1])
    return max(1, int(2.5 * size(area) / (edge + 1) / _COARSE_WIDTH))


def widths(area: Array) -> Array:
    """The width at evenly spread places along the middle of the area."""
    every = coarseness(area)
    depths = depth(area[::every, ::every])
    ridge = (depths > 0) & (depths > ndimage.maximum_filter(depths, 3) - 0.5)
    return (2 * depths[ridge] - 0.5) * every


class Walk(NamedTuple):
    steps: Array
    """To each place from the nearest start, without leaving the area. It is -1 where there is no way."""
    start: Array
    """The index of that start."""


def walk(area: Array, starts: Array) -> Walk:
    """`starts` has a row and a column for each, which need not be whole numbers."""
    unseen = np.pad(area, 1).ravel()
    stride = area.shape[1] + 2
    steps = np.full(unseen.shape, -1)
    start = np.zeros(unseen.shape, int)
    places = (np.rint(starts).astype(int) + 1) @ [stride, 1]
    origins = np.arange(len(starts))
    step = 0
    while len(places):
        rows, columns = np.divmod(places, stride)
        nearest_first = np.argsort(np.hypot(rows - 1 - starts[origins, 0], columns - 1 - starts[origins, 1]))
        places, first = np.unique(places[nearest_first], return_index=True)
        origins = origins[nearest_first[first]]
        steps[places] = step
        start[places] = origins
        unseen[places] = False
        neighbours = np.add.outer(places, [1, -1, stride, -stride]).ravel()
        places = neighbours[unseen[neighbours]]
        origins = origins.repeat(4)[unseen[neighbours]]
        step += 1
    return Walk(steps.reshape(-1, stride)[1:-1, 1:-1], start.reshape(-1, stride)[1:-1, 1:-1])
