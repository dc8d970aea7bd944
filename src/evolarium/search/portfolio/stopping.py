"""When an attempt has had its chance. No rule depends on the units of the fitness."""

import math

import numpy as np

from evolarium.core.types import Array
from evolarium.search.merits import WORST, Merit, lead
from evolarium.search.portfolio.attempts import Attempt, Method

_HOPELESS, _TOO_YOUNG_TO_TELL = 10, 8
"""An attempt ends when it is so many times further behind the best than its own genomes are from each other."""
_LEAST_GAIN = 0.01
"""Of its gain so far, which a local search must add in each span if CMA-ES could go on from it."""
_SPAN_SHARE = 0.3  # of the attempt's age


class Watch:
    """It goes by spans of generations, which grow with the attempt's age. Each must get further than the last."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._least_span = attempt, math.ceil(attempt.patience / attempt.population)
        self._age, self._span_ends, self._spread = 0, self._least_span, 0.0
        self._top = self._first = self._last_level = self._level = WORST

    @property
    def state(self) -> Array:
        merits = self._top, self._first, self._last_level, self._level
        return np.array([*merits, (self._age, self._span_ends), (self._spread, 0)])

    def restore(self, state: Array) -> None:
        self._top, self._first, self._last_level, self._level, ages, (self._spread, _) = map(tuple, state.tolist())
        self._age, self._span_ends = map(int, ages)

    def has_beaten(self, merit: Merit) -> bool:
        """By more than rounding could explain."""
        return lead(self._top, merit) > 1e-10 * min(abs(merit[1]), 1e300) * (merit[0] == 0)

    def has_seen_enough(self, top: Merit, median: Merit, best: Merit) -> bool:
        """Given a generation's `top` and `median`, and the `best` of all attempts."""
        attempt, self._age, self._top = self._attempt, self._age + 1, max(self._top, top)
        if attempt.method is Method.GIVEN or 0 < attempt.evaluations <= self._age * attempt.population:
            return True
        if attempt.method is Method.ANNEALING:
            return False
        if self._age == 1 and attempt.method is Method.REFINEMENT:
            self._first = self._last_level = best
        self._level = max(self._level, top if attempt.method.climbs else median)
        return self._is_hopeless(top, median, best) or (self._age >= self._span_ends and self._is_stuck())

    def _is_hopeless(self, top: Merit, median: Merit, best: Merit) -> bool:
        if self._attempt.method.climbs or top[0] != best[0]:
            return False
        spread = abs(top[1] - median[1]) if best[0] == 0 else lead(top, median)
        self._spread = max(spread, self._spread / 2) if spread < math.inf else 0.0
        return self._age > _TOO_YOUNG_TO_TELL and 0 < _HOPELESS * self._spread < lead(best, self._top)

    def _is_stuck(self) -> bool:
        gain = lead(self._level, self._last_level)
        if self._first[0] < self._level[0] == 0 or self._first == WORST:
            self._first = self._level
        may_hand_over = self._attempt.method.climbs and self._attempt.evaluations
        least = _LEAST_GAIN * lead(self._level, self._first) if may_hand_over else 0
        self._last_level, self._level = max(self._level, self._last_level), WORST
        self._span_ends += max(self._least_span, int(_SPAN_SHARE * self._age))
        return not gain > least
