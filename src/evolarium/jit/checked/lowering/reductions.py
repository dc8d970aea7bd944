"""Sums, extremes and the like, of whole arrays or along an axis."""

import builtins
import functools
import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from evolarium.jit.checked.lowering import elements as each
from evolarium.jit.checked.lowering.code import REAL, Code, Value, defines, integer, lowered, result_type, typed, wide
from evolarium.jit.checked.lowering.elements import Elements, Form, elements, form_of, pending
from evolarium.jit.checked.lowering.views import (
    axis_of,
    product,
)
from evolarium.jit.diagnosis import Refusal


def _all(code: Code, values: Elements, dtype: Any) -> Value:
    return code.call(operator.eq, each.count(code, values, dtype), integer(product(code, values.shape)))


def _mean(code: Code, values: Elements, dtype: Any) -> Value:
    kind = _fraction(dtype)
    total = each.total(code, values._replace(at=lambda at: code.cast(values.at(at), kind)), kind)
    return code.binary(operator.truediv, total, integer(product(code, values.shape)))


def _norm(code: Code, values: Elements, dtype: Any) -> Value:
    def squared(indices: list[Any]) -> Value:
        size = code.call(abs, code.cast(values.at(indices), _fraction(dtype)))
        return code.binary(operator.mul, size, size)

    return code.call(math.sqrt, each.total(code, values._replace(at=squared), types.float64))


def _fraction(dtype: Any) -> Any:
    return types.float64 if dtype in REAL else dtype


def _summed(dtype: Any) -> Any:
    return types.int64 if dtype in (types.boolean, types.uint64) else dtype


def _best(better: Any, part: int, nan_wins: bool = True) -> each.Reduce:
    return lambda code, values, _dtype: each.best(code, values, better, nan_wins)[part]


def _reduction(typing: Any, kinds: tuple[Any, ...], reduce: each.Reduce, result: Any, axis: int | None) -> Any:
    """Reduces the first argument. `result` is the result's type, or a function of the elements' type."""
    ndim, dtype = form_of(typing, kinds[0])
    dtype = wide(dtype)
    if not isinstance(dtype, types.Number | types.Boolean):
        return None

    def build(code: Code, array: Value, *_: Value) -> Elements:
        return each.reduced(code, reduce, elements(code, code.widened(array)), dtype, axis)

    form = Form(0 if axis is None else ndim - 1, result if isinstance(result, types.Type) else result(dtype))
    return pending(reduce, kinds, form, build)


def _define_reduction(name: str, reduce: each.Reduce, result: Any) -> None:
    def definition(typing: Any, a: Any, axis: Any) -> Any:
        return _reduction(typing, (a, axis), reduce, result, axis_of(axis, form_of(typing, a).ndim))

    defines(getattr(np, name))(definition)


def _of_tuples(better: Any) -> Any:
    @register_jitable
    def best(items: Any) -> Any:
        leader = items[0]
        for item in items:
            leader = item if better(item, leader) else leader
        return leader

    return best


_OF_TUPLES = {"min": _of_tuples(operator.lt), "max": _of_tuples(operator.gt)}


def _define_built_in(name: str, reduce: each.Reduce, result: Any) -> None:
    def definition(typing: Any, values: Any) -> Any:
        if name in _OF_TUPLES and not each.is_array(values) and form_of(typing, values).ndim > 1:
            function = _OF_TUPLES[name]
            return lowered(typed(typing, function, values), (values,), lambda code, items: code.call(function, items))
        if (ndim := form_of(typing, values).ndim) > 1 and name != "sum":
            raise Refusal(f"Python's {name} takes only one row.\nWrite np.{name}(...) for a whole array.")
        return _reduction(typing, (values,), reduce, result, 0) if ndim else None

    defines(getattr(builtins, name))(definition)


for _define in (_define_reduction, _define_built_in):
    _define("sum", each.total, _summed)
    _define("any", each.some, types.boolean)
    _define("all", _all, types.boolean)
for _name, _better in (("min", operator.lt), ("max", operator.gt)):
    _define_reduction(_name, _best(_better, 0), wide)
    _define_reduction(f"arg{_name}", _best(_better, 1), types.int64)
    _define_built_in(_name, _best(_better, 0, nan_wins=False), wide)
_define_reduction("count_nonzero", each.count, types.int64)
_define_reduction("mean", _mean, _fraction)


@defines(np.linalg.norm)
def norm(typing: Any, x: Any, ord: Any, axis: Any) -> Any:
    chosen = axis_of(axis, form_of(typing, x).ndim)
    return _reduction(typing, (x, ord, axis), _norm, types.float64, chosen) if ord == types.none else None


@defines(np.dot)
def dot(typing: Any, a: Any, b: Any) -> Any:
    def build(code: Code, *pair: Value) -> Elements:
        rows, columns = (elements(code, value) for value in pair)
        code.fail_if(code.builder.not_(code.all_equal(rows.shape[-1:], columns.shape[:1])))
        axis = left.ndim - 1

        def at(indices: list[Any]) -> Value:
            return code.binary(operator.mul, rows.at(indices[: axis + 1]), columns.at(indices[axis:]))

        products = Elements(rows.shape + columns.shape[1:], at, rows.reads + columns.reads)
        return each.reduced(code, each.some if of_bools else each.total, products, dtype, axis)

    left, right = form_of(typing, a), form_of(typing, b)
    if not {left.ndim, right.ndim} <= {1, 2}:
        raise Refusal("A product needs a row or a matrix on each side.\nMultiply by a number with *.")
    dtype = result_type(typing, operator.mul, left.dtype, right.dtype)
    of_bools = left.dtype == right.dtype == types.boolean
    return pending(dot, (a, b), Form(left.ndim + right.ndim - 2, types.boolean if of_bools else _summed(dtype)), build)


@defines(np.array_equal)
def array_equal(typing: Any, a1: Any, a2: Any) -> Any:
    def write(code: Code, *pair: Value) -> Value:
        builder = code.builder
        left, right = (elements(code, value) for value in pair)
        result = cgutils.alloca_once_value(builder, cgutils.false_bit)
        if len(left.shape) == len(right.shape):
            with builder.if_then(code.all_equal(left.shape, right.shape)):
                same = each.mapped(code, functools.partial(code.call, operator.eq), left, right)
                builder.store(_all(code, same, types.boolean).value, result)
        return Value(types.boolean, builder.load(result))

    return lowered(types.boolean, (a1, a2), write)
