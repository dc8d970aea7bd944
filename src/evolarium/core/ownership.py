"""Whose a file of code is: Evolarium's, Python's, an installed library's or the user's."""

import functools
import re
import sys
import sysconfig
from pathlib import Path

NAMELESS = "<dynamic-code>"
"""The file of a function that cloudpickle has carried here."""
_PACKAGE = Path(__file__).resolve().parents[1]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_STANDARD_FOLDERS = {_STANDARD_LIBRARY, _STANDARD_LIBRARY.resolve()}
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_adopted: set[Path] = set()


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
