"""A clock that compiled code can read: a counter that a thread advances."""

import threading
import time

import numpy as np

from evolarium.core.forks import reset_in_forks

TICK = 0.05
"""The seconds between two advances of the clock."""
CLOCK = np.zeros(1, np.int64)


class _Timekeeper(threading.Thread):
    def run(self) -> None:
        while True:
            time.sleep(TICK)
            CLOCK[0] += 1

    def reset_after_fork(self) -> None:
        start()


def start() -> None:
    if not any(isinstance(thread, _Timekeeper) for thread in threading.enumerate()):
        timekeeper = _Timekeeper(name=__name__, daemon=True)
        reset_in_forks(timekeeper)
        timekeeper.start()
