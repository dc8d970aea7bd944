"""Starting a run, and going on with one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from evolarium.brains.base import Brain
from evolarium.core.errors import Interrupted
from evolarium.engine.backend import Backend
from evolarium.runs.config.model import table_of
from evolarium.runs.config.sources import as_settings, build_config
from evolarium.runs.config.tables import Stop
from evolarium.runs.evolution import Evolution
from evolarium.runs.loop import evolve
from evolarium.runs.progress import display
from evolarium.runs.run import Run
from evolarium.runs.store.folder import RunFolder, locked, numbered_folder, refuse_if_taken
from evolarium.runs.store.recorder import Recorder
from evolarium.search.base import SearchSettings
from evolarium.worlds.lookup import Code


def train(
    world: str | Path,
    *,
    preset: str | None = None,
    brain: Brain | None = None,
    search: SearchSettings | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    generations: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    backend: str = "cpu",
    scheduler: str | None = None,
    code: Code | None = None,
    progress: bool = False,
    on_start: Callable[[Path], object] | None = None,
) -> Run:
    """Evolve a player, store the run, and score its champion on unseen episodes.

    Args:
        world: a world's name, a world's `.py` file, `gym:ID`, or a TOML config file.
        preset: the preset to start from; `default` unless the config file names another.
        brain, search: replace the preset's, as in `search=GA(population=50)`.
        settings: single changes, as in `{"world.width": 8}`.
        seed: decides the whole run; 0 unless the config file has one.
        out: a new or empty folder; `runs/WORLD-N` unless given.
        generations, steps, seconds: any of these replaces all of the preset's limits.
        workers: cores to use; all unless given. They do not change the result.
        backend: `cpu`, `cuda`, `dask`, or `python` to run a world uncompiled.
        scheduler: the address of a Dask cluster; a local one is started unless given.
        code: your own world, when `world` is a config file for it.
        progress: show progress on standard error.
        on_start: is called with the run's folder once that can be opened, before the first generation.
    """
    changes = as_settings(settings, brain, search, seed, generations=generations, steps=steps, seconds=seconds)
    config = build_config(world, preset, changes, code)
    if out is not None:
        refuse_if_taken(Path(out))
    config.world.check_solvable()
    with Backend(backend=backend, workers=workers, scheduler=scheduler) as where:
        evolution = Evolution(config, where)
        path = numbered_folder(table_of(config.world)["name"]) if out is None else Path(out)
        with RunFolder.create(path, config) as folder:
            return finish(evolution, folder, where, progress, on_start)


def resume(
    path: str | Path,
    *,
    world: Code | None = None,
    generations: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    backend: str = "cpu",
    scheduler: str | None = None,
    progress: bool = False,
    on_start: Callable[[Path], object] | None = None,
) -> Run:
    """Go on with a run exactly as if it had never stopped. Limits are totals for the run, and replace its own.

    `world` is as for `load`, and the other arguments are as for `train`.
    """
    limits: dict[str, Any] = {"generations": generations, "steps": steps, "seconds": seconds}
    folder = RunFolder.open(Path(path), world)
    config = folder.config if set(limits.values()) == {None} else replace(folder.config, stop=Stop(**limits))
    with Backend(backend=backend, workers=workers, scheduler=scheduler) as where:
        evolution = Evolution(config, where)
        with _restored(evolution, folder):
            return finish(evolution, folder, where, progress, on_start)


@contextmanager
def new_or_resumed(evolution: Evolution, path: Path) -> Iterator[RunFolder]:
    """The folder for writing: a new run, or else one with the same settings, from which `evolution` then goes on."""
    if not (path / "run.sqlite").exists():
        with RunFolder.create(path, evolution.config) as folder:
            yield folder
        return
    folder = RunFolder.open(path, type(evolution.config.world))
    folder.require(evolution.config)
    with _restored(evolution, folder):
        yield folder


@contextmanager
def _restored(evolution: Evolution, folder: RunFolder) -> Iterator[None]:
    with locked(folder.path):
        snapshot, _ = folder.read()
        if snapshot.arrays:
            try:
                evolution.restore(snapshot)
            except (ValueError, KeyError) as error:
                raise folder.database.damaged(error) from None
        yield


def finish(
    evolution: Evolution,
    folder: RunFolder,
    backend: Backend,
    progress: bool = False,
    on_start: Callable[[Path], object] | None = None,
) -> Run:
    """Evolve to the limit, and store the champion and its report."""
    try:
        folder.begin(evolution.config)
        if on_start:
            on_start(folder.path)
        with display(evolution, folder.path, enabled=progress, live=backend.backend != "python") as show:
            evolve(evolution, Recorder(evolution, folder, show))
        closing = Run(folder, backend, evolution.venue)
        folder.close(closing.champion.genome, closing.report)
    except KeyboardInterrupt:
        raise Interrupted(folder.path) from None
    return Run(folder, Backend(workers=backend.workers))
