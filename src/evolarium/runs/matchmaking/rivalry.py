"""Finds out how the agents of a user's world stand to each other, by having players meet in many line-ups."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.body import HOLDS
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.runs.matchmaking.opponents import Opponent
from evolarium.search.base import shared_ranks

_KEY = np.uint64(0)  # the answer is the world's, whatever the run's seed
_TRIALS = 16
_FEWEST_LINEUPS = 3  # in each trial
_SOME_LINEUPS = 16
_MOST_LINEUPS = 128
_MOST_STEPS = 1_000_000
_BEYOND_CHANCE = 4  # standard errors
_WEAKEST = 0.1  # the least correlation that counts
_SUREST = 0.9  # one that counts however few episodes there are
_OPPOSED_METRIC = 0.5  # a correlation; partners may well share out a metric between them
_MOST_PAIRED_SEATS = 16
_SELDOM = 0.05  # of episodes
_MOST_ROLES = 4
_ENOUGH_FOR_A_SPREAD = 30  # unusual episodes
_UNLIKE_MEANS = 0.5  # standard deviations apart
_UNLIKE_SPREADS = 3  # as the ratio of two standard deviations


class Relation(StrEnum):
    RIVALS = auto()
    """What some agents gain, others lose."""
    PARTNERS = auto()
    """They share one fitness, gain together, or help each other."""
    INDEPENDENT = auto()
    """No agent's fitness was seen to depend on how the others play."""
    UNKNOWN = auto()
    """In some seat, hardly any player did better or worse than another."""

    @property
    def friendly(self) -> bool:
        return self in (Relation.PARTNERS, Relation.INDEPENDENT)


class Finding(NamedTuple):
    relation: Relation
    roles: list[list[int]]
    """The seats, grouped by the size of their fitness: as foxes and rabbits are."""


class Probe:
    """Any `genomes` take half of the seats, and random players the rest."""

    def __init__(
        self, engine: Engine, agents: int, other_teams: Sequence[Array], level: Any, genomes: Array, random: Opponent
    ) -> None:
        """The first of the `other_teams` is that of `random`."""
        self._scripts = other_teams[1:]
        self._engine = engine
        self._level = level
        self._agents = agents
        self._genomes = genomes
        self._random = random
        self._generator = np.random.default_rng(0)

    @np.errstate(all="ignore")
    def find(self, dealt: bool) -> Finding:
        """Where the user has had agents `dealt` in against each other, it is enough that the genomes come out ahead."""
        seats = self._draw(_FEWEST_LINEUPS)
        scores = self._play(seats)
        affordable = _FEWEST_LINEUPS * _MOST_STEPS // max(scores.steps, 1)
        for lineups in (min(affordable, _SOME_LINEUPS), min(affordable, _MOST_LINEUPS)):
            if lineups > len(seats):
                seats = self._draw(lineups)
                scores = self._play(seats)
            if relation := _plain_relation(scores):
                break
        fitness = _finite(scores.fitness)
        return Finding(relation or self._subtle_relation(seats, fitness, dealt), _roles(fitness))

    def _subtle_relation(self, seats: Array, fitness: Array, dealt: bool) -> Relation:
        chance = _by_chance(fitness)
        lead = ((fitness - fitness.mean(axis=2, keepdims=True)) * (seats < len(self._genomes))).sum(axis=2)
        if dealt and lead.mean() > chance * lead.std():
            return Relation.RIVALS
        unusual = _unusual(fitness).mean(axis=(0, 1))  # by seat
        if not unusual.any() or ((unusual > 0) & (unusual < _SELDOM)).any():
            return Relation.UNKNOWN
        if _between_groups(_ranks(fitness)).max() > chance or self._others_matter(seats, fitness):
            return Relation.PARTNERS
        return Relation.INDEPENDENT if unusual.all() else Relation.UNKNOWN

    def _others_matter(self, seats: Array, fitness: Array) -> bool:
        """Whether a new player does as the last one in its seat did, if the episode and some others stay the same."""
        seats = seats[:_SOME_LINEUPS]
        fitness = fitness[:_SOME_LINEUPS]
        replaced = self._generator.random(seats.shape).argsort(axis=2) < self._agents // 2
        again = self._play(np.where(replaced, np.roll(seats, 1, axis=0), seats))
        before, after = (_without_luck(_ranks(each)) * replaced for each in (fitness, _finite(again.fitness)))
        return bool((_correlations(before, after) > _by_chance(fitness)).any())

    def _draw(self, lineups: int) -> Array:
        """By (line-up, trial, seat): one of the genomes or, from their number up, a random player of its own."""
        shape = (lineups, _TRIALS, self._agents)
        count = len(self._genomes)
        seats: Array = count + np.arange(np.prod(shape)).reshape(shape)
        if count:
            drawn = self._generator.integers(2 * count, size=shape)
            seats = np.where(drawn < count, drawn, seats)
        return seats

    def _play(self, seats: Array) -> Scores:
        players = self._random.draw(_KEY, range(seats.size))
        players[:, 1] = np.random.default_rng(1).choice(HOLDS, seats.size)
        return self._engine.play(
            Batch(self._level, [self._genomes, players, *self._scripts], seats, _KEY, range(_TRIALS))
        )


