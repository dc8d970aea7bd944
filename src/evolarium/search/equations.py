"""Finds the equations among the constraints. Each arrives as two in a row: h - tolerance, and -h - tolerance."""

import numpy as np

from evolarium.core.scores import EQUALITY_TOLERANCE, Scores
from evolarium.core.types import Array


def has_equations(scores: Scores) -> bool:
    return scores.columns.constrained and len(equations_among(scores.constraints)) > 0


def equations_among(constraints: Array) -> Array:
    """The first column of each such pair. Rows that are not finite say nothing."""
    rows = constraints[np.isfinite(constraints).all(axis=1)]
    mirrored = np.isclose(rows[:, :-1] + 2 * EQUALITY_TOLERANCE, -rows[:, 1:], rtol=1e-12).all(axis=0)
    firsts: list[int] = []
    for column in np.flatnonzero(mirrored & (len(rows) > 0)).tolist():
        if column - 1 not in firsts[-1:]:
            firsts.append(column)
    return np.array(firsts, int)
