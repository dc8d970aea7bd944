"""An augmented Lagrangian: one smooth score from an objective and its constraints, whose optimum is the feasible one.

Its weights adapt as in Atamna, Auger and Hansen (2016), with the settings of Dufossé and Hansen (2021).
"""

import numpy as np

from evolarium.core.types import Array

NOT_STARTED = np.zeros((0, 0))
_LARGEST = 1e100  # so that products stay finite
_MARGIN = 0.5
"""It aims this many standard deviations inside each constraint, or it would near the optimum with none feasible."""
# The papers' names. A penalty grows while it is small beside the progress (k1), or its constraint hardly moves (k2).
_K1 = 10
_K2 = 5
_D_GAMMA = 5  # the damping of the multipliers


def penalised(weights: Array, objective: Array, constraints: Array, genes: int) -> tuple[Array, Array]:
    """The score of each genome, where greater is better, and the `weights` for the next generation.

    `weights` has a column for each constraint. Its rows are the multiplier, the penalty, and the last generation's
    mean constraint and cost. All values must be finite.
    """
    cost = -objective.clip(-_LARGEST, _LARGEST)
    constraints = constraints.clip(-_LARGEST, _LARGEST)
    multipliers, penalties, last_centre, last_costs = weights if weights.size else np.zeros((4, constraints.shape[1]))
    spread = constraints.std(axis=0)
    constraints = constraints + _MARGIN * spread
    fresh = (penalties == 0) & (spread > 0) & (constraints > 0).any(axis=0)  # a penalty starts when it is first needed
    if fresh.any():
        penalties = np.where(fresh, (cost.std() or 1) / (spread**2).clip(1 / _LARGEST), penalties)
    scores = -cost - _penalty(constraints, multipliers, penalties)
    centre = constraints.mean(axis=0)
    centre_cost = cost.mean()
    penalty, last_penalty = _penalty(np.array([centre, last_centre]), multipliers, penalties)
    progress = abs(centre_cost + penalty - last_costs[0] - last_penalty)
    too_weak = (penalties * centre**2 < _K1 * progress / genes) | (_K2 * abs(centre - last_centre) < abs(centre))
    growth = 2 ** (np.where(too_weak, 0.25, -1) / genes**0.5)
    active = penalties * centre > -multipliers
    multipliers = (multipliers + penalties * centre / _D_GAMMA).clip(0, _LARGEST)
    penalties = np.where(active, penalties * growth, penalties).clip(max=_LARGEST)
    return scores, np.array([multipliers, penalties, centre, np.full(len(centre), centre_cost)])


def _penalty(constraints: Array, multipliers: Array, penalties: Array) -> Array:
    """The penalty of each row. It is a parabola in each constraint, but flat where that is met with room to spare."""
    active = np.maximum(constraints, -multipliers / penalties.clip(1 / _LARGEST))
    return (active * (multipliers + penalties / 2 * active)).sum(axis=1)
