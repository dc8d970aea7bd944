"""When a search that has stalled starts over, and from where."""

import math

from evolarium.core.types import Array
from evolarium.runs.champion import Allowance, Champions, knock_out
from evolarium.runs.state import Merit, Progress
from evolarium.runs.validation import Validator

_COMEBACK_EPISODES = 64
_COMEBACK_SHARE = 0.07  # of the attempt's steps, for choosing where in the hall to go on from


class Restarts:
    def __init__(self, validator: Validator, progress: Progress) -> None:
        self._validator, self._settings, self._progress = validator, validator.config.curriculum, progress

    def is_due(self, merit: Merit, stalled: bool) -> bool:
        settings, progress = self._settings, self._progress
        if settings.patience == "auto":
            return stalled
        patience = settings.patience * settings.patience_growth ** min(progress.restarts, 100)
        return not self._is_a_gain(merit) and 0 < patience <= progress.generations - progress.improved_at

    def note(self, merit: Merit) -> None:
        if self._is_a_gain(merit):
            self._progress.stage_merit, self._progress.improved_at = merit, self._progress.generations

    def starting_point(self, champions: Champions, genome: Array, merit: Merit) -> Array | None:
        """The best so far, if the coming restart is to be from it, and None for a random start.

        `genome` is where this attempt has ended. By default, the line that holds the leader gets half of the steps.
        """
        progress = self._progress
        if self._settings.patience == "auto":
            leads = progress.leader_merit is None or merit > progress.leader_merit
            return (genome if leads else champions.leader) if 2 * self._leader_steps(leads) <= progress.steps else None
        if not self._settings.comeback or (self._progress.restarts + 1) % self._settings.comeback:
            return None
        if not len(champions.hall):
            return champions.leader if self._progress.leader_merit else None
        spare = _COMEBACK_SHARE * (progress.steps - progress.restarted_at)
        allowance = Allowance(_COMEBACK_EPISODES, spare, self._progress.longest_episode_steps or 1)
        return knock_out(self._validator, champions.hall[::-1], champions.hall, allowance)

    def count(self, *, afresh: bool) -> None:
        progress = self._progress
        progress.leader_steps, progress.from_the_leader = self._leader_steps(), not afresh
        progress.restarts, progress.restarted_at = progress.restarts + 1, progress.steps

    def _leader_steps(self, leads_now: bool = False) -> int:
        """With those of this attempt, if it came from the leader or has found a new one."""
        progress, steps = self._progress, self._progress.steps - self._progress.restarted_at
        if progress.from_the_leader:
            return progress.leader_steps + steps
        return steps if leads_now or progress.leader_attempt == progress.restarts else progress.leader_steps

    def _is_a_gain(self, merit: Merit) -> bool:
        if self._progress.stage_merit is None:
            return True
        best, *rest = self._progress.stage_merit
        return merit > [best + self._settings.least_gain * abs(best) if math.isfinite(best) else best, *rest]
