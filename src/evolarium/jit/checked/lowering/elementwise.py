"""Operators and NumPy's functions, on single numbers and on each element of arrays."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from evolarium.jit.checked import arrays
from evolarium.jit.checked.lowering import elements as each
from evolarium.jit.checked.lowering import numbers
from evolarium.jit.checked.lowering.code import (
    DEFINITIONS,
    FLOAT,
    INT,
    REAL,
    Code,
    Definition,
    Value,
    defines,
    integer,
    lowered,
    operand_type,
    result_type,
    typed,
    wide,
)
from evolarium.jit.checked.lowering.elements import Elements, Form, elements, form_of, is_array, pending
from evolarium.jit.checked.lowering.views import is_whole

_BUILT_IN_TYPES: dict[Any, Any] = {int: types.int64, float: types.float64, bool: types.boolean}


def _elementwise(function: Any) -> Callable[[Definition], Definition]:
    """Defines `function` on arrays by what it does to one number. Operators broadcast a tuple only with an array."""
    is_operator = function in arrays.ELEMENTWISE.values()

    def register(scalar: Definition) -> Definition:
        @defines(function)
        def definition(typing: Any, *kinds: Any) -> Any:
            if not any(is_array(operand_type(kind)) if is_operator else form_of(typing, kind).ndim for kind in kinds):
                return scalar(typing, *kinds)
            ndims, (first, *others) = zip(*(form_of(typing, kind) for kind in kinds), strict=True)
            if scalar in (numbers.unary, numbers.binary) and {*map(wide, others)} == {types.boolean}:
                first = typing.resolve_value_type(arrays.FOR_BOOLS.get(first.typing_key, first.typing_key))

            def build(code: Code, *values: Value) -> Elements:
                return each.mapped(code, functools.partial(code.apply, one), *(elements(code, part) for part in values))

            one = scalar(typing, first, *others)
            return one and pending(scalar, kinds, Form(max(ndims), one[0].return_type), build)

        return scalar

    return register


for _scalar, _for_each in arrays.ELEMENTWISE.items():
    _elementwise(_for_each)(DEFINITIONS[_scalar])
    defines(arrays.KEPT[_scalar])(lambda *kinds, lazy=DEFINITIONS[_for_each]: each.keeping(lazy(*kinds)))


def _extreme(code: Code, function: Any, left: Value, right: Value) -> Value:
    """NumPy's minimum or maximum. Unlike Python's, they pass on a NaN from either side."""
    result = code.binary(function, left, right)
    if right.kind != types.float64:
        return result
    return code.choice(code.builder.fcmp_unordered("uno", right.value, right.value), right, result)


def _of_reals(typing: Any, kinds: tuple[Any, ...], write: Callable[..., Value], chosen: slice = slice(None)) -> Any:
    """The result has the type that the `chosen` arguments have in common. Any argument may be None."""
    kinds = tuple(map(operand_type, kinds))
    if not {*kinds} <= {*REAL, types.none} or not (given := [kind for kind in kinds[chosen] if kind != types.none]):
        return None
    return lowered(functools.reduce(lambda *pair: result_type(typing, max, *pair), given), kinds, write)


@_elementwise(np.minimum)
def minimum(typing: Any, x1: Any, x2: Any) -> Any:
    return _of_reals(typing, (x1, x2), lambda code, *pair: _extreme(code, min, *pair))


@_elementwise(np.maximum)
def maximum(typing: Any, x1: Any, x2: Any) -> Any:
    return _of_reals(typing, (x1, x2), lambda code, *pair: _extreme(code, max, *pair))


@_elementwise(np.clip)
def clip(typing: Any, a: Any, a_min: Any, a_max: Any) -> Any:
    def write(code: Code, value: Value, low: Value, high: Value) -> Value:
        for function, limit in ((max, low), (min, high)):
            value = value if limit.kind == types.none else _extreme(code, function, value, limit)
        return value

    return _of_reals(typing, (a, a_min, a_max), write)


@_elementwise(np.where)
def where(typing: Any, condition: Any, x: Any, y: Any) -> Any:
    def write(code: Code, condition: Value, *pair: Value) -> Value:
        kind = result_type(code.context.typing_context, max, *(value.kind for value in pair))
        return code.choice(code.cast(condition, types.boolean).value, *(code.cast(value, kind) for value in pair))

    return _of_reals(typing, (condition, x, y), write, slice(1, None))


@_elementwise(np.logical_and)
def logical_and(_typing: Any, *_pair: Any) -> Any:
    return lowered(types.boolean, (types.boolean,) * 2, lambda code, *pair: code.binary(operator.and_, *pair))


@_elementwise(np.logical_or)
def logical_or(_typing: Any, *_pair: Any) -> Any:
    return lowered(types.boolean, (types.boolean,) * 2, lambda code, *pair: code.binary(operator.or_, *pair))


@_elementwise(np.logical_not)
def logical_not(_typing: Any, _x: Any) -> Any:
    return lowered(types.boolean, (types.boolean,), lambda code, x: code.call(operator.not_, x))


@_elementwise(np.absolute)
def absolute(typing: Any, x: Any) -> Any:
    found = numbers.unary(typing, function := typing.resolve_value_type(abs), x)
    return found and lowered(found[0].return_type, (x,), lambda code, x: code.apply(found, Value(function, None), x))


@_elementwise(np.square)
def square(typing: Any, x: Any) -> Any:
    found = numbers.small_power(typing, x, two := types.literal(2))
    return found and lowered(found[0].return_type, (x,), lambda code, x: code.apply(found, x, Value(two, INT(2))))


@_elementwise(arrays.converted)
def converted(_typing: Any, value: Any, dtype: Any) -> Any:
    def write(code: Code, value: Value, _dtype: Value) -> Value:
        if isinstance(kind, types.Integer) and value.kind == types.float64:
            code.fail_if(code.exceeds(value.value, 2.0**63))
            value = code.cast(value, types.int64)
        return code.exactly(value, kind) if isinstance(kind, types.Integer) else code.cast(value, kind)

    kind = operand_type(value) if dtype == types.none else named_type(dtype)
    return kind and lowered(wide(kind), (operand_type(value), dtype), write)


def named_type(dtype: Any) -> Any:
    """The type that an argument `dtype` names, or None."""
    return getattr(dtype, "dtype", None) or _BUILT_IN_TYPES.get(getattr(dtype, "typing_key", None))


@_elementwise(arrays.of_one)
def of_one(typing: Any, function: Any, x: Any) -> Any:
    key = operator.neg if function.typing_key is np.negative else function.typing_key  # a GPU lacks np.negative
    kind = operand_type(x)
    result = typed(typing, key, kind)
    return result and lowered(wide(result), (function, kind), lambda code, _, x: code.call(key, x))


@_elementwise(arrays.of_two)
def of_two(typing: Any, function: Any, x1: Any, x2: Any) -> Any:
    key = function.typing_key
    kinds = operand_type(x1), operand_type(x2)
    whole = all(map(is_whole, kinds))
    sign = arrays.UFUNC_OPERATORS.get(key)
    if key in (np.round, np.around):
        result = kinds[0] if kinds[0] in REAL and is_whole(x2) else None
        return lowered(result, (function, kinds[0], types.int64), lambda code, _, *x: _rounded(code, *x))
    if key is np.fmod and whole:
        return lowered(types.int64, (function, types.int64, types.int64), lambda code, _, *x: _remainder(code, *x))
    if key is np.floor_divide and types.float64 in kinds:
        return lowered(types.float64, (function, types.float64, types.float64), lambda code, _, *x: _floored(code, *x))
    if sign and {*kinds} != {types.boolean} and (whole or sign not in (operator.mod, operator.pow)):
        result = result_type(typing, sign, *kinds)
        return lowered(result, (function, *kinds), lambda code, _, *x: code.binary(sign, *x))
    result = typed(typing, key, *kinds)
    return result and lowered(wide(result), (function, *kinds), lambda code, _, *x: code.call(key, *x))


def _rounded(code: Code, x: Value, decimals: Value) -> Value:
    """As NumPy does it: scaled by a power of ten, rounded, and scaled back."""
    ten = Value(types.float64, FLOAT(10))
    scale = code.call(math.pow, ten, code.cast(code.call(abs, decimals), types.float64)).value
    to_tens = code.negative(decimals.value)

    def scaled(value: Any, down: Any) -> Any:
        return code.builder.select(down, code.builder.fdiv(value, scale), code.builder.fmul(value, scale))

    nearest = _float_function(code, "rint", scaled(code.cast(x, types.float64).value, to_tens))
    result = code.cast(Value(types.float64, scaled(nearest, code.builder.not_(to_tens))), x.kind)
    return result if x.kind == types.float64 else code.choice(to_tens, result, x)


def _float_function(code: Code, name: str, value: Any) -> Any:
    return code.external(f"__nv_{name}" if code.on_gpu else f"llvm.{name}.f64", FLOAT, value)


def _remainder(code: Code, left: Value, right: Value) -> Value:
    """C's remainder, which has the sign of `left`."""
    builder = code.builder
    code.fail_if(builder.icmp_signed("==", right.value, INT(0)))
    size = builder.urem(code.call(abs, left).value, code.call(abs, right).value)
    return integer(builder.select(code.negative(left.value), builder.neg(size), size))


