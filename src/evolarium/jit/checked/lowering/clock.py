"""`loops.py` as LLVM instructions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from evolarium.jit.checked import loops
from evolarium.jit.checked.lowering.code import (
    INT,
    POINTER,
    Code,
    Value,
    defines,
    integer,
    lowered,
)
from evolarium.jit.checked.lowering.tables import Table
from evolarium.jit.checked.lowering.views import product
from evolarium.jit.clock import CLOCK

GPU_TURNS = 10**8
"""A GPU cannot call Python. There, a function gives up after so many turns of its loops."""

_SMALL_ARRAY = 64  # a loop over at most so many elements does not read the clock
_WATCH = types.Tuple([types.int64, types.int64, types.boolean])
"""The time last seen, the ticks spent in the loop, and whether the loop reads the clock at all."""

binding.add_symbol("evolarium_clock", CLOCK.ctypes.data)
binding.add_symbol("evolarium_poll", id(loops.poll))


def external_variable(code: Code, name: str, kind: Any = POINTER.pointee) -> Any:
    module = code.builder.module
    return module.globals.get(name) or ir.GlobalVariable(module, kind, name)


def _now(code: Code) -> Any:
    return code.builder.load_atomic(external_variable(code, "evolarium_clock", INT), "monotonic", 8)


def calling_python(code: Code, symbol: str) -> Any:
    """A function that calls a Python function with two whole numbers, and returns whether that raised."""

    def write(code: Code, *numbers: Any) -> Any:
        python = code.context.get_python_api(code.builder)
        lock = python.gil_ensure()
        arguments = [*map(python.long_from_longlong, numbers)]
        result = python.call_function_objargs(external_variable(code, symbol), arguments)
        for reference in (*arguments, result):
            python.decref(reference)
        python.gil_release(lock)
        return cgutils.is_null(code.builder, result)

    # Unrolling the loops that call it would double the time to compile.
    return code.routine(f"{symbol}_caller", cgutils.bool_t, [INT, INT], write, "cold", "noduplicate")


def _poll(code: Code, key: Any, ticks: Any) -> None:
    with code.builder.if_then(code.builder.call(calling_python(code, "evolarium_poll"), [key, ticks]), likely=False):
        code.context.call_conv.return_exc(code.builder)


def _now_if(code: Code, watched: Any) -> Any:
    now = cgutils.alloca_once_value(code.builder, INT(0))
    if not code.on_gpu:
        with code.builder.if_then(watched, likely=False):
            code.builder.store(_now(code), now)
    return code.builder.load(now)


def _are_many(code: Code, values: Value) -> Any:
    if isinstance(values.kind, types.RangeType):
        start, stop, _ = code.parts(values, 3)
        distance = code.builder.add(code.builder.sub(stop, start), start.type(loops.FEW))
        return code.builder.icmp_unsigned(">", distance, start.type(2 * loops.FEW))
    if isinstance(values.kind, types.Array | types.BaseTuple | Table):
        return code.builder.icmp_signed(">", code.call(len, values).value, INT(loops.FEW))
    return cgutils.true_bit


@contextmanager
def each_index(code: Code, shape: list[Any]) -> Iterator[list[Any]]:
    """A loop over a whole array. After a large one it calls Python, if the clock has moved meanwhile."""
    builder = code.builder
    large = builder.icmp_signed(">", product(code, shape), INT(_SMALL_ARRAY))
    before = _now_if(code, large)
    with cgutils.loop_nest(builder, shape, INT) as indices:
        yield [*indices]
    if not code.on_gpu:
        with builder.if_then(builder.icmp_signed("!=", _now_if(code, large), before), likely=False):
            _poll(code, INT(loops.NO_LOOP), INT(0))


@defines(loops.enter)
def enter(_typing: Any, values: Any) -> Any:
    def write(code: Code, values: Value) -> Value:
        watched = _are_many(code, values)
        return code.tuple_of(_WATCH, [integer(_now_if(code, watched)), integer(0), Value(types.boolean, watched)])

    return lowered(_WATCH, (values,), write)


@defines(loops.turn)
def turn(_typing: Any, _watch: Any, _key: Any) -> Any:
    def count(code: Code) -> None:
        builder = code.builder
        if not hasattr(builder.function, "turns"):
            builder.function.turns = cgutils.alloca_once(builder, INT)  # it starts at zero
        builder.store(turns := builder.add(builder.load(builder.function.turns), INT(1)), builder.function.turns)
        code.fail_if(builder.icmp_signed(">", turns, INT(GPU_TURNS)))

    def look(code: Code, seen: Any, spent: Any, key: Value) -> None:
        builder = code.builder
        now = _now(code)
        with builder.if_then(builder.icmp_signed("!=", now, builder.load(seen)), likely=False):
            passed = code.binary(min, integer(builder.sub(now, builder.load(seen))), integer(loops.LONGEST_TURN))
            builder.store(now, seen)
            builder.store(builder.add(builder.load(spent), passed.value), spent)
            _poll(code, key.value, builder.load(spent))

    def write(code: Code, watch: Value, key: Value) -> Value:
        *times, watched = code.unpacked(watch)
        seen, spent = (cgutils.alloca_once_value(code.builder, time.value) for time in times)
        with code.builder.if_then(watched.value, likely=False):
            if code.on_gpu:
                count(code)
            else:
                look(code, seen, spent, key)
        return code.tuple_of(_WATCH, [*(integer(code.builder.load(time)) for time in (seen, spent)), watched])

    return lowered(_WATCH, (_WATCH, types.int64), write)
