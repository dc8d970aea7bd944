"""A search that is driven from outside, by a job queue or a laboratory."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from evolarium.api.optimize.configs import AnySpace, config_for, goal_table
from evolarium.api.optimize.results import ParetoResult, Result, result_of, tabulating
from evolarium.api.optimize.tables import Row, TableReader
from evolarium.core.errors import InputError
from evolarium.core.notebooks import Showable
from evolarium.core.variables import as_space
from evolarium.engine.answers import AnswerError, read
from evolarium.engine.backend import Backend
from evolarium.runs.closing import finish
from evolarium.runs.config.model import Config
from evolarium.runs.evolution import Evolution
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.places import locked, refuse_if_taken
from evolarium.runs.studying import OpenStudy, Told
from evolarium.runs.trials import Trials
from evolarium.worlds.user.function import Function, FunctionCode, function_problem
from evolarium.worlds.user.space_tables import space_table

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 120  # for other processes that use the study
_MOST_ASKED = 10_000
_NOT_GIVEN: Any = object()


class Study(Showable):
    """Ask for designs, and tell their results whenever you have them. Each step is stored in `out` at once.

    Any number of processes may use one study. To open it again, give the same arguments, or only `out`.

    Args:
        space: as for `minimize`.
        goal: `"min"` or `"max"`; or several objectives, as for `pareto`.
        out: the run folder.
        evaluations: about how many designs you mean to try, which the search plans for. It is no limit.
        seed: decides which designs are asked for; 0 unless given.
    """

    def __init__(
        self,
        space: AnySpace | None = None,
        goal: str | Sequence[str] | Mapping[str, str] | None = None,
        *,
        out: str | Path,
        evaluations: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.path = Path(out).absolute()
        code = FunctionCode(space=None if space is None else as_space(space))
        self._problem = function_problem(code)
        table = (space_table(code.space) if code.space else {}) | ({} if goal is None else goal_table(goal))
        if not (self.path / "run.sqlite").exists():
            if space is None or goal is None:
                raise InputError(f'{out} holds no study. To begin one, give a space, and "min" or "max".')
            self._create(config_for(code, table | {"study": True}, None, seed=seed, steps=evaluations))
        with locked(self.path, _PATIENCE_SECONDS):
            folder = RunFolder.open(self.path, self._problem)
            if not isinstance(folder.config.world, Function):
                raise InputError(f"{out} holds the run of a world, and not a study.")
            folder.require(config_for(code, table, self.path, seed=seed))

    def __repr__(self) -> str:
        return f"<Study {self.path}>"

    def ask(self, count: int = 1) -> dict[int, Any]:
        """New designs, by the numbers of their trials. There are fewer only if the search can find no more."""
        if not (isinstance(count, int | np.integer) and 1 <= count <= _MOST_ASKED):
            raise InputError(f"Ask for 1 to {_MOST_ASKED:,} designs at a time, and not {count!r}.")
        with self._opened() as study, study.writing():
            return {call.number + 1: study.space.decode(call.genome) for call in study.ask(int(count))}

    def tell(self, trial: Any, result: Any = _NOT_GIVEN, *, replace: bool = False) -> None:
        """Give a result, or a table of them.

        Args:
            trial: a trial's number, or any design. With no `result`: a table of trials, or the path of its CSV file.
            result: what a fitness function would return. None is a failure.
            replace: correct results that were told before.
        """
        with self._opened() as study:
            reader = TableReader(study.space, study.objectives, study.evolution.state.scorer.constraints)
            if result is not _NOT_GIVEN:
                rows = [_row(trial, result, study.objectives)]
            elif reader.is_a_table(trial):
                rows = reader.rows(trial, "the table")
            else:
                raise InputError(f"Give a trial and its result, or a table with a column {study.objectives[0]}.")
            told = [
                Told(row.where, row.number, None if row.design is None else reader.genome(row), row.answer)
                for row in rows
                if row.answer
            ]
            is_our_file = isinstance(trial, str | Path) and Path(trial).absolute() in (self.path, study.table_path)
            with study.writing(has_read_the_table=is_our_file):
                study.tell(told, replace=replace)

    @property
    def pending(self) -> dict[int, Any]:
        """The designs that were asked for and have no result yet, by number."""
        with self._opened() as study:
            return {call.number + 1: study.space.decode(call.genome) for call in study.pending}

    @property
    def trials(self) -> Trials:
        """All that have a result."""
        with self._opened() as study:
            return tabulating(study.evolution)()

    @property
    def result(self) -> Result | ParetoResult:
        """As `minimize` or `pareto` would give it now."""
        with self._opened() as study:
            evolution = study.evolution
            if not evolution.champions.merit:
                raise InputError(f"The study in {self.path} has not been told any result yet.")
            outcome = finish(evolution.matchmaker, evolution.closing_snapshot(), list, evolution.budget)
            return result_of(evolution, outcome, study.folder.history())

    def _create(self, config: Config) -> None:
        if not (self.path / "run.sqlite").exists():
            refuse_if_taken(self.path)
        with locked(self.path, _PATIENCE_SECONDS):
            if not (self.path / "run.sqlite").exists():  # or another process was quicker
                RunFolder.made(self.path, config)

    @contextmanager
    def _opened(self) -> Iterator[OpenStudy]:
        """The folder is the truth, since another process may have changed it."""
        if not (self.path / "run.sqlite").exists():
            raise InputError(f"{self.path} no longer holds a study.")
        with locked(self.path, _PATIENCE_SECONDS), Backend(workers=1) as backend:
            folder = RunFolder.open(self.path, self._problem)
            evolution = Evolution(folder.config, backend)
            folder.restore(evolution)
            yield OpenStudy(folder, evolution, backend)


def _row(trial: Any, result: Any, objectives: list[str]) -> Row:
    try:
        answer = read(result, objectives)
    except AnswerError as error:
        raise InputError(f"The result is read as a fitness function's. {error}.") from None
    if isinstance(trial, int | np.integer):
        return Row(f"trial {trial}", int(trial) - 1, None, answer)
    return Row("the design", None, trial, answer)
