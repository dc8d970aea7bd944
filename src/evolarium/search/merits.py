"""Compares genomes of different generations by the feasibility rules of Deb (2000).

A genome that breaks the constraints less is better. Of two that meet them, the one with the better objective is.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array

Merit: TypeAlias = tuple[float, ...]
"""Minus a genome's violation, which is 0 if it is feasible, and then its objective. The greater tuple is better."""
WORST: Merit = (-math.inf, -math.inf)


def merits_of(scores: Scores) -> Array:
    """A `Merit` in each row. An objective of NaN ranks last."""
    objective = scores.objective
    merits = np.zeros((len(scores), 2))
    merits[:, 1] = objective
    if scores.columns.constrained:
        merits[:, 0] -= scores.violation
    if math.isnan(objective[objective.argmax()]):  # argmax finds any NaN, and is quicker than isnan
        missing = np.isnan(objective)
        merits[missing & (merits[:, 0] == 0)] = WORST
        merits[missing, 1] = -np.inf
    return merits


def at_least(merits: Array, others: Array) -> Array:
    """Whether each row of `merits` is at least as good as that row of `others`."""
    ours, theirs = merits[..., 0], others[..., 0]
    return (ours > theirs) | ((ours == theirs) & (merits[..., 1] >= others[..., 1]))


def best_first(merits: Array) -> Array:
    return np.lexsort(-merits.T[::-1])


class Standing(NamedTuple):
    """How some genomes did."""

    best_row: int
    top: Merit
    median: Merit

    @classmethod
    def of(cls, scores: Scores) -> "Standing":
        merits = merits_of(scores)
        order = best_first(merits)
        return cls(order[0], tuple(merits[order[0]].tolist()), tuple(merits[order[len(order) // 2]].tolist()))


def lead(merit: Merit, other: Merit) -> float:
    """How much better `merit` is: in the objective if both are feasible, and in the violation if neither is."""
    if merit == other:
        return 0.0
    if (merit[0] == 0) != (other[0] == 0):
        return math.copysign(math.inf, merit[0] - other[0])
    return merit[1] - other[1] if merit[0] == 0 else merit[0] - other[0]


def stacked(upper: Array, lower: Array) -> Array:
    """Two tables as one. Calls that failed may have no columns for the constraints, which are then NaN."""
    table = np.full((len(upper) + len(lower), max(upper.shape[1], lower.shape[1])), np.nan)
    table[: len(upper), : upper.shape[1]] = upper
    table[len(upper) :, : lower.shape[1]] = lower
    return table
