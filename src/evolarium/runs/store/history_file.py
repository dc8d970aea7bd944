"""`history.csv`, a copy for people. A spreadsheet may lock it, so a run never depends on writing it."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from evolarium.core.types import Array

Summaries = Iterable[tuple[int, Array]]


class HistoryFile:
    def __init__(
        self, path: Path, columns: Sequence[str], read: Callable[[], AbstractContextManager[Summaries]]
    ) -> None:
        self.path = path
        self._header = ",".join(["generation", *columns]) + "\n"
        self._read = read
        self.up_to_date = False

    def append(self, rows: Summaries) -> None:
        """After a failure it is written afresh, as soon as it can be."""
        was_up_to_date = self.up_to_date
        self.up_to_date = False
        with suppress(OSError):
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.writelines(_lines(rows) if was_up_to_date else ())
            if not was_up_to_date:
                draft = self.path.with_name(f"{self.path.name}.new")
                with self._read() as all_rows, draft.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(itertools.chain([self._header], _lines(all_rows)))
                draft.replace(self.path)
            self.up_to_date = True


def _lines(rows: Summaries) -> Iterable[str]:
    return (f"{generation}{',%.10g' * len(summary) % tuple(summary.tolist())}\n" for generation, summary in rows)
