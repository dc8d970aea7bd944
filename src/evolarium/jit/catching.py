"""Catching an error in compiled code. Numba's `except` would swallow Ctrl-C too, and cannot raise the error again."""

from collections.abc import Callable
from typing import Any

EXCUSED = -1


def call_or_excuse(
    function: Callable[..., int | None], arguments: tuple[Any, ...], excuse: Callable[[Any], bool]
) -> int:
    """The function's result, with 0 for None. If it raises, that is `EXCUSED` if `excuse(arguments[0])` is true."""
    try:
        return function(*arguments) or 0
    except Exception:
        if excuse(arguments[0]):
            return EXCUSED
        raise
