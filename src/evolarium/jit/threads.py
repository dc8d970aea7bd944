"""Threads that share compiled work, and run no Python between one task and the next.

A helper lives inside a kernel, where it watches a board of counters. After a task it stays awake for about a
millisecond, since the next is usually that close, and it yields its core meanwhile to anyone who wants it.
"""

import ctypes
import functools
import sys
import threading
import weakref
from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeAlias

import loky
import numpy as np

from evolarium.core.forks import reset_in_forks
from evolarium.core.types import Array
from evolarium.jit import Kernel, clock
from evolarium.jit.atomics import BLOCK_BYTES, call_c, exchange, fetch_add, hand_over, peek, take_up

Heartbeat: TypeAlias = Callable[[], None]
"""Is called many times a second during long work, and may raise to abandon it."""
Post: TypeAlias = Callable[[Array, tuple[Any, ...]], Any]
"""`post(block, arguments)` calls `hand_over` with some work."""

LINE = 16
"""Counters this far apart are in different cache lines."""

# The board is an array of counters that all the threads share. These are its indices.
_SEATS = 0  # how many more helpers may join the task
_INSIDE = LINE  # how many are working on it
_ABANDONED = 2 * LINE  # set when a thread raises, to stop the others
_CALL = _ABANDONED + 1  # the task, as `hand_over` returned it
_CLOSED = _ABANDONED + 2  # set when the helpers should exit
_YIELD = _ABANDONED + 3  # this and the next two hold the addresses of C functions
_ACQUIRE = _ABANDONED + 4
_RELEASE = _ABANDONED + 5
_SLEEPERS = 3 * LINE  # from here, each helper has a flag that says it is asleep, and the lock that it sleeps on

_LOOKS_BEFORE_SLEEP = 3000  # about a millisecond
_LEADER = -1  # in place of a helper's number, for the calling thread
_WORTH_A_THREAD = 3e-5  # the seconds of work that justify one more thread


def available_cores() -> int:
    """How many cores this process may run on, or fewer if a container has a quota."""
    return loky.cpu_count()


class Task:
    """`work(worker, *arguments)` does a short piece of work, and says whether there may be more for that worker.

    Worker 0 is the thread that calls. The others may come late or never, so any worker must be able to do it all.
    """

    def __init__(self, work: Callable[..., bool], label: str) -> None:
        def post(block: Array, arguments: tuple[Any, ...], once: bool) -> Any:
            call = hand_over(block, work, arguments)
            return take_up(call, 0) if once else call

        self._kernel = Kernel(post, label)

    def prepare(self, *arguments: Any, test: Callable[[Callable[..., bool]], None] | None = None) -> None:
        """Compile it now. `test` is given a function that does one piece of the work."""
        tested = test and (lambda post: test(lambda *given: bool(post(_block(), given, True))))
        self._kernel.prepare(_block(), arguments, True, test=tested)

    def __call__(self, *arguments: Any) -> bool:
        """Do one piece of the work on this thread."""
        return bool(self._kernel(_block(), arguments, True))

    def bind(self, *arguments: Any) -> Callable[[], bool]:
        """For many short pieces on this thread, which would take less time than checking the arguments for each."""
        block = _block()
        self.post(block, arguments)
        return functools.partial(self._kernel.entry_point(block, arguments, True), block, arguments, True)

    def post(self, block: Array, arguments: tuple[Any, ...]) -> Any:
        return self._kernel(block, arguments, False)


class Pace:
    """How long one item of some repeated work takes, and so how many workers it is worth. No result depends on it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def workers(self, items: int, threads: "Threads") -> int:
        return int(max(1, min(threads.size, items, 1 + items * self.seconds / _WORTH_A_THREAD)))

    def note(self, items: int, workers: int, seconds: float) -> None:
        self.seconds = workers * seconds / items


class Threads:
    """The calling thread and `size - 1` helpers, which start when they are first needed."""

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._one_task = threading.Lock()
        self._board = np.zeros(_SLEEPERS + 2 * (size - 1), np.int64)
        self._helpers: list[threading.Thread] = []
        self._errors: list[BaseException] = []
        weakref.finalize(self, _dismiss, self._board, self._helpers)
        reset_in_forks(self)

    def reset_after_fork(self) -> None:
        """The helpers stayed in the parent, and so did any thread that was leading a task."""
        self._one_task = threading.Lock()
        self._board[:] = 0
        self._helpers.clear()
        self._errors.clear()

    def prepare(self) -> None:
        """Compile now, so that it does not count against a time limit."""
        _take_part.prepare(self._board, clock.CLOCK, 0, 0)

    def run(self, post: Post, arguments: tuple[Any, ...], workers: int, heartbeat: Heartbeat = lambda: None) -> float:
        """Do all of a task, on up to so many threads. Returns the seconds that they took.

        If one of them raises, the others stop.
        """
        block = _block()
        call = post(block, arguments)
        began = perf_counter()
        if not isinstance(call, int):  # the compiler is switched off
            while take_up(call, 0):
                heartbeat()
            return perf_counter() - began
        with self._one_task:
            board = self._board
            seats = min(workers, self.size) - 1
            if len(self._helpers) < seats or not board[_YIELD]:
                self._hire(seats)
            board[_CALL] = call
            board[_ABANDONED] = False
            try:
                while not _take_part(board, clock.CLOCK, _LEADER, seats):
                    seats = 0
                    heartbeat()
            except BaseException:
                self._abandon()
                raise
            if self._errors:
                first, *_ = self._errors
                self._errors.clear()
                raise first
            return perf_counter() - began

    def _hire(self, helpers: int) -> None:
        clock.start()
        self._board[_YIELD : _RELEASE + 1] = _c_functions()
        for helper in range(len(self._helpers), helpers):
            self._board[_SLEEPERS + 2 * helper + 1] = lock = _c_lock()
            call_c(int(self._board[_ACQUIRE]), lock, 1)
            self._helpers.append(threading.Thread(target=_help, args=(self._board, helper, self._errors), daemon=True))
            self._helpers[-1].start()

    def _abandon(self) -> None:
        """The helpers use the task's arrays, so they must be out before the error goes on."""
        self._board[_ABANDONED] = True
        while True:
            try:
                if _take_part(self._board, clock.CLOCK, _LEADER, 0):
                    return self._errors.clear()
            except KeyboardInterrupt:
                continue


