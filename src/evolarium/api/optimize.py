"""Evolving the answer to a user's own fitness function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from numpy.typing import ArrayLike

from evolarium.api.callbacks import Step, asking
from evolarium.api.options import backend_in
from evolarium.core.errors import InputError
from evolarium.core.signatures import spelled_out
from evolarium.core.spaces import Space
from evolarium.core.types import Array, widened
from evolarium.runs.champion import Outcome
from evolarium.runs.config.layers import nest, overlay
from evolarium.runs.config.model import Config
from evolarium.runs.config.sources import as_settings, build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.loop import evolve
from evolarium.runs.progress import display
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.memory import MemoryStore
from evolarium.runs.store.places import refuse_if_taken
from evolarium.runs.training import evolve_into, new_or_resumed
from evolarium.search.base import SearchSettings
from evolarium.search.ga import GA
from evolarium.worlds.user.function import function_problem, settings_for

Fitness: TypeAlias = Callable[[Array], Any]


@dataclass(frozen=True)
class Result:
    best: Array
    """The best genome ever scored, as int64 or float64. Where fitness is noisy, the best in fresh evaluations."""
    fitness: float
    """Its fitness. Where that is noisy, the mean of evaluations that had no part in choosing it."""
    interval: tuple[float | None, float | None]
    """The 95% interval of that mean."""
    history: Array = field(repr=False)
    """A row for each generation: `generation`, `fitness_mean`, `fitness_median` and `fitness_best`."""
    generations: int
    evaluations: int
    """Every call of the function, or every row of its batches."""
    invalid: int
    """How many evaluations gave NaN or None."""
    seconds: float


class Options(TypedDict, total=False):
    """Options:
    search: `GA()` unless given; also `CMA()` or `ES()` for reals.
    generations, evaluations, seconds, target: the run ends at the first that is given and reached. With none, it
        runs for 500 generations. The function is never called more often than `evaluations`.
    seed: decides the whole run; 0 unless given.
    batch: `fitness` takes an array with one genome in each row, and returns a number for each.
    noisy: `fitness` has luck in it, so the best is chosen, and then reported, by fresh evaluations.
    initial: genomes for the first generation.
    callback: is given a `Step` after each generation, and ends the run by returning True.
    out, resume: a folder to store the run in. With `resume=True`, a run that is there goes on.
    workers: processes for a slow Python function, which otherwise runs in this one.
    backend, scheduler, settings, progress: as for `train`.
    """

    search: SearchSettings | None
    generations: int | None
    evaluations: int | None
    seconds: float | None
    target: float | None
    seed: int | None
    batch: bool
    noisy: bool
    initial: ArrayLike | None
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
def maximize(fitness: Fitness, space: Space, **options: Unpack[Options]) -> Result:
    """Evolve the genome in `space` for which `fitness` is greatest. NaN and None rank last.

    Args:
        fitness: takes one genome and returns a number. If it has Numba's `@njit`, it runs on all cores.
        space: `Bits`, `Integers`, `Reals` or `Permutation`.
    """
    return _optimize(fitness, space, False, options)


@_takes_options
def minimize(fitness: Fitness, space: Space, **options: Unpack[Options]) -> Result:
    """As `maximize`, but for the least fitness."""
    return _optimize(fitness, space, True, options)


def _optimize(fitness: Fitness, space: Space, least: bool, options: Options) -> Result:
    if not callable(fitness):
        raise InputError(f"The first argument should be the fitness function, but got {fitness!r:.80}.")
    out, initial = None if options["out"] is None else Path(options["out"]), options["initial"]
    if options["resume"] and out is None:
        raise InputError("resume=True needs the run's folder as out=.")
    if out and not options["resume"]:
        refuse_if_taken(out, "Add resume=True")
    stored = out if out and (out / "run.sqlite").exists() else None
    config = _config(fitness, space, least, stored, options)
    with backend_in(options) as backend:
        evolution = Evolution(config, backend)
        if initial is not None and not stored:
            evolution.begin_with(space.checked(initial, "initial"))
        enough = asking(options["callback"], evolution)
        if out is None:
            with display(evolution, None, enabled=options["progress"]) as show:
                outcome = evolve(evolution, memory := MemoryStore(evolution), show, enough)
            return _result(evolution, outcome, memory.history())
        with new_or_resumed(evolution, out) as folder:
            keep_initial = None if stored else lambda _: folder.commit(evolution.snapshot(), [])  # no config holds them
            outcome = evolve_into(folder, evolution, options["progress"], keep_initial, enough)
            return _result(evolution, outcome, folder.history())


def _config(fitness: Fitness, space: Space, least: bool, stored: Path | None, options: Options) -> Config:
    """A stored run keeps its own value for each setting that is not given, even if the default has changed since."""
    table = settings_for(space) | {"minimize": least, "noisy": options["noisy"], "batch": options["batch"]}
    limits = {name: options[name] for name in ("generations", "seconds", "target")}
    settings, search = {"world": table, **(options["settings"] or {})}, options["search"]
    changes = as_settings(settings, None, search, options["seed"], steps=options["evaluations"], **limits)
    problem = function_problem(fitness)
    if not stored:
        return build_config(problem, None, changes)
    if search:
        unset = type(search).model_fields.keys() - search.model_fields_set
        changes["search"] = {key: value for key, value in changes["search"].items() if key not in unset}
    before = RunFolder.open(stored, problem).config
    return Config.from_tables(overlay(before.to_tables(), nest(changes), problem), problem)


def _result(evolution: Evolution, outcome: Outcome, history: Array) -> Result:
    done, (mean, low, high) = evolution.progress, outcome.report.metrics["fitness"]
    best = widened(outcome.champion)
    return Result(best, mean, (low, high), history, len(history), done.steps, done.invalid, done.seconds)
