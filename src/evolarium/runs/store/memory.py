"""What a run with no folder keeps."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.evolution import Snapshot
from evolarium.runs.statistics import as_history


class MemoryStore:
    def __init__(self, columns: Sequence[str], genomes_kept: int) -> None:
        self._columns, self._blocks = columns, [as_history((), columns)]
        self.genomes: deque[Array] = deque(maxlen=genomes_kept)
        """The latest generations' bests, newest first, without repeats in a row."""

    def commit(self, snapshot: Snapshot, summaries: Sequence[Array], genomes: Sequence[Array]) -> None:
        self._blocks.append(
            as_history(enumerate(summaries, snapshot.progress.generations - len(summaries) + 1), self._columns)
        )
        for genome in genomes if self.genomes.maxlen else ():
            if not (self.genomes and np.array_equal(genome, self.genomes[0])):
                self.genomes.appendleft(genome)

    def history(self) -> Array:
        return np.concatenate(self._blocks)
