"""What is modelled of the scores: the cost, the failures and the constraints."""

from typing import NamedTuple

import numpy as np

from evolarium.core.scores import EQUALITY_TOLERANCE
from evolarium.core.types import Array
from evolarium.search.bayesian.acquisition import Equation, Failure, Limit
from evolarium.search.equations import equations_among

_MOST_MODELS = 12  # of constraints; the last is of the greatest of all the rest
_LARGEST = 1e300  # so that differences are finite
_FAILURE_RATE = 0.2  # that is bearable
_PENALTY_GAP = 1000  # a worst cost that is this many times as far off as the others are apart stands for a failure
# The numbers of the outputs. Each constraint's comes after these.
_COST = 0
_FAILURE = 1
_OTHER_CONSTRAINTS = 2
FIXED_OUTPUTS = 3


class Output(NamedTuple):
    """`values` has one for each genome, which is NaN where it is unknown. `number` stays the same all through a run."""

    number: int
    values: Array
    kind: type[Limit] = Limit

    @property
    def known(self) -> Array:
        return ~np.isnan(self.values)


def outputs_of(merits: Array, constraints: Array) -> list[Output]:
    """The cost, and then all that should be at most 0 and has not always been."""
    feasibility, objectives = merits.T
    costs = _without_a_penalty(_usable(-objectives))
    failed = (feasibility == -np.inf) | ((feasibility == 0) & np.isnan(costs))
    if np.isnan(costs).all():  # a genome that breaks a constraint needs no fitness
        costs = np.nan_to_num(_usable(-feasibility))
    failures = [Output(_FAILURE, failed - _FAILURE_RATE, Failure)] if failed.any() else []
    firsts = equations_among(constraints)[: _MOST_MODELS - 1]
    columns = _usable(constraints).T
    equations = [Output(FIXED_OUTPUTS + each, columns[each] + EQUALITY_TOLERANCE, Equation) for each in firsts]
    inequalities = np.setdiff1d(np.flatnonzero((columns > 0).any(axis=1)), [firsts, firsts + 1])
    broken = [Output(FIXED_OUTPUTS + each, columns[each]) for each in inequalities]
    limits = equations + broken
    if len(limits) > _MOST_MODELS:
        rest = np.fmax.reduce([limit.values for limit in limits[_MOST_MODELS - 1 :]])
        limits[_MOST_MODELS - 1 :] = [Output(_OTHER_CONSTRAINTS, rest)]
    return [Output(_COST, costs), *failures, *limits]


def _without_a_penalty(costs: Array) -> Array:
    """Many functions return one huge number, such as 1e9, where they fail."""
    levels = np.unique(costs[~np.isnan(costs)])
    is_penalty = len(levels) > 3 and (levels[-1] - levels[-2]) / _PENALTY_GAP > levels[-2] - levels[0]
    return np.where(costs == levels[-1], np.nan, costs) if is_penalty and (costs == levels[-1]).sum() > 1 else costs


def _usable(values: Array) -> Array:
    return np.where(np.isfinite(values), values.clip(-_LARGEST, _LARGEST), np.nan)