def _block() -> Array:
    return np.empty(BLOCK_BYTES, np.uint8)


def _help(board: Array, helper: int, errors: list[BaseException]) -> None:
    from evolarium.jit.checked.loops import watched_by

    def give_up_if_abandoned() -> None:
        if board[_ABANDONED]:
            raise InterruptedError

    with watched_by(give_up_if_abandoned):
        inside = 0
        while True:
            try:
                _take_part(board, clock.CLOCK, helper, inside)
                return
            except Exception as error:
                errors.append(error)
                board[_ABANDONED] = True
                inside = 1


def _dismiss(board: Array, helpers: list[threading.Thread]) -> None:
    board[_CLOSED] = True
    if helpers:
        _take_part(board, clock.CLOCK, _LEADER, 0)
    for helper in helpers:
        if helper is not threading.current_thread():
            helper.join()


@functools.cache
def _c_functions() -> list[Any]:
    """Python's locks are the same on every system, and their C functions need no GIL."""
    give_way = ctypes.CDLL("kernel32").SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield
    functions = give_way, ctypes.pythonapi.PyThread_acquire_lock, ctypes.pythonapi.PyThread_release_lock
    return [ctypes.cast(function, ctypes.c_void_p).value for function in functions]


def _c_lock() -> int:
    return ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))()


def _wake(board: Array, count: int) -> None:
    for flag in range(_SLEEPERS, len(board), 2):
        if count > 0 and peek(board, flag) and exchange(board, flag, 0):
            call_c(board[_RELEASE], board[flag + 1], 0)
            count -= 1


def _lead(board: Array, time: Array, seats: int) -> bool:
    """The calling thread's part. It returns False when the clock moves, and is then called with no `seats`."""
    began = peek(time, 0)
    if peek(board, _CLOSED):
        exchange(board, _CLOSED, 1)  # so that each helper sees it, or else is seen to be asleep
        _wake(board, len(board))
        return True
    if seats:
        exchange(board, _SEATS, seats)
        _wake(board, min(seats, 2))
    while not peek(board, _ABANDONED) and take_up(board[_CALL], 0):
        if peek(time, 0) != began:
            return False
    exchange(board, _SEATS, 0)
    while peek(board, _INSIDE):
        if peek(time, 0) != began:
            return False
        call_c(board[_YIELD], 0, 0)
    return True


def _serve(board: Array, helper: int) -> None:
    asleep = _SLEEPERS + 2 * helper
    looks = 0
    while not peek(board, _CLOSED):
        looks += 1
        if peek(board, _SEATS) > 0:
            fetch_add(board, _INSIDE, 1)
            seat = fetch_add(board, _SEATS, -1)
            looks = 0
            _wake(board, min(seat - 1, 2))  # waking is slow, so each helper wakes up to two more
            while seat > 0 and not peek(board, _ABANDONED) and take_up(board[_CALL], seat):
                pass
            fetch_add(board, _INSIDE, -1)
        elif looks < _LOOKS_BEFORE_SLEEP:
            call_c(board[_YIELD], 0, 0)
        else:
            exchange(board, asleep, 1)
            needed = peek(board, _SEATS) > 0 or peek(board, _CLOSED) > 0
            if not (needed and exchange(board, asleep, 0)):  # whoever else clears the flag also opens the lock
                call_c(board[_ACQUIRE], board[asleep + 1], 1)
            looks = 0


def _lead_or_serve(board: Array, time: Array, helper: int, number: int) -> bool:
    """`number` is the seats that the leader offers, or 1 for a helper who left a task by an error."""
    if helper == _LEADER:
        return _lead(board, time, number)
    fetch_add(board, _INSIDE, -number)
    _serve(board, helper)
    return True


_take_part = Kernel(_lead_or_serve, "the threads")
