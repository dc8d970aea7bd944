"""The contract of an engine, which scores genomes for a run."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.scores import SavedStates, Scores
from evolarium.core.trajectories import blank
from evolarium.core.types import Array, Record
from evolarium.jit.device import Device
from evolarium.jit.random import derive
from evolarium.jit.threads import Heartbeat
from evolarium.worlds.problem import Simulation

_SURVEY_DENSITY = 6


class Exploration(NamedTuple):
    """In a contest, the genomes from number `first` on take a random action in this `share` of their steps."""

    first: int = 2**62  # which no genome reaches
    share: float = 0.0


class Batch(NamedTuple):
    """Episodes to be played: each line-up in each trial."""

    level: Any
    teams: Sequence[Array]
    """The genomes for each of the engine's brains."""
    lineups: Array
    """(line-ups, 1 or trials, agents): the genome in each seat, counting through one team after another."""
    key: np.uint64
    trials: range | Array
    """Trial `t` is the episode with the random stream `derive(key, t)`, whoever plays it."""
    starts: SavedStates | None = None
    """If given, there is one trial, and each line-up goes on from its row."""
    pooled: bool = False
    """Only each line-up's mean is wanted, so an engine may give that as if it were one trial of one agent."""
    exploration: Exploration = Exploration()
    validating: bool = False
    """It chooses among genomes, which is done on the processor whatever its size."""
    reporting: bool = False
    """Its scores are reported to the user, so an environment's engine checks them in a new copy."""
    moments: int = 0
    """How many to keep of the first agent's trajectory in each episode."""

    @classmethod
    def none(cls, world: Simulation, policies: Sequence[Policy]) -> "Batch":
        """No episodes, but of the right types to compile for."""
        nobody = [policy.space.none() for policy in policies]
        return cls(world.level(), nobody, np.zeros((0, 1, world.agents), np.int64), np.uint64(0), range(1))

    @property
    def episodes(self) -> int:
        return len(self.lineups) * len(self.trials)

    def blank_trajectories(self, senses: int) -> Array:
        return blank(self.episodes, self.moments, senses)

    def by_lineup(self, trajectories: Array) -> Array | None:
        """Those of its episodes, as `Scores` has them."""
        return trajectories.reshape(len(self.lineups), -1, *trajectories.shape[1:]) if self.moments else None

    def part(self, rows: slice, trials: slice = slice(None)) -> "Batch":
        """Some line-ups in some trials, with only the genomes that they seat."""
        lineups = self.lineups[rows, trials if self.lineups.shape[1] > 1 else slice(None)]
        seated = np.unique(lineups)
        ends = itertools.pairwise(np.cumsum([0, *map(len, self.teams)]))
        teams = [
            team[seated[(start <= seated) & (seated < stop)] - start]
            for team, (start, stop) in zip(self.teams, ends, strict=True)
        ]
        starts = SavedStates(*(column[rows] for column in self.starts)) if self.starts else None
        exploration = self.exploration._replace(first=int(seated.searchsorted(self.exploration.first)))
        lineups = seated.searchsorted(lineups)
        return self._replace(
            teams=teams, lineups=lineups, trials=self.trials[trials], starts=starts, exploration=exploration
        )


def trial_numbers(trials: range | Array) -> Array:
    return np.arange(trials.start, trials.stop) if isinstance(trials, range) else np.array(trials, np.int64)


def episode_seed(key: np.uint64, trial: int) -> int:
    """For generators that are not ours, many of which take only 32 bits."""
    return derive(key, trial) >> 32


def stride_in_python(stride: int) -> int:
    """A step in Python costs far more than a compiled one, so a survey keeps more of them."""
    return 1 + stride // _SURVEY_DENSITY


class Engine(ABC):
    """A problem together with one brain for each team. An episode's result depends only on its genomes and seed."""

    def __init__(self) -> None:
        self._heartbeat: Heartbeat = lambda: None

    @abstractmethod
    def play(self, batch: Batch) -> Scores:
        """Scores by (line-up, trial, agent)."""

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        """Rows of what agents sense in the only episode, at least every `stride` ticks, and the steps that it took."""
        raise NotImplementedError

    def expect(self, lineups: int, trials: int) -> Device | None:
        """Get ready for batches of this size. Returns the device that will play them, if it is not the processor."""
        return None

    def close(self) -> None:  # noqa: B027 (most engines hold nothing)
        """Let go of whatever it holds outside Python. It may still be used afterwards."""

    @contextmanager
    def watched_by(self, heartbeat: Heartbeat) -> Iterator[None]:
        before = self._heartbeat
        self._heartbeat = heartbeat
        try:
            yield
        finally:
            self._heartbeat = before


class ReplayEngine(Engine):
    """One that can also show an episode tick by tick."""

    @abstractmethod
    def replay(self, batch: Batch) -> Generator[Record, int | None, None]:
        """The lane of the only episode, at its start and after each tick. The record is reused, so copy from it.

        If it is sent a number, it may play up to so many ticks at once. The lane's `ticks` says how far it is.
        """
