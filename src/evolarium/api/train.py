"""Starting a run, and going on with one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from evolarium.api.callbacks import TrainingStep, asking
from evolarium.api.load import Run
from evolarium.api.options import RunOptions, backend_in, limits_in, takes_run_options
from evolarium.brains.base import Brain
from evolarium.engine.backend import Backend
from evolarium.runs.config.model import table_of
from evolarium.runs.config.sources import as_settings, loop_settings
from evolarium.runs.config.tables import Stop
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.preparing import config_for_a_run
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.places import numbered_folder, refuse_if_taken
from evolarium.runs.training import evolve_into
from evolarium.search.base import SearchSettings
from evolarium.worlds.lookup import Code


@takes_run_options
def train(
    world: Code,
    *,
    senses: int | Sequence[str] | None = None,
    actions: int | Sequence[str] | None = None,
    continuous: bool = False,
    batch: bool = False,
    target: float | None = None,
    preset: str | None = None,
    brain: Brain | None = None,
    search: SearchSettings | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    code: Code | None = None,
    callback: Callable[[TrainingStep], object] | None = None,
    on_start: Callable[[Path], object] | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Evolve a player, store the run, and score its champion on unseen episodes.

    Args:
        world: your own function `play(brain)`, which returns a score; or a world's name, your own world's `.py` file,
            class or module, `gym:ID`, a function that makes a Gymnasium environment, or a TOML config file.
        senses, actions: how many numbers `play` gives to `brain.act`, and how many actions it has; or their names.
        continuous: `act` returns a number from -1 to 1 for each action, and not the index of one.
        batch: `play` is given a list of brains, and returns a score for each. It is called in this thread.
        target: end the run before its limits, once a brain's mean score in validation episodes reaches this.
        preset: the preset to start from; `default` unless the config file names another.
        brain, search: replace the preset's, as in `search=GA(population=50)`.
        settings: single changes, as in `{"world.width": 8}`.
        seed: decides the whole run; 0 unless the config file has one.
        out: a new or empty folder; `runs/WORLD-N` unless given.
        code: your own world, when `world` is a config file for it.
        callback: is given a `TrainingStep` after each generation, and ends the run by returning True.
        on_start: is called with the run's folder once that can be opened, before the first generation.
    """
    if out is not None:
        refuse_if_taken(Path(out))
    settings = loop_settings(senses, actions, continuous, batch) | dict(settings or {})
    if senses is not None and target is not None:
        # Only a validation can meet the target, and a loop's short run would mostly wait until it could afford one.
        settings.setdefault("scoring.validation_share", 1.0)
    changes = as_settings(settings, brain, search, seed, **limits_in(options))
    config = config_for_a_run(world, preset, changes, code, options["backend"])
    if target is not None:
        config = replace(config, stop=Stop(**config.stop.model_dump() | {"target": target}))
    config.world.check_solvable()
    with backend_in(options) as backend:
        evolution = Evolution(config, backend)
        enough = asking(callback, evolution)
        path = numbered_folder(table_of(config.world)["name"]) if out is None else Path(out)
        with RunFolder.create(path, config) as folder:
            return _finished(folder, evolution, enough, on_start, options)


@takes_run_options
def resume(
    path: str | Path,
    *,
    world: Code | None = None,
    search: SearchSettings | None = None,
    callback: Callable[[TrainingStep], object] | None = None,
    on_start: Callable[[Path], object] | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Go on with a run exactly as if it had never stopped. `world` is as for `load`, and the rest as for `train`.

    `search` is needed only if it has operators of your own, which a run does not hold.
    """
    folder = RunFolder.open(Path(path), world).announcing_edits()
    limits = limits_in(options)
    config = replace(folder.config, stop=Stop(**limits)) if limits else folder.config
    if search is not None and as_settings(None, search=search):
        config = replace(config, search=search)
    with backend_in(options) as backend:
        evolution = Evolution(config, backend)
        with folder.resume(evolution):
            return _finished(folder, evolution, asking(callback, evolution), on_start, options)


def _finished(
    folder: RunFolder,
    evolution: Evolution,
    enough: Callable[[Generation], bool] | None,
    on_start: Callable[[Path], object] | None,
    options: RunOptions,
) -> Run:
    evolve_into(folder, evolution, options["progress"], on_start, enough, live=options["backend"] != "python")
    return Run(folder, Backend(workers=options["workers"]))
