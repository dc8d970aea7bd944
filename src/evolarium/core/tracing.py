"""Finds the line of the user's that gave something its value."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from evolarium.core.ownership import is_users


def last_change(run: Callable[[], object], read: Callable[[], bytes]) -> tuple[str, int]:
    """The file and line that last changed what `read` gives, during `run`. If none did, the last line that ran."""
    current = ("<the rules>", 0)
    changed_at = None
    value = read()

    def note(frame: FrameType, event: str, _: object) -> Any:
        nonlocal current, changed_at, value
        if not _is_watched(frame):
            return None
        if read() != value:
            changed_at = current
            value = read()
        if event == "return" and frame.f_back and _is_watched(frame.f_back):
            frame = frame.f_back  # whose line goes on
        current = frame.f_code.co_filename, frame.f_lineno
        return note

    tracer = sys.gettrace()
    sys.settrace(note)
    try:
        run()
    finally:
        sys.settrace(tracer)
    return changed_at or current


def _is_watched(frame: FrameType) -> bool:
    return is_users(frame.f_code.co_filename)
