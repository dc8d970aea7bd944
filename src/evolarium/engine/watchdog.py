"""Stops ordinary Python from another thread, so that Ctrl-C and time limits work in code that never calls ours.

A signal would reach only the main thread, and a timer's does not exist on Windows. Tracing would slow every line.
"""

import ast
import ctypes
import linecache
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from evolarium.core.errors import is_users

Result = TypeVar("Result")

TICK = 0.05
"""The seconds between two checks."""
_SECONDS_TO_UNWIND = 1.0  # after which the code is stopped again, in case a bare `except` has swallowed the first


class _Stop(BaseException):
    pass


def watched(work: Callable[[], Result], check: Callable[[], None]) -> Result:
    """Do `work`, while another thread calls `check`. What that raises is raised here, from the line that `work` is at.

    A call that blocks, such as `time.sleep`, is finished first.
    """
    worker = ctypes.c_ulong(threading.get_ident())
    reasons: list[BaseException] = []
    working = threading.Lock()  # unlike setting an Event, releasing it cannot be interrupted half way
    working.acquire()

    def watch() -> None:
        while not working.acquire(timeout=_SECONDS_TO_UNWIND if reasons else TICK):
            try:
                check()
            except BaseException as reason:
                reasons.append(reason)
            if reasons:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(_Stop))

    watchdog = threading.Thread(target=watch, daemon=True)
    try:
        try:
            watchdog.start()
            result = work()
        finally:
            working.release()
            watchdog.join()  # so that a stop which is already on its way arrives here, and not later
    except _Stop as stop:
        raise reasons[0].with_traceback(stop.__traceback__) from None
    if reasons:
        raise reasons[0]
    return result


def users_lines(error: BaseException) -> list[tuple[str, int]]:
    """The files and lines of the user's that it passed through, from the outermost call inwards."""
    frames = traceback.extract_tb(error.__traceback__)
    return [(frame.filename, frame.lineno or 0) for frame in frames if is_users(frame.filename)]


def loops_around(error: BaseException) -> list[tuple[str, int]]:
    """The same for the `while` loops that it left."""
    places = []
    for filename, line in users_lines(error):
        with suppress(SyntaxError):  # a notebook's cell may hold more than Python
            nodes = ast.walk(ast.parse("".join(linecache.getlines(filename))))
            loops = (node for node in nodes if isinstance(node, ast.While))
            places += [(filename, loop.lineno) for loop in loops if loop.lineno <= line <= (loop.end_lineno or 0)]
    return places


def is_in_a_debugger(thread: int) -> bool:
    stack = traceback.walk_stack(sys._current_frames()[thread])
    return any(frame.f_globals.get("__name__") == "bdb" for frame, _ in stack)
