"""A run's limits, and what is left of them."""

import math
import time
from collections.abc import Callable

from evolarium.runs.config.model import Config
from evolarium.runs.state import Progress
from evolarium.worlds.user.function import Function

_FIRST_GENERATION_GRACE = 1.0  # seconds past the limit
_CLOSING_TIME_SHARE = 0.25  # of the limit on seconds
_LEAST_CLOSING_SECONDS = 3.0
_CHOOSING_SHARE = 0.65  # of what validations may take
_MOST_SHARE_WITH_CHOOSING = 0.5  # of the steps, for both together
_FINALIST_STEPS = 5000  # that a finalist may always play: a hundred hands of cards would only find the luckiest

_CHOOSING_SHARE_OF_CALLS = 0.1
_MOST_RESERVED_SHARE = 0.2  # of the calls, for choosing and testing together
_LEAST_SLICE_SECONDS = 0.05
_MOST_GROWTH = 3  # a slice of a generation has at most so many times the calls that have been timed


class OutOfTime(BaseException):
    """Gives up the episodes being played. Nothing that reports a user's errors may catch it."""


class Budget:
    """For episodes, whose length is not known beforehand.

    The generation that passes `stop.steps` is finished, and the one that passes `stop.seconds` is dropped.
    """

    def __init__(self, config: Config, progress: Progress) -> None:
        self._progress = progress
        self._scoring = config.scoring
        self._generations = config.stop.generations or math.inf
        self._steps = config.stop.steps or math.inf
        self._seconds = config.stop.seconds or math.inf
        self.start_the_clock()

    @staticmethod
    def of(config: Config, progress: Progress) -> "Budget":
        if isinstance(config.world, Function):
            return CallBudget(config, progress, config.world)
        return Budget(config, progress)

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
        shares = {
            "generations": self._progress.generations / self._generations,
            "steps": self._progress.steps / self._steps,
            "seconds": self.elapsed / self._seconds,
        }
        return max(shares, key=shares.__getitem__)

    def steps_in(self, seconds: float) -> float:
        """At the run's pace so far."""
        return seconds * max(self._progress.steps, 1) / max(self._progress.seconds, 1e-9)

    def check_the_clock(self) -> None:
        grace = 0 if self._progress.generations else _FIRST_GENERATION_GRACE
        self.give_up_at(self._began + self._seconds + grace)

    def give_up_at(self, deadline: float) -> None:
        """Raises `OutOfTime` once `time.perf_counter` has reached the deadline."""
        if time.perf_counter() >= deadline:
            raise OutOfTime

    def affordable(self, wanted: int, episodes_each: int) -> int:
        """How many of the `wanted` genomes may be scored next."""
        return wanted

    def affords(self, episodes: int) -> bool:
        return True

    def steps_to_validate(self, spent: int, slack: float = 1.0) -> float:
        """What is left of the validations' share of the run, if that share were `slack` times as large."""
        share = slack * self._scoring.validation_share
        return (share * self._progress.steps - spent) / (1 - share) if share < 1 else math.inf

    # The closing work: choosing the champion, and testing it.

    @property
    def closing_seconds(self) -> float:
        return max(_CLOSING_TIME_SHARE * self._seconds, _LEAST_CLOSING_SECONDS)

    def closing_episodes(self) -> float:
        return math.inf

    def steps_to_choose(self, spent_on_validations: int) -> float:
        share = min((1 + _CHOOSING_SHARE) * self._scoring.validation_share, _MOST_SHARE_WITH_CHOOSING)
        return max(share * self._progress.steps - spent_on_validations, 0)

    def episodes_for_a_finalist(self, episode_steps: float) -> int:
        return max(self._scoring.test_episodes, int(_FINALIST_STEPS / episode_steps))

    def repeats_the_closing(self) -> bool:
        """Whether a finished run that is resumed, and evolves no further, should choose and test its champion again."""
        return False

    def charge_choosing(self, steps: int, seconds: float) -> None:
        self._progress.choosing_steps += steps
        self._progress.choosing_seconds += seconds

    def charge_testing(self, steps: int) -> None:
        self._progress.test_steps += steps


class CallBudget(Budget):
    """For a fitness function, each call of which may be dear: none is made past the limit, and none is thrown away.

    So a generation may be scored a few genomes at a time. A noisy function keeps some calls for the closing work.
    """

    def __init__(self, config: Config, progress: Progress, function: Function) -> None:
        super().__init__(config, progress)
        self._divisible = not function.batch
        self.planned: Callable[[], int] = lambda: 0
        """Gives the calls that are queued, which nothing else may spend."""
        self._reserved = 0
        if (calls := config.stop.steps) and function.noisy:
            wanted = min(config.scoring.test_episodes + _CHOOSING_SHARE_OF_CALLS * calls, _MOST_RESERVED_SHARE * calls)
            self._reserved = min(math.ceil(wanted), calls - 1)

    def check_the_clock(self) -> None:
        """A time limit is kept by scoring fewer genomes at once."""

    def give_up_at(self, deadline: float) -> None:
        """A call that has begun is always finished."""

    def calls_left(self) -> float:
        return max(self._steps - self._reserved - self._progress.steps, 0)

    def affordable(self, wanted: int, episodes_each: int) -> int:
        calls = self.calls_left()
        if self._divisible and self._seconds < math.inf:  # half of the time left, since the pace is only an estimate
            in_time = self.steps_in(max((self._seconds - self.elapsed) / 2, _LEAST_SLICE_SECONDS))
            calls = min(calls, max(min(in_time, _MOST_GROWTH * self._progress.steps), episodes_each))
        return max(0, int(min(wanted, calls / episodes_each)))

    def affords(self, episodes: int) -> bool:
        in_time = self.steps_in(self._seconds - self.elapsed) if self._progress.steps else math.inf
        return episodes <= min(self.calls_left() - self.planned(), in_time)

    def closing_episodes(self) -> float:
        calls = self._steps - self._progress.steps - self.planned()
        return max(0, min(calls, max(self.steps_in(self.closing_seconds), 2)))

    def steps_to_choose(self, spent_on_validations: int) -> float:
        """Calls have been set aside for this, and `closing_episodes` limits them."""
        return math.inf

    def episodes_for_a_finalist(self, episode_steps: float) -> int:
        return self._scoring.test_episodes

    def repeats_the_closing(self) -> bool:
        """A noisy function may read data that has changed, so it does if the calls can be spared."""
        return self.affords(self._scoring.test_episodes)

    def charge_choosing(self, steps: int, seconds: float) -> None:
        self._progress.steps += steps

    def charge_testing(self, steps: int) -> None:
        self._progress.steps += steps
