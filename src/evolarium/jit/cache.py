"""Compiled code on disk: a file for each kernel's machine code, and for the bitcode of each of its helpers.

Numba's own cache misses edits to helpers in other files, and shares one index between processes. These files appear
whole or not at all, so two cold starts at once cannot disturb each other.
"""

import contextlib
import hashlib
import os
import pickle
import uuid
from pathlib import Path
from typing import Any

import platformdirs

KEPT_KERNELS = 500
LARGEST_HELPER = 2**19  # bytes; a large constant array is in the code of every helper that leads to it
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NO_FOLDER = (OSError, RuntimeError)  # platformdirs raises RuntimeError for a user with no home folder


def folder() -> Path:
    return Path(os.environ.get("EVOLARIUM_CACHE") or platformdirs.user_cache_path("evolarium", appauthor=False))


def load(fingerprint: str, kernel: Any, signature: tuple[Any, ...]) -> bool:
    """This and `save` use Numba's private format. What cannot be loaded is compiled afresh."""
    if payload := read(fingerprint):
        with contextlib.suppress(Exception):
            from numba.core.compiler import CompileResult
            from numba.core.compiler_lock import global_compiler_lock
            from numba.core.registry import cpu_target

            with global_compiler_lock:
                stored = CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))
                # A named tuple that a script defines comes back from the disk as a look-alike class.
                kernel.add_overload(stored._replace(signature=stored.signature.replace(args=signature)))
            return True
    return False


def save(fingerprint: str, result: Any) -> None:
    with contextlib.suppress(Exception):
        from numba.core.serialize import dumps

        if not result.library.has_dynamic_globals:  # it would hold addresses that are only valid in this process
            write(fingerprint, dumps(result._reduce()))


def read(fingerprint: str) -> bytes | None:
    """What is stored, or None if it is missing or damaged."""
    return _read(f"{fingerprint}.kernel", fingerprint)


def write(fingerprint: str, payload: bytes) -> None:
    """Store it if the disk allows: without a cache, the next start is only slower."""
    with contextlib.suppress(*_NO_FOLDER):
        _write(f"{fingerprint}.kernel", fingerprint, payload)
        for oldest in sorted(folder().glob("*.kernel"), key=lambda path: path.stat().st_mtime)[:-KEPT_KERNELS]:
            oldest.unlink()


def read_helper(fingerprint: str) -> bytes | None:
    return _read(_helper_file(fingerprint), fingerprint)


def write_helper(fingerprint: str, payload: bytes) -> None:
    if len(payload) <= LARGEST_HELPER:
        with contextlib.suppress(*_NO_FOLDER):
            _write(_helper_file(fingerprint), fingerprint, payload)


def _helper_file(fingerprint: str) -> str:
    """There are only 4,096 such names. A new helper replaces an old one, so the folder never needs clearing out."""
    return f"{fingerprint[:3]}.helper"


def _read(name: str, fingerprint: str) -> bytes | None:
    try:
        content = (folder() / name).read_bytes()
    except _NO_FOLDER:
        return None
    payload = content[_CHECKSUM_BYTES:]
    return payload if content[:_CHECKSUM_BYTES] == _checksum(fingerprint, payload) else None


def _write(name: str, fingerprint: str, payload: bytes) -> None:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = folder() / f"{uuid.uuid4().hex}.kernel"  # if it is left behind, it is cleared out with the old kernels
    partial.write_bytes(_checksum(fingerprint, payload) + payload)
    partial.replace(folder() / name)


def _checksum(fingerprint: str, payload: bytes) -> bytes:
    return hashlib.sha256(fingerprint.encode() + payload).digest()
