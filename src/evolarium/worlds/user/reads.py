"""Finds out which data files a world reads while it loads, so that a run can say when one of them has changed.

Only an audit hook hears of every such read: `open`, `pathlib`, NumPy, Pillow and SQLite have no one function in common
that could be replaced for a while. Python cannot remove an audit hook, so ours is added when the first world of a
user's is loaded, and returns at once except within `noting_reads`.
"""

import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evolarium.core.ownership import is_editable
from evolarium.worlds.user.system_files import without_system_files

_opened: list[list[str]] = []
"""The files opened so far in each `noting_reads` that is under way, with the innermost last."""


@contextmanager
def noting_reads(folder: Path) -> Iterator[dict[str, str]]:
    """Yields a dict that afterwards has the hash of each of the user's files that was read, by `relative_name`."""
    _add_the_hook()
    hashes: dict[str, str] = {}
    _opened.append([])
    try:
        yield hashes
    finally:
        names = _opened.pop()
    paths = {Path(name).resolve() for name in names if is_editable(name)}
    for path in filter(Path.is_file, without_system_files(paths, folder)):
        with path.open("rb") as data:
            hashes[relative_name(path, folder)] = hashlib.file_digest(data, "sha256").hexdigest()


def relative_name(path: Path, folder: Path) -> str:
    """On Windows, no relative path leads to another drive."""
    folder = folder.resolve()
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


@functools.cache
def _add_the_hook() -> None:
    sys.addaudithook(_note_a_read)


def _note_a_read(event: str, details: tuple[Any, ...]) -> None:
    if not _opened:
        return
    is_read = event == "sqlite3.connect" or (event == "open" and "r" in (details[1] or ""))
    if is_read and not isinstance(details[0], int):  # a number stands for a file that is open already
        _opened[-1].append(os.fsdecode(details[0]))
