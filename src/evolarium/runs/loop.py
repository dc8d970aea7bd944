"""The loop that evolves a run to its limit."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evolarium.runs.evolution import Evolution
from evolarium.runs.recorder import Recorder


class _AbandonError(Exception):
    """Gives up the episodes being played."""


def evolve(evolution: Evolution, recorder: Recorder) -> None:
    """Evolve until a limit is reached. Ctrl-C records every finished generation, and then raises as usual."""
    progress, time_limit = evolution.progress, evolution.config.stop.seconds or float("inf")
    started, steps_before = time.perf_counter() - progress.seconds, progress.steps

    def pulse() -> None:
        if interrupted.is_set() or (progress.generations and time.perf_counter() - started >= time_limit):
            raise _AbandonError

    with _deferred_interrupt() as interrupted:
        with evolution.venue.engine.watched_by(pulse), suppress(_AbandonError):
            evolution.validate_if_due()
            while not (evolution.limit_reached() or interrupted.is_set()):
                recorder.add(evolution.advance())
                evolution.validate_if_due()
                progress.seconds = time.perf_counter() - started
                recorder.flush_if_due()
        if progress.steps > steps_before:
            progress.seconds = time.perf_counter() - started
            recorder.flush()
    if interrupted.is_set():
        raise KeyboardInterrupt


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a flag, so that it cannot land in the middle of a generation's bookkeeping."""
    interrupted = threading.Event()
    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
