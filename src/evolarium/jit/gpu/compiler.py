"""From a plain function to a GPU kernel: found in this process, loaded from the disk, or compiled."""

import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import cuda

from evolarium.core.errors import is_users
from evolarium.jit import cache, compiler, diagnosis, linker
from evolarium.jit.checked.lowering import tables
from evolarium.jit.gpu import internals
from evolarium.jit.gpu.device import SIMULATED, THREADS_A_PROCESSOR, WARP, find_gpu
from evolarium.jit.gpu.simulator import simulated
from evolarium.jit.native import NATIVE

BLOCK = 2 * WARP
"""Threads in a block. Small blocks spread a small population over many processors."""

_BOUNDS = (BLOCK, THREADS_A_PROCESSOR // BLOCK)
_NATIVE = {plain: internals.separate(native) for plain, native in NATIVE.items()}
_NOT_ON_A_GPU = "On a GPU, call `math` and not NumPy. Or use --backend cpu."
_loaded: dict[tuple[str, Any], Any] = {}


class GpuKernel:
    """`function` and everything that it calls, compiled for the types of `arguments`, which may be on the host.

    A launch checks no types. A thread that raises just stops, so a kernel must itself record that it reached its end.
    """

    def __init__(self, function: Callable[..., None], arguments: tuple[Any, ...], label: str) -> None:
        self._kernel = simulated(function) if SIMULATED else _compiled(function, arguments, label)

    def launch(self, threads: int, *arguments: Any) -> None:
        """Start whole blocks of at least `threads` threads, and return at once."""
        with warnings.catch_warnings(action="ignore"):  # it warns of too few blocks
            configured = self._kernel[-(-threads // BLOCK), BLOCK]
        configured(*arguments)

    def needs(self) -> tuple[int, int]:
        """The registers and the bytes of local memory that each thread uses."""
        return self._kernel.get_regs_per_thread(), self._kernel.get_local_mem_per_thread()


def _compiled(function: Callable[..., None], arguments: tuple[Any, ...], label: str) -> Any:
    signature = tuple(map(internals.typeof, arguments))
    tools = [version("numba-cuda"), version("cuda-core"), cuda.runtime.get_version()]
    tools += [Path(file).read_bytes() for file in (__file__, internals.__file__)]
    fingerprint = compiler.fingerprint(function, signature, [find_gpu().capability, _BOUNDS, tools])
    with internals.global_compiler_lock:
        if (fingerprint, signature) not in _loaded:
            _loaded[fingerprint, signature] = _build(function, signature, fingerprint, label)
    return _loaded[fingerprint, signature]


def _build(function: Callable[..., None], signature: tuple[Any, ...], fingerprint: str, label: str) -> Any:
    def jit(helper: FunctionType) -> Any:
        helper.__qualname__ += internals.CHECKED * is_users(helper.__code__.co_filename)
        return cuda.jit(helper, device=True, forceinline=True, lto=False)

    # There is only one module, so link-time optimisation would add nothing but time.
    kernel = cuda.jit(linker.link(function, _NATIVE, jit, tables.constant), lto=False, launch_bounds=_BOUNDS)
    if stored := cache.read(fingerprint):
        internals.restore(kernel, signature, stored)
    else:
        compiler.announce(label)
        try:
            stored = internals.compile_to_bytes(kernel, signature)
        except Exception as error:
            raise diagnosis.explain(error, _NOT_ON_A_GPU) or error from None
        cache.write(fingerprint, stored)
    internals.specialize(kernel)
    return kernel
