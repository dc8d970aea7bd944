"""Compiling plain Python functions into cached machine code, and the few primitives that such functions call.

Kernel code carries no decorators, so all of it also runs as ordinary Python. Numba is imported on first use.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from evolarium.core.forks import lock_that_forks_wait_for

_compiling = lock_that_forks_wait_for()


class Kernel:
    """`function` and everything that it calls, compiled for the argument types of its first call."""

    def __init__(self, function: Callable[..., Any], label: str) -> None:
        self._function = function
        self._label = label
        self._compiled: Callable[..., Any] | None = None

    def prepare(self, *arguments: Any, test: Callable[[Any], None] | None = None) -> Callable[..., Any]:
        """Compile, or load from the cache, without running. New code is cached only if `test` of it does not raise."""
        if self._compiled is None:
            with _compiling, _no_collecting():
                from evolarium.jit.compiler import compile_kernel

                self._compiled = compile_kernel(self._function, arguments, self._label, test)
        return self._compiled

    def entry_point(self, *arguments: Any) -> Callable[..., Any]:
        """As `prepare`, but a call skips Numba's look at the types of its arguments. They must be the same as these."""
        compiled: Any = self.prepare(*arguments)
        overloads = getattr(compiled, "overloads", None)  # NUMBA_DISABLE_JIT leaves a plain function
        return next(iter(overloads.values())).entry_point if overloads else compiled

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.prepare(*arguments))(*arguments)


@contextmanager
def _no_collecting() -> Iterator[None]:
    """Pauses the garbage collector, which would scan Numba's millions of lasting objects again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
