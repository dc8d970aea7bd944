"""Opening a run."""

from pathlib import Path

from evolarium.core.errors import InputError
from evolarium.engine.backend import Backend
from evolarium.runs.run import StoredRun
from evolarium.worlds.lookup import Code


class Run(StoredRun):
    """A stored run, with its `history`, `champion` and `metrics`. In a notebook it shows its curves and a replay."""


def load(path: str | Path, *, world: Code | None = None, workers: int | None = None, backend: str = "cpu") -> Run:
    """Open a run folder for reading. It may be one that another process is still writing.

    Opening runs no code. A run of your own problem has its history and champion, but can play only if you give that
    problem again as `world`: its file, class or module, its `gym:` id if that names a module, or its fitness function.
    """
    if backend == "dask":
        raise InputError("A cluster is for train, resume and sweep. To evaluate, use cpu, cuda or python.")
    return Run.open(path, world, Backend(backend=backend, workers=workers))


def opened(run: StoredRun | str | Path) -> StoredRun:
    """The run itself, or the one in that folder. It must have a generation to show."""
    run = run if isinstance(run, StoredRun) else load(run)
    run.require_a_generation()
    return run
