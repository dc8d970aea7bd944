"""Sorts genomes into fronts. One dominates another if it is no worse in any objective, and better in one."""

from collections.abc import Mapping

import numpy as np

from evolarium.core.objectives import MAX_OBJECTIVES
from evolarium.core.scores import Metric, Scores
from evolarium.core.types import Array

_LARGEST = 1e150  # so that a square is finite
INFINITE = 1e140
"""A cost from `costs_of`, or a difference of two, that is greater than this stands for infinity."""
_HASH_WEIGHTS = np.sqrt(np.pi + np.arange(MAX_OBJECTIVES))  # irrational, so that only equal points have equal sums
_INVALID = np.finfo(float).max / 4
"""The violation of a genome that lacks an objective."""


def as_points(scores: Scores, objectives: Mapping[str, Metric]) -> Array:
    """A row for each genome, in which less is better: its objectives and then its violation."""
    points = np.column_stack([-scores.signed(objectives), np.minimum(scores.violation, _INVALID / 2)])
    if (missing := np.isnan(points)).any():
        points[missing.any(axis=1) & (points[:, -1] == 0), -1] = _INVALID
        points[missing] = np.inf
    return points


def costs_of(points: Array) -> Array:
    """The objectives, with infinities clipped so that they can be subtracted and squared."""
    return np.maximum(np.minimum(points[:, :-1], _LARGEST), -_LARGEST)


def front_numbers(points: Array) -> Array:
    """0 for those that none dominates, 1 for those that only they do, and so on.

    Then come the points that repeat an earlier one, and last those that break constraints, by their violation.
    """
    import moocore  # it takes as long to import as a small run takes in all

    fronts = np.zeros(len(points), np.int64)
    costs = costs_of(points)
    violation = points[:, -1]
    keys = np.einsum("po,o->p", costs, _HASH_WEIGHTS[: costs.shape[1]])
    order = keys.argsort(kind="stable")
    if (ties := np.flatnonzero(np.diff(keys[order]) == 0)).size:
        later, earlier = order[ties + 1], order[ties]
        fronts[later[(points[later] == points[earlier]).all(axis=1)]] = len(points)
    if (broken := violation > 0).any():
        fronts[broken] = len(points) + 1 + np.unique(violation[broken], return_inverse=True)[1]
    if not fronts.any():
        return moocore.pareto_rank(costs).astype(np.int64)
    if (ranked := fronts == 0).any():
        fronts[ranked] = moocore.pareto_rank(costs[ranked])
    return fronts


def last_front(fronts: Array, count: int) -> int:
    """The number of the last front that is needed to keep `count` points."""
    return int(np.partition(fronts, count - 1)[count - 1])
