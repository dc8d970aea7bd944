"""Comparing genomes of different generations, where constraints come before the objective."""

import math
from typing import TypeAlias

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array

Merit: TypeAlias = tuple[float, ...]
"""A row of `merits_of`."""
WORST: Merit = (-math.inf, -math.inf)


def merits_of(scores: Scores) -> Array:
    """Two columns, in which greater is better: minus the violation, and the objective. NaN ranks last."""
    merits, objective = np.zeros((len(scores), 2)), scores.objective
    merits[:, 1] = objective
    if scores.columns.constrained:
        merits[:, 0] -= scores.violation
    if math.isnan(objective[objective.argmax()]):  # quicker than asking each
        missing = np.isnan(objective)
        merits[missing & (merits[:, 0] == 0), 0] = merits[missing, 1] = -np.inf
    return merits


def at_least(merits: Array, others: Array) -> Array:
    first, other = merits[..., 0], others[..., 0]
    return (first > other) | ((first == other) & (merits[..., 1] >= others[..., 1]))


def best_first(merits: Array) -> Array:
    return np.lexsort(-merits.T[::-1])


def lead(merit: Merit, other: Merit) -> float:
    """How much better it is: in the objective if both are feasible, and in the violation if neither is."""
    if merit == other:
        return 0.0
    if (merit[0] == 0) != (other[0] == 0):
        return math.copysign(math.inf, merit[0] - other[0])
    return merit[1] - other[1] if merit[0] == 0 else merit[0] - other[0]
