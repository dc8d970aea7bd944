"""What a genome is worth trying: its expected improvement, times its chance of being feasible (Gardner, 2014)."""

import math
import warnings
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import erfcx, log_ndtr

from evolarium.core.scores import EQUALITY_TOLERANCE
from evolarium.core.types import Array
from evolarium.search.bayesian.process import GaussianProcess

_DESCENT_STEPS = 8
_NEWTON_STEPS = 3
_REACH = 0.25  # of a descent, as a share of each range
_MARGIN = 0.5  # standard deviations, by which a descent aims inside each inequality
_BAND = 0.1  # the share of an equation's tolerance that a descent uses
_FAILURE_WEIGHT = 6  # the power to which the chance of no failure is raised
_FAILURE_DOUBT = 0.5  # standard deviations of all that was seen, which are added to the model's own
_SURE = 30.0  # standard deviations, past which the formula for improvement would overflow


class Limit:
    """A model of something that should be at most 0."""

    def __init__(self, model: GaussianProcess) -> None:
        self.model = model
        self._zero = model.scaled(0)

    def sides(self, start: Array) -> list[tuple[int, Array]]:
        """For a descent from there: 1 and a bound to stay under, or -1 and one to stay over."""
        return [(1, self._zero - _MARGIN * self.model.predict(start[None])[1][0])]

    def log_chance(self, points: Array) -> Array:
        mean, deviation = self.model.predict(points)
        return log_ndtr((self._zero - mean) / deviation)


class Equation(Limit):
    """It should be 0, within the tolerance. Only the nearer side counts, or no unknown place would stand a chance."""

    def miss(self, points: Array) -> Array:
        return self.model.predict(points)[0] - self._zero

    def sides(self, start: Array) -> list[tuple[int, Array]]:
        return [(sign, self.model.scaled(sign * _BAND * EQUALITY_TOLERANCE)) for sign in (1, -1)]

    def log_chance(self, points: Array) -> Array:
        mean, deviation = self.model.predict(points)
        return log_ndtr((self.model.scaled(EQUALITY_TOLERANCE) - self._zero - abs(self._zero - mean)) / deviation)


class Failure(Limit):
    """A smooth model of yes or no is too sure of itself, and the cost often looks best just where calls fail."""

    def log_chance(self, points: Array) -> Array:
        mean, deviation = self.model.predict(points)
        return _FAILURE_WEIGHT * log_ndtr((self._zero - mean) / np.hypot(deviation, _FAILURE_DOUBT))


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

    def onto_equations(self, points: Array, columns: Array) -> Array:
        """The values of these `columns` after a few steps of Newton's method, all with the first point's slopes."""
        equations = [limit for limit in self._limits if isinstance(limit, Equation)]
        if equations:
            inverse = np.linalg.pinv([each.model.tangent(points[0])[1][columns] for each in equations], rcond=1e-3)
            for _ in range(_NEWTON_STEPS):
                misses = np.column_stack([each.miss(points) for each in equations])
                points[:, columns] = (points[:, columns] - misses @ inverse.T).clip(-0.5, 0.5)
        return points[:, columns]

    def descend(self, start: Array, columns: Array) -> Array:
        """The values of these `columns`, near the `start`, that are best if the models' means are true.

        Random mutants would seldom come so near to several limits at once.
        """
        models = [self._cost, *(limit.model for limit in self._limits)]
        # An equation is two inequalities. Given more true equations than variables, SciPy 1.17 overruns its memory.
        sides = [(row, *side) for row, limit in enumerate(self._limits, 1) for side in limit.sides(start)]
        rows, signs, bounds = np.array(sides).reshape(-1, 3).T
        rows = rows.astype(int)

        @lru_cache(maxsize=1)  # SLSQP asks for each part by itself
        def tangents(*values: float) -> tuple[Array, Array]:
            point = start.copy()
            point[columns] = values
            means, gradients = zip(*(model.tangent(point) for model in models), strict=True)
            return np.array(means), np.array(gradients)[:, columns]

        room = {
            "type": "ineq",
            "fun": lambda x: signs * (bounds - tangents(*x)[0][rows]),
            "jac": lambda x: -signs[:, None] * tangents(*x)[1][rows],
        }
        values = start[columns]
        with warnings.catch_warnings(action="ignore"):  # SciPy warns of steps past a bound
            found = minimize(
                lambda x: tangents(*x)[0][0],
                values,
                method="SLSQP",
                jac=lambda x: tangents(*x)[1][0],
                bounds=np.column_stack([values - _REACH, values + _REACH]).clip(-0.5, 0.5),
                constraints=room if sides else (),
                options={"maxiter": _DESCENT_STEPS, "ftol": 1e-7},
            ).x
        return found.clip(-0.5, 0.5) if np.isfinite(found).all() else values

    def _log_chance(self, points: Array) -> Array:
        return sum((limit.log_chance(points) for limit in self._limits), np.zeros(len(points)))
