"""Libraries read fonts, time zones and caches while a world loads. Those are no data of the user's."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

_ON_LINUX = "/dev", "/etc", "/nix/store", "/proc", "/sys", "/usr/lib", "/usr/lib64", "/usr/share", "/var/cache"
_ON_MACOS = "/Applications", "/Library", "/System", "/opt/X11", "/opt/homebrew", "/var/db", "~/Library/Fonts"
_ON_BOTH = "/usr/local/Cellar", "/usr/local/etc", "/usr/local/lib", "/usr/local/share"
_IN_PYTHONS_FOLDER = "etc", "lib", "share", "ssl", "Library"
_WINDOWS_VARIABLES = "SYSTEMROOT", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA", "LOCALAPPDATA"
_CACHE_VARIABLES = "XDG_CACHE_HOME", "MPLCONFIGDIR"
_HIDDEN_OR_A_CACHE = re.compile(r"\.\w.*|__pycache__|Caches")


def without_system_files(files: Iterable[Path], world_folder: Path) -> list[Path]:
    """The files are resolved paths. A system folder that holds the world itself counts as the user's."""
    world_folder = world_folder.resolve()
    around_the_world = {world_folder, *world_folder.parents}
    system_folders = _system_folders()
    temporary = Path(tempfile.gettempdir()).resolve()

    def is_systems(file: Path) -> bool:
        for step in (file, *file.parents):
            if step in around_the_world or step == temporary:  # on Windows that lies within LOCALAPPDATA
                return False
            if step in system_folders or _HIDDEN_OR_A_CACHE.fullmatch(step.name):
                return True
        return False

    return [file for file in files if not is_systems(file)]


def _system_folders() -> set[Path]:
    names = () if sys.platform == "win32" else (*_ON_LINUX, *_ON_MACOS, *_ON_BOTH)
    folders = [Path(os.path.expanduser(name)) for name in names]  # noqa: PTH111 (pathlib's needs a home folder)
    folders += [Path(python, name) for python in (sys.prefix, sys.base_prefix) for name in _IN_PYTHONS_FOLDER]
    folders += [Path(os.environ[name]) for name in (*_WINDOWS_VARIABLES, *_CACHE_VARIABLES) if os.environ.get(name)]
    return {folder.resolve() for folder in folders}
