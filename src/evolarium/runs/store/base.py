"""The contract of a place that keeps a run."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from evolarium.core.types import Array
from evolarium.runs.closing import Outcome
from evolarium.runs.state import Snapshot


class HistoryRow(NamedTuple):
    generation: int
    summary: Array
    """The values of the config's `history_columns`."""
    best: Array


class Sample(NamedTuple):
    generation: int
    genomes: Array
    """Its fittest first."""
    lasting: bool
    """If not, it is kept only while it is the latest."""


class Store(Protocol):
    keeps_history: bool
    sample_bytes: int | None
    """Those of its lasting samples when it was opened, or None if it keeps none."""

    @property
    def outcome(self) -> Outcome | None:
        """The one that the run had when it was resumed, if its code is the same."""

    def commit(self, snapshot: Snapshot, rows: Sequence[HistoryRow], samples: Sequence[Sample] = ()) -> None:
        """Keep the latest generations together with the state that follows them, and withdraw any outcome."""

    def close(self, snapshot: Snapshot, outcome: Outcome) -> None: ...

    def latest_bests(self) -> list[Array]:
        """Up to `candidate_count` of the latest generations' bests, newest first, without repeats in a row."""

    def history(self) -> Array: ...
