"""Easier stages first: which one a validation is held in, and when a run moves on."""

from evolarium.runs.matchmaking import FINAL_STAGE
from evolarium.runs.state import Merit, StageState
from evolarium.runs.validation import Validator


class Stages:
    def __init__(self, validator: Validator, count: int, state: StageState) -> None:
        settings = validator.config.curriculum
        self.count = count
        self._state = state
        self._pass_mark = None if settings.pass_mark == "never" else validator.signed(settings.pass_mark)
        self._least_generations = settings.least_generations

    @property
    def current(self) -> int:
        """The stage that training is in, counted from 0."""
        return self._state.stage

    @property
    def in_the_last(self) -> bool:
        return self.current == self.count - 1

    @property
    def validated_in(self) -> int:
        return FINAL_STAGE if self._pass_mark is None or self.in_the_last else self.current

    def is_passed(self, merit: Merit, generation: int) -> bool:
        too_soon = generation < self._state.stage_began_at + self._least_generations
        return self._pass_mark is not None and not (self.in_the_last or too_soon) and merit[0] >= self._pass_mark

    def go_to(self, stage: int, generation: int) -> None:
        self._state.stage = stage
        self._state.stage_began_at = generation
