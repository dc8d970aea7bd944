"""Evolving the answer to a user's own fitness function."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from evolarium.api.callbacks import Step, asking
from evolarium.api.optimize.configs import AnySpace, config_for, objectives_table
from evolarium.api.optimize.initial import Initial
from evolarium.api.optimize.results import ParetoResult, Result, result_of, tabulating
from evolarium.api.options import backend_in
from evolarium.core.errors import InputError
from evolarium.core.objectives import by_name
from evolarium.core.signatures import spelled_out
from evolarium.core.variables import as_space
from evolarium.engine.backend import Backend
from evolarium.engine.function.layout import MoreConstraintsError
from evolarium.runs.config.model import Config
from evolarium.runs.evolution import Evolution
from evolarium.runs.loop import evolve
from evolarium.runs.progress import display
from evolarium.runs.scorers.checks import NoiseError
from evolarium.runs.starting_over import started_over
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.memory import MemoryStore
from evolarium.runs.store.places import refuse_if_taken
from evolarium.runs.training import evolve_into, new_or_resumed
from evolarium.search.base import SearchSettings
from evolarium.search.ga import GA
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.function import FunctionCode, is_jitted
from evolarium.worlds.user.space_tables import space_table

Fitness: TypeAlias = Callable[[Any], Any]


class Options(TypedDict, total=False):
    """
    constraints: a function of a genome, or a list of such functions, whose numbers must all be at most 0.
    equalities: the same, for numbers that must be within 1e-4 of 0.
    search: such as `GA()`, `CMA()` or `DE()`. Unless it is given, the space and the budget choose one.
    generations, evaluations, seconds, target: the run ends at the first that is given and reached. With none, that
        is 100,000 evaluations, or 500 generations of a search that you name or of `pareto`.
    seed: decides the whole run; 0 unless given.
    batch: `fitness` takes an array with one genome in each row, and returns a number for each.
    noisy: `fitness` varies from call to call, so the best is chosen, and then reported, by fresh evaluations.
        Unless it is given, a few calls are repeated to find out.
    initial: genomes for the first generation; or a table with known scores too, such as `trials` or its CSV file.
    timeout: the seconds after which a call is ended, and counts as failed.
    catch: exceptions that make a call count as failed. Any other ends the run.
    callback: is given a `Step` after each generation, and ends the run by returning True.
    out, resume: a folder to store the run in. With `resume=True`, a run that is there goes on.
    workers: processes for a slow Python function, which otherwise runs in this one.
    in_flight: how many calls at once the search plans for; as many as the workers, unless given.
    backend, scheduler, settings, progress: as for `train`.
    """

    constraints: Fitness | Sequence[Fitness] | None
    equalities: Fitness | Sequence[Fitness] | None
    search: SearchSettings | None
    generations: int | None
    evaluations: int | None
    seconds: float | None
    target: float | None
    seed: int | None
    batch: bool
    noisy: bool | None
    initial: Any
    timeout: float | None
    catch: type[Exception] | Sequence[type[Exception]] | None
    callback: Callable[[Step], object] | None
    out: str | Path | None
    resume: bool
    workers: int | None
    in_flight: int | None
    backend: str
    scheduler: str | None
    settings: Mapping[str, Any] | None
    progress: bool


def _hint(name: str) -> str:
    return f"It is a setting of the search: search=evo.GA({name}=...)." if name in GA.model_fields else ""


_takes_options = spelled_out(_hint, batch=False, resume=False, backend="cpu", progress=False)


@_takes_options
def maximize(fitness: Fitness, space: AnySpace, **options: Unpack[Options]) -> Result:
    """Evolve the genome in `space` for which `fitness` is greatest. NaN and None rank last.

    Args:
        fitness: takes one genome and returns a number; or a dict with `fitness`, any `constraints` and `equalities`,
            and whatever else is worth keeping. If it has Numba's `@njit`, it runs on all cores.
        space: `Bits`, `Integers`, `Reals` or `Permutation`; or a dict of named variables, each a `Real`, an `Integer`,
            a `Choice` or one of those spaces. A genome is then a dict too.
    """
    return _optimize(fitness, space, {"minimize": False}, options)


@_takes_options
def minimize(fitness: Fitness, space: AnySpace, **options: Unpack[Options]) -> Result:
    """As `maximize`, but for the least fitness."""
    return _optimize(fitness, space, {"minimize": True}, options)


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
    return _optimize(fitness, space, objectives_table(objectives), options)


def _optimize(fitness: Fitness, space: AnySpace, goal: Tables, options: Options) -> Any:
    code = _code(fitness, space, options)
    assert code.space
    out = None if options["out"] is None else Path(options["out"])
    if options["resume"] and out is None:
        raise InputError("resume=True needs the run's folder as out=.")
    if out and not options["resume"]:
        refuse_if_taken(out, "To go on with it, or to get its result again, add resume=True.")
    stored = out if out and (out / "run.sqlite").exists() else None
    objectives = [*by_name(goal.get("objectives", ()))] or ["fitness"]

    def read_initial() -> Initial:
        assert code.space
        return Initial.read(options["initial"], code.space, objectives)

    initial = None if stored else read_initial()
    with backend_in(options) as backend:
        evolution = Evolution(_config(code, space_table(code.space) | goal, stored, initial, backend, options), backend)
        if initial:
            initial.give_to(evolution)
        asking(options["callback"], evolution)  # to refuse a wrong one before there is a folder
        with new_or_resumed(evolution, out) if out else nullcontext() as folder:
            while True:
                try:
                    return _run(evolution, folder, options)
                except (MoreConstraintsError, NoiseError) as finding:
                    evolution = started_over(evolution, finding, backend, lambda new: read_initial().give_to(new))
                    folder = folder and folder.started_over(evolution)
                except BaseException as error:
                    vars(error)["trials"] = tabulating(evolution)()
                    raise


def _run(evolution: Evolution, folder: RunFolder | None, options: Options) -> Any:
    enough = asking(options["callback"], evolution)
    if folder:
        if folder.outcome and not (evolution.matchmaker.exact or evolution.budget.repeats_the_closing()):
            evolution.function.checks.require_as_reported(folder.outcome.champion, folder.outcome.report)
        return result_of(evolution, evolve_into(folder, evolution, options["progress"], None, enough), folder.history())
    with display(evolution, None, enabled=options["progress"]) as show:
        outcome = evolve(evolution, memory := MemoryStore(evolution), show, enough)
    return result_of(evolution, outcome, memory.history())


def _code(fitness: Fitness, space: AnySpace, options: Options) -> FunctionCode:
    if not callable(fitness):
        raise InputError(f"The first argument should be the fitness function, but got {fitness!r:.80}.")
    timeout = options["timeout"]
    if timeout is not None and not (type(timeout) is not bool and isinstance(timeout, Real) and 0 < timeout < math.inf):
        raise InputError(f"timeout should be a number of seconds above 0, but got {timeout!r:.80}.")
    catch = _as_tuple(options["catch"])
    if not all(isinstance(each, type) and issubclass(each, Exception) for each in catch):
        raise InputError(f"catch should be a class of exceptions, or a list of them, but got {options['catch']!r:.80}.")
    constraints = _functions("constraints", options["constraints"])
    equalities = _functions("equalities", options["equalities"])
    return FunctionCode(fitness, constraints, as_space(space), equalities, timeout and float(timeout), catch)


def _functions(name: str, given: Any) -> tuple[Fitness, ...]:
    if not all(map(callable, functions := _as_tuple(given))):
        raise InputError(f"{name} should be a function of a genome, or a list of them, but got {given!r:.80}.")
    return functions


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return () if given is None else tuple(given) if isinstance(given, list | tuple) else (given,)


def _config(
    code: FunctionCode, world: Tables, stored: Path | None, initial: Initial | None, backend: Backend, options: Options
) -> Config:
    """`initial` is None for a run that is `stored`."""
    if initial:
        has_threads = is_jitted(code.fitness) and not (code.timeout or code.all_constraints or "objectives" in world)
        is_textbook = not getattr(options["search"], "streams", True)  # and so the same whatever the workers
        by_generations = options["batch"] or is_textbook or (has_threads and backend.backend != "dask")
        world |= {"check_noise": options["noisy"] is None, "in_flight": 1 if by_generations else backend.calls_at_once}
        world |= {"returns_constraints": initial.has_constraints and not code.all_constraints}
    world |= {"constrained": bool(code.all_constraints) or world.get("returns_constraints", False)}
    world |= {name: options[name] for name in ("batch", "noisy", "in_flight") if options[name] is not None}
    limits = {name: options[name] for name in ("generations", "seconds", "target")}
    search = options["search"]
    settings = options["settings"]
    config = config_for(code, world, stored, search, settings, options["seed"], steps=options["evaluations"], **limits)
    if initial and len(initial.unscored) and not (search or settings or config.search.restarts):
        population = max(config.search.population, len(initial.unscored))  # since it was left to us
        return replace(config, search=type(config.search)(population=population))
    return config
