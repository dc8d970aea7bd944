"""Easier stages first: which one a validation is held in, and when a run moves on."""

from evolarium.runs.matchmaking import FINAL_STAGE
from evolarium.runs.state import Merit, Progress
from evolarium.runs.validation import Validator


class Stages:
    def __init__(self, validator: Validator, count: int, progress: Progress) -> None:
        self.count, self._progress = count, progress
        settings = validator.config.curriculum
        self._pass_mark = None if settings.pass_mark == "never" else validator.signed(settings.pass_mark)
        self._least_generations = settings.least_generations

    @property
    def in_the_last(self) -> bool:
        return self._progress.stage == self.count - 1

    @property
    def validated_in(self) -> int:
        return FINAL_STAGE if self._pass_mark is None or self.in_the_last else self._progress.stage

    def is_passed(self, merit: Merit) -> bool:
        too_soon = self._progress.generations < self._progress.stage_began_at + self._least_generations
        return self._pass_mark is not None and not (self.in_the_last or too_soon) and merit[0] >= self._pass_mark

    def go_to(self, stage: int) -> None:
        progress = self._progress
        progress.stage, progress.stage_merit, progress.stage_began_at = stage, None, progress.generations
