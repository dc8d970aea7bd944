"""Gathers generations, and passes them in batches to a store and the progress display."""

import time
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.statistics import summarise
from evolarium.runs.store.base import HistoryRow, Store
from evolarium.search.base import ranking

Display: TypeAlias = Callable[[dict[str, float]], None]
"""Is given the latest row of history, and the scores of that generation's fittest genome under their own names."""

_FLUSH_SECONDS = 0.5
_STORAGE_SHARE = 0.02  # on a slow disk commits come further apart, to cost no more than this
_SCORES_A_BATCH = 100_000


class Recorder:
    def __init__(self, evolution: Evolution, store: Store, show: Display) -> None:
        self._evolution, self._store, self._show = evolution, store, show
        charted = evolution.config.world.score_columns().ranked
        self._count, self._constrained = len(charted), evolution.matchmaker.columns.constrained
        self._signs = np.array([evolution.config.trade_offs.get(name, metric).sign for name, metric in charted.items()])
        self._course_columns = evolution.config.course_columns
        self._pending: list[tuple[int, Array, Array, list[float]]] = []
        self._rows: list[HistoryRow] = []
        self._flush_at = 0.0

    def add(self, generation: Generation) -> None:
        number, _, scores, best, extras = generation
        if not self._store.keeps_history:  # the display needs only the latest
            self._pending.clear()
        elif self._pending and len(scores.values) != len(self._pending[0][1]):
            self._summarise()
        if self._course_columns:
            course = {"attempt": self._evolution.attempt, "stage": self._evolution.progress.stage + 1}
            extras = [*extras, *(course[name] for name in self._course_columns)]
        self._pending.append((number, scores.values, best, extras))
        self._latest = scores
        if len(self._pending) * scores.values.size >= _SCORES_A_BATCH:
            self._summarise()

    def flush_if_due(self) -> None:
        if time.perf_counter() >= self._flush_at:
            self.flush()

    def flush(self) -> None:
        started = time.perf_counter()
        self._summarise()
        self._store.commit(self._evolution.snapshot(), self._rows)
        if self._rows:
            row = dict(zip(self._evolution.config.history_columns, self._rows[-1].summary, strict=True))
            fittest = self._latest.values[ranking(self._latest.fitness)[0]]
            self._show(row | dict(zip(self._latest.columns.names, fittest, strict=False)))
        self._rows = []
        self._flush_at = started + max(_FLUSH_SECONDS, (time.perf_counter() - started) / _STORAGE_SHARE)

    def _summarise(self) -> None:
        if self._pending:
            numbers, scores, bests, extras = zip(*self._pending, strict=True)
            values = np.array(scores)[..., : self._count]
            if self._constrained:  # an objective counts only where the violation, which follows them, is 0
                values[values[..., -1] > 0, :-1] = np.nan
            summaries = np.hstack([summarise(values, self._signs), extras])
            self._rows += map(HistoryRow, numbers, summaries, bests)
            self._pending = []
