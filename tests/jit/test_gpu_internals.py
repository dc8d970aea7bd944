"""What we use of numba-cuda's internals is still there, and does what we rely on."""

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

from emulated_gpu import EmulatedGpu
from evolarium.jit import Kernel, atomics
from evolarium.jit.gpu import compiler
from evolarium.jit.gpu.arrays import GpuMemory


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    monkeypatch.setenv("EVOLARIUM_CACHE", "cache")
    monkeypatch.setattr(compiler, "_loaded", {})
    with EmulatedGpu().plugged_in():
        yield


def adding(amount):
    def add(counter):
        atomics.fetch_add(counter, 0, np.int64(amount))

    return add


def launched(function):
    """The kernel, and what one block of it leaves in a counter."""
    counter = np.zeros(1, np.int64)
    kernel, copy = compiler.GpuKernel(function, (counter,), "a test"), GpuMemory().put(counter)
    kernel.launch(1, copy)
    return kernel, copy[0]


def test_a_stored_kernel_needs_no_compiler_and_a_launch_checks_no_types(monkeypatch):
    launched(adding(2))
    compiler._loaded.clear()
    monkeypatch.setattr("numba.cuda.dispatcher.compile_cuda", None)
    kernel, total = launched(adding(2))
    assert total == 2 * compiler.BLOCK
    assert kernel._kernel.specialized


def test_a_users_index_is_checked():
    def add(counter):
        atomics.fetch_add(counter, 0, 1 + abs(counter[1] % 2))

    def add_after_a_bad_index(counter):
        add(counter)

    assert launched(add_after_a_bad_index)[1] == 0


def test_the_processor_and_the_gpu_can_compile_in_turn():
    counter = np.zeros(1, np.int64)
    for amount in (3, 4):
        assert launched(adding(amount))[1] == amount * compiler.BLOCK
        Kernel(adding(amount), "a test")(counter)
    assert counter[0] == 7
