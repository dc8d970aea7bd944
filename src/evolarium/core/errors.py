"""The errors that are the user's to mend. The command line prints them without a traceback."""

import difflib
import linecache
import traceback
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evolarium.core.ownership import is_users

_EXTRAS = {"pymunk": "physics", "gymnasium": "gym"}  # by the modules of theirs that a user's world may import


class InputError(ValueError):
    """A setting, file or argument is wrong. The message names the cause and, where it can, the fix."""


class FitnessError(InputError):
    """The user's fitness function failed on `genome` or, if it takes a batch, on those rows."""

    def __init__(self, problem: str, genome: Any, what: str = "genome") -> None:
        super().__init__(problem, genome, what)
        self.genome = genome

    def __str__(self) -> str:
        problem, genome, what = self.args
        shown = genome.tolist() if 0 < getattr(genome, "size", 0) <= 200 else genome
        return f"{problem}\nThe {what}, also in .genome: {shown!s:.5000}"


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
    if nearest := difflib.get_close_matches(wrong.lower(), names, n=1, cutoff=0.6 if len(wrong) > 3 else 0.7):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(names)}."


def require(extra: str, *modules: str) -> None:
    """Say what to install if any of these modules, which come with an optional extra, is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(_how_to_install(module, extra))


def _how_to_install(module: str, extra: str) -> str:
    from importlib.metadata import requires

    needs = (line.partition(";") for line in requires("evolarium") or ())
    packages = " ".join(f'"{need.strip()}"' for need, _, marker in needs if f"'{extra}'" in marker.replace('"', "'"))
    return f'This needs {module}. Run pip install ".[{extra}]" in a clone, or pip install {packages}'


def at_line(filename: str, line: int, problem: str, hint: str = "") -> InputError:
    """A problem with a line of the user's code, which is quoted."""
    code = linecache.getline(filename, line).strip()
    lines = [f"{Path(filename).name}, line {line}: {problem}", code and f"    {code}", hint]
    return InputError("\n".join(filter(None, lines)))


def at_definition(function: Any, problem: str, hint: str = "") -> InputError:
    """A problem with a whole function of the user's."""
    return at_line(function.__code__.co_filename, function.__code__.co_firstlineno, problem, hint)


def blame(error: BaseException) -> InputError:
    """An exception from the user's code, as a message with the last line of theirs that it passed through."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return at_line(error.filename, error.lineno, f"SyntaxError: {error.msg}")
    problem = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRAS:
        problem = _how_to_install(error.name, _EXTRAS[error.name])
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if is_users(frame.filename):
            return at_line(frame.filename, frame.lineno or 0, problem)
    return InputError(problem)
