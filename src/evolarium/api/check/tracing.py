"""Watches a world's rules run as plain Python: where their time goes, and what their variables hold."""

import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.ownership import is_users

RETURNED = "return"
"""Among a function's variables, the name of what it returned."""


class Line(NamedTuple):
    file: str
    """Without its folder, as in a message."""
    number: int


class Trace:
    """Attributes:
    numbers: by a function's name, the last value of each variable that held a number or a tuple of numbers.
    """

    def __init__(self, run: Callable[[], object]) -> None:
        self.numbers: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._seconds: Counter[frozenset[Line]] = Counter()
        """By the user's lines that were on the stack."""
        self._callers = _lines_from(sys._getframe())
        self._running: frozenset[Line] = frozenset()
        self._since = time.perf_counter()
        tracer = sys.gettrace()
        sys.settrace(self._note)
        try:
            run()
        finally:
            sys.settrace(tracer)
        del self._seconds[frozenset()]

    def share(self, lines: Collection[Line]) -> float:
        """Of the rules' time, the part that these lines and all that they call took."""
        theirs = sum(seconds for running, seconds in self._seconds.items() if not running.isdisjoint(lines))
        return theirs / (self._seconds.total() or 1)

    def _note(self, frame: FrameType, event: str, returned: Any) -> Any:
        if not is_users(frame.f_code.co_filename):
            return None
        self._seconds[self._running] += time.perf_counter() - self._since  # type: ignore[assignment]
        if event == "return":
            values = dict(frame.f_locals) | {RETURNED: returned}
            self.numbers[frame.f_code.co_name] |= {name: _plain(x) for name, x in values.items() if _is_numbers(x)}
        self._running = _lines_from(frame.f_back if event == "return" else frame) - self._callers
        self._since = time.perf_counter()
        return self._note


def _lines_from(frame: FrameType | None) -> frozenset[Line]:
    places = ((each.f_code.co_filename, number) for each, number in traceback.walk_stack(frame))
    return frozenset(Line(Path(file).name, number) for file, number in places if is_users(file))


def _is_numbers(value: Any) -> bool:
    if type(value) is tuple:
        return bool(value) and all(map(_is_numbers, value))
    return type(value) in (bool, int, float) or isinstance(value, np.number | np.bool_)


def _plain(value: Any) -> Any:
    return tuple(map(_plain, value)) if type(value) is tuple else np.asarray(value).item()
