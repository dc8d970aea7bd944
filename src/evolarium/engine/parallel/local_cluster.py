"""A Dask cluster on this machine. Whoever can connect to one can run code in it, so this one has keys of its own."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
import distributed

from evolarium.core.errors import require
from evolarium.engine.parallel.lifeline import end_after, take_standard_input

_LOOPBACK = "127.0.0.1"
_HTTP = f"{_LOOPBACK}:0"  # with no dashboard Dask still opens an HTTP port, which asks for no key and so gets no routes


@contextmanager
def local_cluster(workers: int) -> Iterator[tuple[str, Any, list[subprocess.Popen[bytes]]]]:
    """Yields the scheduler's address, the keys and the workers.

    These are plain subprocesses: Dask's own would import the user's script again, and need a guard.
    """
    require("dask", "cryptography")
    security = distributed.Security.temporary()
    with ExitStack() as stack:
        # Only its owner can open this folder. Dask imports from its scratch space, which is otherwise shared.
        folder = stack.enter_context(TemporaryDirectory(prefix="evolarium-", ignore_cleanup_errors=True))
        keys = Path(folder, "keys.pem")
        keys.write_text(security.tls_worker_cert + security.tls_worker_key, "ascii")
        with dask.config.set({"distributed.scheduler.http.routes": [], "temporary-directory": folder}):
            cluster = distributed.LocalCluster(
                n_workers=0,
                host=_LOOPBACK,
                security=security,
                dashboard_address=None,
                silence_logs=logging.CRITICAL,
                scheduler_kwargs={"dashboard": False, "dashboard_address": _HTTP},
            )
        stack.enter_context(cluster)
        command = [sys.executable, "-m", __name__, cluster.scheduler_address, "--protocol=tls"]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--memory-limit=0", "--death-timeout=30"]
        command += [f"--host={_LOOPBACK}", f"--dashboard-address={_HTTP}", f"--local-directory={folder}"]
        command += [f"--tls-{part}={keys}" for part in ("ca-file", "cert", "key")]
        yield cluster.scheduler_address, security, [_start(command, stack) for _ in range(workers)]


def _start(command: list[str], stack: ExitStack) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]"},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for the run alone, on POSIX
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # and on Windows
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


if __name__ == "__main__":
    from distributed.cli import dask_worker

    end_after(take_standard_input().read)
    dask_worker.main()
