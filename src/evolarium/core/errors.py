"""The errors that are the user's to mend. The command line prints them without a traceback."""

import difflib
import functools
import linecache
import re
import sysconfig
import traceback
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = ("<frozen", sysconfig.get_path("stdlib"), str(Path(sysconfig.get_path("stdlib")).resolve()))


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
            from importlib.metadata import requires

            needs = (line.partition(";") for line in requires("evolarium") or ())
            packages = " ".join(
                f'"{need.strip()}"' for need, _, marker in needs if f"'{extra}'" in marker.replace('"', "'")
            )
            raise InputError(f'This needs {module}. Run pip install ".[{extra}]" in a clone, or pip install {packages}')


@functools.cache
def is_ours(filename: str) -> bool:
    """Whether a file of code is Evolarium's. So is a brain that cloudpickle has carried here, and left nameless."""
    return filename == "<dynamic-code>" or Path(filename).resolve().is_relative_to(Path(__file__).resolve().parents[1])


@functools.cache
def is_users(filename: str) -> bool:
    """Whether a file of code is neither ours nor a library's."""
    libraries = filename.startswith(_STANDARD_LIBRARY) or re.search(r"\b(site|dist)-packages\b", filename)
    return not (libraries or is_ours(filename))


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
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if is_users(frame.filename):
            return at_line(frame.filename, frame.lineno or 0, problem)
    return InputError(problem)
