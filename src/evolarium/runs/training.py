"""Evolving into a run folder."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from evolarium.core.errors import InputError, Interrupted
from evolarium.runs.closing import Outcome
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.loop import evolve
from evolarium.runs.progress import display
from evolarium.runs.store.folder import RunFolder


def new_or_resumed(evolution: Evolution, path: Path) -> AbstractContextManager[RunFolder]:
    """The folder for writing: a new run, or else one with the same settings, from which `evolution` then goes on."""
    if (path / "run.sqlite").exists():
        return RunFolder.open(path, type(evolution.config.world)).announcing_edits().resume(evolution)
    return RunFolder.create(path, evolution.config)


def evolve_into(
    folder: RunFolder,
    evolution: Evolution,
    progress: bool = False,
    on_start: Callable[[Path], object] | None = None,
    enough: Callable[[Generation], object] | None = None,
    live: bool = True,
) -> Outcome:
    evolution.config.world.say_why_uncompiled()
    try:
        folder.begin(evolution)
        if on_start:
            on_start(folder.path)
        with display(evolution, folder.path, enabled=progress, live=live, announce=not folder.has_started_over) as show:
            return evolve(evolution, folder, show, enough)
    except KeyboardInterrupt:
        raise Interrupted(folder.path) from None
    except InputError as error:
        if evolution.progress.generations:
            error.add_note(f"The run so far is kept in {folder.path}, and can be resumed.")
        raise
    finally:
        with suppress(InputError):  # the error may have been that nothing can be stored
            folder.save_trials(tidy=True)
