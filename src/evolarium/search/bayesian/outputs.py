"""What is modelled of the scores: the cost, the failures and the constraints."""

from typing import NamedTuple

import numpy as np

from evolarium.core.scores import EQUALITY_TOLERANCE
from evolarium.core.types import Array
from evolarium.search.equations import equations_among

_MOST_INEQUALITIES = 12  # that have a model each; the last model is of the greatest of all the rest
_LARGEST = 1e100  # so that squares are finite
# The numbers of the outputs. Each constraint's comes after these.
_COST = 0
_FAILURE = 1
_OTHER_CONSTRAINTS = 2
FIXED_OUTPUTS = 3


class Output(NamedTuple):
    """`values` has one for each genome, which is NaN where it is unknown. `number` stays the same all through a run."""

    number: int
    values: Array
    is_equation: bool = False

    @property
    def known(self) -> Array:
        return ~np.isnan(self.values)


def outputs_of(merits: Array, constraints: Array) -> list[Output]:
    """The cost, and then all that should be at most 0 and has not always been."""
    feasibility, objectives = merits.T
    costs = _usable(-objectives)
    failed = (feasibility == -np.inf) | ((feasibility == 0) & np.isnan(costs))
    if np.isnan(costs).all():  # a genome that breaks a constraint needs no fitness
        costs = np.nan_to_num(_usable(-feasibility))
    failures = [Output(_FAILURE, np.where(failed, 1.0, -1.0))] if failed.any() else []
    firsts = equations_among(constraints)
    columns = _usable(constraints).T
    equations = [Output(FIXED_OUTPUTS + each, columns[each] + EQUALITY_TOLERANCE, is_equation=True) for each in firsts]
    inequalities = np.setdiff1d(np.flatnonzero((columns > 0).any(axis=1)), [firsts, firsts + 1])
    broken = [Output(FIXED_OUTPUTS + each, columns[each]) for each in inequalities]
    if len(broken) > _MOST_INEQUALITIES:
        rest = np.fmax.reduce([limit.values for limit in broken[_MOST_INEQUALITIES - 1 :]])
        broken[_MOST_INEQUALITIES - 1 :] = [Output(_OTHER_CONSTRAINTS, rest)]
    return [Output(_COST, costs), *failures, *equations, *broken]


def _usable(values: Array) -> Array:
    return np.where(np.isfinite(values), values.clip(-_LARGEST, _LARGEST), np.nan)
