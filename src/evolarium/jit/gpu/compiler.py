"""From a plain function to a GPU kernel: found in this process, loaded from the disk, or compiled."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import cuda, types
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.core.errors import NumbaPerformanceWarning

from evolarium.core.errors import is_users
from evolarium.jit import cache, compiler, diagnosis, linker
from evolarium.jit.gpu.device import SIMULATED, THREADS_A_PROCESSOR, WARP, find_gpu
from evolarium.jit.gpu.simulator import simulated
from evolarium.jit.native import NATIVE

BLOCK = 2 * WARP
"""Threads in a block. Small blocks spread a small population over many processors."""

_BOUNDS = (BLOCK, THREADS_A_PROCESSOR // BLOCK)
_CHECKED = "_checked"
_NOT_ON_A_GPU = "On a GPU, call `math` and not NumPy, and put int() round math.floor or ceil. Or use --backend cpu."
_loaded: dict[tuple[str, Any], Any] = {}


class GpuKernel:
    """`function` and everything that it calls, compiled for the types of `arguments`, which may be on the host.

    A launch checks no types. A thread that raises just stops, so a kernel must itself record that it reached its end.
    """

    def __init__(self, function: Callable[..., None], arguments: tuple[Any, ...], label: str) -> None:
        self._kernel = simulated(function) if SIMULATED else _compiled(function, arguments, label)

    def launch(self, threads: int, *arguments: Any) -> None:
        """Start whole blocks of at least `threads` threads, and return at once."""
        with warnings.catch_warnings(action="ignore", category=NumbaPerformanceWarning):  # of too few blocks
            configured = self._kernel[-(-threads // BLOCK), BLOCK]
        configured(*arguments)

    def needs(self) -> tuple[int, int]:
        """The registers and the bytes of local memory that each thread uses."""
        return self._kernel.get_regs_per_thread(), self._kernel.get_local_mem_per_thread()


def _compiled(function: Callable[..., None], arguments: tuple[Any, ...], label: str) -> Any:
    signature = tuple(map(cuda.typing.typeof.typeof, arguments))
    tools = [version("numba-cuda"), version("cuda-core"), cuda.runtime.get_version(), Path(__file__).read_bytes()]
    fingerprint = compiler.fingerprint(function, signature, [find_gpu().capability, _BOUNDS, tools])
    with global_compiler_lock:
        if (fingerprint, signature) not in _loaded:
            _loaded[fingerprint, signature] = _build(function, signature, fingerprint, label)
    return _loaded[fingerprint, signature]


def _build(function: Callable[..., None], signature: tuple[Any, ...], fingerprint: str, label: str) -> Any:
    from numba.cuda.dispatcher import _Kernel  # which the simulator lacks

    def jit(helper: FunctionType) -> Any:
        helper.__qualname__ += _CHECKED * is_users(helper.__code__.co_filename)
        return cuda.jit(helper, device=True, forceinline=True, lto=False)

    # There is only one module, so link-time optimisation would add nothing but time.
    kernel = cuda.jit(linker.link(function, NATIVE, jit), lto=False, launch_bounds=_BOUNDS)
    if stored := cache.read(fingerprint):
        kernel.add_overload(_Kernel._rebuild(**pickle.loads(stored), signature=types.void(*signature)), signature)
    else:
        compiler.announce(label)
        try:
            with _users_indices_checked():
                parts = kernel.compile(signature)._reduce_states()
        except Exception as error:
            raise diagnosis.explain(error, _NOT_ON_A_GPU) or error from None
        del parts["signature"]  # it may hold classes that another process cannot import
        cache.write(fingerprint, pickle.dumps(parts))
    kernel._specialized = True  # finding the type of each argument again would cost more than the launch
    return kernel


@contextmanager
def _users_indices_checked() -> Iterator[None]:
    """numba-cuda has Numba's index checks but no switch for them, since it reports errors only when debugging."""
    from numba.cuda.target import CUDATargetContext  # which the simulator lacks

    never = CUDATargetContext.enable_boundscheck
    CUDATargetContext.enable_boundscheck = property(lambda context: context.fndesc.qualname.endswith(_CHECKED))
    try:
        yield
    finally:
        CUDATargetContext.enable_boundscheck = never
