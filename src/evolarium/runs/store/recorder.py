"""Gathers generations, and passes them in batches to the run folder and the progress display."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.evolution import Evolution, Generation, Snapshot
from evolarium.runs.statistics import summarise

Display: TypeAlias = Callable[[dict[str, float]], None]
"""Is given the latest row of history."""

_FLUSH_SECONDS = 0.5
_STORAGE_SHARE = 0.02  # on a slow disk commits come further apart, to cost no more than this
_SCORES_A_BATCH = 100_000


class Store(Protocol):
    def commit(self, snapshot: Snapshot, summaries: Sequence[Array], genomes: Sequence[Array]) -> None: ...


class Recorder:
    def __init__(self, evolution: Evolution, folder: Store | None, show: Display = lambda row: None) -> None:
        self._evolution, self._folder, self._show = evolution, folder, show
        self._signs = np.array(evolution.config.signs)
        self._pending: list[Generation] = []
        self._summaries: list[Array] = []
        self._genomes: list[Array] = []
        self._flush_at = 0.0

    def add(self, generation: Generation) -> None:
        """Take the generation that has just finished."""
        if self._folder is None:
            self._pending = [generation]
            return
        self._pending.append(generation)
        self._genomes.append(self._evolution.latest)
        if len(self._pending) * generation.scores.size >= _SCORES_A_BATCH:
            self._summarise()

    def flush_if_due(self) -> None:
        if time.perf_counter() >= self._flush_at:
            self.flush()

    def flush(self) -> None:
        started = time.perf_counter()
        self._summarise()
        if self._folder:
            self._folder.commit(self._evolution.snapshot(), self._summaries, self._genomes)
        if self._summaries:
            self._show(dict(zip(self._evolution.config.history_columns, self._summaries[-1], strict=True)))
        self._summaries, self._genomes = [], []
        self._flush_at = started + max(_FLUSH_SECONDS, (time.perf_counter() - started) / _STORAGE_SHARE)

    def _summarise(self) -> None:
        if self._pending:
            scores, yardsticks = map(np.array, zip(*self._pending, strict=True))
            self._summaries.extend(np.hstack([summarise(scores, self._signs), yardsticks]))
            self._pending = []
