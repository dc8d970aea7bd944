"""Locks on a folder's files, also where the file system has none, as on many clusters.

The system frees its own lock when the holder dies. A lease stands in for it: a file that its holder keeps renewing,
and that anyone may take once the holder is known to be dead, or has stopped renewing it.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import filelock

LEASE_SECONDS = 10.0
_RENEWALS_IN_A_LEASE = 10


def has_locks(folder: Path) -> bool:
    """Whether both kinds work there: `flock` for the folder's writer, and `lockf` for SQLite."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError), tempfile.TemporaryFile(dir=folder) as trial:  # a read-only folder cannot be tried
            try:
                fcntl.flock(trial, fcntl.LOCK_SH | fcntl.LOCK_NB)
                fcntl.lockf(trial, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except OSError:
                return False
    return True


def lease(file: Path, patience: float) -> filelock.BaseFileLock:
    """Taking it waits until a dead holder's would have run out, and then `patience` seconds more."""
    renewal = LEASE_SECONDS / _RENEWALS_IN_A_LEASE
    return filelock.SoftFileLease(
        file, lease_duration=LEASE_SECONDS, heartbeat_interval=renewal, timeout=LEASE_SECONDS + patience
    )
