"""The loop that evolves a run to its limit."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from evolarium.core.errors import InputError
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.store.recorder import Recorder

log = logging.getLogger(__name__)


class _AbandonError(BaseException):
    """Gives up the episodes being played. Nothing that reports a user's errors may catch it."""


def evolve(evolution: Evolution, recorder: Recorder, enough: Callable[[Generation], object] | None = None) -> None:
    """Evolve until a limit is reached, or `enough` says so. Ctrl-C or an error first records what was finished."""
    progress, time_limit = evolution.progress, evolution.config.stop.seconds or float("inf")
    started, steps_before = time.perf_counter() - progress.seconds, progress.steps

    def heartbeat() -> None:
        if interrupted.is_set() or (progress.generations and time.perf_counter() - started >= time_limit):
            raise _AbandonError

    def record() -> None:
        if progress.steps > steps_before:
            progress.seconds = time.perf_counter() - started
            recorder.flush()

    with _deferred_interrupt() as interrupted, evolution.venue.engine.watched_by(heartbeat):
        try:
            evolution.validate_if_due()
            while not (evolution.limit_reached() or interrupted.is_set()):
                recorder.add(generation := evolution.advance())
                evolution.validate_if_due()
                progress.seconds = time.perf_counter() - started
                recorder.flush_if_due()
                if enough and enough(generation):
                    break
        except _AbandonError:
            pass
        except Exception:
            with suppress(InputError):  # the error may have been that nothing can be stored
                record()
            raise
        record()
    if interrupted.is_set():
        raise KeyboardInterrupt
    if progress.invalid:
        log.warning("%s genomes had a fitness of NaN or None, and ranked last.", f"{progress.invalid:,}")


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
