"""Repeats a few calls, to see whether a function is noisy, or has changed since its run was stored."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.answers import FAILURE
from evolarium.engine.function.engine import FunctionEngine
from evolarium.engine.function.layout import Layout
from evolarium.runs.state import RunState
from evolarium.runs.statistics import Estimate, Evaluation

_FIRST_CHECK = 16  # calls come before the first check for noise
_GROWTH = 8  # each later one comes after this many times as many, so that all together cost next to nothing
_RELATIVE = 1e-6  # sums that threads or a GPU add up in another order differ by less
_OF_THE_SCALE = 1e-12  # the same for a score that has come close to 0
_NOISY_CHECKS = 3  # calls in a row must lie outside the report of a noisy function
_INTERVALS = 2  # by this many of the half-widths of a 95% interval for one call


class NoiseError(InputError):
    """A function that was taken to be exact has scored one genome differently."""

    @property
    def finding(self) -> str:
        return f"The function is noisy: for one genome it gave {self.args[0]}."

    def __str__(self) -> str:
        return f"{self.finding} Call minimize, maximize or pareto with resume=True."


class Known(NamedTuple):
    genome: Array
    values: Array
    """Its row of scores, which may lack the constraints."""


class Rescored(NamedTuple):
    scores: Scores
    widths: dict[str, int]
    """Those of the constraints that the function now has."""
    change: str
    """In words; empty if there is none."""


class Checks:
    """A check for noise is a trial like any other. The other checks are outside the run's limit."""

    def __init__(self, engine: FunctionEngine, state: RunState, no_genomes: Array) -> None:
        self._engine = engine
        self._state = state.scorer
        self._progress = state.progress
        self.arrays = {"check.genome": no_genomes, "check.values": np.zeros(0), "check.scale": np.zeros(0)}

    def restore(self, arrays: dict[str, Array]) -> None:
        self.arrays = {name: arrays.get(name, fresh) for name, fresh in self.arrays.items()}

    def note(self, scores: Scores) -> None:
        """A column's scale is the least size above 0 among its first scores, since the others may be penalties."""
        if not len(self.arrays["check.scale"]):
            sizes = np.fmin.reduce(abs(scores.values), where=scores.values != 0, initial=np.inf)
            if np.isfinite(sizes).any():
                self.arrays["check.scale"] = np.nan_to_num(sizes, posinf=0)

    @property
    def is_due(self) -> bool:
        """Whether it is time to `plan` a check for noise."""
        return not self._state.check_at and self._progress.steps >= max(_FIRST_CHECK, _GROWTH * self._state.checked_at)

    def plan(self, known: Known, queued: int) -> None:
        """It comes after so many other calls, so that no worker waits for it."""
        self.arrays |= {"check.genome": known.genome[None], "check.values": known.values}
        self._state.check_at = self._progress.steps + queued

    def among(self, genomes: Array, calls_left: float) -> Array:
        """The next calls, with the one that is planned in its place. It never takes the last that is left."""
        place = max(self._state.check_at - self._progress.steps, 0)
        if self._state.check_at and place < min(len(genomes), calls_left - 1):
            return np.insert(genomes, place, self.arrays["check.genome"], axis=0)
        return genomes

    def take_its_turn(self) -> None:
        if 0 < self._state.check_at <= self._progress.steps:
            self.require_no_noise(Known(self.arrays["check.genome"][0], self.arrays["check.values"]))

    def require_no_noise(self, known: Known) -> None:
        scores = self._engine.scores(known.genome[None])
        self._progress.steps += 1
        self._progress.invalid += int(scores.unscored.sum())
        self._state.check_at = 0
        self._state.checked_at = self._progress.steps
        have_scores = np.isfinite(scores.values).all() and np.isfinite(known.values).all()  # a failure is no noise
        if have_scores and (difference := self._difference(known.values, scores.values[0])):
            raise NoiseError(difference)

    def rescored(self, known: Known) -> Rescored | None:
        """None if the call fails, which shows nothing."""
        answers = self._engine.calls.check(known.genome, self._engine.heartbeat)
        if FAILURE in answers:
            return None
        layout = self._engine.layout
        fresh = Layout(replace(layout.columns, constrained=True), {})
        scores = fresh.scores(answers)
        was_not_stored = layout.columns.constrained and not layout.widths
        if fresh.widths != layout.widths and not was_not_stored:
            return Rescored(scores, fresh.widths, "The function has changed: it has other constraints.")
        scores = layout.scores(answers)
        difference = self._difference(known.values, scores.values[0])
        change = difference and f"The function has changed: for one genome it gave {difference}."
        return Rescored(scores, dict(layout.widths), change)

    def require_as_reported(self, champion: Array, report: Evaluation) -> None:
        """For a noisy run that has no calls left with which to test its champion again."""
        for _ in range(_NOISY_CHECKS):
            scores = self._engine.layout.scores(self._engine.calls.check(champion, self._engine.heartbeat))
            outliers = [
                f"its best had a mean {name} of {each.mean:.4g}, and now has {scores[name].item():.4g}"
                for name, each in report.metrics.items()
                if _is_an_outlier(scores[name].item(), each, report.episodes)
            ]
            if not outliers:
                return
        raise spent_and_changed(f"The function has changed: {outliers[0]}.")

    def _difference(self, before: Array, now: Array) -> str:
        """In words; empty if there is none."""
        scales = [*self.arrays["check.scale"], *[0] * len(before)]
        for first, second, scale in zip(before.tolist(), now.tolist(), scales, strict=False):
            is_close = math.isclose(first, second, rel_tol=_RELATIVE, abs_tol=_OF_THE_SCALE * scale)
            if not (is_close or (math.isnan(first) and math.isnan(second))):
                return f"{first:.7g} and then {second:.7g}"
        return "fewer constraints than before" if len(now) < len(before) else ""


def _is_an_outlier(value: float, estimate: Estimate, calls: int) -> bool:
    mean, low, high = estimate
    if low is None or high is None:
        return False
    return abs(value - mean) > _INTERVALS * (high - low) / 2 * math.sqrt(calls) + _RELATIVE * abs(mean)


def spent_and_changed(change: str) -> InputError:
    return InputError(f"{change} The run has reached its limit. Raise that, or give another folder.")
