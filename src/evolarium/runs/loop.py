"""The loop that evolves a run to its limit, committing as it goes."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from evolarium.kernels.types import Array
from evolarium.runs.evolution import Evolution, Progress
from evolarium.runs.folder import RunFolder
from evolarium.runs.statistics import history_columns, summarise

_COMMIT_SECONDS = 0.5
_STORAGE_SHARE = 0.02  # on a slow disk commits come further apart, to cost no more than this


class Status(NamedTuple):
    """What a progress display is told after each commit."""

    progress: Progress
    summary: dict[str, float]
    """The latest row of history."""


class _AbandonError(Exception):
    """Gives up the episodes being played."""


def evolve(evolution: Evolution, folder: RunFolder, show: Callable[[Status], None]) -> None:
    """Evolve until a limit is reached. Ctrl-C commits every finished generation, and then raises as usual."""
    progress, time_limit = evolution.progress, evolution.config.stop.seconds or float("inf")
    started = time.perf_counter() - progress.seconds
    saved = evolution.snapshot().progress
    scores: list[Array] = []
    genomes: list[Array] = []

    def commit() -> None:
        summaries = list(summarise(np.array(scores), evolution.judge.signs)) if scores else []
        folder.commit(evolution.snapshot(), summaries, genomes)
        if scores:
            show(Status(progress, dict(zip(history_columns(evolution.config.columns), summaries[-1], strict=True))))
        scores.clear()
        genomes.clear()

    def pulse() -> None:
        if interrupted.is_set() or (progress.generations and time.perf_counter() - started >= time_limit):
            raise _AbandonError

    with _deferred_interrupt() as interrupted:
        commit_at = 0.0
        with evolution.judge.engine.watched_by(pulse), suppress(_AbandonError):
            evolution.validate_if_due()
            while not (evolution.limit_reached() or interrupted.is_set()):
                scores.append(evolution.advance())
                genomes.append(evolution.latest)
                evolution.validate_if_due()
                now = time.perf_counter()
                progress.seconds = now - started
                if now >= commit_at:
                    commit()
                    commit_at = now + max(_COMMIT_SECONDS, (time.perf_counter() - now) / _STORAGE_SHARE)
        if (progress.generations, progress.steps) != (saved.generations, saved.steps):
            progress.seconds = time.perf_counter() - started
            commit()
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
