"""The process that evolves a run for the page: `python -m evolarium.viewer.trainer RUN [WORLD]`."""

import os
import sys
import threading
from pathlib import Path

from evolarium.core.errors import InputError, Interrupted
from evolarium.engine.backend import Backend
from evolarium.runs.evolution import Evolution
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.training import evolve_into


def _end_with_the_viewer() -> None:
    """However the viewer ends, the system closes its end of this pipe."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _evolve(path: str, code: str | None = None) -> None:
    folder = RunFolder.open(Path(path), code)
    with Backend() as backend, folder.resume(evolution := Evolution(folder.config, backend)):
        evolve_into(folder, evolution)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_viewer, daemon=True).start()
    try:
        _evolve(*sys.argv[1:])
    except (InputError, Interrupted) as error:
        sys.exit(" ".join(str(error).split()))
