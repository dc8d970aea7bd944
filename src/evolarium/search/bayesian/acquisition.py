"""What a genome is worth trying: its expected improvement, times its chance of being feasible (Gardner, 2014)."""

import math
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import erfcx, log_ndtr

from evolarium.core.scores import EQUALITY_TOLERANCE
from evolarium.core.types import Array
from evolarium.search.bayesian.process import GaussianProcess

_DESCENT_STEPS = 8
_REACH = 0.25  # of a descent, as a share of each range
_MARGIN = 0.5  # standard deviations, by which a descent aims inside each inequality
_SURE = 30.0  # standard deviations, past which the formula for improvement would overflow


class Limit:
    """A model of something that should be at most 0 or, for an equation, 0 within the tolerance."""

    def __init__(self, model: GaussianProcess, is_equation: bool) -> None:
        self.model = model
        self.is_equation = is_equation
        self._zero = model.scaled(0)
        self._tolerance = model.scaled(EQUALITY_TOLERANCE) - self._zero

    def aim(self, start: Array) -> float:
        """What a descent from there should take for the limit."""
        return float(self._zero if self.is_equation else self._zero - _MARGIN * self.model.predict(start[None])[1][0])

    def log_chance(self, points: Array) -> Array:
        mean, deviation = self.model.predict(points)
        room = self._tolerance - abs(self._zero - mean) if self.is_equation else self._zero - mean
        return log_ndtr(room / deviation)


def log_expected_improvement(gains: Array, deviations: Array) -> Array:
    """For normal gains with these means. As a logarithm it still tells hopeless genomes apart (Ament, 2023)."""
    z = (gains / deviations).clip(-1e6, _SURE)
    ratio = 1 + z * math.sqrt(math.pi / 2) * erfcx(-z / math.sqrt(2))
    logarithm = np.log(deviations * ratio.clip(1e-14)) - z**2 / 2 - math.log(2 * math.pi) / 2
    return np.where(z < _SURE, logarithm, np.log(gains.clip(1e-300)))


class Acquisition:
    """`to_beat` is the least cost of a feasible genome, in the units of the model of the `cost`."""

    def __init__(self, cost: GaussianProcess, limits: list[Limit], to_beat: float) -> None:
        self._cost = cost
        self._limits = limits
        self._to_beat = to_beat

    def __call__(self, points: Array) -> Array:
        mean, deviation = self._cost.predict(points)
        return log_expected_improvement(self._to_beat - mean, deviation) + self._log_chance(points)

    def believe(self, points: Array) -> None:
        """These are being scored, so it is no use to try much the same again."""
        likely = self._log_chance(points) >= math.log(1 / 2)
        self._to_beat = self._cost.predict(points)[0].min(where=likely, initial=self._to_beat)
        self._cost.believe(points)
        for limit in self._limits:
            limit.model.believe(points)

    def descend(self, start: Array, columns: Array) -> Array:
        """The values of these `columns`, near the `start`, that are best if the models' means are true.

        Random mutants would seldom come so near to several limits at once, and never onto an equation.
        """
        models = [self._cost, *(limit.model for limit in self._limits)]
        bounds = np.array([0, *(limit.aim(start) for limit in self._limits)])
        is_equation = np.array([False, *(limit.is_equation for limit in self._limits)])

        @lru_cache(maxsize=1)  # SLSQP asks for each part by itself
        def tangents(*values: float) -> tuple[Array, Array]:
            point = start.copy()
            point[columns] = values
            means, gradients = zip(*(model.tangent(point) for model in models), strict=True)
            return means - bounds, np.array(gradients)[:, columns]

        def constraint(kind: str, rows: Array) -> dict[str, object]:
            return {"type": kind, "fun": lambda x: -tangents(*x)[0][rows], "jac": lambda x: -tangents(*x)[1][rows]}

        kinds = {"eq": np.flatnonzero(is_equation), "ineq": np.flatnonzero(~is_equation)[1:]}
        values = start[columns]
        found = minimize(
            lambda x: tangents(*x)[0][0],
            values,
            method="SLSQP",
            jac=lambda x: tangents(*x)[1][0],
            bounds=np.column_stack([values - _REACH, values + _REACH]).clip(-0.5, 0.5),
            constraints=[constraint(kind, rows) for kind, rows in kinds.items() if len(rows)],
            options={"maxiter": _DESCENT_STEPS, "ftol": 1e-7},
        ).x
        return found.clip(-0.5, 0.5) if np.isfinite(found).all() else values

    def _log_chance(self, points: Array) -> Array:
        return sum((limit.log_chance(points) for limit in self._limits), np.zeros(len(points)))
