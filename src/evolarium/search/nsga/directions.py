"""Spreads a front of three or more objectives, by keeping the best point along each of many directions."""

import itertools
import math

import numpy as np

from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.search.nsga.normalisation import normalised
from evolarium.search.nsga.sorting import costs_of, last_front

_THETA = 5.0
"""How much a point's distance from its direction counts beside its distance along it: PBI, in Zhang and Li (2007)."""
_LEADER_BONUS = 0.5  # in fitness, where a front is 1


def _choose(
    costs: Array, fronts: Array, last: int, directions: Array, wanted: int, fitness: Array, scratch: Array
) -> None:
    """Give a `fitness` to the `wanted` points that stay, and minus infinity to those of the `last` front that go.

    `directions` has a unit vector in each column. A direction's leader is the best of the points that are nearest it.
    """
    count = directions.shape[1]
    along = scratch[0, :count]
    leaders = scratch[1, :count]
    distances = scratch[2, : len(costs)]
    for direction in range(count):
        leaders[direction] = -1
    for point in range(len(costs)):
        nearest, distances[point] = _nearest(costs[point], directions, along)
        leader = int(leaders[nearest])
        if leader < 0 or (fronts[point], distances[point]) < (fronts[leader], distances[leader]):
            leaders[nearest] = point
        fitness[point] = -fronts[point] if fronts[point] < last else -math.inf
    for leader in leaders:
        if leader >= 0:
            fitness[int(leader)] = _LEADER_BONUS - fronts[int(leader)]
    for point in range(len(costs)):
        if fitness[point] > -math.inf:
            wanted -= 1
    for _ in range(-wanted):  # there are too many leaders
        worst = 0
        greatest = -1.0
        for point in range(len(costs)):
            if fronts[point] == last and fitness[point] > -math.inf and distances[point] > greatest:
                worst = point
                greatest = distances[point]
        fitness[worst] = -math.inf
    if wanted > 0:
        _fill(costs, fitness, wanted, -last, distances)


def _nearest(cost: Array, directions: Array, along: Array) -> tuple[int, float]:
    """The direction nearest to a point, and the point's PBI distance for it. `along` is scratch space."""
    length = 0.0
    for direction in range(len(along)):
        along[direction] = 0.0
    for objective in range(len(cost)):
        length += cost[objective] ** 2
        for direction in range(len(along)):
            along[direction] += cost[objective] * directions[objective, direction]
    best = 0
    for direction in range(len(along)):
        best = direction if along[direction] > along[best] else best
    return best, along[best] + _THETA * math.sqrt(max(length - along[best] ** 2, 0.0))


def _fill(costs: Array, fitness: Array, wanted: int, their_fitness: float, room: Array) -> None:
    """Keep `wanted` more, each time the one that is furthest from all that are kept.

    `room` gets each point's squared distance from the nearest that is kept, or -1 if it is kept itself.
    """
    for point in range(len(costs)):
        room[point] = -1.0 if fitness[point] > -math.inf else math.inf
    for point in range(len(costs)):
        if room[point] < 0:
            _crowd(costs, point, room)
    for _ in range(wanted):
        furthest = 0
        for point in range(len(costs)):
            furthest = point if room[point] > room[furthest] else furthest
        fitness[furthest] = their_fitness
        room[furthest] = -1.0
        _crowd(costs, furthest, room)


def _crowd(costs: Array, newcomer: int, room: Array) -> None:
    for point in range(len(costs)):
        if room[point] > 0:
            distance = 0.0
            for objective in range(costs.shape[1]):
                distance += (costs[point, objective] - costs[newcomer, objective]) ** 2
            room[point] = min(room[point], distance)


class ReferenceDirections:
    """Directions that miss the front leave places over, which go to the points that are furthest from the rest."""

    def __init__(self, objectives: int, count: int) -> None:
        weights = _even_weights(objectives, count)
        self._directions = np.ascontiguousarray((weights / np.linalg.norm(weights, axis=1, keepdims=True)).T)
        self._choose = Kernel(_choose, "the reference directions")
        # This compiles now, while no clock is running.
        self.survivors(np.eye(2, objectives + 1), np.zeros(2, np.int64), count=1, scales=np.ones(objectives))

    def survivors(self, points: Array, fronts: Array, count: int, scales: Array) -> tuple[Array, Array]:
        """The rows of the `count` best points, and a fitness for each. It updates `scales`, as `normalised` does."""
        last = last_front(fronts, count)
        rows = np.flatnonzero(fronts <= last)
        fronts = fronts.take(rows)
        costs = normalised(costs_of(points).take(rows, 0), fronts, scales)
        fitness = np.empty(len(rows))
        scratch = np.empty((3, len(rows) + self._directions.size))
        self._choose(costs, fronts, last, self._directions, count, fitness, scratch)
        kept = fitness > -np.inf
        return rows[kept], fitness[kept]


def _even_weights(objectives: int, most: int) -> Array:
    """Das and Dennis's lattice (1998). If all of its points lie on the edges, a second one is laid inside it."""
    outer = _lattice(objectives, most)
    if (outer > 0).all(axis=1).any() or most - len(outer) < objectives:
        return outer
    return np.vstack([outer, (_lattice(objectives, most - len(outer)) + 1 / objectives) / 2])


def _lattice(objectives: int, most: int) -> Array:
    """Every way to share 1 among the objectives in equal parts, with as many parts as keep within `most` ways."""
    parts = next(parts for parts in itertools.count(1) if math.comb(parts + objectives, objectives - 1) > most)
    shares = np.array([*itertools.combinations_with_replacement(range(objectives), parts)])
    return (shares[:, :, None] == np.arange(objectives)).sum(axis=1) / parts
