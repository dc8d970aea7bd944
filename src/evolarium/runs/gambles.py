"""Tells gamblers, which often have no score, from genomes that always have one.

A fitness may also be NaN by sheer luck, as when a simulator crashes now and then. No genome is blamed for that.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from evolarium.core.scores import Scores, moments
from evolarium.core.types import Array
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.budget import Budget
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.state import Progress, RecheckState
from evolarium.search.base import ranking

# Shares of episodes without a score:
_RARELY = 0.05
_OFTEN = 0.3
_BEYOND_CHANCE = 4  # standard deviations
_COMPARED = 4  # genomes on each side
_EPISODES = (64, 32, 16, 8, 4)  # for each of them: the most that can be afforded
_MOST_CALLS = 0.15  # of those that a fitness function has left
_EXPECTED_FAILURES = 2  # of a gambler in a recheck
_WATCH = 16  # generations for which rechecks go on after a failure
_FIRST_WAIT = 48  # generations, from one fruitless look for gamblers to the next
_WAIT_GROWTH = 3
_FIRST_TRIAL = 100  # under the key of a survey, which plays only the first few


def unscored_count(scores: Scores) -> int:
    """From scores by genome."""
    objectives = scores.values[:, : len(scores.columns.objectives)]
    any_nan = math.isnan(objectives.flat[objectives.argmax()])  # several times quicker than a count
    return int(scores.unscored.sum()) if any_nan else 0


def tolerated_share(state: RecheckState) -> float:
    """How many of a validation's episodes may have no score. Until there have been gamblers, that may well be luck."""
    return _RARELY if state.recheck_episodes else _OFTEN


def unreliable(failures: Array, episodes: int, state: RecheckState) -> Array:
    """Which genomes had no score more often than another, in so many episodes each."""
    to_blame = bool(state.recheck_episodes) or _differ_beyond_chance(failures, episodes)
    return (failures > failures.min() + _RARELY * episodes) & to_blame


def _differ_beyond_chance(failures: Array, episodes: int) -> bool:
    """Pearson's test of whether all fail equally often."""
    share = failures.mean() / episodes
    freedom = len(failures) - 1
    by_chance = episodes * share * (1 - share)
    return bool(len(failures) * failures.var() > by_chance * (freedom + _BEYOND_CHANCE * math.sqrt(2 * freedom)))


class Rechecks:
    """In a single episode a lucky gambler looks best of all. So where some genomes have no score, others play more."""

    def __init__(self, matchmaker: Matchmaker, state: RecheckState, progress: Progress, budget: Budget) -> None:
        self._matchmaker = matchmaker
        self._state = state
        self._progress = progress
        self._budget = budget

    def _is_due(self, scores: Scores) -> bool:
        generation = self._progress.generations
        if self._state.recheck_episodes:
            return generation < self._state.recheck_until or unscored_count(scores) > 0
        may_look = generation >= self._state.next_look and not self._matchmaker.training.exact
        return may_look and unscored_count(scores) > 0

    def take_away_lucky_scores(self, genomes: Array, scores: Scores, stage: int) -> None:
        """Of a whole generation, if a recheck is due. The steps that this takes are added to those of `scores`."""
        if not self._is_due(scores):
            return
        play = partial(self._play, stage=stage, charged=scores)
        genomes = np.asarray(genomes)
        unscored = scores.unscored
        order = ranking(scores.fitness)
        rows = order[~unscored[order]]
        if not len(rows):
            return
        episodes = self._state.recheck_episodes or self._look_for_gamblers(genomes[unscored], genomes[rows[::-1]], play)
        if not episodes or not self._budget.affords(episodes * (len(rows) + _COMPARED)):
            return
        fittest_gamble = play(genomes[rows[:_COMPARED]], episodes).unscored.any()
        if fittest_gamble:
            failures = play(genomes[rows], episodes).unscored.sum(axis=1)
            scores.take_away(rows[failures > failures.min()])
        self._state.recheck_episodes = episodes
        if fittest_gamble or unscored.any():
            self._state.recheck_until = self._progress.generations + _WATCH

    def _look_for_gamblers(self, suspects: Array, least_fit: Array, play: Callable[[Array, int], Scores]) -> int:
        """How many episodes will expose one, if the suspects fail more often than others and otherwise beat them."""
        count = min(_COMPARED, len(suspects), len(least_fit))
        affordable = (each for each in _EPISODES if self._budget.affords(int(2 * count * each / _MOST_CALLS)))
        if not (episodes := next(affordable, 0)):
            return 0
        played = count * episodes
        theirs = play(suspects[:count], episodes)
        failures = int(theirs.unscored.sum())
        if _RARELY * played < failures < played:
            others = play(least_fit[:count], episodes)
            fewer = others.unscored.sum()
            riskier = fewer < failures and _differ_beyond_chance(np.array([fewer, failures]), played)
            if riskier and _mean_objective(theirs) > _mean_objective(others):
                return math.ceil(_EXPECTED_FAILURES * played / failures)
        self._state.next_look = _WAIT_GROWTH * self._progress.generations + _FIRST_WAIT
        return 0

    def _play(self, genomes: Array, episodes: int, stage: int, charged: Scores) -> Scores:
        matchmaker = self._matchmaker
        key = stream_key(matchmaker.config.seed, self._progress.generations, Purpose.SURVEY)
        trials = range(_FIRST_TRIAL, _FIRST_TRIAL + episodes)
        scores = matchmaker.training.play(genomes, matchmaker.schedule(key, trials, stage))
        charged.steps += scores.steps
        return scores


def _mean_objective(scores: Scores) -> float:
    return float(moments(scores.objective.reshape(-1, 1))[0].item())
