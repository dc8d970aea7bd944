"""The GPU itself: whether there is one, how much it holds, and arrays in its memory."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import cuda

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.jit.gpu.internals import ENABLE_CUDASIM, driver, make_read_only, nvvm

log = logging.getLogger(__name__)

DeviceArray: TypeAlias = Any

SIMULATED = bool(ENABLE_CUDASIM)
WARP = 2 if SIMULATED else 32
"""Threads that move in step. A simulated thread is a Python thread, so there are few."""
THREADS_A_PROCESSOR = 512
"""How many we give each of a GPU's processors, which leaves them 128 registers each."""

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


def download(array: DeviceArray) -> Array:
    """This waits for every launch to end."""
    return array.copy_to_host()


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


class DeviceMemory:
    """Arrays on the GPU by name. Allocating is slow, so each is kept for as long as its shape stays the same."""

    def __init__(self) -> None:
        self._arrays: dict[str, DeviceArray] = {}

    def room(self, name: str, shape: tuple[int, ...], dtype: Any, order: str = "C") -> DeviceArray:
        """An array that holds whatever was left in it."""
        kept = self._arrays.get(name)
        if kept is None or (kept.shape, kept.dtype) != (shape, dtype):
            self._arrays[name] = cuda.device_array(shape, dtype, order=order)
        return self._arrays[name]

    def upload(self, name: str, value: Any) -> Any:
        """`value` with each array on the GPU, however deep in tuples it lies."""
        if isinstance(value, tuple):
            parts = (self.upload(f"{name}.{index}", part) for index, part in enumerate(value))
            return getattr(value, "_make", tuple)(parts)
        return self._copy(name, value) if isinstance(value, np.ndarray) else value

    def _copy(self, name: str, array: Array) -> DeviceArray:
        copy = self.room(name, array.shape, array.dtype)
        if array.size:
            copy.copy_to_device(array)
        if not array.flags.writeable:
            make_read_only(copy)
        return copy
