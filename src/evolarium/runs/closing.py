"""The one way to finish a run: choose its champion and any front, and test them."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array
from evolarium.jit.random import Purpose
from evolarium.runs.budget import Budget, OutOfTime
from evolarium.runs.front import Members, candidates
from evolarium.runs.halving import Allowance, successive_halving
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.state import RunState, Snapshot, scores_in
from evolarium.runs.statistics import Evaluation
from evolarium.runs.validation import STEP_BUDGET, Validator
from evolarium.search.nsga.sorting import as_points

_FRONT_SHARE = 0.03  # of the run's steps, to choose a front and again to test it
_LEAST_FRONT_STEPS = 1e6
_MOST_CANDIDATES = 1000
_MOST_CANDIDATE_GENES = 10_000_000


class Outcome(NamedTuple):
    champion: Array
    report: Evaluation
    front: Members | None = None


def candidate_count(genes: int) -> int:
    """How many of the latest generations' bests may be candidates for champion."""
    return min(_MOST_CANDIDATES, 1 + _MOST_CANDIDATE_GENES // genes)


def finish(
    matchmaker: Matchmaker, snapshot: Snapshot, latest_bests: Callable[[], Sequence[Array]], budget: Budget
) -> Outcome:
    """Nothing that evolves depends on this, except that the budget is charged for a fitness function's calls."""
    config = matchmaker.config
    front = None
    if config.trade_offs:
        front = candidates(snapshot, config)
        front = front.undominated() if matchmaker.exact else _tested_front(matchmaker, front, snapshot.state, budget)
    if matchmaker.exact and snapshot.leader_merit and not config.brain:  # a function's merit holds all of its scores
        known = {name: np.array([value]) for name, value in scores_in(snapshot.leader_merit, config).items()}
        return Outcome(snapshot.arrays["leader"], Validator(matchmaker).report(known), front)
    return Outcome(*_tested_champion(matchmaker, snapshot, latest_bests, budget), front)


def _tested_front(matchmaker: Matchmaker, members: Members, state: RunState, budget: Budget) -> Members:
    """Its members are chosen on the validation seeds, and scored on the test seeds."""
    config = matchmaker.config
    validator = Validator(matchmaker, rechecks=state.rechecks)
    episodes = budget.closing_episodes() / 3  # for choosing, for testing, and for the champion
    share = max(_FRONT_SHARE * state.progress.steps, _LEAST_FRONT_STEPS)
    steps = min(STEP_BUDGET, budget.steps_in(budget.closing_seconds / 4), share)

    def scored(members: Members, purpose: Purpose, most_episodes: int) -> Members:
        if not len(members.genomes) or not (each := int(min(most_episodes, episodes / len(members.genomes)))):
            return members
        means = validator.means(members.genomes, each, steps, purpose)
        return Members(members.genomes, as_points(means, config.trade_offs))

    began = time.perf_counter()
    members = members.take(np.arange(int(min(len(members.genomes), max(episodes, 1)))))  # each needs an episode
    members = scored(members, Purpose.VALIDATION, config.scoring.validation_episodes).undominated()
    budget.charge_choosing(validator.take_steps(), time.perf_counter() - began)
    members = scored(members, Purpose.TEST, config.scoring.test_episodes)
    budget.charge_testing(validator.take_steps())
    return members.take(np.lexsort(members.points.T[::-1]))


def _tested_champion(
    matchmaker: Matchmaker, snapshot: Snapshot, latest_bests: Callable[[], Sequence[Array]], budget: Budget
) -> tuple[Array, Evaluation]:
    """Choosing gets the first half of the closing time. If that runs out, the champion is the best so far."""
    latest = snapshot.arrays["latest"]
    champion = snapshot.arrays["leader"] if snapshot.leader_merit else latest
    validator = Validator(matchmaker, rechecks=snapshot.state.rechecks)
    episodes = budget.closing_episodes()
    tests = int(min(matchmaker.config.scoring.test_episodes, np.ceil(episodes / 2)))
    seconds = budget.closing_seconds
    began = time.perf_counter()
    with suppress(OutOfTime), matchmaker.engine.watched_by(partial(budget.give_up_at, began + seconds / 2)):
        relation = matchmaker.relation_among([champion, latest])
        snapshot.progress.relation = str(relation or "")
        validator = Validator(matchmaker, matchmaker.seating_for(relation), snapshot.state.rechecks)
        if matchmaker.training.exact and validator.seating.exact:
            if not np.array_equal(champion, latest):
                champion = max([champion, latest], key=validator.validate)
        elif bests := latest_bests():
            champion = _best_candidate(validator, snapshot, bests, budget, most_steps=episodes - tests)
    budget.charge_choosing(validator.take_steps(), time.perf_counter() - began)
    with matchmaker.engine.watched_by(partial(budget.give_up_at, began + seconds)):
        report = validator.test(champion, matchmaker.config.seed, tests, STEP_BUDGET, hurried=seconds < math.inf)
    budget.charge_testing(validator.take_steps())
    return champion, report


def _best_candidate(
    validator: Validator, snapshot: Snapshot, bests: Sequence[Array], budget: Budget, most_steps: float
) -> Array:
    """Among the leader, the hall of fame and the latest generations' bests."""
    state, arrays = snapshot
    hall = arrays["hall"]
    leader = [arrays["leader"]] if snapshot.leader_merit else []
    opponents = np.array([*hall, *bests[: max(0, validator.config.scoring.hall_of_fame - len(hall))]])
    in_time = budget.steps_in(budget.closing_seconds / 4)  # half of its time, since the pace is only an estimate
    steps = min(budget.steps_to_choose(state.validations.validation_steps), in_time, STEP_BUDGET, most_steps)
    episode_steps = max(state.longest_episode_steps, 1)
    allowance = Allowance(budget.episodes_for_a_finalist(episode_steps), steps, episode_steps)
    return successive_halving(validator, np.array([*leader, *hall[::-1], *bests]), opponents, allowance)
