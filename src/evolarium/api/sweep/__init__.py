"""Settings times seeds: many runs side by side, and what they say."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evolarium.api.sweep.plan import SweepPlan
from evolarium.api.sweep.results import Sweep
from evolarium.api.sweep.running import run_all
from evolarium.core.errors import Interrupted
from evolarium.engine.backend import Backend
from evolarium.runs.config.model import table_of
from evolarium.runs.config.sources import as_settings
from evolarium.runs.store.folder import numbered_folder
from evolarium.worlds.lookup import Code


def sweep(
    world: str | Path,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 5,
    preset: str | None = None,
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
) -> Sweep:
    """Train every combination of the values in `vary`, as in `{"search.population": [50, 200]}`, on each seed.

    The seeds count up from `seed`. `out` gets a run folder for each, `summary.csv`, `runs.csv` and `summary.png`; if
    it holds this sweep already, or part of it, only what is missing is done. The other arguments are as for `train`.
    """
    changes = as_settings(settings, seed=seed, generations=generations, steps=steps, seconds=seconds)
    plan = SweepPlan.make(world, preset, changes, vary or {}, seeds, code)
    with Backend(backend=backend, workers=workers, scheduler=scheduler) as where:
        plan.rehearse(where)
        name = table_of(plan.variants[0].config.world)["name"].removesuffix(".py")
        return _carry_out(plan, numbered_folder(f"{name}-sweep") if out is None else Path(out), where, progress)


def resume_sweep(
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
) -> Sweep:
    """Go on with the sweep in a folder. The arguments are as for `resume`, and limits hold for each run."""
    plan = SweepPlan.read(Path(path), world, as_settings(None, generations=generations, steps=steps, seconds=seconds))
    with Backend(backend=backend, workers=workers, scheduler=scheduler) as where:
        plan.rehearse(where)
        return _carry_out(plan, Path(path), where, progress)


def _carry_out(plan: SweepPlan, path: Path, backend: Backend, progress: bool) -> Sweep:
    with plan.stored_in(path):
        try:
            outcomes = run_all([(config, path / folder) for config, folder in plan.runs()], backend, progress)
        except KeyboardInterrupt:
            raise Interrupted(path) from None
        result = Sweep.of(path, plan, outcomes)
        result.save()
        return result
