"""Evolving the answer to a user's own fitness function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from evolarium.api.callbacks import Step, asking
from evolarium.api.options import backend_in
from evolarium.core.errors import InputError
from evolarium.core.notebooks import Showable
from evolarium.core.objectives import as_objectives
from evolarium.core.scores import VIOLATION
from evolarium.core.signatures import spelled_out
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.core.variables import Variable, as_space
from evolarium.runs.charts import Chart, charts
from evolarium.runs.closing import Outcome
from evolarium.runs.config.layers import nest, overlay
from evolarium.runs.config.model import Config, table_of
from evolarium.runs.config.sources import as_settings, build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.front import Front, describe
from evolarium.runs.loop import evolve
from evolarium.runs.progress import display
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.memory import MemoryStore
from evolarium.runs.store.places import refuse_if_taken
from evolarium.runs.training import evolve_into, new_or_resumed
from evolarium.search.base import SearchSettings
from evolarium.search.ga import GA
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.function import FunctionCode, function_problem
from evolarium.worlds.user.space_tables import space_table

Fitness: TypeAlias = Callable[[Any], Any]
AnySpace: TypeAlias = Space | Mapping[str, Variable]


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
    """How many evaluations gave NaN or None."""
    seconds: float
    """The time spent evolving, without compiling."""
    search: str
    """The search that ran and, for a portfolio, how many attempts each of its methods made."""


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


class Options(TypedDict, total=False):
    """
    constraints: a function of a genome, or a list of such functions, whose numbers must all be at most 0.
    search: such as `GA()`, `CMA()` or `DE()`. Unless it is given, the space and the budget choose one.
    generations, evaluations, seconds, target: the run ends at the first that is given and reached. With none, that
        is 100,000 evaluations, or 500 generations of a search that you name or of `pareto`.
    seed: decides the whole run; 0 unless given.
    batch: `fitness` takes an array with one genome in each row, and returns a number for each.
    noisy: `fitness` varies from call to call, so the best is chosen, and then reported, by fresh evaluations.
    initial: genomes for the first generation.
    callback: is given a `Step` after each generation, and ends the run by returning True.
    out, resume: a folder to store the run in. With `resume=True`, a run that is there goes on.
    workers: processes for a slow Python function, which otherwise runs in this one.
    backend, scheduler, settings, progress: as for `train`.
    """

    constraints: Fitness | Sequence[Fitness] | None
    search: SearchSettings | None
    generations: int | None
    evaluations: int | None
    seconds: float | None
    target: float | None
    seed: int | None
    batch: bool
    noisy: bool
    initial: Any
    callback: Callable[[Step], object] | None
    out: str | Path | None
    resume: bool
    workers: int | None
    backend: str
    scheduler: str | None
    settings: Mapping[str, Any] | None
    progress: bool


def _hint(name: str) -> str:
    return f"It is a setting of the search: search=evo.GA({name}=...)." if name in GA.model_fields else ""


_takes_options = spelled_out(_hint, batch=False, noisy=False, resume=False, backend="cpu", progress=False)


@_takes_options
def maximize(fitness: Fitness, space: AnySpace, **options: Unpack[Options]) -> Result:
    """Evolve the genome in `space` for which `fitness` is greatest. NaN and None rank last.

    Args:
        fitness: takes one genome and returns a number. If it has Numba's `@njit`, it runs on all cores.
        space: `Bits`, `Integers`, `Reals` or `Permutation`; or a dict of named variables, each a `Real`, an `Integer`,
            a `Choice` or one of those spaces. A genome is then a dict too.
    """
    return _result(*_optimize(fitness, space, {"minimize": False}, options))


@_takes_options
def minimize(fitness: Fitness, space: AnySpace, **options: Unpack[Options]) -> Result:
    """As `maximize`, but for the least fitness."""
    return _result(*_optimize(fitness, space, {"minimize": True}, options))


@_takes_options
def pareto(
    fitness: Fitness, space: AnySpace, objectives: Sequence[str] | Mapping[str, str], **options: Unpack[Options]
) -> ParetoResult:
    """Evolve the genomes that no other beats in every one of several objectives.

    Args:
        fitness: takes one genome, and returns a number for each objective, in order or as a dict.
        space: as for `maximize`.
        objectives: `"min"` or `"max"` for each, as a list or as a dict by name.
    """
    if options["target"] is not None:
        raise InputError("A target is for one objective. To end pareto early, return True from a callback.")
    if not (named := as_objectives(objectives)):
        raise InputError('objectives is empty. Give "min" or "max" for each, as in ["min", "max"].')
    config, outcome, totals = _optimize(fitness, space, {"objectives": named}, options)
    assert outcome.front
    return ParetoResult(**describe(outcome.front, config), **totals)


def _optimize(
    fitness: Fitness, space: AnySpace, goal: Tables, options: Options
) -> tuple[Config, Outcome, dict[str, Any]]:
    if not callable(fitness):
        raise InputError(f"The first argument should be the fitness function, but got {fitness!r:.80}.")
    space = as_space(space)
    out = None if options["out"] is None else Path(options["out"])
    if options["resume"] and out is None:
        raise InputError("resume=True needs the run's folder as out=.")
    if out and not options["resume"]:
        refuse_if_taken(out, "To go on with it, or to get its result again, add resume=True.")
    stored = out if out and (out / "run.sqlite").exists() else None
    code = FunctionCode(fitness, _constraints(options["constraints"]), space)
    config = _config(code, space_table(space) | goal, stored, options)
    initial = None if options["initial"] is None or stored else space.checked(options["initial"], "initial")
    if initial is not None and not (options["search"] or options["settings"] or config.search.restarts):
        population = max(config.search.population, len(initial))  # since it was left to us
        config = replace(config, search=type(config.search)(population=population))
    with backend_in(options) as backend:
        evolution = Evolution(config, backend)
        if initial is not None:
            evolution.begin_with(initial)
        enough = asking(options["callback"], evolution)
        if out is None:
            with display(evolution, None, enabled=options["progress"]) as show:
                outcome = evolve(evolution, memory := MemoryStore(evolution), show, enough)
            return config, outcome, _totals(evolution, memory.history())
        with new_or_resumed(evolution, out) as folder:
            keep_initial = None if stored else lambda _: folder.commit(evolution.snapshot(), [])  # no config holds them
            outcome = evolve_into(folder, evolution, options["progress"], keep_initial, enough)
            return config, outcome, _totals(evolution, folder.history())


def _constraints(given: Any) -> tuple[Fitness, ...]:
    functions = () if given is None else tuple(given) if isinstance(given, list | tuple) else (given,)
    if not all(map(callable, functions)):
        raise InputError(f"constraints should be a function of a genome, or a list of them, but got {given!r:.80}.")
    return functions


def _config(code: FunctionCode, table: Tables, stored: Path | None, options: Options) -> Config:
    """A stored run keeps its own value for each setting that is not given, even if the default has changed since."""
    table |= {"constrained": bool(code.constraints), "noisy": options["noisy"], "batch": options["batch"]}
    limits = {name: options[name] for name in ("generations", "seconds", "target")}
    settings = {"world": table, **(options["settings"] or {})}
    search = options["search"]
    changes = as_settings(settings, None, search, options["seed"], steps=options["evaluations"], **limits)
    problem = function_problem(code)
    if not stored:
        return build_config(problem, None, changes)
    if search:
        unset = type(search).model_fields.keys() - search.model_fields_set
        changes["search"] = {key: value for key, value in changes["search"].items() if key not in unset}
    before = RunFolder.open(stored, problem).config
    return Config.from_tables(overlay(before.to_tables(), nest(changes), problem), problem)


def _totals(evolution: Evolution, history: Array) -> dict[str, Any]:
    done = evolution.progress
    search = table_of(evolution.config.search)["name"]
    if attempts := evolution.search.methods:
        search += f" ({', '.join(f'{method} x{count}' for method, count in attempts.items())})"
    counts = {"generations": len(history), "evaluations": done.steps, "invalid": done.invalid}
    return {
        "history": history,
        "charts": charts(evolution.config, history, evolution.state.champions.records),
        "seconds": done.seconds,
        "search": search,
    } | counts


def _result(config: Config, outcome: Outcome, totals: dict[str, Any]) -> Result:
    metrics = outcome.report.metrics
    mean, low, high = metrics["fitness"]
    feasible = VIOLATION not in metrics or metrics[VIOLATION].mean == 0
    return Result(config.space().decode(outcome.champion), mean, (low, high), feasible, **totals)
