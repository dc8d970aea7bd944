"""A GPU made of this machine's memory and processor, beneath the real numba-cuda.

Everything above the driver is real: typing, lowering, PTX, assembly, device arrays and the packing of arguments. A
launch then runs the very LLVM code that went to NVIDIA's compiler, one thread after another.
"""

import ctypes
import re
from contextlib import contextmanager, nullcontext
from ctypes.util import find_library
from types import SimpleNamespace
from unittest.mock import patch

import llvmlite.binding as llvm
import numpy as np
from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv import devices, driver

from evolarium.jit.gpu.device import find_gpu

_PLACE = ("ctaid", "tid", "nctaid", "ntid")
_UNWRITTEN = 0xA5
_MARGIN = 256
_UNTOUCHED = bytes([_UNWRITTEN]) * _MARGIN


class EmulatedGpu:
    """It is its own context, device and driver."""

    id, name, compute_capability = 0, "emulated GPU", (9, 0)
    MULTIPROCESSOR_COUNT, MAX_THREADS_PER_MULTIPROCESSOR = 1, 128
    memory, cuda_version = 2**30, (13, 0)

    def __init__(self):
        self.device, self.launches, self._allocations = self, 0, []

    @contextmanager
    def plugged_in(self):
        find_gpu.cache_clear()
        with (
            patch.multiple(devices._runtime, ensure_context=nullcontext, get_or_create_context=lambda _: self),
            patch.multiple(driver, driver=self, _to_core_stream=lambda stream: stream),
            patch.object(codegen.CUDACodeLibrary, "get_cufunc", _loaded),
            patch.object(dispatcher, "launch", self.launch),
        ):
            yield self
        find_gpu.cache_clear()

    def get_version(self):
        return self.cuda_version

    def get_memory_info(self):
        return driver.MemoryInfo(self.memory, self.memory)

    def memalloc(self, size):
        if size > self.memory:
            raise driver.CudaAPIError(2, "Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")
        self._allocations.append(block := np.full(size + 2 * _MARGIN, _UNWRITTEN, np.uint8))
        return driver.MemoryPointer(self, ctypes.c_void_p(block.ctypes.data + _MARGIN), size)

    cuMemcpyHtoD = cuMemcpyDtoH = staticmethod(ctypes.memmove)  # noqa: N815

    def launch(self, _stream, config, kernel, *arguments):
        self.launches += 1
        kernel(config.grid[0], config.block[0], arguments)
        for block in self._allocations:
            assert block[:_MARGIN].tobytes() == block[-_MARGIN:].tobytes() == _UNTOUCHED, "a write outside an array"


def _loaded(library):
    if not hasattr(library, "emulated"):
        library.get_cubin()
        library.emulated = SimpleNamespace(kernel=_Program(library), module=SimpleNamespace(initialized=True))
    return library.emulated


class _Program:
    def __init__(self, library):
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
        module = llvm.parse_assembly(_special_registers())
        for text in library.llvm_strs:
            module.link_in(llvm.parse_assembly(_for_this_processor(text)))
        llvm.load_library_permanently(find_library("m") or "ucrtbase")
        called = {function.name for function in module.functions if function.is_declaration}
        missing = [name for name in called if not name.startswith("llvm.") and not llvm.address_of_symbol(name)]
        assert not missing, f"the emulation lacks these functions of NVIDIA's: {missing}"
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self._address = self._engine.get_function_address(library._entry_name)
        self._place = {
            name: ctypes.c_int32.from_address(self._engine.get_global_value_address(name)) for name in _PLACE
        }

    def __call__(self, blocks, threads, arguments):
        kinds = [{int: ctypes.c_int64, bool: ctypes.c_bool}.get(type(value), type(value)) for value in arguments]
        thread = ctypes.CFUNCTYPE(None, *kinds)(self._address)
        self._place["nctaid"].value, self._place["ntid"].value = blocks, threads
        for self._place["ctaid"].value, self._place["tid"].value in np.ndindex(blocks, threads):
            thread(*arguments)


def _special_registers():
    return "\n".join(
        f"@{name} = global i32 0\ndefine i32 @read.{name}.x() {{\n%x = load i32, i32* @{name}\nret i32 %x\n}}"
        for name in _PLACE
    )


def _for_this_processor(text):
    """With our special registers, and the C library's mathematics in place of NVIDIA's."""
    text = re.sub(r"^target .*|^!nvvm.*", "", text, flags=re.MULTILINE)
    return text.replace("llvm.nvvm.read.ptx.sreg.", "read.").replace('@"__nv_', '@"')
