"""A Dask cluster as a pool. Dask itself runs again whatever a lost worker was doing."""

import functools
import hashlib
import logging
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import distributed

from evolarium.core.errors import InputError, blame
from evolarium.core.folders import files_in
from evolarium.engine.parallel.local_cluster import local_cluster
from evolarium.engine.parallel.processes import Pool
from evolarium.jit.checked import loops

log = logging.getLogger(__name__)

_ABOUT_TLS = (
    "With TLS, the address starts with tls://, and Dask's distributed.comm.tls settings must name the cluster's key. "
    "Is DASK_CONFIG set to the file that holds them?"
)
_CONNECT_SECONDS = 5
_SILENT_SECONDS = 20  # after which a scheduler that does not answer is lost
_EMPTY_SECONDS = 30  # to wait for a cluster that has no workers
_POLL_SECONDS = 1


class Cluster(Pool):
    """The one at `address`, reached with Dask's TLS settings, or else a private one of `workers` processes."""

    remote: ClassVar = True

    def __init__(self, address: str | None, workers: int) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []
        with ExitStack() as stack:
            # Dask's threads would log tracebacks, at any moment, for losses that we report ourselves.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
            self._address = address
            security = None
            if not address:
                self._address, security, self._processes = stack.enter_context(local_cluster(workers))
            # One that fails to connect must be closed too: left to the collector, it blocks the next client.
            self._client = distributed.Client.__new__(distributed.Client)
            stack.callback(self._leave)
            try:
                distributed.Client.__init__(
                    self._client, self._address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, TypeError, RuntimeError) as error:  # the last two are Dask's for TLS
                raise InputError(f"No Dask scheduler answers at {self._address}. {error}\n{_ABOUT_TLS}") from None
            self._threads = 0
            self._polled_at = 0.0
            self._staffed_at = time.monotonic()
            self._await(threads=1 if address else workers)
            if not address:  # or nobody would hear of a world's endless loop
                self._client.forward_logging(loops.log.name)
            self._stack = stack.pop_all()

    @property
    def size(self) -> int:
        self._check()
        return max(self._threads, 1)

    def close(self) -> None:
        self._stack.close()

    def _await(self, threads: int) -> None:
        self._poll()
        if not self._threads and not self._processes:
            log.info("Waiting up to %d s for a worker to join %s.", _EMPTY_SECONDS, self._address)
        while self._threads < threads and (not self._threads or all(each.poll() is None for each in self._processes)):
            time.sleep(0.05)
            self._poll()

    def _leave(self) -> None:
        with suppress(OSError, TimeoutError, AttributeError):
            self._client.close(timeout=2)

    def _check(self) -> None:
        if time.monotonic() > self._polled_at + _POLL_SECONDS or self._client.status != "running":
            self._poll()

    def _poll(self) -> None:
        with self._connected():
            threads = self._client.sync(self._client.scheduler.ncores, callback_timeout=_SILENT_SECONDS)
        self._threads = sum(threads.values())
        self._polled_at = time.monotonic()
        if threads:
            self._staffed_at = self._polled_at
        all_dead = self._processes and all(process.poll() is not None for process in self._processes)
        if all_dead or self._polled_at > self._staffed_at + _EMPTY_SECONDS:
            raise InputError(f"The cluster at {self._address} has no workers. What was finished is saved, and resumes.")

    @contextmanager
    def _connected(self) -> Iterator[None]:
        lost = InputError(f"The scheduler at {self._address} is lost. What was finished is saved, and resumes.")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except Exception:
            raise lost from None

    def _submit(self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
        packed = [pickle.dumps((function, task)) for task in tasks]
        with self._connected():
            return self._client.map(_run, packed, expected=_stamp(), pure=False)

    def _result(self, future: Any) -> Any:
        if future.status != "error":
            with self._connected():
                return future.result()
        error = future.exception()
        if isinstance(error, InputError):
            raise error
        if isinstance(error, distributed.KilledWorker):
            raise InputError("One batch has killed several workers in turn: it crashes, or runs out of memory.")
        raise InputError(f"The cluster failed. Each of its machines needs this Evolarium. {blame(error)}") from error

    def _abandon(self, futures: list[Any]) -> None:
        """Dask drops the tasks of futures that nobody holds."""
        futures.clear()


@functools.cache
def _stamp() -> str:
    """Two checkouts may have one version number, so the code itself counts."""
    files = files_in(Path(__file__).parents[2], "**/*.py")
    code = hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()[:8]
    return f"Evolarium {version('evolarium')} ({code}) on Python {sys.version_info.major}.{sys.version_info.minor}"


def _run(packed: bytes, expected: str) -> Any:
    """Each task checks, since a worker may join at any time."""
    if _stamp() != expected:
        worker = distributed.get_worker().address
        raise InputError(f"The worker {worker} has {_stamp()}, but this is {expected}. Install the same on both.")
    function, task = pickle.loads(packed)
    return function(*task)
