"""Where a run or a sweep may be written: a folder that is free, and that has one writer."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from evolarium.core.errors import InputError
from evolarium.core.folders import is_clutter
from evolarium.runs.store.locks import has_locks, lease

_LOCK = ".lock"
_LEASE = ".lease"
_LEFT_BY_A_KILL = {"run.new", "run.new-journal", "run.lease"}
_PATIENCE_SECONDS = 2


def numbered_folder(name: str) -> Path:
    """Make `runs/NAME-N`, with the first N that is free."""
    stem = re.sub(r"[^\w-]+", "_", name.removesuffix(".py").rpartition(":")[2])
    with write_errors_explained(Path("runs")):
        Path("runs").mkdir(exist_ok=True)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (path := Path("runs", f"{stem}-{number}")).mkdir()
                break
    return path


def refuse_if_taken(
    path: Path, advice: str = "To go on with it, use resume. To open it in Python, use evo.load."
) -> None:
    with write_errors_explained(path):
        if (path / "run.sqlite").exists():
            raise InputError(f"{path} already holds a run. {advice} To start afresh, give another folder, or none.")
        if path.exists() and (path.is_file() or any(map(_matters, path.iterdir()))):
            raise InputError(f"{path} exists and is not an empty folder. Choose another.")


def _matters(entry: Path) -> bool:
    return entry.is_dir() or not (is_clutter(entry) or entry.name in _LEFT_BY_A_KILL)


@contextmanager
def locked(path: Path, patience: float = 0) -> Iterator[None]:
    """Be the folder's only writer, making it if need be. A writer that was killed holds up nobody."""
    with write_errors_explained(path):
        path.mkdir(parents=True, exist_ok=True)
        if has_locks(path):
            lock: filelock.BaseFileLock = filelock.FileLock(path / _LOCK, timeout=patience)
        else:
            lock = lease(path / _LEASE, max(patience, _PATIENCE_SECONDS))
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{path} is being written by another process. Stop that one first.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def write_errors_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. What was saved before is intact.") from None
