"""When a search that has stalled starts over, and from where."""

import math

from evolarium.core.types import Array
from evolarium.runs.champion import Champions
from evolarium.runs.halving import Allowance, successive_halving
from evolarium.runs.state import Merit, Progress, RestartState
from evolarium.runs.validation import Validator

_MOST_PATIENCE_GROWTHS = 100  # so that the power does not overflow
# For choosing which past champion to go on from:
_HALL_EPISODES = 64
_HALL_SHARE = 0.07  # of the attempt's steps


class Restarts:
    def __init__(self, validator: Validator, state: RestartState, progress: Progress) -> None:
        self._validator = validator
        self._settings = validator.config.curriculum
        self._state = state
        self._progress = progress

    def is_due(self, merit: Merit, stalled: bool) -> bool:
        """After a validation with this merit. With a patience of `auto`, the search says whether it has `stalled`."""
        settings = self._settings
        if settings.patience == "auto":
            return stalled
        patience = settings.patience * settings.patience_growth ** min(self._state.restarts, _MOST_PATIENCE_GROWTHS)
        return not self._is_a_gain(merit) and 0 < patience <= self._progress.generations - self._state.improved_at

    def starting_point(self, champions: Champions, genome: Array, merit: Merit, episode_steps: float) -> Array | None:
        """The best so far, if the coming restart is to be from it, and None for a random start.

        `genome` is where this attempt has ended. By default, the attempts that led to the best get half of the steps.
        """
        if self._settings.patience == "auto":
            leads = champions.is_beaten_by(merit)
            if 2 * self._leader_steps(leads) > self._progress.steps:
                return None
            return genome if leads else champions.leader
        if not self._settings.comeback or (self._state.restarts + 1) % self._settings.comeback:
            return None
        if not len(champions.hall):
            return champions.leader if champions.merit else None
        steps = _HALL_SHARE * (self._progress.steps - self._state.restarted_at)
        allowance = Allowance(_HALL_EPISODES, steps, episode_steps or 1)
        return successive_halving(self._validator, champions.hall[::-1], champions.hall, allowance)

    def note_a_validation(self, merit: Merit) -> None:
        if self._is_a_gain(merit):
            self._state.stage_merit = merit
            self._state.improved_at = self._progress.generations

    def note_a_new_leader(self) -> None:
        self._state.leader_attempt = self._state.restarts

    def note_a_new_stage(self) -> None:
        self._state.stage_merit = None

    def note_a_restart(self, *, from_the_leader: bool) -> None:
        self._state.leader_steps = self._leader_steps()
        self._state.from_the_leader = from_the_leader
        self._state.restarts += 1
        self._state.restarted_at = self._progress.steps

    def _leader_steps(self, leads_now: bool = False) -> int:
        """The steps that led to the leader, with this attempt's if it came from the leader or has found a new one."""
        state = self._state
        steps = self._progress.steps - state.restarted_at
        if state.from_the_leader:
            return state.leader_steps + steps
        return steps if leads_now or state.leader_attempt == state.restarts else state.leader_steps

    def _is_a_gain(self, merit: Merit) -> bool:
        if self._state.stage_merit is None:
            return True
        best, *rest = self._state.stage_merit
        to_beat = best + self._settings.least_gain * abs(best) if math.isfinite(best) else best
        return merit > [to_beat, *rest]
