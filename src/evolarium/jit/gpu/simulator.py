"""Kernels for numba-cuda's simulator, which runs each thread as plain Python when NUMBA_ENABLE_CUDASIM=1."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import cuda

from evolarium.jit import atomics, linker
from evolarium.jit.gpu.internals import unwrapped
from evolarium.jit.native import NATIVE


def simulated(function: Callable[..., None]) -> Any:
    stand_ins = {plain: plain for plain in NATIVE} | {atomics.fetch_add: cuda.jit(_fetch_add, device=True)}
    linked = cuda.jit(linker.link(function, stand_ins, lambda helper: helper, lambda value: value), device=True)

    def thread(*arguments: Any) -> None:
        plain = unwrapped(arguments)
        with suppress(Exception):  # as on a GPU, the thread just stops
            linked(*plain)

    return cuda.jit(thread)


def _fetch_add(counters: Any, index: int, amount: int) -> int:
    return cuda.atomic.add(counters, index, amount)
