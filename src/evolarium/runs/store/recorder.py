"""Gathers generations, and passes them in batches to a store and the progress display."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.statistics import summarise
from evolarium.runs.store.base import HistoryRow, Sample, Store
from evolarium.runs.store.samples import MOST_BODIES, MOST_BYTES, MOST_GENOMES, SampleSchedule
from evolarium.search.base import ranking

Display: TypeAlias = Callable[[dict[str, float]], None]
"""Is given the latest row of history, and the scores of that generation's fittest genome under their own names."""

_FLUSH_SECONDS = 0.5
_STORAGE_SHARE = 0.02  # on a slow disk commits come further apart, to cost no more than this
_SCORES_A_BATCH = 100_000


class Recorder:
    def __init__(self, evolution: Evolution, store: Store, show: Display) -> None:
        self._evolution = evolution
        self._store = store
        self._show = show
        config = evolution.config
        charted = config.world.score_columns().ranked
        self._charted_columns = len(charted)
        self._constrained = evolution.matchmaker.columns.constrained
        self._signs = np.array([config.trade_offs.get(name, metric).sign for name, metric in charted.items()])
        self._course_columns = config.course_columns
        self._pending: list[tuple[int, Array, Array, Sequence[float]]] = []
        self._rows: list[HistoryRow] = []
        self._flush_at = 0.0
        self._samples = list[Sample]()
        self._schedule = None
        if store.sample_bytes is not None:
            space = evolution.search.space
            self._schedule = SampleSchedule(space.length * space.dtype.itemsize, store.sample_bytes)
        first = len(config.history_columns) - len(config.newer_columns)
        self._leader_columns = slice(first, first + len(config.leader_columns))
        self._leader_places = [(config.ranked_by.index(name), charted[name].sign) for name in config.leader_columns]

    def add(self, generation: Generation) -> None:
        number, _, scores, best, extras = generation
        if not self._store.keeps_history:  # the display needs only the latest
            self._pending.clear()
        elif self._pending and len(scores.values) != len(self._pending[0][1]):
            self._summarise()
        if self._leader_places:
            merit = self._evolution.champions.merit
            extras = [*extras, *(merit[place] * sign if merit else math.nan for place, sign in self._leader_places)]
        if self._schedule and self._schedule.is_due(number, self._evolution.progress.steps):
            self._samples.append(self._sample(generation, lasting=True))
            self._schedule.stored_bytes += self._samples[-1].genomes.nbytes
        if self._course_columns:
            position = {"attempt": self._evolution.attempt, "stage": self._evolution.stages.current + 1}
            extras = [*extras, *(position[name] for name in self._course_columns)]
        self._pending.append((number, scores.values, best, extras))
        self._latest = generation
        if len(self._pending) * scores.values.size >= _SCORES_A_BATCH:
            self._summarise()

    def flush_if_due(self) -> None:
        if time.perf_counter() >= self._flush_at:
            self.flush()

    def flush(self) -> None:
        started = time.perf_counter()
        self._summarise()
        if self._rows and self._schedule:
            self._samples.append(self._sample(self._latest, lasting=False))
        self._store.commit(self._evolution.snapshot(), self._rows, self._samples)
        if self._rows:
            row = dict(zip(self._evolution.config.history_columns, self._rows[-1].summary, strict=True))
            scores = self._latest.scores
            fittest = scores.values[ranking(scores.fitness)[0]]
            self._show(row | dict(zip(scores.columns.names, fittest, strict=False)))
        self._rows = []
        self._samples = []
        self._flush_at = started + max(_FLUSH_SECONDS, (time.perf_counter() - started) / _STORAGE_SHARE)

    def _sample(self, generation: Generation, *, lasting: bool) -> Sample:
        most = MOST_BODIES if self._evolution.config.world.design_space() else MOST_GENOMES
        genomes = self._evolution.search.sample(generation.genomes, generation.scores, most, MOST_BYTES)
        return Sample(generation.number, genomes, lasting)

    def _summarise(self) -> None:
        if self._pending:
            numbers, scores, bests, extras = zip(*self._pending, strict=True)
            values = np.array(scores)[..., : self._charted_columns]
            if self._constrained:  # an objective counts only where the violation, which follows them, is 0
                has_failed = np.isnan(values[..., :-1]).any(axis=-1) & (values[..., -1] == 0)
                values[has_failed, -1] = np.nan  # its 0 would read as having met the constraints
                values[values[..., -1] > 0, :-1] = np.nan
            summaries = np.hstack([summarise(values, self._signs), extras])
            so_far = summaries[:, self._leader_columns]
            so_far[np.isinf(so_far)] = np.nan  # none is valid yet
            self._rows += map(HistoryRow, numbers, summaries, bests)
            self._pending = []
