"""From a plain function to machine code: found in this process, loaded from the disk, or compiled."""

import functools
import hashlib
import logging
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding

from evolarium.core.errors import is_ours
from evolarium.core.folders import files_in
from evolarium.jit import cache, diagnosis, linker
from evolarium.jit.checked.lowering import tables
from evolarium.jit.helpers import HelperCompiler
from evolarium.jit.native import NATIVE

log = logging.getLogger(__name__)

# Without its runtime Numba can neither allocate nor count references, which would cost more than a step of a game.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_loaded: dict[tuple[str, Any], Callable[..., Any]] = {}
_lock = threading.RLock()


def compile_kernel(
    function: Callable[..., Any], arguments: tuple[Any, ...], label: str, test: Any
) -> Callable[..., Any]:
    """`function` as machine code that releases the GIL, for arguments of the same types as these."""
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(map(numba.typeof, arguments))
    key = fingerprint(function, signature, _processor())
    with _lock:
        if (key, signature) not in _loaded:
            _loaded[key, signature] = _build(function, signature, key, label, test)
    return _loaded[key, signature]


def _build(function: Callable[..., Any], signature: tuple[Any, ...], fingerprint: str, label: str, test: Any) -> Any:
    def jit(copy: FunctionType, **options: Any) -> Any:
        options["boundscheck"] = not is_ours(copy.__code__.co_filename)
        # LLVM links by name, and two kernels cached by different processes could otherwise share one.
        copy.__qualname__ += f"_{fingerprint[:16]}"
        return numba.njit(copy, **_OPTIONS, **options)

    inlined = functools.partial(jit, forceinline=True, no_cpython_wrapper=True, pipeline_class=HelperCompiler)
    kernel = jit(linker.link(function, NATIVE, inlined, tables.constant), nogil=True)
    if cache.load(fingerprint, kernel, signature):
        kernel.disable_compile()
    else:
        announce(label)
        try:
            kernel.compile(signature)
        except Exception as error:
            raise diagnosis.explain(error) or error from None
        kernel.disable_compile()
        if test:
            test(kernel)
        cache.save(fingerprint, kernel.overloads[signature])
    return kernel


@functools.cache
def announce(label: str) -> None:
    log.info("Compiling %s. This takes a few seconds, once.", label)


def fingerprint(function: Callable[..., Any], signature: tuple[Any, ...], target: Any) -> str:
    everything = [
        linker.describe(function, NATIVE),
        [_describe_type(kind) for kind in signature],
        _machinery(),
        [sys.version, numba.__version__, np.__version__, target],
        sorted((name, os.environ[name]) for name in os.environ if name.startswith("NUMBA_") and "CUDASIM" not in name),
    ]
    return hashlib.sha256(repr(everything).encode()).hexdigest()


@functools.cache
def _processor() -> list[str]:
    return [binding.get_process_triple(), binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()]


@functools.cache
def _machinery() -> list[bytes]:
    """The files that turn a function into machine code, as this process has loaded them."""
    here = Path(__file__).parent
    files = [here / f"{name}.py" for name in ("compiler", "helpers", "linker", "primitives", "atomics")]
    files += files_in(here, "native/*.py") + files_in(here, "checked/**/*.py")
    return [hashlib.sha256(file.read_bytes()).digest() for file in files]


def _describe_type(kind: Any) -> Any:
    if isinstance(kind, numba.types.BaseNamedTuple):  # str() of it leaves out the order of its fields
        return [kind.instance_class.__module__, str(kind), kind.fields, *map(_describe_type, kind.types)]
    return str(kind)
