"""The loop that evolves a run to its limit, and finishes it."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from evolarium.core.errors import InputError
from evolarium.core.scores import VIOLATION
from evolarium.engine.function.layout import MoreConstraintsError
from evolarium.runs.budget import OutOfTime
from evolarium.runs.closing import Outcome, finish
from evolarium.runs.evolution import Evolution, Generation
from evolarium.runs.scorers.checks import NoiseError
from evolarium.runs.store.base import Store
from evolarium.runs.store.recorder import Display, Recorder

log = logging.getLogger(__name__)

_NO_FITNESS = "failed, or had a fitness of NaN or None"


class _Abandon(BaseException):
    """Gives up the episodes being played, after Ctrl-C."""


def evolve(
    evolution: Evolution,
    store: Store,
    show: Display = lambda row: None,
    enough: Callable[[Generation], object] | None = None,
) -> Outcome:
    """Evolve until a limit is reached or `enough` says so, then choose, test and store the champion."""
    steps_before = evolution.progress.steps
    outcome = store.outcome
    if evolution.scorer.prepare():
        outcome = None
        store.commit(evolution.snapshot(), [])
    _loop(evolution, Recorder(evolution, store, show), enough)
    if outcome is None or evolution.progress.steps > steps_before or evolution.budget.repeats_the_closing():
        if not (evolution.progress.generations or evolution.unfinished()):
            log.warning("The limit came before one generation was scored, so the champion has learned nothing.")
        evolution.progress.reopen()
        outcome = finish(evolution.matchmaker, evolution.closing_snapshot(), store.latest_bests, evolution.budget)
        if spare := evolution.scorer.spare:
            evolution.progress.choosing_steps += len(spare.genomes)
    if evolution.matchmaker.columns.constrained and (violation := outcome.report.metrics[VIOLATION].mean) > 0:
        log.warning("No genome met the constraints. The nearest breaks them by %.3g in all.", violation)
    if (share := outcome.report.unscored(evolution.matchmaker.columns)) > 0:
        log.warning("The champion had no fitness in %.3g%% of its tests. Its means leave out NaN.", 100 * share)
    store.close(evolution.snapshot(), outcome)
    return outcome


def _loop(evolution: Evolution, recorder: Recorder, enough: Callable[[Generation], object] | None) -> None:
    """Ctrl-C or an error first records what was finished."""
    progress = evolution.progress
    budget = evolution.budget
    steps_before = evolution.progress.steps

    def heartbeat() -> None:
        if interrupted.is_set():
            raise _Abandon
        budget.check_the_clock()

    def record() -> None:
        if progress.steps > steps_before:
            progress.seconds = budget.elapsed
        if unfinished := evolution.unfinished():
            recorder.add(unfinished)
        if unfinished or progress.steps > steps_before:
            recorder.flush()

    budget.start_the_clock()
    with _deferred_interrupt() as interrupted, evolution.matchmaker.engine.watched_by(heartbeat):
        try:
            evolution.validate_if_due()
            while not ((ended := evolution.limit_reached()) or interrupted.is_set()):
                progress.reopen()
                if generation := evolution.advance():
                    recorder.add(generation)
                    evolution.validate_if_due()
                progress.seconds = budget.elapsed
                recorder.flush_if_due()
                if generation and enough and enough(generation):
                    ended = "callback"
                    break
            progress.ended = ended
            if ended and progress.steps > steps_before:
                evolution.scorer.wind_up(ended)
        except (_Abandon, OutOfTime):
            evolution.validator.steps = 0
            progress.ended = "seconds"
        except (MoreConstraintsError, NoiseError):  # the run starts over, and the calls under way go on
            raise
        except Exception:
            with suppress(InputError, _Abandon):  # the error may have been that nothing can be stored
                record()
                evolution.scorer.wind_up("")
            raise
        record()
    if interrupted.is_set():
        raise KeyboardInterrupt
    evolution.scorer.require_a_valid_genome()
    if progress.invalid:
        fault = "blew up the physics or had no fitness" if evolution.config.world.design_space() else _NO_FITNESS
        log.warning("%s genomes %s, and ranked last.", f"{progress.invalid:,}", fault)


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