def _floored(code: Code, left: Value, right: Value) -> Value:
    """Python's `//`, except that it divides by zero as `/` does."""
    by_zero = code.builder.fcmp_ordered("==", right.value, FLOAT(0))
    return code.choice(by_zero, code.call(operator.truediv, left, right), code.call(operator.floordiv, left, right))


def _of_floats(name: str, function: Any) -> None:
    def definition(typing: Any, *kinds: Any) -> Any:
        if {*map(operand_type, kinds)} <= {*REAL}:
            return lowered(types.float64, (types.float64,) * len(kinds), lambda code, *x: code.call(function, *x))
        numpys = getattr(np, name)
        kinds = tuple(map(wide, kinds))
        return lowered(typed(typing, numpys, *kinds), kinds, lambda code, *values: code.call(numpys, *values))

    _elementwise(getattr(np, name))(definition)


def _keeping_whole(name: str) -> None:
    def write(code: Code, x: Value) -> Value:
        if name == "sign":
            zero = code.cast(integer(0), x.kind)
            for function, sign in ((operator.gt, 1), (operator.lt, -1), (operator.eq, 0)):
                x = code.choice(code.call(function, x, zero).value, Value(x.kind, x.value.type(sign)), x)
        elif x.kind == types.float64:
            return Value(x.kind, _float_function(code, name, x.value))
        return x

    def definition(typing: Any, x: Any) -> Any:
        kind = result_type(typing, operator.pos, operand_type(x))
        return lowered(kind, (kind,), write) if kind in REAL else None

    _elementwise(getattr(np, name))(definition)


for _name, _in_math in arrays.FLOAT_FUNCTIONS.items():
    _of_floats(_name, getattr(math, _in_math))
for _name in ("floor", "ceil", "rint", "sign"):
    _keeping_whole(_name)
