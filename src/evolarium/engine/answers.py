"""Reads what a user's function returned, for one genome or a batch, as rows of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evolarium.core.scores import as_numbers
from evolarium.core.types import Array

_BOOLS = "It should return numbers that are at most 0 where it is met, such as x - 5 for x <= 5, and not True or False"


class AnswerError(Exception):
    """What is wrong with an answer. If that is in one `row` of a batch, it says which."""

    def __init__(self, problem: str, row: int | None = None) -> None:
        super().__init__(problem)
        self.row = row


def objectives_of(answer: Any, names: Sequence[str], rows: int | None) -> Array:
    """A column for each name. `rows` is None if the answer is for one genome."""
    if isinstance(answer, Mapping) and len(names) > 1:
        if answer.keys() != {*names}:
            got = ", ".join(map(str, answer))
            raise AnswerError(f"The function should return the objectives {', '.join(names)}, but returned {got:.200}")
        answer = tuple(answer[name] for name in names)
    table = _table(answer, rows)
    if table is not None and table.shape[1] == len(names):
        return table
    if rows is None and table is not None and table.size == 1 and np.isnan(table).all():
        return table.repeat(len(names), axis=1)
    wanted = "one number" if len(names) == 1 else f"{len(names)} numbers ({', '.join(names)})"
    if rows is None:
        raise AnswerError(f"The fitness function should return {wanted}, but returned {answer!r:.80}")
    shape = (rows,) if len(names) == 1 else (rows, len(names))
    hint = "Is axis=1 missing?" if len(names) == 1 else "See np.column_stack."
    raise AnswerError(
        f"The batch function was given {rows} genomes, and should return {wanted} for each, shape {shape}, "
        f"but returned {_described(answer)}. {hint}"
    )


def constraints_of(answer: Any, rows: int | None, first: int) -> Array:
    """A column for each. Those with no name are known by their index, which counts from `first`."""
    names = [*answer] if isinstance(answer, Mapping) else None
    answer = tuple(answer.values()) if names is not None else answer
    if any(_is_bool(part) for part in (answer if isinstance(answer, list | tuple) else [answer])):
        raise AnswerError(f"A constraint returned {answer!r:.80}. {_BOOLS}")
    if (table := _table(answer, rows)) is None:
        wanted = "numbers" if rows is None else f"a row of numbers for each of {rows} genomes"
        raise AnswerError(f"The constraints should return {wanted}, but returned {_described(answer)}")
    if (missing := np.isnan(table)).any():
        row, column = np.argwhere(missing)[0].tolist()
        name = names[column] if names else f"at index {first + column}"
        raise AnswerError(f"The constraint {name} is NaN or None. Return a number above 0 where it is broken", row)
    return table


def _table(answer: Any, rows: int | None) -> Array | None:
    """From a batch, a tuple or a list of arrays is taken as columns, and anything else as rows."""
    by_column = rows and isinstance(answer, list | tuple) and any(np.shape(each)[:1] == (rows,) for each in answer[:1])
    if by_column and (isinstance(answer, tuple) or hasattr(answer[0], "shape")):
        columns = [_table(each, rows) for each in answer]
        return None if any(each is None for each in columns) else np.hstack(columns)  # type: ignore[arg-type]
    if (numbers := as_numbers(answer)) is None:
        return None
    if rows is None:
        return numbers.reshape(1, -1)
    return numbers.reshape(rows, -1) if numbers.ndim in (1, 2) and len(numbers) == rows else None


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_


def _described(answer: Any) -> str:
    numbers = None if answer is None else as_numbers(answer)
    return f"{answer!r:.80}" if numbers is None else f"shape {numbers.shape}"
