"""From a plain function to machine code: found in this process, loaded from the disk, or compiled."""

import functools
import importlib
import logging
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba

from evolarium.core.ownership import is_ours
from evolarium.jit import cache, diagnosis, linker
from evolarium.jit.checked.lowering import tables
from evolarium.jit.fingerprints import fingerprint, processor
from evolarium.jit.helpers import HelperCompiler
from evolarium.jit.library import KernelCompiler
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
    key = fingerprint(function, signature, processor())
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
    kernel = jit(linker.link(function, NATIVE, inlined, tables.constant), nogil=True, pipeline_class=KernelCompiler)
    if cache.load(fingerprint, kernel, signature):
        kernel.disable_compile()
    else:
        announce(label)
        _import_numbas_numpy()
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
def _import_numbas_numpy() -> None:
    """Left to itself, it takes a fifth of a second to import SciPy's BLAS, only to see that it is there."""
    from numba.np import linalg

    ensure_blas = linalg.ensure_blas
    linalg.ensure_blas = lambda: None
    try:
        importlib.import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = ensure_blas


@functools.cache
def announce(label: str) -> None:
    log.info("Compiling %s. This takes a few seconds, once.", label)
