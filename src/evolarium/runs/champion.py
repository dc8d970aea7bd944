"""The best genomes so far, and the one way to finish a run: choose its champion, and test it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.budget import Budget, OutOfTime
from evolarium.runs.config.model import Config
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.state import Merit, Progress, Snapshot
from evolarium.runs.statistics import Evaluation
from evolarium.runs.validation import STEP_BUDGET, Validator

_FIRST_HEAT, _FINALISTS = 16, 8
_HEATS_SHARE = 0.1  # of the run's steps
_FINAL_TO_HEATS, _LEAST_FOR_A_FINAL = 5, 1_000_000  # a ratio of steps, and steps
_CANDIDATES, _CANDIDATE_GENES = 1000, 10_000_000


class Champions:
    """The leader is the best validated under the final rules. The hall of fame holds past champions, oldest first."""

    def __init__(self, config: Config, progress: Progress, first: Array) -> None:
        self._progress, self._room = progress, config.scoring.hall_of_fame * (config.agents > 1)
        self.leader, self.hall = first, first[None][:0]

    def offer(self, genome: Array, merit: Merit) -> None:
        if self._progress.leader_merit is None or merit > self._progress.leader_merit:
            self._progress.leader_merit, self.leader = merit, genome

    def admit_to_the_hall(self, genome: Array) -> None:
        if self._room:
            self.hall = np.vstack([self.hall, genome])[-self._room :]


class Outcome(NamedTuple):
    champion: Array
    report: Evaluation


def candidate_count(genes: int) -> int:
    """How many of the latest generations' bests may enter the closing knock-out."""
    return min(_CANDIDATES, 1 + _CANDIDATE_GENES // genes)


def finish(
    matchmaker: Matchmaker, snapshot: Snapshot, latest_bests: Callable[[], Sequence[Array]], budget: Budget
) -> Outcome:
    """Nothing that evolves depends on this, except that the budget is charged for a fitness function's calls."""
    (progress, arrays), scoring, validator = snapshot, matchmaker.config.scoring, Validator(matchmaker)
    leader = [arrays["leader"]] if progress.leader_merit else []
    if budget.counts_calls and matchmaker.exact and progress.leader_merit:  # its score is known
        return Outcome(leader[0], validator.report({"fitness": np.array([validator.signed(progress.leader_merit[0])])}))
    champion, episodes = [*leader, arrays["latest"]][0], budget.closing_episodes()
    tests, seconds = int(min(scoring.test_episodes, np.ceil(episodes / 2))), budget.closing_seconds
    with suppress(OutOfTime), _within(seconds / 2, matchmaker, budget):
        if validator.seating.exact and matchmaker.training.exact:
            champion = max([*leader, arrays["latest"]], key=validator.validate)
        elif bests := latest_bests():
            hall, candidates = arrays["hall"], np.array([*leader, *arrays["hall"][::-1], *bests])
            opponents = np.array([*hall, *bests[: max(0, scoring.hall_of_fame - len(hall))]])
            steps = _HEATS_SHARE * progress.steps
            champion = knock_out(validator, candidates, opponents, steps, scoring.test_episodes, episodes - tests)
    with _within(seconds / 2, matchmaker, budget):
        report = validator.test(champion, matchmaker.config.seed, tests, STEP_BUDGET, hurried=seconds < math.inf)
    progress.steps += validator.steps * budget.counts_calls
    return Outcome(champion, report)


def knock_out(
    validator: Validator, candidates: Array, opponents: Array, steps: float, final: int, most: float = math.inf
) -> Array:
    """The winner on the validation seeds, under the final rules. Where agents compete, they meet the `opponents`.

    As many candidates enter the heats as `steps` allows, and the first has a bye to the `final` episodes. `most` is
    a hard limit on the episodes in all, for a fitness function.
    """
    episodes, began = min(_FIRST_HEAT, final), validator.steps
    if most == math.inf:
        validator.compare(candidates[:1], 2, math.inf)
    steps_each = max((validator.steps - began) / 2, 1)
    entrants = max(1, int(min(steps, most / 2) / (3 * episodes * steps_each)))
    favourite, field = candidates[:1], candidates[1 : 1 + entrants]
    while episodes < final and len(field) > _FINALISTS:
        merits = validator.compare(field, episodes, math.inf, opponents)
        ranked = sorted(range(len(field)), key=merits.__getitem__, reverse=True)
        field, episodes = field[ranked[: max(_FINALISTS, len(field) // 4)]], 4 * episodes
    field = np.concatenate([favourite, field])
    final = int(min(final, (most - (validator.steps - began)) / len(field)))
    if not final or len(field) == 1:
        return field[0]
    affordable = min(max(_FINAL_TO_HEATS * steps, _LEAST_FOR_A_FINAL), STEP_BUDGET)
    merits = validator.compare(field, final, affordable, opponents)
    return field[merits.index(max(merits))]


@contextmanager
def _within(seconds: float, matchmaker: Matchmaker, budget: Budget) -> Iterator[None]:
    deadline = math.inf if budget.counts_calls else time.perf_counter() + seconds

    def check_the_clock() -> None:
        if time.perf_counter() >= deadline:
            raise OutOfTime

    with matchmaker.engine.watched_by(check_the_clock):
        yield
