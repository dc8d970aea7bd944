"""Turns answers by name into the columns of `Scores`. Only the function's answers tell what constraints it has."""

from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import EQUALITY_TOLERANCE, Columns, Scores
from evolarium.core.types import Array
from evolarium.engine.answers import EQUALITIES, FAILURE, Answer, Answers, is_constraint


class MoreConstraintsError(InputError):
    """The scores so far lack a constraint that an answer has, so the search has to begin again."""

    def __str__(self) -> str:
        return f"The function now returns {[*self.args[0]][-1]}. Call minimize, maximize or pareto with resume=True."


class Layout:
    """`widths` says how many numbers each key of the constraints has. It is filled in, and is stored with the run."""

    def __init__(self, columns: Columns, widths: dict[str, int]) -> None:
        self.columns = columns
        self._objectives = [*columns.objectives]
        self.widths = widths
        self.is_assumed = False
        """The `widths` are those of scores that the user gave, and no call has borne them out yet."""

    @staticmethod
    def check(widths: dict[str, int], answers: Answers) -> None:
        """Refuse constraints that are misspelt, or have another number of numbers."""
        found = _widths_in(answers)
        if found.keys() - widths.keys() and widths.keys() - found.keys():
            raise InputError(f"Earlier results have {', '.join(widths)}, but this has {', '.join(found)}.")
        for key, width in (found | widths).items():
            _as_table(key, answers.get(key, ()), width)

    def scores(self, answers: Answers, steps: int = 0) -> Scores:
        """A call that lacks a constraint has no score at all."""
        if len(answers) == 1 and not self.columns.constrained:
            return Scores(np.array(answers[self._objectives[0]], np.float64)[:, None], self.columns, steps)
        objectives = np.array([answers[name] for name in self._objectives], np.float64).T
        self._learn(answers)
        if not self.columns.constrained:
            return Scores(objectives, self.columns, steps)
        constraints = self._constraints(answers, len(objectives))
        with np.errstate(over="ignore"):
            violation = np.maximum(constraints, 0).sum(axis=1)
        values = np.column_stack([objectives, violation, constraints])
        if (lacking := np.isnan(violation) | (not self.widths)).any():
            values[lacking] = np.nan
            values[lacking, len(self._objectives)] = 0
        return Scores(values, self.columns, steps)

    def why_failed(self, answer: Answer) -> str:
        """In a few words, unless it has only its fitness to blame."""
        lacking = [key for key in self.widths if np.isnan(answer.get(key, np.nan)).any()]
        if FAILURE in answer or not self.columns.constrained or (self.widths and not lacking):
            return answer.get(FAILURE, "")
        return f"gave NaN or None for {lacking[0] if lacking else 'its constraints'}"

    def _learn(self, answers: Answers) -> None:
        if self.is_assumed:
            self._bear_out(answers)
        known = len(self.widths)
        self.widths |= _widths_in({key: column for key, column in answers.items() if key not in self.widths})
        if len(self.widths) > known and (known or not self.columns.constrained):
            raise MoreConstraintsError(self.widths)

    def _bear_out(self, answers: Answers) -> None:
        """Otherwise every call, or every given score, would count as failed."""
        found = _widths_in(answers)
        spelling = {key.casefold(): key for key in found}  # a spreadsheet's headings may have gained capitals
        for key in [*self.widths]:
            self.widths[spelling.get(key.casefold(), key)] = self.widths.pop(key)
        has_a_fitness = not np.isnan(np.array(answers[self._objectives[0]], np.float64)).all()
        if found.keys() - self.widths.keys() or (found and has_a_fitness and found != self.widths):
            theirs, ours = (", ".join(widths) or "none" for widths in (self.widths, found))
            raise InputError(f"initial should have the function's constraints ({ours}), but has {theirs}.")
        self.is_assumed = found != self.widths or not has_a_fitness

    def _constraints(self, answers: Answers, count: int) -> Array:
        inequalities = [np.zeros((count, 0))]
        equations = []
        for key, width in self.widths.items():
            table = _as_table(key, answers.get(key, [None] * count), width)
            if key.startswith(EQUALITIES):
                equations.append(np.stack([table, -table], axis=2).reshape(count, -1) - EQUALITY_TOLERANCE)
            else:
                inequalities.append(table)
        return np.concatenate(inequalities + equations, axis=1)


def _widths_in(answers: Answers) -> dict[str, int]:
    widths = {}
    for key in filter(is_constraint, answers):
        if given := [each for each in answers[key] if each is not None]:
            widths[key] = max(map(np.size, given))
    return widths


def _as_table(key: str, column: Any, width: int) -> Array:
    """A row for each call, with NaN where it gave none."""
    try:
        return np.array(column, np.float64).reshape(len(column), width)
    except ValueError:
        table = np.full((len(column), width), np.nan)
    for row, numbers in enumerate(column):
        if numbers is None or np.isnan(numbers).all():
            continue
        if np.size(numbers) != width:
            raise InputError(f"The {key} returned {width} numbers before, and now {np.size(numbers)}.")
        table[row] = numbers
    return table
