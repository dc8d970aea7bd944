"""The errors that are the user's to mend. The command line prints them without a traceback."""

import difflib
import functools
import linecache
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

NAMELESS = "<dynamic-code>"
"""The file of a function that cloudpickle has carried here."""
_PACKAGE = Path(__file__).resolve().parents[1]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_STANDARD_FOLDERS = {_STANDARD_LIBRARY, _STANDARD_LIBRARY.resolve()}
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_EXTRAS = {"pymunk": "physics", "gymnasium": "gym"}  # by the modules of theirs that a user's world may import
_adopted: set[Path] = set()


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


@functools.cache
def is_ours(filename: str) -> bool:
    """Whether a file of code is Evolarium's. So is a brain that cloudpickle has left nameless, but no example is."""
    path = Path(filename).resolve()
    return filename == NAMELESS or (path.is_relative_to(_PACKAGE) and not path.is_relative_to(_PACKAGE / "examples"))


@functools.cache
def is_pythons(filename: str) -> bool:
    """Whether a file is part of the standard library."""
    path = Path(filename)
    inside = any(map(path.is_relative_to, _STANDARD_FOLDERS))
    return filename.startswith("<frozen") or (inside and not _INSTALL_FOLDERS.intersection(path.parts))


@functools.cache
def is_editable(filename: str) -> bool:
    """Whether a file is neither installed nor ours. It may then change at any time, and a worker may lack it."""
    if _INSTALL_FOLDERS.intersection(Path(filename).parts):  # as for most of the modules that are loaded, and quick
        return False
    return not (is_pythons(filename) or is_ours(filename) or _installed_package(Path(filename)))


def _installed_package(file: Path) -> Path | None:
    """The package or lone module that holds a file, if pip installed it, in the usual folder or in any other."""
    packages = (
        part
        for part in (file, *file.parents)
        if part.parent.name in _INSTALL_FOLDERS
        or (str(part.parent) in sys.path and part.name in _installed_in(part.parent))
    )
    return next(packages, None)


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """The files and folders there that the records of installed packages list."""
    records = "\n".join(record.read_text("utf-8") for record in folder.glob("*.dist-info/RECORD"))
    return set(re.findall(r"^[^/,]+", records, re.MULTILINE))


def is_users(filename: str) -> bool:
    """Whether a file is one that the user would want a message to name: their own, or that of an installed world."""
    return is_editable(filename) or any(map(Path(filename).is_relative_to, _adopted.copy()))


def adopt(filename: str, *, with_its_package: bool = False) -> None:
    """Count a file of a world as the user's, though it is installed."""
    path = Path(filename)
    if is_editable(filename) or is_ours(filename):
        return
    package = _installed_package(path) if with_its_package else None
    _adopted.add(package or path)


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
