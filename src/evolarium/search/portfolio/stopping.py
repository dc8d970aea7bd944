"""When an attempt has had its chance. No rule depends on the units of the fitness. The constants are empirical."""

import math

import numpy as np

from evolarium.core.types import Array
from evolarium.search.merits import WORST, Merit, lead
from evolarium.search.portfolio.attempts import Attempt, Method

_HOPELESS = 10
"""An attempt ends when it is this many times further behind the run's best than its top is from its median."""
_GRACE = 8  # generations in which no attempt counts as hopeless
_LEAST_GAIN = 0.01
"""The share of its gain so far that a local search must add in each window, if CMA-ES could take over from it."""
_WINDOW_SHARE = 0.3  # of the attempt's age
_ROUNDING = 1e-10  # a share of the objective


class StoppingRule:
    """It cuts an attempt into windows of generations, which grow with its age. Each must get further than the last.

    A window's level is its best genome for a local search, and its best median for the other methods.
    """

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._least_window = math.ceil(attempt.patience / attempt.population)
        self._window_ends = self._least_window
        self._age = 0
        self._spread = 0.0  # between the top and the median of recent generations
        self._top = WORST
        self._first_level = WORST
        self._last_level = WORST
        self._level = WORST

    @property
    def state(self) -> Array:
        merits = self._top, self._first_level, self._last_level, self._level
        return np.array([*merits, (self._age, self._window_ends), (self._spread, 0)])

    def restore(self, state: Array) -> None:
        self._top, self._first_level, self._last_level, self._level = map(tuple, state[:4].tolist())
        self._age, self._window_ends = map(int, state[4])
        self._spread = float(state[5, 0])

    def has_beaten(self, merit: Merit) -> bool:
        """Whether the attempt's best genome is better than `merit`, by more than rounding could explain."""
        rounding = _ROUNDING * min(abs(merit[1]), 1e300) if merit[0] == 0 else 0.0
        return lead(self._top, merit) > rounding

    def is_over(self, top: Merit, median: Merit, best: Merit) -> bool:
        """Take note of a generation's `top` and `median`, and of the `best` of all attempts."""
        attempt = self._attempt
        self._age += 1
        self._top = max(self._top, top)
        if attempt.method is Method.INITIAL or 0 < attempt.evaluations <= self._age * attempt.population:
            return True
        if attempt.method in (Method.ANNEALING, Method.BAYESIAN, Method.ENUMERATION, Method.SQP):
            return False
        if self._age == 1 and attempt.method is Method.REFINEMENT:
            self._first_level = best
            self._last_level = best
        self._level = max(self._level, top if attempt.method.is_local_search else median)
        return self._is_hopeless(top, median, best) or (self._age >= self._window_ends and self._is_stuck())

    def _is_hopeless(self, top: Merit, median: Merit, best: Merit) -> bool:
        if self._attempt.method.is_local_search or top[0] != best[0]:
            return False
        spread = abs(top[1] - median[1]) if best[0] == 0 else lead(top, median)
        self._spread = max(spread, self._spread / 2) if spread < math.inf else 0.0
        return self._age > _GRACE and 0 < _HOPELESS * self._spread < lead(best, self._top)

    def _is_stuck(self) -> bool:
        """Close a window, and open the next."""
        gain = lead(self._level, self._last_level)
        became_feasible = self._first_level[0] < 0 and self._level[0] == 0
        if became_feasible or self._first_level == WORST:
            self._first_level = self._level
        may_hand_over = self._attempt.method.is_local_search and self._attempt.evaluations > 0
        least = _LEAST_GAIN * lead(self._level, self._first_level) if may_hand_over else 0
        self._last_level = max(self._level, self._last_level)
        self._level = WORST
        self._window_ends += max(self._least_window, int(_WINDOW_SHARE * self._age))
        return not gain > least
