"""Machine code on disk, one file for each fingerprint.

Numba's own cache misses edits to helpers in other files, and shares one index between processes. These files never
change once written, so two cold starts at once cannot disturb each other.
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
    try:
        content = (folder() / f"{fingerprint}.kernel").read_bytes()
    except _NO_FOLDER:
        return None
    checksum = content[:_CHECKSUM_BYTES]
    payload = content[_CHECKSUM_BYTES:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


def write(fingerprint: str, payload: bytes) -> None:
    """Store it if the disk allows: without a cache, the next start is only slower."""
    with contextlib.suppress(*_NO_FOLDER):
        partial = folder() / f"{uuid.uuid4().hex}.kernel"
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.write_bytes(hashlib.sha256(payload).digest() + payload)
        partial.replace(partial.with_stem(fingerprint))
        for oldest in sorted(folder().glob("*.kernel"), key=lambda path: path.stat().st_mtime)[:-KEPT_KERNELS]:
            oldest.unlink()
