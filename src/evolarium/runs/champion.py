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
_CHOOSING_SHARE = 0.75  # of what validations may take
_LEAST_HEAT = 4
_CANDIDATES, _CANDIDATE_GENES = 1000, 10_000_000


class Champions:
    """The leader is the best validated under the final rules. The hall of fame holds past champions, oldest first."""

    def __init__(self, config: Config, progress: Progress, first: Array) -> None:
        self._progress, self._room = progress, config.scoring.hall_of_fame * (config.agents > 1)
        self.leader, self.hall = first, first[None][:0]

    def offer(self, genome: Array, merit: Merit) -> None:
        if self._progress.leader_merit is None or merit > self._progress.leader_merit:
            self._progress.leader_merit, self.leader, self._progress.exploring = merit, genome, False

    def admit_to_the_hall(self, genome: Array) -> None:
        if self._room:
            self.hall = np.vstack([self.hall, genome])[-self._room :]


class Outcome(NamedTuple):
    champion: Array
    report: Evaluation


class Allowance(NamedTuple):
    """How many episodes a knock-out may give each finalist, and play in all."""

    final_episodes: int
    episodes: float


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
            steps = min(_steps_to_choose(progress, scoring.validation_share, budget), in_time / 2, STEP_BUDGET)
            allowance = Allowance(
                scoring.test_episodes, min(steps / _episode_steps(validator, progress, champion), episodes - tests)
            )
            champion = knock_out(validator, np.array([*leader, *hall[::-1], *bests]), opponents, allowance)
    with _until(began + seconds, matchmaker, budget):
        report = validator.test(champion, matchmaker.config.seed, tests, STEP_BUDGET, hurried=seconds < math.inf)
    budget.charge_extra(validator.steps)
    return Outcome(champion, report)


def knock_out(validator: Validator, candidates: Array, opponents: Array, allowance: Allowance) -> Array:
    """The winner on the validation seeds, under the final rules. Where agents compete, they meet the `opponents`.

    The first candidate has a bye to the final. As many others enter the heats as half of the allowance permits, and if
    those are not all, they are drawn mostly from the front.
    """
    finalists = int(np.clip(math.sqrt(allowance.episodes) / 8, 1, _FINALISTS))
    episodes, left = int(np.clip(math.sqrt(allowance.episodes) / 4, _LEAST_HEAT, _FIRST_HEAT)), allowance.episodes
    favourite, field = candidates[:1], candidates[1:]
    if (entrants := max(finalists, int(left / (4 * episodes)))) < len(field):
        field = field[
            np.arange(entrants) + ((len(field) - entrants) * (np.arange(entrants) / entrants) ** 3).astype(int)
        ]
    while len(field) > finalists and episodes < allowance.final_episodes and 2 * episodes * len(field) <= left:
        merits, left = validator.compare(field, episodes, math.inf, opponents), left - episodes * len(field)
        ranked = sorted(range(len(field)), key=merits.__getitem__, reverse=True)
        field, episodes = field[ranked[: max(finalists, len(field) // 6)]], 3 * episodes
    field = np.concatenate([favourite, field])
    episodes = int(min(allowance.final_episodes, left / len(field)))
    if not episodes or len(field) == 1:
        return field[0]
    merits = validator.compare(field, episodes, math.inf, opponents)
    return field[merits.index(max(merits))]


def _steps_to_choose(progress: Progress, validation_share: float, budget: Budget) -> float:
    """A fitness function has calls set aside for this."""
    share = min((1 + _CHOOSING_SHARE) * validation_share, 0.5)
    return math.inf if budget.counts_calls else max(share * progress.steps - progress.validation_steps, 0)


def _episode_steps(validator: Validator, progress: Progress, genome: Array) -> float:
    """Unless a validation has shown it, one episode does, since the rules in training may have been easier."""
    if progress.validated_episode_steps or validator.config.world.unit != "steps":
        return max(progress.steps_to_validate, 1)
    validator.compare(genome[None], 1, math.inf)
    return max(progress.episode_steps, validator.episode_steps, 1)


def _until(deadline: float, matchmaker: Matchmaker, budget: Budget) -> AbstractContextManager[None]:
    def check_the_clock() -> None:
        if time.perf_counter() >= deadline and not budget.counts_calls:
            raise OutOfTime

    return matchmaker.engine.watched_by(check_the_clock)
