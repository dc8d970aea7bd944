"""The process that evolves a run for the page: `python -m evolarium.viewer.trainer RUN [WORLD]`."""

import sys
from pathlib import Path

from evolarium.core.errors import InputError, Interrupted
from evolarium.engine.backend import Backend
from evolarium.engine.parallel.lifeline import end_after, take_standard_input
from evolarium.runs.evolution import Evolution
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.training import evolve_into


def _evolve(path: str, code: str | None = None) -> None:
    folder = RunFolder.open(Path(path), code)
    with Backend() as backend:
        evolution = Evolution(folder.config, backend)
        with folder.resume(evolution):
            evolve_into(folder, evolution)


if __name__ == "__main__":
    end_after(take_standard_input().read)
    try:
        _evolve(*sys.argv[1:])
    except (InputError, Interrupted) as error:
        sys.exit(" ".join(str(error).split()))
