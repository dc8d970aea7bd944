"""The GPU itself: whether there is one, how much it holds, and what its errors mean."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from numba import cuda

from evolarium.core.errors import InputError
from evolarium.jit.gpu.internals import ENABLE_CUDASIM, driver, nvvm

log = logging.getLogger(__name__)

SIMULATED = bool(ENABLE_CUDASIM)
WARP = 2 if SIMULATED else 32
"""Threads that move in step. A simulated thread is a Python thread, so there are few."""

_OLDEST_CARD = (7, 5)
_INSTEAD = "or use --backend cpu."


class Gpu(NamedTuple):
    name: str
    capability: tuple[int, int]
    processors: int
    resident_threads: int
    """How many threads all its processors can hold at once."""


@functools.cache
def find_gpu() -> Gpu:
    """The first GPU that CUDA_VISIBLE_DEVICES allows."""
    if SIMULATED:
        log.warning("NUMBA_ENABLE_CUDASIM is set, so this runs in a slow simulator and not on a GPU.")
        return Gpu("CUDA simulator", _OLDEST_CARD, processors=1, resident_threads=4 * WARP)
    if not nvvm.is_available():
        raise InputError('This needs the CUDA compiler. In a clone of Evolarium, run: pip install ".[cuda]"')
    try:
        if (has := driver.get_version()[0]) < (needs := cuda.runtime.get_version()[0]):
            older = ' install ".[cuda12]" in a new environment,' if has == 12 else ""
            raise InputError(
                f"The NVIDIA driver is for CUDA {has}, but this needs CUDA {needs}. Update it,{older} {_INSTEAD}"
            )
        device = cuda.get_current_device()
    except (cuda.CudaSupportError, driver.CudaAPIError) as error:
        cause = " ".join(str(cuda.cuda_error() or error).partition(".")[0].split())
        raise InputError(f"No NVIDIA GPU is usable ({cause}). Check it with nvidia-smi, {_INSTEAD}") from None
    major, minor = device.compute_capability
    if (major, minor) < _OLDEST_CARD:
        raise InputError(
            f"The {device.name} has compute capability {major}.{minor}. Use a GPU with 7.5 or more, {_INSTEAD}"
        )
    processors = device.MULTIPROCESSOR_COUNT
    return Gpu(device.name, (major, minor), processors, processors * device.MAX_THREADS_PER_MULTIPROCESSOR)


def total_memory() -> float:
    return cuda.current_context().get_memory_info().total


@contextmanager
def driver_errors_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Memory is numba-cuda's and launches are cuda.core's, whose error class is private. Both quote the driver.
        if "CUDA_ERROR_OUT_OF_MEMORY" in str(error):
            raise InputError(
                "The GPU is out of memory. Close other programs that use it, or lower search.population."
            ) from error
        if "CUDA_ERROR_" in str(error):
            raise InputError(f"The GPU failed: {error}\nCheck it with nvidia-smi, {_INSTEAD}") from error
        raise
