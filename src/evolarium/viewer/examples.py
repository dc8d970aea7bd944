"""Our own copies of the example worlds. The page runs these, and never a file that it finds in a run's folder."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from evolarium.worlds.problem import Problem
from evolarium.worlds.user.examples import copy_example, examples
from evolarium.worlds.user.modules import SourceFile


@functools.cache
def example_file(example: str, name: str) -> Path:
    """A copy with this file name, and with its data beside it."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy_example(example, file := Path(folder, name))
    return file


def example_behind(world: Problem, name: str) -> Path | None:
    """The example that a stored run's world was, letter for letter, if it was one."""
    outline = getattr(world, "remembered", None)
    if not (outline and name.endswith(".py") and Path(name).name == name):
        return None
    files = (example_file(example, name) for example in examples())
    return next((file for file in files if SourceFile.read(file).sha256 == outline.sha256), None)
