"""Threads that share one piece of work. Compiled code releases the GIL, so they run on all cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from evolarium.engine.base import Heartbeat


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ThreadPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._executor = ThreadPoolExecutor(max(1, size - 1))

    def run(self, work: Callable[[Heartbeat], int], helpers: float, heartbeat: Heartbeat) -> int:
        """The sum of `work` done here and on up to `helpers` other threads, which stop if this one does."""
        if (count := int(min(self.size - 1, helpers))) < 1:
            return work(heartbeat)
        abandoned = Event()

        def give_up_if_abandoned() -> None:
            if abandoned.is_set():
                raise InterruptedError

        shares = [self._executor.submit(work, give_up_if_abandoned) for _ in range(count)]
        try:
            total = work(heartbeat)
            shares = [share for share in shares if not share.cancel()]  # nothing is left for those not yet awake
            while wait(shares, timeout=0.05).not_done:
                heartbeat()
            return total + sum(share.result() for share in shares)
        finally:
            abandoned.set()
