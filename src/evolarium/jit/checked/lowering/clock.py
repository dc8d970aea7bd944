"""`loops.py` as LLVM instructions."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from evolarium.jit.checked import loops
from evolarium.jit.checked.lowering.code import (
    INT,
    Code,
    Value,
    defines,
    lowered,
)

GPU_TURNS = 10**8
"""A GPU cannot call Python. There, a function gives up after so many turns of its loops."""

_WATCH = types.UniTuple(types.int64, 2)

binding.add_symbol("evolarium_clock", loops.CLOCK.ctypes.data)
binding.add_symbol("evolarium_poll", id(loops.poll))


def _external(code: Code, name: str, kind: Any) -> Any:
    module = code.builder.module
    return module.globals.get(name) or ir.GlobalVariable(module, kind, name)


def _now(code: Code) -> Any:
    return code.builder.load_atomic(_external(code, "evolarium_clock", INT), "monotonic", 8)


def _poll(code: Code, key: Any, ticks: Any) -> None:
    """Call `loops.poll`, and pass on whatever it raises."""
    builder, python = code.builder, code.context.get_python_api(code.builder)
    lock = python.gil_ensure()
    arguments = [python.long_from_longlong(value) for value in (key, ticks)]
    result = python.call_function_objargs(_external(code, "evolarium_poll", ir.IntType(8)), arguments)
    for reference in (*arguments, result):
        python.decref(reference)
    python.gil_release(lock)
    with builder.if_then(cgutils.is_null(builder, result), likely=False):
        code.context.call_conv.return_exc(builder)


@defines(loops.enter)
def enter(_typing: Any) -> Any:
    def write(code: Code) -> Value:
        return Value(_WATCH, cgutils.pack_array(code.builder, [INT(0) if code.on_gpu else _now(code), INT(0)]))

    return lowered(_WATCH, (), write)


@defines(loops.turn)
def turn(_typing: Any, watch: Any, key: Any) -> Any:
    def write(code: Code, watch: Value, key: Value) -> Value:
        builder = code.builder
        if code.on_gpu:
            if not hasattr(builder.function, "turns"):
                builder.function.turns = cgutils.alloca_once(builder, INT)  # it starts at zero
            builder.store(turns := builder.add(builder.load(builder.function.turns), INT(1)), builder.function.turns)
            code.fail_if(builder.icmp_signed(">", turns, INT(GPU_TURNS)))
            return watch
        (seen, spent), now = cgutils.unpack_tuple(builder, watch.value), _now(code)
        result = cgutils.alloca_once_value(builder, watch.value)
        with builder.if_then(builder.icmp_signed("!=", now, seen), likely=False):
            passed, most = builder.sub(now, seen), INT(loops.LONGEST_TURN)
            spent = builder.add(spent, builder.select(builder.icmp_signed("<", passed, most), passed, most))
            _poll(code, key.value, spent)
            builder.store(cgutils.pack_array(builder, [now, spent]), result)
        return Value(_WATCH, builder.load(result))

    return lowered(_WATCH, (_WATCH, types.int64), write)
