"""The contract of an engine, which scores genomes for a run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evolarium.kernels.types import Array, Record
from evolarium.trips import Trips

Pulse: TypeAlias = Callable[[], None]
"""Is called many times a second during long work, and may raise to abandon it."""


class Outcome(NamedTuple):
    results: Array
    """(line-ups, rounds, agents, the problem's `outcomes`)."""
    steps: int


class Engine(ABC):
    """A problem together with one brain for each team. An episode's result depends only on its genomes and seed."""

    def __init__(self) -> None:
        self._pulse: Pulse = lambda: None

    @abstractmethod
    def play(
        self,
        level: Any,
        teams: Sequence[Array],
        lineups: Array,
        key: np.uint64,
        rounds: range,
        trips: Trips | None = None,
    ) -> Outcome:
        """Have each line-up play each round.

        Args:
            teams: each team's genomes.
            lineups: (line-ups, 1 or rounds, agents): the genome in each seat, counting through team after team.
            key: round `r` is played with the stream `derive(key, r)`, whoever plays it.
            trips: where each episode starts, and afterwards where it stopped.
        """

    @abstractmethod
    def replay(
        self, level: Any, teams: Sequence[Array], lineup: Array, key: np.uint64, round_: int
    ) -> Iterator[Record]:
        """The lane of one episode, at its start and after each tick. The record is reused, so copy from it."""

    @contextmanager
    def watched_by(self, pulse: Pulse) -> Iterator[None]:
        before, self._pulse = self._pulse, pulse
        try:
            yield
        finally:
            self._pulse = before
