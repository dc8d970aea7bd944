"""Ends a process together with the one that started it, however that ends, on any system.

The parent holds one end of a pipe and never writes to it. The system closes that end when the parent dies.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

_STANDARD_INPUT = 0


def end_after(read: Callable[[], object]) -> None:
    """End this process as soon as `read`, which waits on the pipe, returns or fails."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            read()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def take_standard_input() -> TextIO:
    """The piped input, which is from now on empty for all other code.

    On Windows, while a thread waits on the standard input itself, loading a library such as SciPy's OpenBLAS hangs.
    """
    pipe = os.fdopen(os.dup(_STANDARD_INPUT), encoding="utf-8")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, _STANDARD_INPUT)
    os.close(nothing)
    return pipe
