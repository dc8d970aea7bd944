"""Keeps a user's loops in touch with Python, so that Ctrl-C and time limits work, and an endless one is stopped.

Each turn of a loop reads the clock, and calls `poll` only if it has moved.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from evolarium.core.errors import InputError, at_line
from evolarium.jit import linker
from evolarium.jit.clock import CLOCK, TICK

log = logging.getLogger(__name__)

SLOW = 1.0
"""After so many seconds in one loop, a warning names it."""
ENDLESS = 20.0
"""After so many seconds in one loop, it is stopped with an error."""
LONGEST_TURN = 20
"""The most ticks of the clock that one turn counts for. More is put down to a debugger or a sleeping computer."""
FEW = 256
"""An innermost loop of at most so many turns does not read the clock, so LLVM can unroll or vectorise it."""
NO_LOOP = 0
"""The key with which an operation on a whole array calls `poll`."""

_heartbeat: ContextVar[Callable[[], None]] = ContextVar("heartbeat", default=lambda: None)
_is_a_short_trial = ContextVar("is a short trial", default=False)


@dataclass
class Loop:
    filename: str
    line: int
    function: str
    rules: set[str] = field(default_factory=set)
    """The names of the rules that reach it."""
    named: bool = False

    def message(self, problem: str) -> str:
        callers = f" (called by {' or '.join(sorted(self.rules))})" * (self.function not in self.rules)
        return str(at_line(self.filename, self.line, f"in {self.function}{callers}, this loop {problem}."))


class EndlessLoopError(InputError):
    loop: Loop


class _TimeUp(BaseException):
    pass


_loops: dict[int, Loop] = {}


def register(key: int, loop: Loop) -> None:
    _loops[key] = loop


def note_caller(code: CodeType, rule: str) -> None:
    """Record that `rule` reaches the loops in `code`, so that a message about them can name it."""
    for part in linker.nested(code):
        for key in _loops.keys() & part.co_consts:
            _loops[key].rules.add(rule)


def enter(_values: Any) -> tuple[int, int]:
    """The time last seen, and the ticks spent in the loop. Compiled, a loop over a few `values` is not watched."""
    return CLOCK.item(), 0


def turn(watch: tuple[int, int], key: int) -> tuple[int, int]:
    if (now := CLOCK.item()) == watch[0]:
        return watch
    poll(key, spent := watch[1] + min(now - watch[0], LONGEST_TURN))
    return now, spent


def poll(key: int, ticks: int) -> None:
    if key == NO_LOOP:
        return _heartbeat.get()()
    loop = _loops[key]
    seconds = ticks * TICK
    if seconds >= ENDLESS:
        error = EndlessLoopError(loop.message(f"does not seem to end, and was stopped after {ENDLESS:g} seconds"))
        error.loop = loop
        raise error
    if seconds >= SLOW and not loop.named and not _is_a_short_trial.get():
        loop.named = True
        log.warning("%s", loop.message("is taking long, and may be endless"))
    return _heartbeat.get()()


@contextmanager
def watched_by(heartbeat: Callable[[], None]) -> Iterator[None]:
    """Call `heartbeat` from within this thread's long loops. It may raise to abandon them."""
    before = _heartbeat.set(heartbeat)
    try:
        yield
    finally:
        _heartbeat.reset(before)


@contextmanager
def at_most(seconds: float) -> Iterator[Callable[[], None]]:
    """Leave the block quietly after so much processor time. Long loops check that, as does the yielded function.

    A busy machine may stretch a short trial past `SLOW`. That names no loop, or Ctrl-C would find no run to save yet.
    """
    deadline = time.thread_time() + seconds

    def heartbeat() -> None:
        if time.thread_time() > deadline:
            raise _TimeUp

    before = _is_a_short_trial.set(seconds < SLOW)
    try:
        with suppress(_TimeUp), watched_by(heartbeat):
            yield heartbeat
    finally:
        _is_a_short_trial.reset(before)
