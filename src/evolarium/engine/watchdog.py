"""Stops ordinary Python from another thread, so that Ctrl-C and time limits work in code that never calls ours.

A signal would reach only the main thread, and a timer's does not exist on Windows. Tracing would slow every line.
"""

import ast
import ctypes
import itertools
import linecache
import logging
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from evolarium.core.errors import at_line
from evolarium.core.ownership import is_users

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TICK = 0.05
"""The seconds between two checks."""
_SECONDS_TO_UNWIND = 1.0  # after which the code is stopped again, in case a bare `except` has swallowed the first
_ATTEMPTS_BEFORE_A_WARNING = 3


class _Stop(BaseException):
    pass


def watched(work: Callable[[], Result], check: Callable[[], None]) -> Result:
    """Do `work`, while another thread calls `check`. What that raises is raised here, from the line that `work` is at.

    A call that blocks, such as `input`, has to return first. If it does not, a warning names its line.
    """
    worker = threading.get_ident()
    reasons: list[BaseException] = []
    working = threading.Lock()  # unlike setting an Event, releasing it cannot be interrupted half way
    working.acquire()

    def watch() -> None:
        try:
            while not working.acquire(timeout=TICK):
                check()
        except BaseException as reason:
            reasons.append(reason)
            _stop(worker, working)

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


def _stop(thread: int, working: threading.Lock) -> None:
    """Go on until the thread has released the lock."""
    for attempt in itertools.count(1):
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Stop))
        if working.acquire(timeout=_SECONDS_TO_UNWIND):
            return
        if attempt == _ATTEMPTS_BEFORE_A_WARNING:
            _say_where_it_waits(thread)


def _say_where_it_waits(thread: int) -> None:
    for frame in reversed(traceback.extract_stack(sys._current_frames()[thread])):
        if is_users(frame.filename):
            problem = "The game cannot be stopped while it waits here. Press Ctrl-C, and take the wait out."
            log.warning("%s", at_line(frame.filename, frame.lineno or 0, problem))
            return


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
