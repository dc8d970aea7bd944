"""The contract of a seating, and the simplest: each genome alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from evolarium.core.scores import SavedStates, Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.engine.deduplication import Deduplicator

# Random streams under a schedule's key, whose numbers no trial reaches.
SEATING_STREAM = 2**62
OPPONENTS_STREAM = 2**62 + 1
_WORTH_DEDUPLICATING = 32  # genomes


class Schedule(NamedTuple):
    """The episodes that some genomes are to play."""

    level: Any
    key: np.uint64
    trials: range
    hall: Array | None = None
    """Past champions, who get `hall_share` of the other seats."""
    hall_share: float = 0
    starts: SavedStates | None = None
    exploration: float = 0
    """The share of the other side's actions that are random."""
    validating: bool = False
    pairs: Array | None = None
    """For each two genomes in turn, the number of their own trials, if the seating allows such."""
    reporting: bool = False
    moments: int = 0
    """How many to keep of each episode's trajectory, if the seating allows such."""


class Seating(ABC):
    """Who else is in a genome's episodes."""

    exact: ClassVar[bool] = False
    """There is no luck in it, so one episode says all that there is to say."""

    def __init__(self, engine: Engine, agents: int, other_teams: Sequence[Array]) -> None:
        """`other_teams` has no genomes for each of the engine's brains but the first."""
        self._engine = engine
        self._agents = agents
        self._other_teams = other_teams

    @abstractmethod
    def play(self, genomes: Array, schedule: Schedule) -> Scores:
        """Scores by (genome, trial)."""

    def mean(self, genomes: Array, schedule: Schedule) -> Scores:
        """Scores by genome."""
        return self.play(genomes, schedule).mean()

    def roles_in(self, episodes: int) -> list[tuple[list[int], Array]]:
        """If a genome plays unlike roles in turn: the seats of each, and in which of the first episodes it has them."""
        return []

    def lineups(self, genomes: int, hall_share: float) -> int:
        """How many so many genomes make."""
        return genomes

    def _batch(self, genomes: Array, lineups: Array, schedule: Schedule, pooled: bool = False) -> Batch:
        return Batch(
            schedule.level,
            [genomes, *self._other_teams],
            lineups,
            schedule.key,
            schedule.trials,
            schedule.starts,
            pooled,
            validating=schedule.validating,
            reporting=schedule.reporting,
            moments=schedule.moments,
        )


class Alone(Seating):
    """Copies of one genome fill every seat."""

    def play(self, genomes: Array, schedule: Schedule) -> Scores:
        return self._engine.play(self._batch(genomes, _each_alone(len(genomes), self._agents), schedule)).mean()

    def mean(self, genomes: Array, schedule: Schedule) -> Scores:
        if schedule.pairs is not None:
            return self._in_pairs(genomes, schedule, schedule.pairs)
        batch = self._batch(genomes, _each_alone(len(genomes), self._agents), schedule, pooled=not schedule.moments)
        scores = self._engine.play(batch)
        return replace(scores.mean().mean(), trajectories=scores.trajectories)

    def together(self, genomes: Array, schedule: Schedule) -> Batch:
        """One line-up, whose seats the genomes fill in turn."""
        return self._batch(genomes, np.arange(self._agents)[None, None] % len(genomes), schedule)

    def _in_pairs(self, genomes: Array, schedule: Schedule, pairs: Array) -> Scores:
        """There are two line-ups, whose trials go through one pair after another."""
        trials = len(schedule.trials)
        lineups = _two_by_two(len(genomes), len(schedule.trials), self._agents)
        numbers = np.add.outer(pairs * trials, np.arange(trials)).ravel()
        scores = self._engine.play(self._batch(genomes, lineups, schedule)._replace(trials=numbers))

        def by_genome(values: Array) -> Array:
            by_pair = values.reshape(2, -1, trials, *values.shape[2:]).swapaxes(0, 1)
            return by_pair.reshape(-1, *by_pair.shape[2:])[: len(genomes)]

        means = scores.replace(by_genome(scores.mean().values)).mean()
        return means if scores.trajectories is None else replace(means, trajectories=by_genome(scores.trajectories))


class Exact(Alone):
    """Alone, with no luck: one trial is played, and copies of a genome may share it."""

    exact: ClassVar = True
    _deduplicator: Deduplicator | None = None

    def deduplicate(self, genomes: int, genome_bytes: int) -> None:
        if genomes >= _WORTH_DEDUPLICATING:
            self._deduplicator = Deduplicator(genome_bytes)

    def mean(self, genomes: Array, schedule: Schedule) -> Scores:
        if schedule.moments:
            return super().mean(genomes, schedule)
        lineups = _each_alone(len(genomes), self._agents)
        groups = None
        if self._deduplicator and not schedule.starts:
            firsts, groups = self._deduplicator.find(genomes)
            lineups = lineups.take(firsts, 0)
        scores = self._engine.play(self._batch(genomes, lineups, schedule))
        means = scores.mean().values[:, 0] if self._agents > 1 else scores.values[:, 0, 0]
        return scores.replace(means if groups is None else means.take(groups, 0))


@lru_cache(maxsize=4)
def _each_alone(genomes: int, agents: int) -> Array:
    return np.arange(genomes).repeat(agents).reshape(genomes, 1, agents)


@lru_cache(maxsize=4)
def _two_by_two(genomes: int, trials: int, agents: int) -> Array:
    pairs = np.arange(genomes + genomes % 2).clip(max=genomes - 1).reshape(-1, 2)
    return np.ascontiguousarray(pairs.T.repeat(trials * agents, axis=1)).reshape(2, -1, agents)
