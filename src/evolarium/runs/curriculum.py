"""Easier stages first: which one a validation is held in, and when a run moves on."""

from evolarium.runs.matchmaking import FINAL_STAGE
from evolarium.runs.state import Merit, Progress
from evolarium.runs.validation import Validator


class Stages:
    def __init__(self, validator: Validator, count: int, progress: Progress) -> None:
        self.count, self._progress = count, progress
        mark = validator.config.curriculum.pass_mark
        self._pass_mark = None if mark == "never" else validator.signed(mark)

    @property
    def in_the_last(self) -> bool:
        return self._progress.stage == self.count - 1

    @property
    def validated_in(self) -> int:
        return FINAL_STAGE if self._pass_mark is None or self.in_the_last else self._progress.stage

    def is_passed(self, merit: Merit) -> bool:
        return self._pass_mark is not None and not self.in_the_last and merit[0] >= self._pass_mark

    def go_to(self, stage: int) -> None:
        self._progress.stage, self._progress.stage_merit = stage, None
