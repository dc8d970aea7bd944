"""Arrays in a GPU's memory."""

import math
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from evolarium.core.types import Array
from evolarium.jit.gpu.device import driver_errors_explained

_SPARE_BUFFERS = 16


class GpuArray:
    """`np.asarray` waits for every launch to end, and then copies it to the host."""

    def __init__(self, buffer: Any, shape: tuple[int, ...], dtype: np.dtype, order: str, writeable: bool) -> None:
        self.buffer = buffer
        self.shape = shape
        self.dtype = dtype
        self.order = order
        self.writeable = writeable

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(_fetch(self.buffer) if all(self.shape) else np.empty(self.shape, self.dtype), dtype)

    def __getitem__(self, index: Any) -> Array:
        """A single row is fetched without the rest."""
        if isinstance(index, int | np.integer) and self.order == "C" and len(self.shape) > 1:
            return _fetch(self.buffer[int(index)])
        return np.asarray(self)[index]


class GpuMemory:
    """Allocating is slow, so an array that nobody holds leaves its buffer to the next one like it.

    That is safe while a launch still uses it, since launches and copies keep their order.
    """

    def __init__(self) -> None:
        self._spare = deque[tuple[Any, Any]](maxlen=_SPARE_BUFFERS)

    def empty(self, shape: tuple[int, ...], dtype: Any, order: str = "C", *, writeable: bool = True) -> GpuArray:
        form = shape, np.dtype(dtype), order
        for _ in range(len(self._spare)):
            if (spare := self._spare.popleft())[0] == form:
                break
            self._spare.append(spare)
        else:
            with driver_errors_explained():
                spare = form, cuda.device_array(shape, dtype, order=order)
        weakref.finalize(array := GpuArray(spare[1], *form, writeable), self._spare.append, spare)
        return array

    def put(self, value: Any) -> Any:
        """`value` with each array on the GPU, however deep in tuples it lies."""
        return _mapped(self._copy, np.ndarray, value)

    def _copy(self, array: Array) -> GpuArray:
        copy = self.empty(array.shape, array.dtype, writeable=array.flags.writeable)
        if array.size:
            copy.buffer.copy_to_device(np.ascontiguousarray(array))
        return copy


def buffers(value: Any) -> Any:
    """`value` as a launch takes it."""
    return _mapped(lambda array: array.buffer, GpuArray, value)


def examples(value: Any) -> Any:
    """`value` with small arrays on the host, whose types are those to compile for."""

    def example(array: GpuArray) -> Array:
        small = np.empty([2] * len(array.shape), array.dtype, array.order)  # type: ignore[call-overload]
        small.setflags(write=array.writeable)
        return small

    return _mapped(example, GpuArray, value)


def _mapped(change: Callable[[Any], Any], kind: type, value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_mapped(change, kind, part) for part in value)
    return change(value) if isinstance(value, kind) else value


def _fetch(buffer: Any) -> Array:
    with driver_errors_explained():
        return buffer.copy_to_host()
