"""The best genomes so far, and the one way to finish a run: choose its champion, and test it."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array
from evolarium.jit.random import Purpose
from evolarium.runs.budget import Budget, OutOfTime
from evolarium.runs.config.model import Config
from evolarium.runs.front import Members, survivors
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.state import Merit, Progress, Snapshot, scores_in
from evolarium.runs.statistics import Evaluation
from evolarium.runs.validation import STEP_BUDGET, Validator
from evolarium.search.nsga.sorting import as_points

_FIRST_HEAT, _FINALISTS = 16, 8
_FINAL_STEPS = 5000  # that a finalist may always play: a hundred hands of cards would only find the luckiest
_CHOOSING_SHARE = 0.65  # of what validations may take
_FRONT_SHARE = 0.03  # of the steps, to choose a front and again to test it
_WORTH_A_PROBE = 4  # episodes
_CANDIDATES, _CANDIDATE_GENES = 1000, 10_000_000


class Champions:
    """The leader is the best validated under the final rules. The hall of fame holds past champions, oldest first."""

    def __init__(self, config: Config, progress: Progress, first: Array) -> None:
        self._progress, self._room = progress, config.scoring.hall_of_fame * (config.agents > 1)
        self.leader, self.hall = first, first[None][:0]

    def offer(self, genome: Array, merit: Merit) -> None:
        progress = self._progress
        if progress.leader_merit is None or merit > progress.leader_merit:
            progress.leader_merit, progress.leader_attempt, self.leader = merit, progress.restarts, genome

    def admit_to_the_hall(self, genome: Array) -> None:
        if self._room:
            self.hall = np.vstack([self.hall, genome])[-self._room :]


class Outcome(NamedTuple):
    champion: Array
    report: Evaluation
    front: Members | None = None


class Allowance(NamedTuple):
    """How many episodes a knock-out may give each finalist, the steps that it may take in all, and those of one."""

    final_episodes: int
    steps: float
    episode_steps: float


def candidate_count(genes: int) -> int:
    """How many of the latest generations' bests may enter the closing knock-out."""
    return min(_CANDIDATES, 1 + _CANDIDATE_GENES // genes)


def finish(
    matchmaker: Matchmaker, snapshot: Snapshot, latest_bests: Callable[[], Sequence[Array]], budget: Budget
) -> Outcome:
    """Nothing that evolves depends on this, except that the budget is charged for a fitness function's calls."""
    if not matchmaker.config.trade_offs:
        return _champion(matchmaker, snapshot, latest_bests, budget)
    front = survivors(snapshot, matchmaker.config)
    front = front.undominated() if matchmaker.exact else _tested_front(matchmaker, front, snapshot.progress, budget)
    return _champion(matchmaker, snapshot, latest_bests, budget)._replace(front=front)


def _tested_front(matchmaker: Matchmaker, members: Members, progress: Progress, budget: Budget) -> Members:
    """Its members are chosen on the validation seeds, and scored on the test seeds."""
    config, validator = matchmaker.config, Validator(matchmaker, progress=progress)
    episodes = budget.closing_episodes() / 3  # the champion needs some too
    steps = min(STEP_BUDGET, budget.steps_in(budget.closing_seconds / 4), max(_FRONT_SHARE * progress.steps, 1e6))
    members = members.take(np.arange(len(members.genomes))[: max(1, int(min(episodes, len(members.genomes))))])
    for purpose, most in (
        (Purpose.VALIDATION, config.scoring.validation_episodes),
        (Purpose.TEST, config.scoring.test_episodes),
    ):
        began, validator.steps = time.perf_counter(), 0
        if len(members.genomes) and (each := int(min(most, episodes / len(members.genomes)))):
            points = as_points(validator.means(members.genomes, each, steps, purpose), config.trade_offs)
            members = Members(members.genomes, points)
        if purpose is Purpose.VALIDATION:
            members = members.undominated()
            budget.charge_choosing(validator.steps, time.perf_counter() - began)
    budget.charge_testing(validator.steps)
    return members.take(np.lexsort(members.points.T[::-1]))


def _champion(
    matchmaker: Matchmaker, snapshot: Snapshot, latest_bests: Callable[[], Sequence[Array]], budget: Budget
) -> Outcome:
    progress, arrays = snapshot
    scoring = matchmaker.config.scoring
    validator = Validator(matchmaker, progress=progress)
    leader = [arrays["leader"]] if progress.leader_merit else []
    latest = arrays["latest"]
    if budget.counts_calls and matchmaker.exact and progress.leader_merit:  # its score is known
        values = scores_in(progress.leader_merit, matchmaker.config)
        return Outcome(leader[0], validator.report({name: np.array([value]) for name, value in values.items()}))
    champion = leader[0] if leader else latest
    episodes = budget.closing_episodes()
    tests = int(min(scoring.test_episodes, np.ceil(episodes / 2)))
    seconds = budget.closing_seconds
    began = time.perf_counter()
    with suppress(OutOfTime), _until(began + seconds / 2, matchmaker, budget):
        relation = matchmaker.relation_among([champion, latest])
        progress.relation = str(relation or "")
        validator = Validator(matchmaker, matchmaker.seating_for(relation), progress)
        if matchmaker.training.exact and validator.seating.exact:
            if not np.array_equal(champion, latest):
                champion = max([champion, latest], key=validator.validate)
        elif bests := latest_bests():
            hall, in_time = arrays["hall"], budget.steps_in(seconds / 2)
            opponents = np.array([*hall, *bests[: max(0, scoring.hall_of_fame - len(hall))]])
            steps = min(_steps_to_choose(progress, scoring.validation_share, budget), in_time / 2, STEP_BUDGET)
            steps = min(steps, episodes - tests)
            each = max(progress.longest_episode_steps, 1)
            cheap = 0 if budget.counts_calls else int(_FINAL_STEPS / each)
            allowance = Allowance(max(scoring.test_episodes, cheap), steps, each)
            champion = knock_out(validator, np.array([*leader, *hall[::-1], *bests]), opponents, allowance)
    budget.charge_choosing(validator.steps, time.perf_counter() - began)
    validator.steps = 0
    with _until(began + seconds, matchmaker, budget):
        report = validator.test(champion, matchmaker.config.seed, tests, STEP_BUDGET, hurried=seconds < math.inf)
    budget.charge_testing(validator.steps)
    return Outcome(champion, report)


def knock_out(validator: Validator, candidates: Array, opponents: Array, allowance: Allowance) -> Array:
    """The winner on the validation seeds, under the final rules. Where agents compete, they meet the `opponents`.

    The first candidate has a bye to the final. As many others enter the heats as half of the allowance permits.
    """
    most, end, each = allowance.final_episodes, validator.steps + allowance.steps, allowance.episode_steps
    if each > 1 and allowance.steps >= _WORTH_A_PROBE * each:  # the rules in training may have been easier
        validator.compare(candidates[:1], 1, math.inf, opponents)
        each = max(each, validator.episode_steps)
    affordable = max(end - validator.steps, 0) / each
    finalists = int(np.clip(math.sqrt(affordable) / 4, 1, _FINALISTS))
    episodes = int(np.clip(math.sqrt(affordable) / 4, 1, _FIRST_HEAT))
    field = _thinned(candidates[1:], max(finalists, int(affordable / (4 * episodes))))
    while len(field) > finalists and episodes < most and 2 * episodes * len(field) <= affordable:
        merits = validator.compare(field, episodes, math.inf, opponents)
        ranked = sorted(range(len(field)), key=merits.__getitem__, reverse=True)
        field, episodes = field[ranked[: max(finalists, len(field) // 6)]], 3 * episodes
        affordable = (end - validator.steps) / max(each, validator.episode_steps)
    field = np.concatenate([candidates[:1], field])
    episodes = int(min(most, affordable / len(field)))
    if episodes < 1 or len(field) == 1:
        return field[0]
    merits = validator.compare(field, episodes, end - validator.steps, opponents)
    return field[merits.index(max(merits))]


def _thinned(genomes: Array, count: int) -> Array:
    """At most so many, which lie further apart towards the back."""
    places = np.arange(min(count, len(genomes)))
    return genomes[places + ((len(genomes) - len(places)) * (places / count) ** 3).astype(int)]


def _steps_to_choose(progress: Progress, validation_share: float, budget: Budget) -> float:
    """A fitness function has calls set aside for this."""
    share = min((1 + _CHOOSING_SHARE) * validation_share, 0.5)
    return math.inf if budget.counts_calls else max(share * progress.steps - progress.validation_steps, 0)


def _until(deadline: float, matchmaker: Matchmaker, budget: Budget) -> AbstractContextManager[None]:
    def check_the_clock() -> None:
        if time.perf_counter() >= deadline and not budget.counts_calls:
            raise OutOfTime

    return matchmaker.engine.watched_by(check_the_clock)
