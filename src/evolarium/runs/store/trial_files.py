"""A function's finished calls on disk. `trials.jsonl` is the truth, and `trials.csv` is written from it, for people.

They are apart from the database, because adding a line takes a hundredth of the time that a commit does.
"""

import base64
import itertools
import json
import os
import re
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.outputs import guarded
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.engine.function.caller import SLOW_SECONDS
from evolarium.engine.function.log import Block, joined
from evolarium.runs.store.places import write_errors_explained
from evolarium.runs.trials import WAITING, Tabulator, Trials
from evolarium.worlds.user.space_tables import as_plain_data

JOURNAL = "trials.jsonl"
TABLE = "trials.csv"
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_WORTH_SYNCING_SECONDS = 1.0  # calls that took this long are to survive a power cut too


def read_trials(folder: Path, space: Space) -> list[Block]:
    """A last line that a kill has cut short is left out."""
    path = folder / JOURNAL
    try:
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [_block(json.loads(line), space) for line in lines]
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}).") from None


class TrialFiles:
    """For the folder's only writer, in any of its threads. `blocks` are the trials that are stored already."""

    _tabulator: Tabulator

    def __init__(self, folder: Path, blocks: Sequence[Block]) -> None:
        self.table_path = folder / TABLE
        self._folder = folder
        self._saved = [*blocks]
        self._unsaved: list[Block] = []
        self._unsaved_seconds = 0.0
        self._keys = {key: None for block in blocks for key in block.answers}
        self._header: list[str] = []
        self._last_number = -1
        self._is_tidy = True
        self._lock = threading.RLock()
        with write_errors_explained(folder), (folder / JOURNAL).open("ab+") as file:
            file.seek(0)
            self._whole_bytes = file.read().rfind(b"\n") + 1

    def begin(self, tabulator: Tabulator) -> None:
        """The table is written afresh with the next trial, or by `tidy`."""
        with self._lock:
            self._tabulator = tabulator
            self._header = []

    def add(self, block: Block) -> None:
        with self._lock:
            self._unsaved.append(block)
            self._unsaved_seconds += block.seconds
            if self._unsaved_seconds >= SLOW_SECONDS:
                self.flush()

    def flush(self) -> None:
        with self._lock:
            if not self._unsaved:
                return
            block = joined(self._unsaved)
            line = _line(block)
            with write_errors_explained(self._folder), (self._folder / JOURNAL).open("ab") as file:
                file.truncate(self._whole_bytes)  # a kill or a full disk may have left part of a line
                file.write(line)
                if block.seconds >= _WORTH_SYNCING_SECONDS:
                    file.flush()
                    os.fsync(file.fileno())
            self._whole_bytes += len(line)
            self._saved.append(block)
            self._keys |= dict.fromkeys(block.answers)
            self._unsaved = []
            self._unsaved_seconds = 0.0
            self._append_to_the_table(block)

    def tidy(self) -> bool:
        """Put the table in order, with one form for each column. It returns False if another program holds the file."""
        with self._lock:
            self.flush()
            if not (self._header and self._is_tidy):
                self.write_the_table()
            return bool(self._header)

    def write_the_table(self, waiting: Sequence[Block] = ()) -> None:
        """Afresh. A spreadsheet may lock the file, so a run never depends on this."""
        with self._lock:
            columns = self._columns(waiting)
            self._header = []
            draft = self.table_path.with_name(f"{TABLE}.new")
            with suppress(OSError):
                draft.write_bytes(_with_a_header(columns))
                draft.replace(self.table_path)
                self._header = [*columns]
                self._last_number = max((max(block.numbers) for block in self._saved), default=-1)
                self._is_tidy = True

    def set_aside_if_edited(self, waiting: Sequence[Block]) -> Path | None:
        """A laboratory may have written its results into the table. It returns where that now is."""
        with suppress(OSError):
            as_written = (_with_a_header(self._columns(each)) for each in (waiting, ()))
            if self.table_path.read_bytes() not in as_written:
                names = (self._folder / f"trials.edited-{number}.csv" for number in itertools.count(1))
                return self.table_path.rename(next(name for name in names if not name.exists()))
        return None

    def _columns(self, waiting: Sequence[Block]) -> dict[str, list[str]]:
        """A trial that is waiting has empty cells to be filled in."""
        trials = self._tabulator.table([*waiting, *self._saved])
        columns = _cells(trials)
        if waiting:
            is_waiting = [*trials.values()][-1] == WAITING
            for cells in columns.values():
                cells[:] = [
                    "" if blank and cell == "nan" else cell for blank, cell in zip(is_waiting, cells, strict=True)
                ]
        return columns

    def _append_to_the_table(self, block: Block) -> None:
        columns = _cells(self._tabulator.table([block], self._keys))
        # An array that these calls did not give has one empty column here.
        given = {name for name, cells in columns.items() if name in self._header or {*cells} - {"", "nan"}}
        if not self._header or not given <= {*self._header}:
            self.write_the_table()
            return
        empty = [""] * len(next(iter(columns.values())))
        try:
            with self.table_path.open("ab") as file:
                file.write(_as_csv(zip(*(columns.get(name, empty) for name in self._header), strict=True)))
        except OSError:
            self._header = []
        has_gaps = block.answers.keys() != self._keys.keys() or any(None in each for each in block.answers.values())
        self._is_tidy &= min(block.numbers) > self._last_number and not has_gaps
        self._last_number = max(self._last_number, *block.numbers)


def as_text(value: Any) -> str:
    """As it stands in a cell."""
    if isinstance(value, float):
        return repr(value)
    plain = value if type(value) is str else as_plain_data(value)
    if isinstance(plain, str):
        return guarded(plain)
    return "" if plain is None else json.dumps(plain, ensure_ascii=False)


def _cells(trials: Trials) -> dict[str, list[str]]:
    """An array has a column for each of its numbers, as in `shape[0]`."""
    cells: dict[str, list[str]] = {}
    for name, column in trials.items():
        if column.ndim == 2:
            cells |= {f"{name}[{index}]": _texts(part) for index, part in enumerate(column.T)}
        else:
            cells[name] = _texts(column)
    return cells


def _texts(column: Array) -> list[str]:
    if column.ndim == 1 and column.dtype.kind in "iuf":
        return [*map(repr, column.tolist())]
    return [_quoted(as_text(value)) for value in column.tolist()]


def _quoted(text: str) -> str:
    """As the module `csv` would, which takes as long to look through the numbers as it takes to write them."""
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _with_a_header(columns: dict[str, list[str]]) -> bytes:
    return _as_csv([[_quoted(as_text(name)) for name in columns], *zip(*columns.values(), strict=True)])


def _as_csv(rows: Iterable[Sequence[str]]) -> bytes:
    return "".join([",".join(row) + "\n" for row in rows]).encode(errors="backslashreplace")


def _line(block: Block) -> bytes:
    genomes = base64.b64encode(block.genomes.tobytes()).decode()
    return json.dumps(block._asdict() | {"genomes": genomes}).encode() + b"\n"


def _block(fields: dict[str, Any], space: Space) -> Block:
    numbers = [*map(int, fields["numbers"])]
    genomes = np.frombuffer(base64.b64decode(fields["genomes"]), space.dtype).reshape(len(numbers), space.length)
    genes = space.genes
    fits = ((genes.low <= genomes) & (genomes <= genes.high)).all()
    if not (fits and all(len(column) == len(numbers) for column in fields["answers"].values())):
        raise ValueError("a trial does not fit the run")
    return Block(numbers, genomes.copy(), fields["answers"], float(fields["seconds"]))
