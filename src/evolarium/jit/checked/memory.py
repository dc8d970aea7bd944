"""The limit on the memory that a rule takes for new arrays and lists, and the message for a rule that passes it."""

import hashlib
import sys
from types import CodeType
from typing import Any

from evolarium.core.errors import at_line
from evolarium.jit import linker

LIMIT = 256 * 2**20
"""In bytes, for one call of a rule."""

_TOO_MUCH = f"this needs more than the {LIMIT >> 20} MB that one call of a rule may take for arrays and lists."
_HINT = "Look for a list that never stops growing, or a size that is too large."
_KEY_BYTES = 7  # so that a key fits an int64
_functions: dict[int, CodeType] = {}


def check_list(length: int, item: Any = 0) -> None:
    """Uncompiled, each list is held to the limit alone. Its size is judged by one of its items."""
    if length * sys.getsizeof(item) > LIMIT:
        raise MemoryError(f"{_TOO_MUCH} {_HINT}")


def register(code: CodeType) -> int:
    """The key by which compiled code names one of the user's functions. An edit above the function keeps it."""
    instructions = [(part.co_name, part.co_code, part.co_names) for part in linker.nested(code)]
    key = int.from_bytes(hashlib.sha256(repr(instructions).encode()).digest()[:_KEY_BYTES])
    _functions[key] = code
    return key


def lines_of(code: CodeType) -> list[int]:
    """Compiled code names a line by its place among these, which a new comment does not change."""
    return sorted({line for part in linker.nested(code) for _, _, line in part.co_lines() if line})


def stop(key: int, place: int) -> None:
    """Compiled code calls this at the limit. Playing the tick again uncompiled would take long to find the line."""
    code = _functions[key]
    lines = lines_of(code)
    raise at_line(code.co_filename, lines[min(place, len(lines) - 1)], _TOO_MUCH, _HINT)
