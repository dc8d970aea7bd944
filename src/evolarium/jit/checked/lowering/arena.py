"""The memory for new arrays and lists, as LLVM instructions.

Each thread has an arena: one block, which is handed out from front to back. Nothing counts references, and nothing is
freed alone. Instead a function or a loop winds the arena back, when all that it took is out of reach (`passes`).
"""

import ctypes
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.runtime.context import NRTContext

from evolarium.jit.checked import memory
from evolarium.jit.checked.lowering.clock import calling_python, external_variable
from evolarium.jit.checked.lowering.code import INT, POINTER, Code
from evolarium.jit.checked.lowering.views import View
from evolarium.jit.diagnosis import NO_DICTS_OR_TEXT, Refusal

KEY = "evolarium_arena_key"
"""The symbol of the key to each thread's arena. All code that uses an arena refers to it."""
FULL = cgutils.int32_t(-9)
"""The status that a function returns at the limit. Numba has no other use for this number."""

_PYTHON_RAISED = cgutils.int32_t(-1)
_ALIGNMENT = 16  # bytes. An arena starts with so many, which say how much of it is in use.
_MEM_INFO = ir.LiteralStructType([INT, POINTER, POINTER, POINTER, INT])  # Numba's record of a block
_REFERENCES, _DATA, _SIZE = 0, 3, 4  # the fields that are used

_key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(_key))
binding.add_symbol(KEY, _key)
binding.add_symbol("evolarium_stop", id(memory.stop))


def _find_arena(code: Code) -> Any:
    """Python's state of the thread owns the arena, which therefore ends with the thread. Unused pages cost nothing."""
    builder = code.builder
    key = external_variable(code, KEY)
    with builder.if_then(cgutils.is_not_null(builder, found := code.external("PyThread_tss_get", POINTER, key))):
        builder.ret(found)
    python = code.context.get_python_api(builder)
    lock = python.gil_ensure()
    owner = code.external("PyByteArray_FromStringAndSize", POINTER, POINTER(None), INT(memory.LIMIT))
    with builder.if_then(cgutils.is_not_null(builder, owner)):
        python.dict_setitem_string(code.external("PyThreadState_GetDict", POINTER), KEY, owner)
        python.decref(owner)
        start = code.external("PyByteArray_AsString", POINTER, owner)
        builder.store(INT(_ALIGNMENT), builder.bitcast(start, INT.as_pointer()))
        code.external("PyThread_tss_set", cgutils.int32_t, key, start)
        python.gil_release(lock)
        builder.ret(start)
    python.err_clear()
    python.gil_release(lock)
    full = cgutils.global_constant(builder, "evolarium_full", INT(memory.LIMIT))  # with no memory, it is full at once
    full.global_constant = False
    return builder.bitcast(full, POINTER)


def used_bytes(code: Code) -> Any:
    """The address of the count with which the thread's arena starts."""
    # It always gives the same answer, so LLVM may call it just once for a whole rule.
    find = code.routine("evolarium_arena", POINTER, [], _find_arena, "readnone", "nounwind")
    return code.builder.bitcast(code.builder.call(find, []), INT.as_pointer())


def allocate(code: Code, size: Any, *lengths: Any) -> Any:
    """The address of `size` bytes, times any `lengths`."""
    builder = code.builder
    if not isinstance(arena := code.context.nrt, Arena):
        raise Refusal.no_room()
    arena.allocations += 1
    too_much = cgutils.false_bit
    for length in lengths:
        size, overflows = cgutils.unpack_tuple(builder, builder.umul_with_overflow(size, length), 2)
        too_much = builder.or_(too_much, overflows)
    counter = used_bytes(code)
    used = builder.load(counter)
    too_much = builder.or_(too_much, builder.icmp_unsigned(">", size, builder.sub(INT(memory.LIMIT), used)))
    with builder.if_then(too_much, likely=False):
        builder.ret(FULL)
    builder.store(builder.add(used, builder.and_(builder.add(size, INT(_ALIGNMENT - 1)), INT(-_ALIGNMENT))), counter)
    return builder.gep(builder.bitcast(counter, POINTER), [used])


def new_view(code: Code, kind: Any, shape: list[Any]) -> View:
    """A new array, whose elements have yet to be stored."""
    element = code.context.get_data_type(kind.dtype)
    start = allocate(code, INT(code.context.get_abi_sizeof(element)), *shape)
    return View.packed(code, kind, code.builder.bitcast(start, element.as_pointer()), shape)


def blamed(code: Code, status: Any, key: int, place: int) -> Any:
    """The status with which a user's function ends. If the arena is full, Python raises an error about its line."""

    def write(code: Code, status: Any, *line: Any) -> Any:
        with code.builder.if_then(code.builder.icmp_signed("==", status, FULL)):
            code.builder.call(calling_python(code, "evolarium_stop"), line)
            code.builder.ret(_PYTHON_RAISED)
        return status

    blame = code.routine("evolarium_blame", status.type, [status.type, INT, INT], write, "cold")
    return code.builder.call(blame, [status, INT(key), INT(place)])


class Arena(NRTContext):
    """Takes the place of Numba's runtime, so that Numba's own functions make their arrays in the arena too."""

    allocations = 0
    """How many have been written so far."""

    def _require_nrt(self) -> None:
        raise Refusal(NO_DICTS_OR_TEXT)

    def allocate_unchecked(self, builder: Any, size: Any) -> Any:
        return allocate(Code(self._context, builder), size)

    def meminfo_alloc_unchecked(self, builder: Any, size: Any, *_: Any, **__: Any) -> Any:
        block = self.allocate_unchecked(builder, INT(self._context.get_abi_sizeof(_MEM_INFO)))
        builder.store(INT(2**62), _field(builder, block, _REFERENCES))  # `print` hands it to Python, which counts
        self.meminfo_varsize_alloc_unchecked(builder, block, size)
        return block

    meminfo_alloc_aligned_unchecked = meminfo_new_varsize_unchecked = meminfo_alloc_unchecked
    meminfo_new_varsize_dtor_unchecked = meminfo_alloc_unchecked

    def meminfo_varsize_alloc_unchecked(self, builder: Any, block: Any, size: Any) -> Any:
        builder.store(data := self.allocate_unchecked(builder, size), _field(builder, block, _DATA))
        builder.store(size, _field(builder, block, _SIZE))
        return data

    def meminfo_varsize_realloc_unchecked(self, builder: Any, block: Any, size: Any) -> Any:
        old = self.meminfo_data(builder, block)
        old_size = builder.load(_field(builder, block, _SIZE))
        new = self.meminfo_varsize_alloc_unchecked(builder, block, size)
        cgutils.raw_memcpy(
            builder, new, old, builder.select(builder.icmp_signed("<", size, old_size), size, old_size), 1
        )
        return new

    def meminfo_data(self, builder: Any, block: Any) -> Any:
        return builder.load(_field(builder, block, _DATA))

    def free(self, *_: Any) -> None:
        """Only winding back frees anything."""

    meminfo_varsize_free = _call_incref_decref = free


def _field(builder: Any, block: Any, place: int) -> Any:
    return cgutils.gep_inbounds(builder, builder.bitcast(block, _MEM_INFO.as_pointer()), 0, place)
