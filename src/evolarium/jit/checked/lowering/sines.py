"""`sines.py` as LLVM instructions."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils

from evolarium.jit.checked import sines
from evolarium.jit.checked.lowering.code import FLOAT, INT, Code, Value, from_memory


def sine(code: Code, function: Callable[[float], float], angle: Value) -> Value:
    builder = code.builder

    def operand(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        if value in (0, 1):  # LLVM makes these a plain product or sum
            return FLOAT(value)
        load = builder.load(from_memory(builder, FLOAT(value)))
        load.set_metadata("invariant.load", builder.module.add_metadata([]))  # so sin and cos can share their work
        return load

    rounded, odd, even = sines.reduced(angle.value, lambda *operands: builder.fma(*map(operand, operands)))
    quarters = builder.add(builder.bitcast(rounded, INT), INT(sines.QUARTER_TURNS[function]))
    swapped, negated = (builder.trunc(builder.lshr(quarters, INT(bit)), cgutils.bool_t) for bit in (0, 1))
    size = builder.select(swapped, even, odd)
    near = builder.select(negated, builder.fneg(size), size)
    far = code.exceeds(angle.value, sines.FARTHEST)
    return Value(angle.kind, code.mostly(near, far, lambda: code.in_domain(function, angle).value))
