"""Hands calls to workers. A thread for each keeps it busy, and logs its answers, while the search is thinking."""

import logging
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evolarium.core.types import Array
from evolarium.engine.answers import Answer, failed, gathered, one_of
from evolarium.engine.function.log import TrialLog
from evolarium.engine.function.remote import RemoteWorker, prepare
from evolarium.engine.function.worker import Reply, Worker
from evolarium.engine.parallel import shipping
from evolarium.engine.parallel.processes import HEARTBEAT_SECONDS, Pool
from evolarium.jit.threads import Heartbeat
from evolarium.worlds.user.function import Function

log = logging.getLogger(__name__)

# A function comes back to this process once it has survived so many calls, if each is quicker than sending it.
_TRUSTED_CALLS = 1000
_SENDING_SECONDS = 1e-4
_SENDING_SECONDS_IN_A_BATCH = 1e-5
_LONG_RUN = 100  # calls for each worker, beside which it does not matter if most of them start late
NO_NUMBER = -1
"""That of a call which is no trial, or not yet."""


@dataclass(slots=True, eq=False)
class Call:
    number: int
    genome: Array
    answer: Answer | None = None
    error: Exception | None = None
    sent: bool = False
    """It is waiting for a worker, or under way."""


class _ClosedError(Exception):
    pass


class Dispatcher:
    """Calls begin in the order in which they were sent. After an exception, no more do."""

    def __init__(self, world: Function, pool: Pool, trials: TrialLog) -> None:
        shipping.pickled(world)  # to refuse now what could never be sent
        self._world = world
        self._pool = pool
        self._trials = trials
        self._objectives = [*world.score_columns().objectives]
        self._packed = b""
        self._threads: list[threading.Thread] = []
        self._waiting: deque[Call] = deque()
        self._under_way = 0
        self._closed = False
        self._error: Exception | None = None
        self._lock = threading.Lock()
        self._has_work = threading.Condition(self._lock)
        self._has_news = threading.Condition(self._lock)
        self.expected_calls = 0
        """In the whole run, if that is known."""
        self._began_at = math.inf
        self._calls = 0
        self._seconds = 0.0
        self._has_lost_a_worker = False

    @property
    def is_optional(self) -> bool:
        return not (self._pool.remote or self._world.code.timeout)

    @property
    def is_needless(self) -> bool:
        return self._calls >= _TRUSTED_CALLS and self._seems_quick and self.is_optional and not self._has_lost_a_worker

    def send(self, calls: Sequence[Call], heartbeat: Heartbeat) -> None:
        self._hire(len(calls), heartbeat)
        with self._lock:
            if self._error:
                return
            for call in calls:
                call.sent = True
            self._waiting.extend(calls)
            self._has_work.notify(len(calls))

    def wait_for(self, calls: Sequence[Call], heartbeat: Heartbeat) -> None:
        """It raises the exception of the first that has one."""
        for call in calls:
            while call.sent and call.answer is None:
                with self._lock:
                    if call.sent and call.answer is None:
                        self._has_news.wait(HEARTBEAT_SECONDS)
                heartbeat()
                self._hire(0, heartbeat)
            if call.answer is None and self._error:
                raise call.error or self._error

    def drain(self, heartbeat: Heartbeat) -> None:
        """Wait for the calls that have begun, and take back the others."""
        with self._lock:
            self._take_back()
            if self._error and self._under_way:
                log.warning("%s\nThe calls under way are being finished. Ctrl-C gives them up.", self._error)
            while self._under_way:
                self._has_news.wait(HEARTBEAT_SECONDS)
                heartbeat()

    def close(self) -> None:
        """Calls that are under way are given up."""
        with self._lock:
            self._closed = True
            self._take_back()
            self._has_work.notify_all()
        for thread in self._threads:
            thread.join()
        self._threads = []
        self._closed = False

    @property
    def _seems_quick(self) -> bool:
        sending = _SENDING_SECONDS_IN_A_BATCH if self._world.batch else _SENDING_SECONDS
        is_waiting = self._under_way and time.perf_counter() > self._began_at + HEARTBEAT_SECONDS
        return not is_waiting and self._seconds <= sending * max(self._calls, _TRUSTED_CALLS)

    def _hire(self, more_calls: int, heartbeat: Heartbeat) -> None:
        """A long run begins with one worker, since its function may well prove too quick to need others."""
        is_long = self.expected_calls >= _LONG_RUN * self._pool.size
        most = 1 if is_long and self.is_optional and self._seems_quick else self._pool.size
        count = min(most, self._under_way + len(self._waiting) + more_calls) - len(self._threads)
        if count <= 0:
            return
        workers = [RemoteWorker(self._pool) if self._pool.remote else Worker() for _ in range(count)]
        try:
            for worker in workers:
                worker.start()
            if not self._packed:
                # The token makes a cluster start new workers, which hold no older code of the user's.
                self._packed = shipping.pack(self._world, workers[0], heartbeat) + uuid.uuid4().bytes
                if self._pool.remote:
                    prepare(self._pool, self._packed, heartbeat)
        except BaseException:
            for worker in workers:
                worker.close(at_once=True)
            raise
        for worker in workers:
            self._threads.append(threading.Thread(target=self._serve, args=[worker], daemon=True))
            self._threads[-1].start()

    def _take_back(self) -> None:
        for call in self._waiting:
            call.sent = False
        self._waiting.clear()

    def _serve(self, worker: Worker | RemoteWorker) -> None:
        while calls := self._next_calls():
            left = deque(calls)
            error = None
            try:
                genomes = np.array([call.genome for call in calls])
                world = self._world
                worker.load(self._packed, self._check)
                self._began_at = time.perf_counter()
                for reply in worker.replies(self._packed, genomes, world.batch, world.code.timeout, self._check):
                    self._note([left[row] for row in range(reply.rows)], reply)
                    for _ in range(reply.rows):
                        left.popleft()
            except _ClosedError:
                pass
            except Exception as raised:
                error = raised
            self._end(calls, left, error)
        worker.close()

    def _next_calls(self) -> list[Call]:
        """One, unless calls are so quick that handing them out would take much of the time."""
        with self._lock:
            self._has_work.wait_for(lambda: self._closed or (self._waiting and not self._error))
            share = len(self._waiting) / max(len(self._threads), 1)
            worthwhile = self._pool.part_seconds * self._calls / (self._seconds or math.inf)
            count = 0 if self._closed else math.ceil(share if self._world.batch else min(share, max(worthwhile, 1)))
            self._under_way += count
            return [self._waiting.popleft() for _ in range(count)]

    def _note(self, calls: list[Call], reply: Reply) -> None:
        answers = reply.answers or gathered([failed(self._objectives, reply.failure)])
        if numbers := [call.number for call in calls if call.number != NO_NUMBER]:
            self._trials.add(numbers, np.array([call.genome for call in calls]), answers, reply.seconds)
        with self._lock:
            for row, call in enumerate(calls):
                call.answer = one_of(answers, row)
            self._calls += len(calls)
            self._seconds += reply.seconds
            self._has_lost_a_worker |= bool(reply.failure)

    def _end(self, calls: list[Call], unanswered: Sequence[Call], error: Exception | None) -> None:
        with self._lock:
            for call in calls:
                call.sent = False
            self._under_way -= len(calls)
            if error:
                unanswered[0].error = error
                self._error = self._error or error
                self._take_back()
            self._has_news.notify()

    def _check(self) -> None:
        if self._closed:
            raise _ClosedError
