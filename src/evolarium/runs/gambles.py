"""Tells gamblers, which often have no score, from genomes that always have one.

A fitness may also be NaN by sheer luck, as when a simulator crashes now and then. No genome is blamed for that.
"""

import math

import numpy as np

from evolarium.core.scores import Scores, moments
from evolarium.core.types import Array
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.budget import Budget
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.state import Progress
from evolarium.search.base import ranking

_RARELY, _OFTEN = 0.05, 0.3  # shares of episodes without a score
_BEYOND_CHANCE = 4  # standard deviations
_COMPARED = 4  # genomes on each side
_EPISODES = (64, 32, 16, 8, 4)  # for each of them: the most that can be afforded
_MOST_CALLS = 0.15  # of those that a fitness function has left
_EXPECTED_FAILURES = 2  # of a gambler in a recheck
_WATCH = 16  # generations for which rechecks go on after a failure
_FIRST_WAIT, _WAIT_GROWTH = 48, 3  # in generations, from one fruitless look for gamblers to the next
_FIRST_TRIAL = 100  # under the key of a survey, which plays only the first few


def tolerated_share(progress: Progress) -> float:
    """How many of a validation's episodes may have no score. Until there have been gamblers, that may well be luck."""
    return _RARELY if progress.recheck_episodes else _OFTEN


def unreliable(failures: Array, episodes: int, progress: Progress) -> Array:
    """Which genomes had no score more often than another, in so many episodes each."""
    to_blame = bool(progress.recheck_episodes) or _differ_beyond_chance(failures, episodes)
    return (failures > failures.min() + _RARELY * episodes) & to_blame


def _differ_beyond_chance(failures: Array, episodes: int) -> bool:
    """Pearson's test of whether all fail equally often."""
    share = failures.mean() / episodes
    freedom = len(failures) - 1
    by_chance = episodes * share * (1 - share)
    return bool(len(failures) * failures.var() > by_chance * (freedom + _BEYOND_CHANCE * math.sqrt(2 * freedom)))


class Rechecks:
    """In a single episode a lucky gambler looks best of all. So where some genomes have no score, others play more."""

    def __init__(self, matchmaker: Matchmaker, progress: Progress, budget: Budget) -> None:
        self._matchmaker = matchmaker
        self._progress = progress
        self._budget = budget

    def is_due(self, any_unscored: bool) -> bool:
        progress = self._progress
        if progress.recheck_episodes:
            return any_unscored or progress.generations < progress.recheck_until
        return any_unscored and progress.generations >= progress.next_look and not self._matchmaker.training.exact

    def take_away_lucky_scores(self, genomes: Array, scores: Scores) -> None:
        """The steps that this takes are added to those of `scores`."""
        progress = self._progress
        genomes = np.asarray(genomes)
        unscored = scores.unscored
        order = ranking(scores.fitness)
        rows = order[~unscored[order]]
        if not len(rows):
            return
        episodes = progress.recheck_episodes or self._look_for_gamblers(genomes[unscored], genomes[rows[::-1]], scores)
        if not episodes or not self._budget.affords(episodes * (len(rows) + _COMPARED)):
            return
        fittest_gamble = self._play(genomes[rows[:_COMPARED]], episodes, scores).unscored.any()
        if fittest_gamble:
            failures = self._play(genomes[rows], episodes, scores).unscored.sum(axis=1)
            scores.take_away(rows[failures > failures.min()])
        progress.recheck_episodes = episodes
        if fittest_gamble or unscored.any():
            progress.recheck_until = progress.generations + _WATCH

    def _look_for_gamblers(self, suspects: Array, least_fit: Array, charged: Scores) -> int:
        """How many episodes will expose one, if the suspects fail more often than others and otherwise beat them."""
        count = min(_COMPARED, len(suspects), len(least_fit))
        affordable = (each for each in _EPISODES if self._budget.affords(int(2 * count * each / _MOST_CALLS)))
        if not (episodes := next(affordable, 0)):
            return 0
        played = count * episodes
        theirs = self._play(suspects[:count], episodes, charged)
        failures = int(theirs.unscored.sum())
        if _RARELY * played < failures < played:
            others = self._play(least_fit[:count], episodes, charged)
            fewer = others.unscored.sum()
            riskier = fewer < failures and _differ_beyond_chance(np.array([fewer, failures]), played)
            if riskier and _mean_objective(theirs) > _mean_objective(others):
                return math.ceil(_EXPECTED_FAILURES * played / failures)
        self._progress.next_look = _WAIT_GROWTH * self._progress.generations + _FIRST_WAIT
        return 0

    def _play(self, genomes: Array, episodes: int, charged: Scores) -> Scores:
        matchmaker, progress = self._matchmaker, self._progress
        key = stream_key(matchmaker.config.seed, progress.generations, Purpose.SURVEY)
        trials = range(_FIRST_TRIAL, _FIRST_TRIAL + episodes)
        scores = matchmaker.training.play(genomes, matchmaker.schedule(key, trials, progress.stage))
        charged.steps += scores.steps
        return scores


def _mean_objective(scores: Scores) -> float:
    return float(moments(scores.objective.reshape(-1, 1))[0].item())
