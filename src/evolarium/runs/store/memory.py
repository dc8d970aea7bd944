"""What a run with no folder keeps."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.closing import Outcome, candidate_count
from evolarium.runs.evolution import Evolution
from evolarium.runs.state import Snapshot
from evolarium.runs.statistics import as_history
from evolarium.runs.store.base import HistoryRow, Sample


class MemoryStore:
    outcome = None
    sample_bytes: int | None = None

    def __init__(self, evolution: Evolution, *, keeps_history: bool = True) -> None:
        self.keeps_history = keeps_history
        self._columns = evolution.config.history_columns
        self._blocks = [as_history((), self._columns)]
        kept = 0 if evolution.matchmaker.exact else candidate_count(evolution.search.space.length)
        self._bests: deque[Array] = deque(maxlen=kept)

    def commit(self, snapshot: Snapshot, rows: Sequence[HistoryRow], samples: Sequence[Sample] = ()) -> None:
        self._blocks.append(as_history((row[:2] for row in rows), self._columns))
        for row in rows if self._bests.maxlen else ():
            if not (self._bests and np.array_equal(row.best, self._bests[0])):
                self._bests.appendleft(row.best)

    def close(self, snapshot: Snapshot, outcome: Outcome) -> None:
        """The caller has the outcome."""

    def latest_bests(self) -> list[Array]:
        return list(self._bests)

    def history(self) -> Array:
        return np.concatenate(self._blocks)
