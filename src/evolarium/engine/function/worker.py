"""A process that makes one call at a time, so that a call which hangs or crashes takes nothing else with it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import cloudpickle
from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from evolarium.core.errors import InputError
from evolarium.core.forks import reset_in_forks
from evolarium.core.types import Array
from evolarium.engine.answers import Answers
from evolarium.engine.function.caller import Caller
from evolarium.engine.parallel import shipping
from evolarium.engine.parallel.processes import HEARTBEAT_SECONDS, IDLE_SECONDS, serve
from evolarium.jit.threads import Heartbeat

TIMED_OUT = "timed out"
CRASHED = "crashed"
_SECONDS_TO_END = 2  # for an idle worker, which may have files to close
_TRUSTED_IDLE_SECONDS = 0.8 * IDLE_SECONDS  # or it might end just as it is sent a call, and seem to have crashed
_starting = threading.Lock()
_caller: Caller  # in a worker


class Reply(NamedTuple):
    """For the next `rows` genomes: their answers, or else the reason for having none."""

    rows: int
    seconds: float
    answers: Answers | None
    failure: str = ""


class _LostError(InputError):
    """The worker has crashed or timed out, and has been ended."""


class Worker:
    """It starts again whenever it has to. Only one thread at a time may use it."""

    def __init__(self) -> None:
        self._process: Any = None
        self._pipes: list[Any] = []
        self._loaded: bytes | None = None
        self._used_at = 0.0
        reset_in_forks(self)

    def reset_after_fork(self) -> None:
        """The process is the parent's, and must not be kept alive from here."""
        for pipe in self._pipes:
            pipe.close()
        self._process = None
        self._pipes = []
        self._loaded = None

    def start(self) -> None:
        """It does not wait for the process to be ready."""
        if self._process and self._process.is_alive() and time.monotonic() < self._used_at + _TRUSTED_IDLE_SECONDS:
            return
        self.close()
        with _starting:
            multiprocessing.current_process().daemon = False  # or a worker of Dask's could start no process
            ours, theirs = multiprocessing.Pipe()
            lifeline, our_end = multiprocessing.Pipe(duplex=False)
            self._process = get_context("loky").Process(target=_work, args=(theirs, lifeline), daemon=True)
            self._process.start()
        theirs.close()
        lifeline.close()
        self._pipes = [ours, our_end]
        self._used_at = time.monotonic()

    def run(self, function: Callable[..., Any], task: tuple[Any, ...], heartbeat: Heartbeat) -> Any:
        self.start()
        self._send(_once, function, task)
        return self._receive(None, heartbeat)

    def load(self, packed: bytes, heartbeat: Heartbeat) -> None:
        self.start()
        if self._loaded != packed:
            self.run(_load, (packed,), heartbeat)
            self._loaded = packed

    def replies(
        self, packed: bytes, genomes: Array, batch: bool, timeout: float | None, heartbeat: Heartbeat
    ) -> Iterator[Reply]:
        """One for each call, as it ends. The clock starts only when the worker has loaded the `packed` problem."""
        while len(genomes):
            self.load(packed, heartbeat)
            count = len(genomes) if batch else 1
            began = time.perf_counter()
            try:
                self._send(_call, genomes, count)
                while len(genomes):
                    yield self._receive(timeout, heartbeat)
                    genomes = genomes[count:]
                    began = time.perf_counter()
            except _LostError as lost:
                if count > 1:  # only calls of one row each show which genome is to blame
                    for row in range(count):
                        yield from self.replies(packed, genomes[row : row + 1], batch, timeout, heartbeat)
                else:
                    yield Reply(1, time.perf_counter() - began, None, lost.args[1])
                genomes = genomes[count:]

    def close(self, *, at_once: bool = False) -> None:
        """Any programs that the function has started end with it."""
        if process := self._process:
            self._pipes[0].close()
            if not at_once:
                process.join(_SECONDS_TO_END)
            if sys.platform == "win32":
                kill_process_tree(process)
            else:
                with suppress(OSError):  # there is no such group until the worker is ready, or after it has ended
                    os.killpg(process.pid, signal.SIGKILL)
                process.terminate()
            process.join()
        self.reset_after_fork()

    def _send(self, *task: Any) -> None:
        with suppress(OSError):  # `_receive` then finds that the worker is gone
            self._pipes[0].send(task)

    def _receive(self, timeout: float | None, heartbeat: Heartbeat) -> Any:
        pipe = self._pipes[0]
        deadline = time.monotonic() + (timeout or float("inf"))
        try:
            while not pipe.poll(min(HEARTBEAT_SECONDS, max(deadline - time.monotonic(), 0))):
                heartbeat()
                if not self._process.is_alive():  # a process that it has forked may keep the pipe open
                    raise EOFError
                if time.monotonic() >= deadline:
                    raise _LostError("A call has timed out.", TIMED_OUT)
            content = pipe.recv_bytes()
        except BaseException as error:
            self.close(at_once=True)
            if isinstance(error, EOFError | OSError):
                raise _LostError(
                    "A worker died as it loaded the function. Try workers=1 and no timeout.", CRASHED
                ) from None
            raise
        self._used_at = time.monotonic()
        result = cloudpickle.loads(content)
        if isinstance(result, Exception):
            raise result
        return result


def _work(pipe: Any, lifeline: Any) -> None:
    """A task is a function and its arguments. Each thing that the function yields is sent back."""

    def wait_for_the_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)

    if sys.platform != "win32":
        os.setsid()
    multiprocessing.current_process().daemon = False  # so that the function may start processes
    serve(wait_for_the_parent)
    with suppress(EOFError, OSError):
        while pipe.poll(IDLE_SECONDS):
            function, *arguments = pipe.recv()
            for result in _or_the_error(function(*arguments)):
                pipe.send_bytes(cloudpickle.dumps(result))


def _or_the_error(results: Iterable[Any]) -> Iterator[Any]:
    try:
        yield from results
    except Exception as error:
        yield error


def _once(function: Callable[..., Any], task: tuple[Any, ...]) -> Iterator[Any]:
    yield function(*task)


def _load(packed: bytes) -> None:
    global _caller
    world = shipping.unpack(packed)
    _caller = Caller(world)
    if world.noisy:
        shipping.reseed_generators()


def _call(genomes: Array, at_once: int) -> Iterator[Reply]:
    replies: list[Reply] = []

    def keep(count: int, answers: Answers, seconds: float) -> None:
        replies.append(Reply(count, seconds, answers))

    for first in range(0, len(genomes), at_once):
        _caller.call(genomes[first : first + at_once], keep, lambda: None)
        yield replies.pop()
