"""Spreads a front of two objectives, by dropping its most crowded point again and again (Kukkonen and Deb, 2006)."""

import math

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.search.nsga.sorting import INFINITE, costs_of, last_front


def _thin(places: Array, count: int, neighbours: Array, gaps: Array) -> None:
    """Keep `count` of the points at these rising `places` along the front. `neighbours` is scratch space.

    `gaps` gets the distance between the two neighbours of each point that stays, and -1 for the others.
    """
    last = len(places) - 1
    for point in range(len(places)):
        neighbours[point, 0], neighbours[point, 1] = point - 1, point + 1
        gaps[point] = places[point + 1] - places[point - 1] if 0 < point < last else 1e300  # the ends go last
    for _ in range(len(places) - count):
        dropped = 0
        least = math.inf
        for point in range(len(places)):
            if 0 <= gaps[point] < least:
                dropped = point
                least = gaps[point]
        gaps[dropped] = -1.0
        if 0 < dropped < last:
            before, after = neighbours[dropped, 0], neighbours[dropped, 1]
            neighbours[before, 1], neighbours[after, 0] = after, before
            for point in (before, after):
                if 0 < point < last:
                    gaps[point] = places[neighbours[point, 1]] - places[neighbours[point, 0]]


class Crowding:
    def __init__(self) -> None:
        self._thin = Kernel(_thin, "the crowding distance")
        self._gaps(np.zeros((1, 2)), count=1)  # compiles now, while no clock is running

    def survivors(self, points: Array, fronts: Array, count: int, scales: Array) -> tuple[Array, Array]:
        """The rows of the `count` best points, and a fitness for each: by front, and in the last front by its gap."""
        number = last_front(fronts, count)
        costs = costs_of(points)
        whole = np.flatnonzero(fronts < number)
        last = np.flatnonzero(fronts == number)
        last = last[costs[last, 0].argsort(kind="stable")]
        gaps = self._gaps(costs[last], count - len(whole))
        rows = np.concatenate([whole, last[gaps >= 0]])
        bonus = np.append(np.ones(len(whole)), gaps[gaps >= 0].clip(max=2)) / 4  # less than a front
        return rows, bonus - fronts[rows]

    def _gaps(self, costs: Array, count: int) -> Array:
        steps = abs(np.diff(costs, axis=0, prepend=costs[:1]))
        steps[steps > INFINITE] = 0
        places = np.hypot(*(steps / steps.sum(axis=0).clip(1e-300)).T).cumsum()
        gaps = np.empty(len(places))
        self._thin(places, count, np.empty((len(places), 2), np.int64), gaps)
        return gaps
