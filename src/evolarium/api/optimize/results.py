"""What a run of a fitness function returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from evolarium.core.notebooks import Showable
from evolarium.core.scores import VIOLATION
from evolarium.core.types import Array
from evolarium.runs.charts import Chart, charts
from evolarium.runs.closing import Outcome
from evolarium.runs.config.model import table_of
from evolarium.runs.evolution import Evolution
from evolarium.runs.front import Front, describe
from evolarium.runs.trials import Tabulator, Trials


@dataclass(frozen=True, kw_only=True)
class Totals:
    history: Array = field(repr=False)
    """A row for each generation: `generation`, and such columns as `fitness_mean` and `fitness_best`."""
    charts: dict[str, Chart] = field(repr=False)
    """The curves that `plot` draws of the history."""
    generations: int
    """How many were finished."""
    evaluations: int
    """Every call of the function, or every row of its batches."""
    invalid: int
    """How many evaluations failed, or gave NaN or None."""
    seconds: float
    """The time spent evolving, without compiling."""
    search: str
    """The search that ran and, for a portfolio, how many attempts each of its methods made."""
    _tabulate: Callable[[], Trials] = field(repr=False, compare=False)

    @cached_property
    def trials(self) -> Trials:
        """Every call in order: a dict with a column for each variable and returned key, and for its `status`."""
        return self._tabulate()


@dataclass(frozen=True)
class Result(Totals, Showable):
    """What `minimize` or `maximize` found."""

    best: Any
    """The best genome ever scored, as an array or a dict. Where fitness is noisy, the best in fresh evaluations."""
    fitness: float
    """Its fitness. Where that is noisy, the mean of evaluations that had no part in choosing it."""
    interval: tuple[float | None, float | None]
    """The 95% interval of that mean."""
    feasible: bool
    """False if no genome met the constraints. `best` is then the one that came nearest."""


@dataclass(frozen=True)
class ParetoResult(Totals, Front):
    """A `Front`, with the totals of the run that found it."""


def result_of(evolution: Evolution, outcome: Outcome, history: Array) -> Any:
    """A `Result` or, for several objectives, a `ParetoResult`."""
    config = evolution.config
    search = table_of(config.search)["name"]
    if attempts := evolution.search.methods:
        search += f" ({', '.join(f'{method} x{count}' for method, count in attempts.items())})"
    spare = evolution.scorer.spare
    totals: dict[str, Any] = {
        "history": history,
        "charts": charts(config, history, evolution.state.champions.records),
        "generations": len(history),
        "evaluations": evolution.progress.totals[0],
        "invalid": evolution.progress.invalid + (int(spare.scores.unscored.sum()) if spare else 0),
        "seconds": evolution.progress.seconds,
        "search": search,
        "_tabulate": tabulating(evolution),
    }
    if outcome.front:
        return ParetoResult(**describe(outcome.front, config), **totals)
    metrics = outcome.report.metrics
    mean, low, high = metrics["fitness"]
    feasible = VIOLATION not in metrics or metrics[VIOLATION].mean == 0
    return Result(config.space().decode(outcome.champion), mean, (low, high), feasible, **totals)


def tabulating(evolution: Evolution) -> Callable[[], Trials]:
    """The table is made only when it is wanted, since that takes as long as a quick function's run."""
    return partial(Tabulator.of(evolution.config, evolution.state.scorer).table, evolution.function.calls.log.blocks)
