"""Kernels for numba-cuda's simulator, which runs each thread as plain Python when NUMBA_ENABLE_CUDASIM=1."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import cuda

from evolarium.jit import linker, primitives


def simulated(function: Callable[..., None]) -> Any:
    stand_ins = {primitives.fetch_add: cuda.jit(_fetch_add, device=True)}
    linked = cuda.jit(linker.link(function, stand_ins, lambda helper: helper), device=True)

    def thread(*arguments: Any) -> None:
        plain = _unwrapped(arguments)
        with suppress(Exception):  # as on a GPU, the thread just stops
            linked(*plain)

    return cuda.jit(thread)


def _fetch_add(counter: Any, amount: int) -> int:
    return cuda.atomic.add(counter, 0, amount)


def _unwrapped(value: Any) -> Any:
    """With the NumPy array inside each of the simulator's own, which cannot copy a record."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_unwrapped, value))
    return getattr(value, "_ary", value)
