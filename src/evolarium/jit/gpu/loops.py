"""A GPU as the device that holds a population, and loops over it with a thread for each turn."""

from typing import Any

from numba import cuda

from evolarium.jit.device import Body, Device, Loop
from evolarium.jit.gpu.arrays import GpuMemory
from evolarium.jit.gpu.compiler import GpuKernel
from evolarium.jit.gpu.device import find_gpu


class GpuDevice(Device):
    """Its arrays are `GpuArray`s, and its loops return before they have ended."""

    genes_a_turn = 1  # so that neighbouring threads use neighbouring addresses

    def __init__(self) -> None:
        super().__init__()
        self.memory = GpuMemory()
        self._most_threads = find_gpu().resident_threads

    def loop(self, body: Body, label: str) -> Loop:
        def turns(count: int, arguments: Any) -> None:
            worker = cuda.grid(1)
            for index in range(worker, count, cuda.gridsize(1)):
                body(index, worker, arguments)

        kernel = None

        def loop(count: int, arguments: Any) -> None:
            nonlocal kernel
            kernel = kernel or GpuKernel(turns, (count, arguments), f"{label} for the GPU")
            if count:
                kernel.launch(min(count, self._most_threads), count, arguments)

        return loop

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return self.memory.empty(shape, dtype)

    def scratch(self, turns: int, length: int, dtype: Any) -> Any:
        return self.memory.empty((min(turns, self._most_threads), length), dtype)

    def put(self, value: Any) -> Any:
        return self.memory.put(value)
