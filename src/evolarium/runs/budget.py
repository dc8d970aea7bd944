"""A run's limits, and what is left of them."""

import math
import time

from evolarium.runs.config.model import Config
from evolarium.runs.state import Progress
from evolarium.worlds.user.function import Function

_FIRST_GENERATION_GRACE = 1.0  # seconds
_CLOSING_TIME_SHARE, _LEAST_CLOSING_SECONDS = 0.25, 3.0
_CHOOSING_SHARE, _MOST_RESERVED_SHARE = 0.1, 0.2  # of a noisy function's evaluations
_LEAST_SLICE_SECONDS, _MOST_GROWTH = 0.05, 3


class OutOfTime(BaseException):
    """Gives up the episodes being played. Nothing that reports a user's errors may catch it."""


class Budget:
    """For episodes, whose length is not known beforehand.

    The generation that passes `stop.steps` is finished, and the one that passes `stop.seconds` is dropped.
    """

    counts_calls = False

    def __init__(self, config: Config, progress: Progress) -> None:
        self._progress, limits = progress, (config.stop.generations, config.stop.steps, config.stop.seconds)
        self._generations, self._steps, self._seconds = (limit or math.inf for limit in limits)
        self._validation_share = config.scoring.validation_share
        self.start_the_clock()

    @staticmethod
    def of(config: Config, progress: Progress) -> "Budget":
        return (CallBudget if isinstance(config.world, Function) else Budget)(config, progress)

    def start_the_clock(self) -> None:
        self._began = time.perf_counter() - self._progress.seconds

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    @property
    def share_used(self) -> float:
        """Of the nearest limit on generations, steps and seconds."""
        done = self._progress
        return max(done.generations / self._generations, done.steps / self._steps, done.seconds / self._seconds)

    @property
    def nearest_limit(self) -> str:
        done, shares = self._progress, {"seconds": self.elapsed / self._seconds}
        shares = {"generations": done.generations / self._generations, "steps": done.steps / self._steps} | shares
        return max(shares, key=shares.__getitem__)

    @property
    def closing_seconds(self) -> float:
        """For choosing and testing the champion."""
        return max(_CLOSING_TIME_SHARE * self._seconds, _LEAST_CLOSING_SECONDS)

    def steps_in(self, seconds: float) -> float:
        """At the run's pace so far."""
        return seconds * max(self._progress.steps, 1) / max(self._progress.seconds, 1e-9)

    def check_the_clock(self) -> None:
        if self.elapsed >= self._seconds + _FIRST_GENERATION_GRACE * (not self._progress.generations):
            raise OutOfTime

    def affordable(self, wanted: int, episodes_each: int) -> int:
        """How many of the `wanted` genomes may be scored next."""
        return wanted

    def affords(self, episodes: int) -> bool:
        return True

    def steps_to_validate(self, slack: float = 1.0) -> float:
        """What is left of the validations' share of the run, if that share were `slack` times as large."""
        done, share = self._progress, slack * self._validation_share
        return (share * done.steps - done.validation_steps) / (1 - share) if share < 1 else math.inf

    def closing_episodes(self) -> float:
        return math.inf

    def charge_extra(self, steps: int) -> None:
        """Work outside the loop is not held against the limit, or a resumed run would differ from an unbroken one."""

    def charge_choosing(self, steps: int, seconds: float) -> None:
        self._progress.choosing_steps += steps
        self._progress.choosing_seconds += seconds

    def charge_testing(self, steps: int) -> None:
        self._progress.test_steps += steps


class CallBudget(Budget):
    """For a fitness function, each call of which may be dear: none is made past the limit, and none is thrown away.

    So a generation may be scored a few genomes at a time. A noisy function keeps some calls for the closing report.
    """

    counts_calls = True

    def __init__(self, config: Config, progress: Progress) -> None:
        super().__init__(config, progress)
        assert isinstance(config.world, Function)
        self._reserved, self._divisible = 0, not config.world.batch
        if (calls := config.stop.steps) and config.world.noisy:
            wanted = min(config.scoring.test_episodes + _CHOOSING_SHARE * calls, _MOST_RESERVED_SHARE * calls)
            self._reserved = min(math.ceil(wanted), calls - 1)

    def check_the_clock(self) -> None:
        """It stops between calls."""

    def affordable(self, wanted: int, episodes_each: int) -> int:
        calls = self._steps - self._reserved - self._progress.steps
        if self._divisible and self._seconds < math.inf:  # half of the time left, since the pace is only an estimate
            in_time = self.steps_in(max((self._seconds - self.elapsed) / 2, _LEAST_SLICE_SECONDS))
            calls = min(calls, max(min(in_time, _MOST_GROWTH * self._progress.steps), episodes_each))
        return max(0, int(min(wanted, calls / episodes_each)))

    def affords(self, episodes: int) -> bool:
        in_time = self.steps_in(self._seconds - self.elapsed) if self._progress.steps else math.inf
        return episodes <= min(self._steps - self._reserved - self._progress.steps, in_time)

    def charge_extra(self, steps: int) -> None:
        self._progress.steps += steps

    def charge_choosing(self, steps: int, seconds: float) -> None:
        self.charge_extra(steps)

    charge_testing = charge_extra

    def closing_episodes(self) -> float:
        return max(0, min(self._steps - self._progress.steps, max(self.steps_in(self.closing_seconds), 2)))
