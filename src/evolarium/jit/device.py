"""Where a population lies, and what loops over it: the processor's threads here, and a GPU's in `gpu/`."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.types import Array
from evolarium.jit.atomics import fetch_add
from evolarium.jit.threads import LINE, Pace, Task, Threads

Body: TypeAlias = Callable[[int, int, Any], None]
"""`body(index, worker, arguments)` is one turn of a loop. Its result depends on neither the worker nor other turns."""
Loop: TypeAlias = Callable[[int, Any], None]
"""`loop(count, arguments)` takes every turn. It is compiled for the types of its first call, which may have none."""

_PIECES = 8  # for each worker


class Device:
    """The processor."""

    genes_a_turn = 512
    """How many neighbouring genes one worker should take, where that is free to choose."""

    def __init__(self, threads: Threads | None = None) -> None:
        self.threads = threads or Threads()

    def loop(self, body: Body, label: str) -> Loop:
        def work(worker: int, unclaimed: Array, count: int, piece: int, arguments: Any) -> bool:
            first = fetch_add(unclaimed, 0, piece)
            for index in range(first, min(first + piece, count)):
                body(index, worker, arguments)
            return first + piece < count

        task = Task(work, label)
        threads = self.threads
        pace = Pace(0.0)

        def loop(count: int, arguments: Any) -> None:
            unclaimed = np.zeros(1, np.int64)
            workers = pace.workers(count, threads)
            began = perf_counter()
            if workers > 1:
                seconds = threads.run(
                    task.post, (unclaimed, count, 1 + count // (_PIECES * workers), arguments), workers
                )
                pace.note(count, workers, seconds)
            elif count:
                task(unclaimed, count, count, arguments)
                pace.note(count, workers, perf_counter() - began)
            else:
                task.prepare(unclaimed, count, count, arguments)
                if threads.size > 1:
                    threads.prepare()

        return loop

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return np.empty(shape, dtype)

    def scratch(self, turns: int, length: int, dtype: Any) -> Array:
        """A row of at least `length` for each worker of a loop of so many turns."""
        return np.zeros((self.threads.size, length + 8 * LINE // np.dtype(dtype).itemsize), dtype)

    def put(self, value: Any) -> Any:
        """`value`, with each array in it on this device. It may be the same array, or a copy."""
        return value
