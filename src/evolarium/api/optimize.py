"""Evolving the answer to a user's own fitness function."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from evolarium.api.train import new_or_resumed
from evolarium.core.errors import InputError, Interrupted, suggest
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.runs.config.sources import as_settings, build_config
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.loop import evolve
from evolarium.runs.matchmaking import FINAL_STAGE
from evolarium.runs.progress import display
from evolarium.runs.run import Run
from evolarium.runs.statistics import Estimate
from evolarium.runs.store.folder import RunFolder, refuse_if_taken
from evolarium.runs.store.memory import MemoryStore
from evolarium.runs.store.recorder import Recorder, Store
from evolarium.runs.validation import STEP_BUDGET, Evaluation, candidate_count
from evolarium.search.base import SearchSettings, ranking
from evolarium.search.ga import GA
from evolarium.worlds.user.function import function_problem, settings_for

log = logging.getLogger(__name__)

Fitness: TypeAlias = Callable[[Array], Any]
_NEVER = 2**62


class Step(NamedTuple):
    """What a callback is told after each generation."""

    generation: int
    evaluations: int
    best: Array
    """The best so far. Where fitness is noisy, the best validated or, until there is one, the latest."""
    fitness: float
    genomes: Array
    """This generation's, read-only."""
    scores: Array
    """The fitness of each."""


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
    invalid: int
    """How many evaluations gave NaN or None."""
    seconds: float


class Options(TypedDict, total=False):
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


def maximize(fitness: Fitness, space: Space, **options: Unpack[Options]) -> Result:
    """Evolve the genome in `space` for which `fitness` is greatest. NaN and None rank last.

    Args:
        fitness: takes one genome and returns a number. If it has Numba's `@njit`, it runs on all cores.
        space: `Bits`, `Integers`, `Reals` or `Permutation`.
        search: `GA()` unless given; also `CMA()` or `ES()` for reals.
        generations, evaluations, seconds, target: the run ends at the first that is given and reached, with a whole
            generation. With none, it runs for 500 generations.
        seed: decides the whole run; 0 unless given.
        batch: `fitness` takes an array with one genome in each row, and returns a number for each.
        noisy: `fitness` has luck in it, so the best is chosen, and then reported, by fresh evaluations.
        initial: genomes for the first generation.
        callback: is given a `Step` after each generation, and ends the run by returning True.
        out: a folder to store the run in. With `resume=True`, a run that is there goes on to the limits now given.
        workers: processes for a slow Python function, which otherwise runs in this one.
        backend, scheduler, settings, progress: as for `train`.
    """
    return _optimise(fitness, space, False, options)


def minimize(fitness: Fitness, space: Space, **options: Unpack[Options]) -> Result:
    """As `maximize`, but for the least fitness."""
    return _optimise(fitness, space, True, options)


def _optimise(fitness: Fitness, space: Space, least: bool, options: Options) -> Result:
    for name in options.keys() - Options.__optional_keys__:
        raise InputError(f"There is no option {name}. {_hint(name)}")
    if not callable(fitness):
        raise InputError(f"The first argument should be the fitness function, but got {fitness!r:.80}.")
    get: Any = options.get
    noisy = get("noisy", False)
    world = settings_for(space) | {"minimize": least, "noisy": noisy, "batch": get("batch", False)}
    limits = {"generations": get("generations"), "steps": get("evaluations"), "seconds": get("seconds")}
    settings = {"world": world, **({} if noisy else {"scoring.validate_every": _NEVER}), **(get("settings") or {})}
    changes = as_settings(settings, None, get("search"), get("seed"), target=get("target"), **limits)
    config = build_config(function_problem(fitness), None, changes)
    out, initial = get("out"), get("initial")
    if get("resume") and out is None:
        raise InputError("resume=True needs the run's folder as out=.")
    if out is not None and not get("resume"):
        refuse_if_taken(Path(out), "Add resume=True")
    with Backend(backend=get("backend", "cpu"), workers=get("workers"), scheduler=get("scheduler")) as backend:
        evolution = Evolution(config, backend)
        if initial is not None:
            evolution.begin_with(space.checked(initial, "initial"))
        if out is None:
            return _in_memory(evolution, options)
        with new_or_resumed(evolution, Path(out)) as folder:
            return _in_a_folder(evolution, folder, backend, options)


