"""Other processes to work in: loky's on this machine. `dask.py` has Dask's."""

import importlib
import multiprocessing
import os
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from queue import Empty, SimpleQueue
from typing import Any, ClassVar

import loky

from evolarium.core.errors import InputError
from evolarium.core.forks import reset_in_forks
from evolarium.engine.parallel.lifeline import end_after
from evolarium.jit.threads import Heartbeat

IDLE_SECONDS = 60  # after which a worker ends
HEARTBEAT_SECONDS = 0.05
_QUIET_PYGAME = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}


class Pool(ABC):
    remote: ClassVar[bool]
    """It was asked for by name, so it gets all the work; and it may not share our files."""
    part_seconds: ClassVar = 0.03
    """About ten times what it takes to hand out a task."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many tasks it runs at once."""

    def has_started(self) -> bool:
        """Whether a task would begin at once. The first call starts the workers, without waiting for them."""
        return True

    def map(
        self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], heartbeat: Heartbeat
    ) -> Iterator[tuple[int, Any]]:
        """Each task's index and result, as they come."""
        done: SimpleQueue[int] = SimpleQueue()
        futures = self._submit(function, tasks)
        for index, future in enumerate(futures):
            future.add_done_callback(lambda _, index=index: done.put(index))
        left = len(futures)
        try:
            while left:
                heartbeat()
                try:
                    index = done.get(timeout=HEARTBEAT_SECONDS)
                except Empty:
                    self._check()
                    continue
                result = self._result(futures[index])
                left -= 1
                futures[index] = None  # or every result would be held until the last
                yield index, result
        finally:
            if left:
                self._abandon(futures)

    def run(self, function: Callable[..., Any], task: tuple[Any, ...], heartbeat: Heartbeat) -> Any:
        [(_, result)] = self.map(function, [task], heartbeat)
        return result

    @abstractmethod
    def _submit(self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]: ...

    @abstractmethod
    def _result(self, future: Any) -> Any: ...

    @abstractmethod
    def _abandon(self, futures: list[Any]) -> None: ...

    @abstractmethod
    def _check(self) -> None:
        """Raise if waiting longer would be in vain."""

    @abstractmethod
    def close(self) -> None: ...


class Processes(Pool):
    """They start on first use and need no main guard. Each run has new ones, which hold no older code of the user's."""

    remote: ClassVar = False
    part_seconds: ClassVar = 0.005

    def __init__(self, size: int) -> None:
        self._size = size
        self._executor: Any = None
        self._our_end: Any = None
        self._starting: list[Future[Any]] = []
        reset_in_forks(self)

    def reset_after_fork(self) -> None:
        """The workers are the parent's. This process starts its own, and must not keep those alive."""
        self._forget_the_workers()

    @property
    def size(self) -> int:
        return self._size

    def has_started(self) -> bool:
        self._starting = self._starting or self._submit(_load_numba, [()] * self._size)
        return all(future.done() for future in self._starting)

    def _submit(self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Future[Any]]:
        if self._executor is None:
            # A daemon, such as a worker of multiprocessing.Pool, may start no process, in case that outlives it.
            multiprocessing.current_process().daemon = False
            lifeline, self._our_end = multiprocessing.Pipe(duplex=False)
            self._executor = loky.ProcessPoolExecutor(
                self._size, timeout=IDLE_SECONDS, initializer=_serve, initargs=(lifeline,)
            )
        return [self._executor.submit(function, *task) for task in tasks]

    def _result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise InputError(
                "A worker process died: it crashed, exited or ran out of memory. With workers=1 (--workers 1) "
                "everything runs in this process."
            ) from error

    def _abandon(self, futures: list[Any]) -> None:
        self._executor.shutdown(kill_workers=True)
        self._forget_the_workers()

    def _check(self) -> None:
        """loky notices a dead worker by itself."""

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=not all(future.done() for future in self._starting))
            self._forget_the_workers()

    def _forget_the_workers(self) -> None:
        self._executor = None
        self._starting = []
        if self._our_end:
            self._our_end.close()


def _serve(lifeline: Any) -> None:
    serve(lifeline.recv_bytes)


def serve(wait_for_the_parent: Callable[[], object]) -> None:
    """Leave Ctrl-C, windows and sound to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # the parent's standard output may be for JSON
    os.environ.update(_QUIET_PYGAME)
    end_after(wait_for_the_parent)


def _load_numba() -> None:
    """This is most of a worker's start."""
    importlib.import_module("evolarium.jit.compiler")
    importlib.import_module("evolarium.engine.backend")
