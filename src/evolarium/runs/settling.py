"""When further attempts no longer pay, which is the limit `settled` of a search that restarts."""

import math

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.state import RunState

# As shares of all that has been gained:
_LEAST_GAIN = 0.04
_LITTLE_ROOM = 0.15  # between the leader's mean and the luckiest episode of all
_MUCH_ROOM = 2.0
# A run goes on for so many attempts, the one of the last gain included, and until it is so many times as long.
_ATTEMPTS = 5
_ATTEMPTS_WITH_LITTLE_ROOM = 1
_ATTEMPTS_WITH_MUCH_ROOM = 25  # few attempts start gently enough for a drone, and only half of those learn to fly
_GROWTH = 2


class Settling:
    def __init__(self, state: RunState, *, has_luck: bool) -> None:
        self._state = state.settling
        self._progress = state.progress
        self._restarts = state.restarts
        self._has_luck = has_luck

    @property
    def gains_nothing(self) -> bool:
        state = self._state
        if state.gained_fitness is None or state.best_fitness is None:
            return False
        attempts = self._attempts_for(room=state.best_fitness - state.gained_fitness)
        has_tried_enough = self._restarts.restarts - state.gained_attempt >= attempts
        return has_tried_enough and self._progress.steps >= _GROWTH * state.gained_at

    def note_a_generation(self, fitness: Array) -> None:
        state = self._state
        if not len(fitness := fitness[np.isfinite(fitness)]):
            return
        if state.first_fitness is None or state.best_fitness is None:
            state.first_fitness = state.best_fitness = float(np.median(fitness))
        state.best_fitness = max(state.best_fitness, float(fitness.max()))

    def note_a_new_leader(self, fitness: float) -> None:
        state = self._state
        if math.isfinite(fitness) and (
            state.gained_fitness is None or fitness > state.gained_fitness + _LEAST_GAIN * self._gain
        ):
            state.gained_fitness = fitness
            state.gained_at = self._progress.steps
            state.gained_attempt = self._restarts.restarts

    def _attempts_for(self, room: float) -> int:
        """The luckiest episode shows how much better the leader's usual one could be."""
        if self._has_luck and room <= _LITTLE_ROOM * self._gain:
            return _ATTEMPTS_WITH_LITTLE_ROOM
        return _ATTEMPTS_WITH_MUCH_ROOM if room > _MUCH_ROOM * self._gain else _ATTEMPTS

    @property
    def _gain(self) -> float:
        state = self._state
        if state.gained_fitness is None or state.first_fitness is None:
            return 0.0
        return abs(state.gained_fitness - state.first_fitness)