def _plain_relation(scores: Scores) -> Relation | None:
    """One that more episodes would not change."""
    fitness = _finite(scores.fitness)
    if not np.ptp(fitness, axis=0).any():
        return None
    if (fitness == fitness[..., :1]).all():
        return Relation.PARTNERS
    chance = _by_chance(fitness)
    metrics = (_with_the_rest(_without_luck(_finite(scores[name]))) for name in scores.columns.metrics)
    opposed_metric = any(each.min() < -max(_OPPOSED_METRIC, chance) for each in metrics)
    by_value = _between_groups(fitness)
    by_rank = _between_groups(_ranks(fitness))
    opposed = ((np.minimum(by_value, by_rank) < -chance) & (by_value < chance)).any()
    return Relation.RIVALS if opposed or opposed_metric else None


def _ranks(fitness: Array) -> Array:
    """Within each seat. A small penalty for being caught shows in these, even beside a large reward for food."""
    by_seat = fitness.reshape(-1, fitness.shape[2])
    return np.apply_along_axis(shared_ranks, 0, by_seat).reshape(fitness.shape)


def _between_groups(fitness: Array) -> Array:
    """Correlations between the fitness of some seats and that of others, for each likely way to divide them.

    Each seat counts as much as any other, or the foxes' few catches would be lost among the rabbits' many ticks.
    """
    own = _without_luck(fitness)
    even = own / np.maximum(own.std(axis=(0, 1)), np.finfo(float).tiny)
    firsts = even.cumsum(axis=2)
    found = [
        _with_the_rest(own),
        _correlations(firsts, firsts[..., -1:] - firsts),
        _correlations(even[..., ::2].sum(axis=2, keepdims=True), even[..., 1::2].sum(axis=2, keepdims=True)),
    ]
    if (seats := even.shape[2]) <= _MOST_PAIRED_SEATS:
        one, other = np.triu_indices(seats, 1)
        found.append(_correlations(even[..., one], even[..., other]))
    return np.concatenate(found)


def _with_the_rest(values: Array) -> Array:
    """For each seat, the correlation between its value and the others' total: -1 in a zero-sum game."""
    return _correlations(values, values.sum(axis=2, keepdims=True) - values)


def _correlations(one: Array, other: Array) -> Array:
    """Along the last axis, for values whose mean is 0. A constant has none."""
    products, *squares = (each.sum(axis=(0, 1)) for each in (one * other, one**2, other**2))
    return _finite(products / np.sqrt(squares[0] * squares[1]))


def _without_luck(values: Array) -> Array:
    """Less what the trial and the seat give to any player."""
    differences = values - values[0]  # so that a constant comes to exactly 0
    return differences - differences.mean(axis=0)


def _unusual(fitness: Array) -> Array:
    """Where a player did otherwise than most do in that trial and seat."""
    return fitness != np.median(fitness, axis=0)


def _by_chance(values: Array) -> float:
    """The correlation that chance would hardly reach in so many episodes."""
    return float(np.clip(_BEYOND_CHANCE / np.sqrt((len(values) - 1) * _TRIALS), _WEAKEST, _SUREST))


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)


def _roles(fitness: Array) -> list[list[int]]:
    """Each seat joins the first role that it is like. Seats that make many roles are taken for one."""
    means = fitness.mean(axis=(0, 1))
    spreads = fitness.std(axis=(0, 1))
    errors = fitness.mean(axis=0).std(axis=0, ddof=1) / np.sqrt(_TRIALS)  # a trial may favour a seat
    unusual = _unusual(fitness).sum(axis=(0, 1))

    def alike(one: int, other: int) -> bool:
        narrow, wide = sorted(spreads[[one, other]])
        reach = max(_UNLIKE_MEANS * wide, _BEYOND_CHANCE * np.hypot(errors[one], errors[other]))
        unlike_spreads = wide > _UNLIKE_SPREADS * narrow and max(unusual[one], unusual[other]) >= _ENOUGH_FOR_A_SPREAD
        return bool(abs(means[one] - means[other]) <= reach and not unlike_spreads)

    roles: list[list[int]] = []
    for seat in range(len(means)):
        if role := next((role for role in roles if alike(role[0], seat)), None):
            role.append(seat)
        elif len(roles) < _MOST_ROLES:
            roles.append([seat])
        else:
            return [[*range(len(means))]]
    return roles
