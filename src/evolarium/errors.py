"""The errors that are the user's to mend. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path


class InputError(ValueError):
    """A setting, file or argument is wrong. The message names the cause and, where it can, the fix."""


class NoSolutionError(Exception):
    """The world is sound, but nothing could ever solve it."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run, which is saved in `path` and can be resumed."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"The run is saved in {path}, and can be resumed.")
        self.path = path


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them when none is near."""
    names = list(valid)
    if nearest := difflib.get_close_matches(wrong.lower(), names, n=1):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(names)}."


def require(extra: str, *modules: str) -> None:
    """Say what to install if any of these modules, which come with an optional extra, is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f'This needs {module}. In a clone of Evolarium, run: pip install ".[{extra}]"')
