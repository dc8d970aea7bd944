"""Brings objectives of any units to one scale, as in Blank, Deb and Roy (2019)."""

import math
from contextlib import suppress

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.search.nsga.sorting import INFINITE

_OFF_AXIS = 1e6  # the weight of the other objectives in finding a corner, as in Deb and Jain (2014)
_ON_AXIS = 1e-3  # a share of an objective's scale that is less than this counts as 0 there
_WILD = 1e6  # two sizes that differ by more than this factor show a degenerate front


def _find_corners(costs: Array, in_front: Array, scales: Array, corners: Array, greatest: Array) -> None:
    """Shift each cost so that its least is 0, and find the `corners`: the first front's point nearest to each axis.

    Row 0 of `greatest` gets each objective's greatest finite cost in the first front, and row 1 in any front.
    """
    objectives = len(scales)
    for axis in range(objectives):
        ideal = math.inf
        for point in range(len(costs)):
            ideal = min(ideal, costs[point, axis])
        for point in range(len(costs)):
            costs[point, axis] -= ideal
            if costs[point, axis] < INFINITE:
                for row in range(0 if in_front[point] else 1, 2):
                    greatest[row, axis] = max(greatest[row, axis], costs[point, axis])
    for axis in range(objectives):
        corner = 0
        least = math.inf
        for point in range(len(costs)):
            distance = 0.0 if in_front[point] else math.inf
            for other in range(objectives):
                share = costs[point, other] / scales[other]
                if other != axis:
                    share = _OFF_AXIS * share if share > _ON_AXIS else 0.0
                distance = max(distance, share)
            if distance < least:
                corner = point
                least = distance
        for other in range(objectives):
            corners[axis, other] = costs[corner, other]


_corners_kernel = Kernel(_find_corners, "the corners of a front")


def normalised(costs: Array, fronts: Array, scales: Array) -> Array:
    """0 is the best in each objective, and 1 is where the plane through the corners meets that axis.

    `scales` is the size of the last generation's front in each objective, and is updated.
    """
    corners = np.empty((len(scales), len(scales)))
    greatest = np.zeros((2, len(scales)))
    _corners_kernel(costs, fronts == fronts.min(), scales, corners, greatest)
    size, widest = greatest
    with suppress(np.linalg.LinAlgError):  # two corners are one point
        slopes = np.linalg.solve(corners, np.ones(len(scales)))
        if slopes.min() > 0 and (slopes * size).max() < _WILD:
            size = np.minimum(1 / slopes, size)
    size = np.where(size > 1 / _WILD * scales, size, widest)
    scales[:] = np.where(size > 0, size, 1)
    return np.minimum(costs, _WILD * scales) / scales
