"""From a plain function to a GPU kernel: found in this process, loaded from the disk, or compiled."""

import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from numba import cuda

from evolarium.core.ownership import is_ours
from evolarium.jit import cache, compiler, diagnosis, fingerprints, linker
from evolarium.jit.checked.lowering import as_intrinsic, tables
from evolarium.jit.checked.lowering.single import SINGLE_DEFINITIONS
from evolarium.jit.gpu import internals
from evolarium.jit.gpu.arrays import buffers, examples
from evolarium.jit.gpu.device import SIMULATED, WARP, find_gpu
from evolarium.jit.gpu.simulator import simulated
from evolarium.jit.native import NATIVE

BLOCK = 2 * WARP
"""Threads in a block. Small blocks spread a small population over many processors."""

THREADS_A_PROCESSOR = 512
"""How many we usually give each of a GPU's processors, which leaves them 128 registers each."""

_NATIVE = {plain: internals.separate(native) for plain, native in NATIVE.items()}
_SINGLE = _NATIVE | {plain: as_intrinsic(plain, definition) for plain, definition in SINGLE_DEFINITIONS.items()}
_NOT_ON_A_GPU = "On a GPU, call `math` and not NumPy. Or use --backend cpu."
_loaded: dict[tuple[str, Any], Any] = {}


class Tuning(NamedTuple):
    threads_a_processor: int = THREADS_A_PROCESSOR
    single: bool = False
    """A user's arithmetic on float32 stays float32."""


_USUAL_TUNING = Tuning()


class GpuKernel:
    """`function` and everything that it calls, compiled for the types of `arguments`, which may be on the host.

    A launch checks no types. A thread that raises just stops, so a kernel must itself record that it reached its end.
    """

    def __init__(
        self, function: Callable[..., None], arguments: tuple[Any, ...], label: str, tuning: Tuning = _USUAL_TUNING
    ) -> None:
        self._kernel = simulated(function) if SIMULATED else _compiled(function, examples(arguments), label, tuning)

    def launch(self, threads: int, *arguments: Any) -> None:
        """Start whole blocks of at least `threads` threads, and return at once."""
        with warnings.catch_warnings(action="ignore"):  # it warns of too few blocks
            configured = self._kernel[-(-threads // BLOCK), BLOCK]
        configured(*buffers(arguments))

    def needs(self) -> tuple[int, int]:
        """The registers and the bytes of local memory that each thread uses."""
        return self._kernel.get_regs_per_thread(), self._kernel.get_local_mem_per_thread()


def _compiled(function: Callable[..., None], arguments: tuple[Any, ...], label: str, tuning: Tuning) -> Any:
    signature = tuple(map(internals.typeof, arguments))
    tools = [version("numba-cuda"), version("cuda-core"), cuda.runtime.get_version()]
    tools += [Path(file).read_bytes() for file in (__file__, internals.__file__)]
    fingerprint = fingerprints.fingerprint(function, signature, [find_gpu().capability, BLOCK, tuning, tools])
    with internals.global_compiler_lock:
        if (fingerprint, signature) not in _loaded:
            _loaded[fingerprint, signature] = _build(function, signature, fingerprint, label, tuning)
    return _loaded[fingerprint, signature]


def _build(
    function: Callable[..., None], signature: tuple[Any, ...], fingerprint: str, label: str, tuning: Tuning
) -> Any:
    def jit(helper: FunctionType) -> Any:
        if not is_ours(helper.__code__.co_filename):
            helper.__qualname__ += internals.CHECKED
        return cuda.jit(helper, device=True, forceinline=True, lto=False)

    native = _SINGLE if tuning.single else _NATIVE
    bounds = (BLOCK, tuning.threads_a_processor // BLOCK)
    # There is only one module, so link-time optimisation would add nothing but time.
    kernel = cuda.jit(linker.link(function, native, jit, tables.constant), lto=False, launch_bounds=bounds)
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
