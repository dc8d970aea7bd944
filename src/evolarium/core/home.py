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
    home = os.path.expanduser("~")  # noqa: PTH111 (pathlib's raises if there is none)
    with suppress(OSError):  # nothing can be written anywhere
        if not os.access(home, os.F_OK):
            os.environ["HOME"] = str(_private_temporary_folder())
        elif not (os.access(home, os.W_OK) or os.access(f"{home}/.cache", os.W_OK)):
            if not os.environ.get("XDG_CACHE_HOME"):
                os.environ["XDG_CACHE_HOME"] = str(_private_temporary_folder() / ".cache")
            os.environ.setdefault("MPLCONFIGDIR", f"{os.environ['XDG_CACHE_HOME']}/matplotlib")


def _private_temporary_folder() -> Path:
    """The same one at each start. Caches hold machine code, so one that another user could write to will not do."""
    folder = Path(tempfile.gettempdir(), f"evolarium-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=stat.S_IRWXU)
    found = folder.lstat()
    is_private = found.st_uid == os.geteuid() and not found.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return folder if is_private and stat.S_ISDIR(found.st_mode) else Path(tempfile.mkdtemp(prefix="evolarium-"))
