"""Calls on a cluster. Each of its threads has a `Worker`, so a call that hangs or crashes costs the cluster nothing."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.engine.function.worker import Reply, Worker
from evolarium.engine.parallel.processes import Pool
from evolarium.jit.threads import Heartbeat

_LARGE_BYTES = 10_000  # a problem that is larger is sent only to a thread that lacks it
_here = threading.local()


class RemoteWorker:
    """As a `Worker`, but each task goes to whichever of the pool's threads is free."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def start(self) -> None:
        """The cluster's threads start their own."""

    def run(self, function: Callable[..., Any], task: tuple[Any, ...], heartbeat: Heartbeat) -> Any:
        return self._pool.run(function, task, heartbeat)

    def load(self, packed: bytes, heartbeat: Heartbeat) -> None:
        """Each task sees to that."""

    def replies(
        self, packed: bytes, genomes: Array, batch: bool, timeout: float | None, heartbeat: Heartbeat
    ) -> Iterator[Reply]:
        task = (_digest(packed), genomes, batch, timeout)
        results = self.run(_replies, (None if len(packed) > _LARGE_BYTES else packed, *task), heartbeat)
        for result in results or self.run(_replies, (packed, *task), heartbeat):
            if isinstance(result, InputError):
                raise result
            yield result

    def close(self, *, at_once: bool = False) -> None:
        """Theirs end once they have been idle for a while."""


def prepare(pool: Pool, packed: bytes, heartbeat: Heartbeat) -> None:
    """Have all the pool's threads start their workers at once."""
    list(pool.map(_load, [(packed, _digest(packed))] * pool.size, heartbeat))


@lru_cache(maxsize=1)
def _digest(packed: bytes) -> bytes:
    return hashlib.sha256(packed).digest()


def _load(packed: bytes, digest: bytes) -> None:
    """Runs on the cluster."""
    if getattr(_here, "digest", None) != digest:
        if hasattr(_here, "worker"):
            _here.worker.close()
        vars(_here).update(digest=digest, packed=packed, worker=Worker())
    _here.worker.load(packed, lambda: None)


def _replies(
    packed: bytes | None, digest: bytes, genomes: Array, batch: bool, timeout: float | None
) -> list[Reply | InputError]:
    """Runs on the cluster. It gives nothing if it lacks the problem."""
    if packed:
        _load(packed, digest)
    elif getattr(_here, "digest", None) != digest:
        return []
    results: list[Reply | InputError] = []
    try:
        results.extend(_here.worker.replies(_here.packed, genomes, batch, timeout, lambda: None))
    except InputError as error:
        results.append(error)
    return results