def _hint(name: str) -> str:
    if name in GA.model_fields:
        return f"It is a setting of the search: search=evo.GA({name}=...)."
    return suggest(name, Options.__annotations__)


def _in_memory(evolution: Evolution, options: Options) -> Result:
    config, judge, noisy = evolution.config, evolution.judge, not evolution.config.world.deterministic
    memory = MemoryStore(config.history_columns, candidate_count(evolution.search.space.length) * noisy)
    _evolve(evolution, memory, None, options)
    if not noisy:
        return _result(evolution, *_exact(evolution), memory.history())
    leader = [evolution.leader] if evolution.progress.leader_merit else []
    best = judge.crown(np.array([*leader, *memory.genomes]), evolution.progress.steps)
    return _result(
        evolution, best, judge.test(best, config.seed, config.scoring.test_episodes, STEP_BUDGET), memory.history()
    )


def _in_a_folder(evolution: Evolution, folder: RunFolder, backend: Backend, options: Options) -> Result:
    try:
        folder.begin(evolution.config)
        if not evolution.progress.generations:
            folder.commit(evolution.snapshot(), [], [])  # the config does not hold the initial genomes
        elif evolution.config.world.deterministic:
            _score_the_best_again(evolution)
        _evolve(evolution, folder, folder.path, options)
        run = Run(folder, backend, evolution.venue)
        best, report = _exact(evolution) if evolution.config.world.deterministic else (run.champion.genome, run.report)
        folder.close(best, report)
    except KeyboardInterrupt:
        raise Interrupted(folder.path) from None
    return _result(evolution, best, report, run.history)


def _score_the_best_again(evolution: Evolution) -> None:
    """The function, or the data that it reads, may have changed since the run was stored."""
    merit, _ = evolution.judge.validate(evolution.leader, FINAL_STAGE)
    if merit != evolution.progress.leader_merit:
        log.warning("The stored best now has another fitness. The history keeps the old scores.")
        evolution.progress.leader_merit = merit


def _evolve(evolution: Evolution, store: Store, path: Path | None, options: Options) -> None:
    progress, callback = evolution.progress, options.get("callback")

    def enough(generation: Generation) -> object:
        assert callback
        scores = generation.scores[:, 0].copy()
        if progress.leader_merit:
            best, fitness = evolution.leader, evolution.judge.merit_of(progress.leader_merit[0])
        else:
            best, fitness = evolution.latest, float(scores[ranking(evolution.config.world.objective.sign * scores)[0]])
        answer = callback(Step(progress.generations, progress.steps, _wide(best), fitness, evolution.genomes, scores))
        return answer is True or answer is np.True_  # not whatever a lambda happens to return

    with display(evolution, path, enabled=options.get("progress", False)) as show:
        evolve(evolution, Recorder(evolution, store, show), enough if callback else None)


def _exact(evolution: Evolution) -> tuple[Array, Evaluation]:
    """With no luck in it, the best has been scored already, and the function may be dear."""
    assert evolution.progress.leader_merit
    fitness = evolution.judge.merit_of(evolution.progress.leader_merit[0])
    return evolution.leader, Evaluation(1, {"fitness": Estimate(fitness, fitness, fitness)})


def _result(evolution: Evolution, best: Array, report: Evaluation, history: Array) -> Result:
    done, (mean, low, high) = evolution.progress, report.metrics["fitness"]
    return Result(_wide(best), mean, (low, high), history, done.generations, done.steps, done.invalid, done.seconds)


def _wide(genome: Array) -> Array:
    return genome.astype(np.promote_types(genome.dtype, np.int64))
