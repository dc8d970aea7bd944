"""`operations.py` as LLVM instructions."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from evolarium.jit.checked import operations, sines
from evolarium.jit.checked.lowering.code import (
    INT,
    REAL,
    Code,
    Value,
    defines,
    integer,
    lowered,
    operand_type,
    result_type,
    wide,
)
from evolarium.jit.checked.lowering.lists import check_comparable, holds_list
from evolarium.jit.checked.lowering.sines import sine
from evolarium.jit.diagnosis import Refusal


@defines(operations.number)
def number(_typing: Any, value: Any) -> Any:
    return lowered(value if isinstance(value, types.IntEnumMember) else wide(value), (value,), lambda _, same: same)


@defines(operations.limit)
def limit(typing: Any, value: Any) -> Any:
    if isinstance(operand_type(value), types.Float):
        raise Refusal("A range or a slice takes only whole numbers.\nUse // or int().")
    return number(typing, value)


@defines(operations.chained)
def chained(typing: Any, value: Any) -> Any:
    if holds_list(value):
        raise Refusal("A list cannot be part of a chain of comparisons.\nCompare two at a time, joined by `and`.")
    return number(typing, value)


@defines(operations.identity)
def identity(_typing: Any, value: Any) -> Any:
    def write(code: Code, same: Value) -> Value:
        code.fail_if(ir.IntType(1)(isinstance(value, types.Integer | types.Float)))
        return same

    return lowered(value, (value,), write)


@defines(operations.assigned)
def assigned(_typing: Any, flag: Any, value: Any) -> Any:
    def write(code: Code, flag: Value, same: Value) -> Value:
        code.fail_if(code.builder.not_(flag.value))
        return same

    return lowered(value, (types.boolean, value), write)


@defines(operations.unary)
def unary(typing: Any, function: Any, value: Any) -> Any:
    key = function.typing_key
    kind = operand_type(value)
    result = result_type(typing, key, kind)

    def write(code: Code, _function: Value, operand: Value) -> Value:
        code.fail_if(ir.IntType(1)(key is operator.invert and kind == types.boolean))
        if result == types.int64:
            operand = code.exactly(operand, result)
            if key in (operator.neg, abs):
                code.fail_if(code.builder.icmp_signed("==", operand.value, INT(-(2**63))))
        return code.call(key, operand)

    return lowered(result, (function, kind), write)


@defines(operations.compared)
def compared(typing: Any, function: Any, left: Any, right: Any) -> Any:
    check_comparable(left, right)
    key = function.typing_key
    kinds = wide(left), wide(right)
    result = types.boolean if {*kinds} <= {*REAL} else result_type(typing, key, *kinds)
    return lowered(result, (function, *kinds), lambda code, _, *operands: code.call(key, *operands))


def _binary(typing: Any, function: Any, left: Any, right: Any, wraps: bool) -> Any:
    key = function.typing_key
    kinds = (operand_type(left), operand_type(right))
    result = result_type(typing, key, *kinds)
    return lowered(result, (function, *kinds), lambda code, _, *operands: code.binary(key, *operands, wraps))


@defines(operations.binary)
def binary(typing: Any, function: Any, left: Any, right: Any) -> Any:
    return _binary(typing, function, left, right, wraps=False)


@defines(operations.wrapping)
def wrapping(typing: Any, function: Any, left: Any, right: Any) -> Any:
    return _binary(typing, function, left, right, wraps=True)


@defines(operations.small_power)
def small_power(typing: Any, base: Any, exponent: Any) -> Any:
    def write(code: Code, base: Value, _exponent: Value) -> Value:
        result = operations.by_squaring(base, exponent.literal_value, lambda *pair: code.binary(operator.mul, *pair))
        if base.kind == types.float64:
            with code.builder.if_then(code.exceeds(result.value, math.inf), likely=False):
                code.fail_if(code.builder.not_(code.exceeds(base.value, math.inf)))
        return result

    kind = operand_type(base)
    return lowered(result_type(typing, operator.mul, kind, kind), (kind, exponent), write)


@defines(operations.whole)
def whole(_typing: Any, function: Any, value: Any) -> Any:
    def write(code: Code, _function: Value, value: Value) -> Value:
        if value.kind != types.float64:
            return value
        code.fail_if(code.exceeds(value.value, 2.0**63))
        return code.call(function.typing_key, value)

    kind = operand_type(value)
    return lowered(kind if kind == types.uint64 else types.int64, (function, kind), write) if kind in REAL else None


@defines(operations.real)
def real(_typing: Any, value: Any) -> Any:
    kind = value if value == types.float32 else types.float64  # a GPU may keep it narrow
    return lowered(kind, (kind,), lambda _, same: same) if operand_type(value) in REAL else None


def _of_magnitude(value: Any, count: Callable[[Any, Any], Any]) -> Any:
    def write(code: Code, whole: Value) -> Value:
        builder = code.builder
        bits = code.cast(whole, types.int64).value
        is_negative = cgutils.false_bit if kind == types.uint64 else code.negative(bits)
        return integer(code.mostly(count(builder, bits), is_negative, lambda: count(builder, builder.neg(bits))))

    kind = operand_type(value)
    return lowered(types.int64, (kind,), write) if kind in REAL and kind != types.float64 else None


@defines(operations.bit_count)
def bit_count(_typing: Any, value: Any) -> Any:
    return _of_magnitude(value, lambda builder, bits: builder.ctpop(bits))


@defines(operations.bit_length)
def bit_length(_typing: Any, value: Any) -> Any:
    return _of_magnitude(value, lambda builder, bits: builder.sub(INT(64), builder.ctlz(bits, cgutils.false_bit)))


@defines(operations.in_domain)
def in_domain(typing: Any, function: Any, arguments: Any) -> Any:
    def write(code: Code, _function: Value, packed: Value) -> Value:
        values = [*map(code.cast, code.unpacked(packed), kinds)]
        if function.typing_key in sines.QUARTER_TURNS and not code.on_gpu:
            return sine(code, function.typing_key, code.cast(values[0], types.float64))
        return code.in_domain(function.typing_key, *values)

    kinds = tuple(types.int64 if kind == types.boolean else operand_type(kind) for kind in arguments)
    signature = typing.resolve_function_type(function, kinds, {})
    for given, wanted in zip(kinds, signature.args if signature else (), strict=False):
        if isinstance(given, types.Float) and isinstance(wanted, types.Integer):
            raise Refusal(f"math.{function.typing_key.__name__} takes a whole number here.\nUse int() or round().")
    return lowered(signature and signature.return_type, (function, arguments), write)
