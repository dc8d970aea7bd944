"""Brings objectives of any units to one scale, as in Blank, Deb and Roy (2019)."""

import math
from contextlib import suppress

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel


def _find_corners(costs: Array, in_front: Array, scales: Array, corners: Array, reach: Array) -> None:
    """Moves the least of each cost to 0. A corner is the point of the first front that lies nearest to an axis.

    The rows of `reach` get the greatest finite cost in that front, and in any.
    """
    objectives = len(scales)
    for axis in range(objectives):
        ideal = math.inf
        for point in range(len(costs)):
            ideal = min(ideal, costs[point, axis])
        for point in range(len(costs)):
            costs[point, axis] -= ideal
            for row in range(1 - in_front[point], 2 * (costs[point, axis] < 1e140)):
                reach[row, axis] = max(reach[row, axis], costs[point, axis])
    for axis in range(objectives):
        corner, least = 0, math.inf
        for point in range(len(costs)):
            distance = 0.0 if in_front[point] else math.inf
            for other in range(objectives):
                share = costs[point, other] / scales[other]
                distance = max(distance, share if other == axis else 1e6 * share * (share > 1e-3))
            if distance < least:
                corner, least = point, distance
        for other in range(objectives):
            corners[axis, other] = costs[corner, other]


class Normaliser:
    def __init__(self) -> None:
        self._find_corners = Kernel(_find_corners, "the corners of a front")

    def __call__(self, costs: Array, fronts: Array, scales: Array) -> Array:
        """0 is the best in each objective, and 1 is where the plane through the corners meets that axis."""
        corners, reach = np.empty((len(scales),) * 2), np.zeros((2, len(scales)))
        self._find_corners(costs, fronts == fronts.min(), scales, corners, reach)
        size, widest = reach
        with suppress(np.linalg.LinAlgError):  # two corners are one point
            slopes = np.linalg.solve(corners, np.ones(len(scales)))
            if slopes.min() > 0 and (slopes * size).max() < 1e6:
                size = np.minimum(1 / slopes, size)
        size = np.where(size > 1e-6 * scales, size, widest)
        scales[:] = np.where(size > 0, size, 1)
        return np.minimum(costs, 1e6 * scales) / scales
