"""A clock that compiled code can read: a counter that a thread advances."""

import threading
import time

import numpy as np

TICK = 0.05
"""In seconds."""
CLOCK = np.zeros(1, np.int64)


def start() -> None:
    if not any(thread.name == __name__ for thread in threading.enumerate()):
        threading.Thread(target=_keep_time, name=__name__, daemon=True).start()


def _keep_time() -> None:
    while True:
        time.sleep(TICK)
        CLOCK[0] += 1
