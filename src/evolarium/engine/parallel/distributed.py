"""Cuts a generation into batches for other processes, each of which plays them on an engine of its own."""

import itertools
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator

import cloudpickle
import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scores import SavedStates
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, Engine, Outcome, mean
from evolarium.engine.parallel.processes import Pool

_WORTH_STARTING, _WORTH_SENDING = 1.0, 0.01  # seconds of work
_BATCH_SECONDS = 0.03  # about ten times what it takes to hand one out
_MOST_BATCHES_EACH = 8
_ENGINES_KEPT = 4
_here = threading.local()


class DistributedEngine(Engine):
    """Work that is quicker done than sent stays in this process, unless the pool is remote."""

    def __init__(self, make_engine: Callable[[], Engine], pool: Pool) -> None:
        super().__init__()
        self._pool, self._token = pool, uuid.uuid4().hex
        self._seconds_each: float | None = None
        self._seconds_here, self._introduced = 0.0, False
        self._parcel = _packed(make_engine)
        self._local = make_engine()  # which refuses what cannot run, and fills this machine's cache
        if pool.remote:  # have the workers compile now, while no clock is running
            list(pool.map(_prepare, [(self._token, self._parcel)] * pool.size, self._heartbeat))
            self._introduced = True

    def play(self, games: Batch) -> Outcome:
        if self._pool.remote:
            return self._play_there(games)
        if self._seconds_each is None and len(games.lineups) > 1:  # one line-up shows what the others will cost
            games = games._replace(pooled=False)
            head, steps = self._play_here(games.part(slice(1)))
            tail, more_steps = self.play(games.part(slice(1, None)))
            return Outcome(np.concatenate([head, tail]), steps + more_steps)
        seconds = (self._seconds_each or 0) * games.episodes
        worth_it = seconds > _WORTH_SENDING and self._seconds_here + seconds > _WORTH_STARTING * (not self._introduced)
        return self._play_there(games) if worth_it else self._play_here(games)

    def replay(self, games: Batch) -> Iterator[Record]:
        return self._local.replay(games)

    def _play_here(self, batch: Batch) -> Outcome:
        began = time.perf_counter()
        with self._local.watched_by(self._heartbeat):
            outcome = self._local.play(batch)
        seconds = time.perf_counter() - began
        self._seconds_here += seconds
        self._seconds_each = seconds / batch.episodes
        return outcome

    def _play_there(self, whole: Batch) -> Outcome:
        shape = len(whole.lineups), len(whole.rounds)
        places = self._cut(*shape)
        pooled = whole.pooled and all(rounds == slice(0, shape[1]) for _, rounds in places)
        whole = whole._replace(pooled=pooled)
        # Pickled by hand, arrays arrive writable, as kernels expect them.
        waiting = {index: pickle.dumps(whole.part(*place), 4) for index, place in enumerate(places)}
        parts: dict[int, Array] = {}
        steps, seconds = 0, 0.0
        while waiting:
            indices, parcel = list(waiting), None if self._introduced else self._parcel
            tasks = [(self._token, parcel, waiting[index]) for index in indices]
            self._introduced = True
            for number, answer in self._pool.map(_play_batch, tasks, self._heartbeat):
                if answer is None:
                    self._introduced = False
                    continue
                index, (outcome, trips, spent) = indices[number], answer
                parts[index], steps, seconds = outcome.results, steps + outcome.steps, seconds + spent
                for ours, theirs in zip(whole.trips or (), trips or (), strict=True):
                    ours[places[index][0]] = theirs
                del waiting[index]
        self._seconds_each = seconds / whole.episodes
        results = np.empty((shape[0], 1 if pooled else shape[1], *parts[0].shape[2:]))
        for index, place in enumerate(places):
            results[place] = parts[index]
        return Outcome(results, steps)

    def _cut(self, lineups: int, rounds: int) -> list[tuple[slice, slice]]:
        """Several batches for each worker even out their luck, if handing them all out takes little of the time."""
        size, seconds = self._pool.size, (self._seconds_each or _BATCH_SECONDS) * lineups * rounds
        batches = size * int(min(max(seconds / size / (size * _BATCH_SECONDS), 1), _MOST_BATCHES_EACH))
        down = min(lineups, batches)
        return list(itertools.product(_slices(lineups, down), _slices(rounds, min(rounds, batches // down))))


def _slices(length: int, count: int) -> list[slice]:
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def _packed(make_engine: Callable[[], Engine]) -> bytes:
    try:
        return cloudpickle.dumps(make_engine)
    except Exception as error:
        raise InputError(
            f"This problem cannot be sent to other processes ({error}). Have it open files, locks and connections "
            "itself, or stay in this process with workers=1."
        ) from error


def _play_batch(token: str, parcel: bytes | None, pickled: bytes) -> tuple[Outcome, SavedStates | None, float] | None:
    """Runs in a worker. The problem may be large, so it is sent only at first, or when a newcomer answers None."""
    if parcel:
        _prepare(token, parcel)
    if (engine := _engines().get(token)) is None:
        return None
    batch, began = pickle.loads(pickled), time.perf_counter()
    results, steps = engine.play(batch)
    if batch.pooled:  # every episode's results would be most of the traffic
        results = mean(mean(results))[:, None, None]
    return Outcome(results, steps), batch.trips, time.perf_counter() - began


def _prepare(token: str, parcel: bytes) -> None:
    if token not in (engines := _engines()):
        try:
            engines[token] = pickle.loads(parcel)()
        except ImportError as error:
            raise InputError(f"A worker cannot import what this problem needs: {error}. Install it there.") from error
        if len(engines) > _ENGINES_KEPT:
            del engines[next(iter(engines))]


def _engines() -> dict[str, Engine]:
    """This thread's, oldest first: an environment cannot be shared."""
    return vars(_here).setdefault("engines", {})
