"""The table of a function's finished calls."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.scores import EQUALITY_TOLERANCE, VIOLATION
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.engine.answers import EQUALITIES, FAILURE, Answers, is_constraint
from evolarium.engine.function.log import Block, in_order
from evolarium.runs.config.model import Config
from evolarium.runs.state import ScorerState

NUMBER = "trial"
GENOME = "genome"
"""The column of a space whose variables have no names."""
STATUS = "status"
OK = "ok"
NO_FITNESS = "no fitness"
NO_CONSTRAINT = "no constraint"
OUTDATED = "outdated"
WAITING = "waiting"


class Trials(dict[str, Array]):
    """A column for each variable and returned key. `trials["constraints.stress"]` is also `trials["stress"]`."""

    def __missing__(self, name: str) -> Array:
        for key in self:
            if is_constraint(key) and key.partition(".")[2] == name:
                return self[key]
        raise KeyError(name)


class Tabulator(NamedTuple):
    space: Space
    objectives: Sequence[str]
    state: ScorerState

    @classmethod
    def of(cls, config: Config, state: ScorerState) -> "Tabulator":
        return cls(config.space(), [*config.world.score_columns().objectives], state)

    def table(self, blocks: Sequence[Block], keys: Collection[str] = ()) -> Trials:
        """It also has a column for each of these `keys` of answers. Of two with one name, the later gains a `_`."""
        numbers, genomes, answers, _ = in_order(blocks) if blocks else Block([], self.space.none(), {}, 0)
        by_first_use = sorted(answers, key=lambda key: _first_given(answers[key]))  # whichever call finished first
        answers = {key: answers.get(key, [None] * len(numbers)) for key in (*self.objectives, *keys, *by_first_use)}
        failures = answers.pop(FAILURE, None)
        columns = {key: _as_array(values) for key, values in answers.items()}
        is_outdated = np.array(numbers) < self.state.outdated
        violation = self._violation(answers, is_outdated)

        status = np.full(len(numbers), OK, object)
        lacks_fitness = np.isnan([columns[name] for name in self.objectives]).any(axis=0)
        if violation is not None:
            status[np.isnan(violation)] = NO_CONSTRAINT
            lacks_fitness &= ~(violation > 0)
        status[lacks_fitness] = NO_FITNESS
        for row, failure in enumerate(failures or ()):
            status[row] = failure or status[row]
        status[is_outdated] = OUTDATED

        decoded = self.space.decode_batch(genomes)
        theirs = Trials(decoded if isinstance(self.space, Variables) else {GENOME: decoded})
        for key, column in columns.items():
            theirs[free_name(key, theirs)] = column
        if violation is not None:
            theirs[free_name(VIOLATION, theirs)] = violation
        theirs[free_name(STATUS, theirs)] = status
        return Trials({free_name(NUMBER, theirs): np.array(numbers, np.int64) + 1} | theirs)

    def _violation(self, answers: Answers, is_outdated: Array) -> Array | None:
        """NaN for a call that lacks a constraint."""
        amounts = []
        for key in filter(is_constraint, answers):
            amount = _broken_by(answers[key], is_equation=key.startswith(EQUALITIES))
            still_applies = key in self.state.constraints or not np.isnan(amount[~is_outdated]).all()
            amounts.append(amount if still_applies else np.nan_to_num(amount))
        return np.sum(amounts, axis=0) if amounts else None


def free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _first_given(column: Sequence[Any]) -> int:
    return next((row for row, value in enumerate(column) if value is not None), len(column))


def _broken_by(column: Sequence[Any], *, is_equation: bool) -> Array:
    table = _as_array(column)
    if table.dtype == object:  # the function has changed how many numbers it gives
        return np.concatenate([_broken_by([each], is_equation=is_equation) for each in column])
    excess = abs(table) - EQUALITY_TOLERANCE if is_equation else table
    return np.maximum(excess, 0).reshape(len(table), -1).sum(axis=1)


def _as_array(values: Sequence[Any]) -> Array:
    """Numbers, or rows of them, have NaN where a call gave none. Anything else is an array of objects."""
    given = [each for each in values if each is not None]
    with suppress(ValueError):
        numbers = np.array(given)
        if numbers.dtype.kind in "biuf" and len(given) == len(values):
            return numbers
        if numbers.dtype.kind in "iuf":
            column = np.full((len(values), *numbers.shape[1:]), np.nan)
            column[[each is not None for each in values]] = numbers
            return column
    return np.fromiter(values, object, len(values))
