"""Reads designs together with their known results, from a table of trials or from its CSV file."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evolarium.api.optimize.spreadsheets import ELEMENT, Cell, read_rows
from evolarium.core.errors import InputError
from evolarium.core.outputs import unguarded
from evolarium.core.scores import VIOLATION
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.core.variables import Choice, Variables
from evolarium.engine.answers import CONSTRAINTS, EQUALITIES, FAILURE, Answer, AnswerError, is_constraint, read
from evolarium.engine.function.worker import CRASHED, TIMED_OUT
from evolarium.runs.store.trial_files import TABLE, as_text
from evolarium.runs.trials import GENOME, NO_CONSTRAINT, NO_FITNESS, NUMBER, OK, OUTDATED, STATUS, WAITING, free_name

_FAILURES = (TIMED_OUT, CRASHED, "raised ")
_ROUNDING = 1e-6  # of a bound, by which a spreadsheet may have put a value beyond it


class Row(NamedTuple):
    where: str
    number: int | None
    """From 0."""
    design: Any
    """None if the table has no column for any variable."""
    answer: Answer | None
    """None if it has not been scored."""


class TableReader:
    def __init__(self, space: Space, objectives: Sequence[str], constraints: Iterable[str] = ()) -> None:
        self._constraints = [CONSTRAINTS, EQUALITIES, *constraints]
        self._space = space
        self._variables = space.variables if isinstance(space, Variables) else {GENOME: space}
        self._objectives = {free_name(name, self._variables): name for name in objectives}
        """By the name of its column."""

    def is_a_table(self, given: Any) -> bool:
        """As opposed to designs alone."""
        parts = given if isinstance(given, list | tuple) else [given]
        has_scores = any(hasattr(part, "keys") and self._objectives.keys() & {*part.keys()} for part in parts)
        return has_scores or isinstance(given, str | Path) or hasattr(given, "trials")

    def rows(self, table: Any, what: str) -> list[Row]:
        rows = []
        for where, cells in self._cells(getattr(table, "trials", table), what):
            try:
                rows.append(self._row(where, cells))
            except (AnswerError, ValueError) as error:
                raise InputError(f"{where}: {error}") from None
        return rows

    def genome(self, row: Row) -> Array:
        if row.design is None:
            raise InputError(f"{row.where} has no column {next(iter(self._variables))}.")
        try:
            return self._space.checked(row.design, row.where)[0]
        except InputError as error:
            with suppress(InputError):
                clipped = self._space.checked(row.design, row.where, clip=True)[0]
                design = self._space.decode(clipped)
                pairs = [(design[name], row.design[name]) for name in design] if isinstance(design, dict) else None
                if all(_is_about(*pair) for pair in pairs or [(design, row.design)]):
                    return clipped
            raise error

    def _cells(self, table: Any, what: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        if isinstance(table, str | Path):
            names = [*self._variables, *self._objectives, *self._constraints, NUMBER, STATUS, VIOLATION]
            path = Path(table) / TABLE if Path(table).is_dir() else Path(table)
            return read_rows(path, names, required=next(iter(self._objectives)))
        if hasattr(table, "keys"):
            names = [*table.keys()]
            if np.ndim(table[next(name for name in names if name in self._objectives)]) == 0:
                table = [table]
            elif len({len(table[name]) for name in names}) > 1:
                raise InputError(f"The columns of {what} should all have one length.")
            else:
                table = [dict(zip(names, row, strict=True)) for row in zip(*(table[n] for n in names), strict=True)]
        if not all(isinstance(cells, Mapping) for cells in table):
            raise InputError(f"Each row of {what} should be a dict.")
        blank = dict.fromkeys(self._objectives)
        return ((f"row {place} of {what}", blank | dict(cells)) for place, cells in enumerate(table))

    def _row(self, where: str, cells: Mapping[str, Any]) -> Row:
        cells = _with_arrays(cells, self._variables)
        design = {name: self._value(name, cells[name]) for name in self._variables if name in cells}
        for name in [*self._objectives, *(self._variables if design else ())]:
            if name not in cells:
                raise ValueError(f"there is no column {name}.")
        others = {name: value for name, value in cells.items() if name not in self._variables}
        ours = {name: others.pop(_ours(name, cells, self._variables), None) for name in (NUMBER, VIOLATION, STATUS)}
        answer = self._answer(others, str(ours[STATUS] or "").strip())
        given = design if isinstance(self._space, Variables) else design.get(GENOME)
        return Row(where, _as_index(ours[NUMBER]), given if design else None, answer)

    def _answer(self, cells: dict[str, Any], status: str) -> Answer | None:
        returned = {}
        for name, value in cells.items():
            is_number = name in self._objectives or is_constraint(str(name))
            returned[self._objectives.get(name, name)] = _number(value, name) if is_number else _extra(value)
        objectives = [returned[name] for name in self._objectives.values()]
        is_blank = all(each is None for each in objectives)
        answer = read(returned, [*self._objectives.values()])
        has_no_fitness = any(math.isnan(answer[name]) for name in self._objectives.values())
        word = status.lower()
        if word == OUTDATED or (word == WAITING and has_no_fitness):
            return None
        if word.startswith(_FAILURES) and has_no_fitness:
            return answer | {FAILURE: status}
        return None if is_blank and word not in (OK, NO_FITNESS, NO_CONSTRAINT) else answer

    def _value(self, name: str, value: Any) -> Any:
        variable = self._variables[name]
        if not isinstance(variable, Choice):
            return _number(value, name)
        if type(value) is str and value not in [each for each in variable.options if isinstance(each, str)]:
            value = Cell(unguarded(value))  # as another library has read it from the file
        return _option(variable, value, name) if isinstance(value, Cell) else value


def _with_arrays(cells: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
    """`shape[0]`, `shape[1]` and so on become one list."""
    row = {}
    elements: dict[str, dict[int, Any]] = {}
    for name, value in cells.items():
        if name not in variables and (element := ELEMENT.fullmatch(str(name))):
            elements.setdefault(element[1], {})[int(element[2])] = value
        else:
            row[name] = value
    return row | {name: [values[index] for index in sorted(values)] for name, values in elements.items()}


def _ours(name: str, cells: Mapping[str, Any], variables: Mapping[str, Any]) -> str:
    """The column that a table of trials adds. If a variable or a returned key has its name, it has gained a `_`."""
    while f"{name}_" in cells:
        name += "_"
    return "" if name in variables else name


def _number(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_number(each, name) for each in value]
    try:
        return (value.as_number() if value else None) if isinstance(value, Cell) else value
    except ValueError as error:
        raise ValueError(f"in the column {name}, {error}") from None


def _extra(value: Any) -> Any:
    try:
        return _number(value, "")
    except ValueError:
        return [*map(str, value)] if isinstance(value, list) else str(value)


def _as_index(number: Any) -> int | None:
    number = _extra(number)
    return int(number) - 1 if isinstance(number, float | int | np.number) and float(number).is_integer() else None


def _option(choice: Choice, cell: Cell, name: str) -> Any:
    """A spreadsheet may have changed its case, or written `007` as `7`."""
    texts = [(option, unguarded(as_text(option)).strip()) for option in choice.options]
    for is_meant in (cell.__eq__, lambda text: _folded(cell) == _folded(text), lambda text: _is_same(cell, text)):
        found = [option for option, text in texts if is_meant(text)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"in the column {name}, {cell!r:.80} may stand for more than one option.")
    return str(cell)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _is_same(cell: Cell, text: str) -> bool:
    with suppress(ValueError):
        return math.isclose(cell.as_number(), float(text), rel_tol=_ROUNDING)
    return False


def _is_about(value: Any, given: Any) -> bool:
    with suppress(TypeError, ValueError):
        return bool(np.allclose(value, given, rtol=_ROUNDING, atol=0))
    return True  # an option, which has been found as it is
