"""What threads need to share work in compiled code, each as the plain Python that says what it does.

Compiled, each use of a counter is atomic, and all threads see those uses in one order.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from evolarium.core.types import Array

BLOCK_BYTES = 64 * 1024
"""Room for a task's arguments: about 900 arrays."""


def fetch_add(counters: Array, index: int, amount: int) -> int:
    """Add to a counter, and return what it held before."""
    return exchange(counters, index, counters[index] + amount)


def exchange(counters: Array, index: int, value: int) -> int:
    before = int(counters[index])
    counters[index] = value
    return before


def peek(counters: Array, index: int) -> int:
    return int(counters[index])


def call_c(address: int, pointer: int, number: int) -> None:
    """Call a C function that takes these arguments, or fewer."""
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)(address)(pointer, number)


def hand_over(block: Any, work: Callable[..., bool], arguments: tuple[Any, ...]) -> Any:
    """Store a call in `block`, and return its handle for `take_up`. The caller must keep the arrays alive."""
    return work, arguments


def take_up(call: Any, worker: int) -> bool:
    work, arguments = call
    return work(worker, *arguments)
