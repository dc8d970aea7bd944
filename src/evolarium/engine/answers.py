"""Reads what a user's function returned, for one genome or a batch, as values by name."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.scores import as_numbers
from evolarium.core.types import Array

Answer: TypeAlias = dict[str, Any]
"""One call's objectives, constraints and other keys. A named constraint's key is as in `constraints.stress`."""
Answers: TypeAlias = dict[str, Any]
"""The same for several calls, with a list or an array for each key. None stands where a call did not give it."""

CONSTRAINTS = "constraints"
EQUALITIES = "equalities"
FAILURE = ""
"""The key for why a call gave no answer. No key of the user's is empty."""
_HINTS = {
    CONSTRAINTS: "It should return numbers that are at most 0 where it is met, such as x - 5 for x <= 5",
    EQUALITIES: "It should return numbers that are 0 where it is met, such as x - 5 for x == 5",
}
_SLIPS = dict.fromkeys([CONSTRAINTS, "constraint", "constrains", "contraints", "inequalities"], CONSTRAINTS)
_SLIPS |= dict.fromkeys([EQUALITIES, "equality", "equations"], EQUALITIES)
"""Keys that would be kept, and never obeyed."""
_PLAIN_NUMBERS = {float, np.float64, np.int64}


class AnswerError(Exception):
    """What is wrong with an answer. If that is in one `row` of a batch, it says which."""

    def __init__(self, problem: str, row: int | None = None) -> None:
        super().__init__(problem)
        self.row = row


def is_constraint(key: str) -> bool:
    """Whether it is that of an inequality or of an equation."""
    return key.partition(".")[0] in _HINTS


def read(returned: Any, objectives: Sequence[str], rows: int | None = None) -> Answer:
    """From the fitness function. If that was given a batch of so many `rows`, each value has one entry for each."""
    if type(returned) is tuple or not isinstance(returned, Mapping):
        return _objectives(returned, objectives, rows)
    answer: Answer = {}
    for key, value in returned.items():
        if key in objectives:
            answer |= _objectives(value, [key], rows)
        elif isinstance(key, str) and is_constraint(key):
            add_constraints(answer, key, value, rows)
        else:
            answer[_extra_key(key)] = _plain(value) if rows is None else _for_each(value, rows)
    missing = [name for name in objectives if name not in answer]
    if missing and not (rows is None and _breaks_a_constraint(answer)):
        got = ", ".join(map(str, returned))
        raise AnswerError(f"The function should return {', '.join(objectives)}, but returned {got or 'no key':.200}")
    return dict.fromkeys(objectives, np.nan) | answer


def add_constraints(answer: Answer, key: str, returned: Any, rows: int | None = None) -> None:
    """Numbers with no name join any that the `answer` has under that key already."""
    if isinstance(returned, Mapping):
        for name, value in returned.items():
            add_constraints(answer, f"{key}.{name}", value, rows)
        return
    if returned is None:
        return
    if isinstance(returned, float) and rows is None and key not in answer:
        answer[key] = float(returned)
        return
    if any(map(_is_bool, returned if isinstance(returned, list | tuple) else [returned])):
        hint = _HINTS[key.partition(".")[0]]
        raise AnswerError(f"A constraint returned {returned!r:.80}. {hint}, and not True or False")
    if (table := _table(returned, rows)) is None:
        wanted = "numbers" if rows is None else f"a row of numbers for each of {rows} genomes"
        raise AnswerError(f"The {key} should return {wanted}, but returned {_described(returned)}")
    if key in answer:
        table = np.hstack([np.reshape(answer[key], (len(table), -1)), table])
    if table.size:
        columns = table[:, 0] if table.shape[1] == 1 else table
        answer[key] = columns[0].tolist() if rows is None else columns


def gathered(answers: Sequence[Answer]) -> Answers:
    keys = {key: None for answer in answers for key in answer}
    return {key: [answer.get(key) for answer in answers] for key in keys}


def one_of(answers: Answers, row: int) -> Answer:
    return {key: _plain(column[row]) for key, column in answers.items() if column[row] is not None}


def failed(objectives: Sequence[str], reason: str) -> Answer:
    return {**dict.fromkeys(objectives, np.nan), FAILURE: reason}


def _objectives(returned: Any, names: Sequence[str], rows: int | None) -> Answer:
    numbers = returned if type(returned) in (tuple, list) else (returned,)
    if rows is None and len(numbers) == len(names) and _PLAIN_NUMBERS.issuperset(map(type, numbers)):
        return dict(zip(names, map(float, numbers), strict=False))  # several times quicker than through NumPy
    table = _table(returned, rows)
    if table is not None and table.shape[1] == len(names):
        return dict(zip(names, table[0].tolist() if rows is None else table.T, strict=True))
    if rows is None and table is not None and table.size == 1 and np.isnan(table).all():
        return dict.fromkeys(names, np.nan)
    wanted = "one number" if len(names) == 1 else f"{len(names)} numbers ({', '.join(names)})"
    if rows is None:
        raise AnswerError(f"The fitness function should return {wanted}, but returned {returned!r:.80}")
    shape = (rows,) if len(names) == 1 else (rows, len(names))
    hint = "Is axis=1 missing?" if len(names) == 1 else "See np.column_stack."
    raise AnswerError(
        f"The batch function was given {rows} genomes, and should return {wanted} for each, shape {shape}, "
        f"but returned {_described(returned)}. {hint}"
    )


def _breaks_a_constraint(answer: Answer) -> bool:
    sizes = (
        np.abs(value) if key.startswith(EQUALITIES) else value for key, value in answer.items() if is_constraint(key)
    )
    return any(np.max(each) > 0 for each in sizes)


def _extra_key(key: object) -> str:
    name = str(key)
    if meant := _SLIPS.get(name.lower()):
        raise AnswerError(f"The function returned the key {name}. Did you mean {meant}? If not, rename it")
    return name or "''"


def _plain(value: Any) -> Any:
    """A copy as JSON can hold it, in which any other object is its text."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist()) if value.dtype.kind not in "biuf" else value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    return str(value)


def _for_each(value: Any, rows: int) -> list[Any]:
    """A batch may give one value for all of its genomes."""
    plain = _plain(value)
    return plain if isinstance(plain, list) and len(plain) == rows else [plain] * rows


def _table(answer: Any, rows: int | None) -> Array | None:
    """From a batch, a tuple or a list of arrays is taken as columns, and anything else as rows."""
    by_column = rows and isinstance(answer, list | tuple) and any(np.shape(each)[:1] == (rows,) for each in answer[:1])
    if by_column and (isinstance(answer, tuple) or hasattr(answer[0], "shape")):
        columns = [_table(each, rows) for each in answer]
        return None if any(each is None for each in columns) else np.hstack(columns)  # type: ignore[arg-type]
    if (numbers := as_numbers(answer)) is None:
        return None
    if rows in (None, 1):
        return numbers.reshape(1, -1)
    return numbers.reshape(rows, -1) if numbers.ndim in (1, 2) and len(numbers) == rows else None


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_


def _described(answer: Any) -> str:
    numbers = None if answer is None else as_numbers(answer)
    return f"{answer!r:.80}" if numbers is None else f"shape {numbers.shape}"
