"""Cuts a batch into parts for other processes, each of which plays them on an engine of its own."""

import hashlib
import itertools
import logging
import math
import pickle
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.engine.parallel import shipping
from evolarium.engine.parallel.processes import Pool

log = logging.getLogger(__name__)

_WORTH_STARTING = 1.0  # seconds of work in all, before workers are started
_WORTH_SENDING = 0.01  # seconds of work in a batch
_MOST_ROUNDS = 5  # of parts for each worker
_MOST_KEPT = 4  # engines, and levels, in a worker
_here = threading.local()


class _Level(NamedTuple):
    value: Any
    pickled: bytes
    digest: bytes

    @classmethod
    def of(cls, value: Any) -> "_Level":
        pickled = pickle.dumps(value, protocol=5)  # which keeps an array read-only, or not, as the kernel expects it
        return cls(value, pickled, hashlib.sha256(pickled).digest())


class DistributedEngine(Engine):
    """Work that is quicker done than sent stays in this process, unless the pool is remote.

    If this machine's workers are `optional`, work also stays here while they start, and if they cannot do it.
    `require_sendable` is asked before each batch leaves, and raises `UnsendableError` to keep all work here.
    """

    def __init__(
        self,
        make_engine: Callable[[], Engine],
        pool: Pool,
        *,
        optional: bool = False,
        require_sendable: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__()
        self._optional = optional and not pool.remote
        self._require_sendable = require_sendable
        self._pool = pool
        self._token = uuid.uuid4().hex
        self._seconds_each: float | None = None
        self._seconds_here = 0.0
        self._workers_have_it = False
        self._make_engine = make_engine
        self._stays_here = False
        self._level = _Level(None, b"", b"")
        if not self._optional:
            shipping.pickled(make_engine)  # to refuse now what could never be sent
        self._local = make_engine()  # which refuses what cannot run, and fills this machine's cache
        if pool.remote:  # have the workers compile now, while no clock is running
            list(pool.map(_prepare, [(self._token, self._packed)] * pool.size, self._heartbeat))
            self._workers_have_it = True

    def play(self, batch: Batch) -> Scores:
        if self._pool.remote:
            return self._play_there(batch)
        if self._seconds_each is None and batch.episodes > 1:  # one episode shows what the others will cost
            batch = batch._replace(pooled=False)
            first = slice(1)
            rest = slice(1, None)
            if len(batch.lineups) > 1:
                return Scores.join([self.play(batch.part(first)), self.play(batch.part(rest))])
            return Scores.join([self.play(batch.part(first, trials)) for trials in (first, rest)], axis=1)
        try:
            if self._is_worth_sending(batch):
                return self._play_there(batch)
            reason = ""
        except shipping.StaleCodeError as error:
            reason = str(error)
        except Exception as error:
            if not self._optional or isinstance(error.__cause__, BrokenExecutor):
                raise
            reason = str(error) if isinstance(error, shipping.UnsendableError) else f"In a worker: {error}"
        scores = self._play_here(batch)  # a failure that is not only the workers' now shows with the user's line
        if reason:
            log.warning("All the work stays in this process. %s", reason)
            self._stays_here = True
        return scores

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        with self._local.watched_by(self._heartbeat):
            return self._local.survey(batch, stride)

    def close(self) -> None:
        self._local.close()

    @cached_property
    def _packed(self) -> bytes:
        return shipping.pack(self._make_engine, self._pool, self._heartbeat)

    def _is_worth_sending(self, batch: Batch) -> bool:
        seconds = (self._seconds_each or 0) * batch.episodes
        worth_starting = self._workers_have_it or self._seconds_here + seconds > _WORTH_STARTING
        if self._stays_here or not worth_starting or seconds <= _WORTH_SENDING:
            return False
        self._require_sendable()
        return not self._optional or seconds > _WORTH_STARTING or self._pool.has_started()

    def _play_here(self, batch: Batch) -> Scores:
        began = time.perf_counter()
        with self._local.watched_by(self._heartbeat):
            scores = self._local.play(batch)
        seconds = time.perf_counter() - began
        self._seconds_here += seconds
        self._seconds_each = seconds / batch.episodes
        return scores

    def _play_there(self, batch: Batch) -> Scores:
        rows, trials = self._cut(len(batch.lineups), len(batch.trials))
        sent = self._level.digest
        if batch.level is not self._level.value or not sent:
            self._level = _Level.of(batch.level)
        is_new = self._level.digest != sent
        batch = batch._replace(level=None, pooled=batch.pooled and len(trials) == 1)
        # With protocol 4, arrays arrive writable, as kernels expect them.
        waiting = dict(enumerate(pickle.dumps(batch.part(row, some), protocol=4) for some in trials for row in rows))
        done: dict[int, Scores] = {}
        seconds = 0.0
        while waiting:
            indices = list(waiting)
            packed = None if self._workers_have_it else self._packed
            level = self._level.pickled if packed or is_new else None
            tasks = [(self._token, packed, self._level.digest, level, waiting[index]) for index in indices]
            self._workers_have_it = True
            for number, answer in self._pool.map(_play_part, tasks, self._heartbeat):
                if answer is None:
                    self._workers_have_it = False
                    continue
                done[indices[number]], part_seconds = answer
                seconds += part_seconds
                del waiting[indices[number]]
        self._seconds_each = seconds / batch.episodes
        parts = (done[index] for index in range(len(done)))
        return Scores.join([Scores.join([next(parts) for _ in rows]) for _ in trials], axis=1)

    def _cut(self, lineups: int, trials: int) -> tuple[list[slice], list[slice]]:
        """Several parts for each worker even out their luck, if handing them all out takes little of the time."""
        size = self._pool.size
        least = self._pool.part_seconds
        seconds = (self._seconds_each or least) * lineups * trials
        rounds = min(max(int(seconds / size / (size * least)).bit_length(), 1), _MOST_ROUNDS)
        if lineups >= min(size * rounds, trials):
            return _tiles(lineups, trials, size, rounds)
        return _tiles(trials, lineups, size, rounds)[::-1]


def _tiles(length: int, width: int, workers: int, rounds: int) -> tuple[list[slice], list[slice]]:
    """The width is cut only if the length alone gives too few parts."""
    bands = min(width, math.ceil(workers * rounds / length))
    return _slices(length, math.ceil(workers / bands), rounds), _slices(width, bands, rounds=1)


def _slices(length: int, abreast: int, rounds: int) -> list[slice]:
    """Each round shares out half of what is left, and the last all of it, so that the workers finish together."""
    ends = np.cumsum(np.repeat(0.5 ** np.minimum(np.arange(1, rounds + 1), rounds - 1), abreast)) * length / abreast
    return [slice(*pair) for pair in itertools.pairwise(sorted({0, *ends.round().astype(int).tolist()}))]


def _play_part(
    token: str, packed: bytes | None, digest: bytes, level: bytes | None, pickled: bytes
) -> tuple[Scores, float] | None:
    """Runs in a worker. A problem or level may be large, so it is sent only at first, or after an answer of None."""
    if packed:
        _prepare(token, packed)
    levels = vars(_here).setdefault("levels", {})
    if level and (token, digest) not in levels:
        levels[token, digest] = pickle.loads(level)
        if len(levels) > _MOST_KEPT:
            del levels[next(iter(levels))]
    if (engine := _engines().get(token)) is None or (token, digest) not in levels:
        return None
    batch = pickle.loads(pickled)._replace(level=levels[token, digest])
    began = time.perf_counter()
    scores = engine.play(batch)
    if batch.pooled:  # every episode's results would be most of the traffic
        scores = scores.replace(scores.mean().mean().values[:, None, None])
    return scores, time.perf_counter() - began


def _prepare(token: str, packed: bytes) -> None:
    if token not in (engines := _engines()):
        engines[token] = shipping.unpack(packed)()
        if len(engines) > _MOST_KEPT:
            engines.pop(next(iter(engines))).close()


def _engines() -> dict[str, Engine]:
    """This thread's, oldest first: an environment cannot be shared."""
    return vars(_here).setdefault("engines", {})
