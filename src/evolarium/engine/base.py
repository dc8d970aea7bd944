"""The contract of an engine, which scores genomes for a run."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.scores import SavedStates
from evolarium.core.types import Array, Record
from evolarium.worlds.problem import Problem

Heartbeat: TypeAlias = Callable[[], None]
"""Is called many times a second during long work, and may raise to abandon it."""


class Batch(NamedTuple):
    """Episodes to be played: each line-up in each round."""

    level: Any
    teams: Sequence[Array]
    """Each team's genomes."""
    lineups: Array
    """(line-ups, 1 or rounds, agents): the genome in each seat, counting through one team after another."""
    key: np.uint64
    rounds: range
    """Round `r` is played with the stream `derive(key, r)`, whoever plays it."""
    trips: SavedStates | None = None
    """If given, there is one round: where each episode starts, and afterwards where it stopped."""
    pooled: bool = False
    """Only each line-up's mean is wanted, so an engine may give that as if it were one round of one agent."""

    @classmethod
    def none(cls, world: Problem, policies: Sequence[Policy]) -> "Batch":
        """No episodes, but of the right types to compile for."""
        nobody = [np.zeros((0, policy.space.length), policy.space.dtype) for policy in policies]
        return cls(world.level(), nobody, np.zeros((0, 1, world.agents), np.int64), np.uint64(0), range(1))

    @property
    def episodes(self) -> int:
        return len(self.lineups) * len(self.rounds)

    def part(self, rows: slice, rounds: slice = slice(None)) -> "Batch":
        """Some line-ups in some rounds, with only the genomes that they seat."""
        lineups = self.lineups[rows, rounds if self.lineups.shape[1] > 1 else slice(None)]
        seated, ends = np.unique(lineups), itertools.pairwise(np.cumsum([0, *map(len, self.teams)]))
        teams = [
            team[seated[(start <= seated) & (seated < stop)] - start]
            for team, (start, stop) in zip(self.teams, ends, strict=True)
        ]
        trips = SavedStates(*(column[rows] for column in self.trips)) if self.trips else None
        return self._replace(teams=teams, lineups=seated.searchsorted(lineups), rounds=self.rounds[rounds], trips=trips)


class Outcome(NamedTuple):
    results: Array
    """(line-ups, rounds, agents, the problem's `outcomes`)."""
    steps: int


class Engine(ABC):
    """A problem together with one brain for each team. An episode's result depends only on its genomes and seed."""

    def __init__(self) -> None:
        self._heartbeat: Heartbeat = lambda: None

    @abstractmethod
    def play(self, games: Batch) -> Outcome:
        """Have each line-up play each round."""

    @abstractmethod
    def replay(self, games: Batch) -> Iterator[Record]:
        """The lane of the only episode, at its start and after each tick. The record is reused, so copy from it."""

    @contextmanager
    def watched_by(self, heartbeat: Heartbeat) -> Iterator[None]:
        before, self._heartbeat = self._heartbeat, heartbeat
        try:
            yield
        finally:
            self._heartbeat = before


def mean(scores: Array) -> Array:
    """The mean over the last axis but one. On so short an axis `einsum` is several times quicker than `mean`."""
    count = scores.shape[-2]
    return scores[..., 0, :] if count == 1 else np.einsum("...ec->...c", scores) / count
