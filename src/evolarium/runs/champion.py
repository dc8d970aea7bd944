"""The best genomes so far, and the one way to finish a run: choose its champion, and test it."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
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
_HEATS_SHARE, _FINAL_SHARE = 0.1, 0.5  # of the run's steps
_LEAST_FOR_A_FINAL = 1_000_000  # steps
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


class Allowance(NamedTuple):
    """What a knock-out may spend. Steps are aims, while `calls` of a fitness function are a hard limit."""

    final_episodes: int
    heat_steps: float = STEP_BUDGET
    final_steps: float = STEP_BUDGET
    calls: float = math.inf


def candidate_count(genes: int) -> int:
    """How many of the latest generations' bests may enter the closing knock-out."""
    return min(_CANDIDATES, 1 + _CANDIDATE_GENES // genes)


def finish(
    matchmaker: Matchmaker, snapshot: Snapshot, latest_bests: Callable[[], Sequence[Array]], budget: Budget
) -> Outcome:
    """Nothing that evolves depends on this, except that the budget is charged for a fitness function's calls."""
    (progress, arrays), scoring, validator = snapshot, matchmaker.config.scoring, Validator(matchmaker)
    leader, latest = [arrays["leader"]] if progress.leader_merit else [], arrays["latest"]
    if budget.counts_calls and matchmaker.exact and progress.leader_merit:  # its score is known
        return Outcome(leader[0], validator.report({"fitness": np.array([validator.signed(progress.leader_merit[0])])}))
    champion, episodes, began = [*leader, latest][0], budget.closing_episodes(), time.perf_counter()
    tests, seconds = int(min(scoring.test_episodes, np.ceil(episodes / 2))), budget.closing_seconds
    with suppress(OutOfTime), _until(began + seconds / 2, matchmaker, budget):
        validator = Validator(matchmaker, matchmaker.testing_for([champion, latest]))
        if matchmaker.training.exact and validator.seating.exact:
            if not np.array_equal(champion, latest):
                champion = max([champion, latest], key=validator.validate)
        elif bests := latest_bests():
            hall, in_time = arrays["hall"], budget.steps_in(seconds / 2)
            opponents = np.array([*hall, *bests[: max(0, scoring.hall_of_fame - len(hall))]])
            heats = min(_HEATS_SHARE * progress.steps, in_time / 4)
            final = min(max(_FINAL_SHARE * progress.steps, _LEAST_FOR_A_FINAL), in_time / 2, STEP_BUDGET)
            allowance = Allowance(scoring.test_episodes, heats, final, episodes - tests)
            champion = knock_out(validator, np.array([*leader, *hall[::-1], *bests]), opponents, allowance)
    with _until(began + seconds, matchmaker, budget):
        report = validator.test(champion, matchmaker.config.seed, tests, STEP_BUDGET, hurried=seconds < math.inf)
    budget.charge_extra(validator.steps)
    return Outcome(champion, report)


def knock_out(validator: Validator, candidates: Array, opponents: Array, allowance: Allowance) -> Array:
    """The winner on the validation seeds, under the final rules. Where agents compete, they meet the `opponents`.

    As many candidates enter the heats as the allowance permits, and the first has a bye to the final.
    """
    episodes, began = min(_FIRST_HEAT, allowance.final_episodes), validator.steps
    if allowance.calls == math.inf:
        validator.compare(candidates[:1], 2, math.inf)  # to learn how long an episode is
    steps_each = max((validator.steps - began) / 2, 1)
    entrants = max(1, int(min(allowance.heat_steps, allowance.calls / 2) / (3 * episodes * steps_each)))
    favourite, field = candidates[:1], candidates[1 : 1 + entrants]
    while episodes < allowance.final_episodes and len(field) > _FINALISTS:
        merits = validator.compare(field, episodes, math.inf, opponents)
        ranked = sorted(range(len(field)), key=merits.__getitem__, reverse=True)
        field, episodes = field[ranked[: max(_FINALISTS, len(field) // 4)]], 4 * episodes
    field = np.concatenate([favourite, field])
    episodes = int(min(allowance.final_episodes, (allowance.calls - (validator.steps - began)) / len(field)))
    if not episodes or len(field) == 1:
        return field[0]
    merits = validator.compare(field, episodes, allowance.final_steps, opponents)
    return field[merits.index(max(merits))]


def _until(deadline: float, matchmaker: Matchmaker, budget: Budget) -> AbstractContextManager[None]:
    def check_the_clock() -> None:
        if time.perf_counter() >= deadline and not budget.counts_calls:
            raise OutOfTime

    return matchmaker.engine.watched_by(check_the_clock)
