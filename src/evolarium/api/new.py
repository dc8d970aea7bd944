"""A world to start from."""

import sys
from pathlib import Path

from evolarium.core.errors import InputError
from evolarium.worlds.user.examples import copy_example


def new(name: str | Path, *, like: str = "catch", force: bool = False) -> Path:
    """Write a working world to NAME.py, with any data that it needs beside it, and return that path.

    `like` is the example to copy: `catch`, `car`, `blocks`, `four`, `walker` or `buggy`.
    """
    file = Path(name if str(name).lower().endswith(".py") else f"{name}.py")
    if file.stem in (*sys.stdlib_module_names, "evolarium", "numba", "numpy"):
        raise InputError(f"{file.name} would hide Python's own module {file.stem}. Choose another name.")
    copy_example(like, file, force=force)
    return file
