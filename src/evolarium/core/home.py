"""Containers and batch jobs often have no home folder to write to, where we and our libraries would keep caches."""

import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def provide_cache_folders() -> None:
    """With no such home, name a stand-in to platformdirs, Matplotlib and the chip's tools, here and in any workers."""
    if sys.platform == "win32":
        return
    with suppress(RuntimeError):  # the user has no home at all
        if os.access(Path.home(), os.W_OK) or os.access(Path.home() / ".cache", os.W_OK):
            return
    with suppress(OSError):  # nothing can be written anywhere
        caches = os.environ.get("XDG_CACHE_HOME") or str(_private_temporary_folder() / ".cache")
        Path(caches).mkdir(parents=True, exist_ok=True)
        os.environ["XDG_CACHE_HOME"] = caches
        os.environ.setdefault("MPLCONFIGDIR", str(Path(caches, "matplotlib")))


def _private_temporary_folder() -> Path:
    """The same one at each start. Caches hold machine code, so one that another user could write to will not do."""
    folder = Path(tempfile.gettempdir(), f"evolarium-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=stat.S_IRWXU)
    found = folder.lstat()
    is_private = found.st_uid == os.geteuid() and not found.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return folder if is_private and stat.S_ISDIR(found.st_mode) else Path(tempfile.mkdtemp(prefix="evolarium-"))
