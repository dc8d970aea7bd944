"""The options that `train`, `resume` and the sweeps share."""

from collections.abc import Mapping
from typing import Any, TypedDict

from evolarium.core.signatures import spelled_out
from evolarium.engine.backend import Backend


class RunOptions(TypedDict, total=False):
    """
    generations, steps, seconds: totals for a run. Any of these replaces all of its other limits.
    workers: cores to use; all unless given. They do not change the result.
    backend: `cpu`, `cuda`, `dask`, or `python` to run a world uncompiled.
    scheduler: the address of a Dask cluster; a local one is started unless given.
    progress: show progress on standard error.
    """

    generations: int | None
    steps: int | None
    seconds: float | None
    workers: int | None
    backend: str
    scheduler: str | None
    progress: bool


takes_run_options = spelled_out(backend="cpu", progress=False)


def limits_in(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("generations", "steps", "seconds") if options[name] is not None}


def backend_in(options: Mapping[str, Any]) -> Backend:
    return Backend(**{name: options[name] for name in Backend.model_fields})
