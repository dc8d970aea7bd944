"""Starting a run, and going on with one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evolarium.brains.brain import Brain
from evolarium.errors import Interrupted
from evolarium.runs.config import Stop, table_of
from evolarium.runs.display import display
from evolarium.runs.evolution import Evolution
from evolarium.runs.folder import RunFolder, locked, numbered_folder, refuse_if_taken
from evolarium.runs.loop import evolve
from evolarium.runs.recorder import Recorder
from evolarium.runs.run import Run
from evolarium.runs.sources import build_config
from evolarium.search.search import Method


def train(
    world: str | Path,
    *,
    preset: str | None = None,
    brain: Brain | None = None,
    search: Method | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    generations: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    progress: bool = False,
    on_start: Callable[[Path], object] | None = None,
) -> Run:
    """Evolve a player, store the run, and score its champion on unseen episodes.

    Args:
        world: a world's name, or a TOML config file.
        preset: the preset to start from; `default` unless the config file names another.
        brain, search: replace the preset's, as in `search=GA(population=50)`.
        settings: single changes, as in `{"world.width": 8}`.
        seed: decides the whole run; 0 unless the config file has one.
        out: a new or empty folder; `runs/WORLD-N` unless given.
        generations, steps, seconds: any of these replaces all of the preset's limits.
        workers: threads; one for each core unless given. They do not change the result.
        progress: show progress on standard error.
        on_start: is called with the run's folder once that can be opened, before the first generation.
    """
    changes = {role: table_of(part) for role, part in (("brain", brain), ("search", search)) if part is not None}
    limits = {f"stop.{name}": limit for name, limit in _limits(generations, steps, seconds).items()}
    config = build_config(
        world, preset, {**changes, **(settings or {}), **limits, **({} if seed is None else {"seed": seed})}
    )
    if out is not None:
        refuse_if_taken(Path(out))
    config.world.check_solvable()
    evolution = Evolution(config, workers)
    path = numbered_folder(table_of(config.world)["name"]) if out is None else Path(out)
    with RunFolder.create(path, config) as folder:
        return _finish(evolution, folder, progress, on_start)


def resume(
    path: str | Path,
    *,
    generations: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    progress: bool = False,
    on_start: Callable[[Path], object] | None = None,
) -> Run:
    """Go on with a run exactly as if it had never stopped. Limits are totals for the run, and replace its own."""
    limits = _limits(generations, steps, seconds)
    folder = RunFolder.open(Path(path))
    evolution = Evolution(replace(folder.config, stop=Stop(**limits)) if limits else folder.config, workers)
    with locked(folder.path):
        snapshot, _ = folder.read()
        if snapshot.progress.generations:
            try:
                evolution.restore(snapshot)
            except (ValueError, KeyError) as error:
                raise folder.database.damaged(error) from None
        return _finish(evolution, folder, progress, on_start)


def _limits(generations: int | None, steps: int | None, seconds: float | None) -> dict[str, Any]:
    limits = {"generations": generations, "steps": steps, "seconds": seconds}
    return {name: limit for name, limit in limits.items() if limit is not None}


def _finish(evolution: Evolution, folder: RunFolder, progress: bool, on_start: Callable[[Path], object] | None) -> Run:
    try:
        folder.begin(evolution.config)
        if on_start:
            on_start(folder.path)
        with display(evolution, folder.path, enabled=progress) as show:
            evolve(evolution, Recorder(evolution, folder, show))
        run = Run(folder, venue=evolution.venue)
        folder.close(run.champion.genome, run.report)
    except KeyboardInterrupt:
        raise Interrupted(folder.path) from None
    return run
