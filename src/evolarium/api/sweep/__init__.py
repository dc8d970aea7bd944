"""Settings times seeds: many runs side by side, and what they say."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from evolarium.api.options import RunOptions, backend_in, limits_in, takes_run_options
from evolarium.api.sweep.continuing import check_stored_runs, extended
from evolarium.api.sweep.plan import SweepPlan
from evolarium.api.sweep.results import Sweep
from evolarium.api.sweep.running import run_all
from evolarium.core.errors import Interrupted
from evolarium.runs.config.model import Config, table_of
from evolarium.runs.config.sources import as_settings, loop_settings
from evolarium.runs.preparing import config_for_a_run
from evolarium.runs.store.folder import SWEEP_FILE
from evolarium.runs.store.places import locked, numbered_folder, refuse_if_taken
from evolarium.worlds.lookup import Code


@takes_run_options
def sweep(
    world: Code,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 5,
    senses: int | Sequence[str] | None = None,
    actions: int | Sequence[str] | None = None,
    continuous: bool = False,
    batch: bool = False,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    code: Code | None = None,
    **options: Unpack[RunOptions],
) -> Sweep:
    """Train every combination of the values in `vary`, as in `{"search.population": [50, 200]}`, on each seed.

    The seeds count up from `seed`. `out` gets a run folder for each, `summary.csv`, `runs.csv` and `summary.png`; if
    it holds this sweep already, or part of it, only what is missing is done. The other arguments are as for `train`.
    """
    settings = loop_settings(senses, actions, continuous, batch) | dict(settings or {})

    def configure(values: dict[str, Any], defaults: Mapping[str, Any] = {}) -> Config:
        nonlocal code
        changes = dict(defaults) | as_settings(settings, seed=seed, **limits_in(options)) | values
        config = config_for_a_run(world, changes.pop("preset", preset), changes, code, options["backend"])
        if config.world.why_uncompiled:  # the other variants need not find that out again
            code = type(config.world)
        return config

    def with_stored(path: Path) -> SweepPlan:
        if not (path / SWEEP_FILE).is_file():
            return plan
        return extended(SweepPlan.read(path, type(plan.variants[0].config.world)), plan, configure, path)

    plan = SweepPlan.make(configure, vary or {}, seeds)
    return _carry_out(plan, None if out is None else Path(out), with_stored, options)


@takes_run_options
def resume_sweep(path: str | Path, *, world: Code | None = None, **options: Unpack[RunOptions]) -> Sweep:
    """Go on with the sweep in a folder. `world` is as for `load`, and limits hold for each run."""
    plan = SweepPlan.read(Path(path), world).with_limits(as_settings(None, **limits_in(options)))
    return _carry_out(plan, Path(path), lambda _: plan, options)


def _carry_out(
    plan: SweepPlan, path: Path | None, with_stored: Callable[[Path], SweepPlan], options: RunOptions
) -> Sweep:
    with backend_in(options) as backend:
        plan.rehearse(backend)
        path = path or numbered_folder(f"{table_of(plan.variants[0].config.world)['name'].removesuffix('.py')}-sweep")
        if not (path / SWEEP_FILE).is_file() and not any(path.glob("*/seed-*/run.sqlite")):
            refuse_if_taken(path, "It is no sweep.")
        with locked(path):
            plan = with_stored(path)
            check_stored_runs(plan, path)
            plan.write(path)
            try:
                runs = [(config, path / folder) for config, folder in plan.runs()]
                tallies = run_all(runs, backend, options["progress"])
            except KeyboardInterrupt:
                raise Interrupted(path) from None
            result = Sweep.of(path, plan, tallies)
            result.save()
            return result
