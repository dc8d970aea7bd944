"""Tuples, lists and ranges, and views that leave a function."""

import functools
import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from evolarium.jit.checked import arrays
from evolarium.jit.checked.lowering import elements as each
from evolarium.jit.checked.lowering.code import (
    DEFINITIONS,
    INT,
    Code,
    Value,
    defines,
    integer,
    lowered,
    wide,
)
from evolarium.jit.checked.lowering.elements import Elements, Pending, elements, is_array
from evolarium.jit.checked.lowering.lists import check_comparable, list_of
from evolarium.jit.checked.lowering.tables import Table
from evolarium.jit.checked.lowering.views import index_types, plain
from evolarium.jit.diagnosis import Refusal


def _same(result: Any, kind: Any) -> Any:
    """For a value that changes only its type."""
    return lowered(result, (kind,), lambda _, value: Value(result, value.value))


def uniform(typing: Any, kind: Any) -> Any:
    """A tuple can be looped over or indexed only if its parts are of one type, as they can often be made."""
    if not isinstance(kind, types.Tuple) or not len(kind):
        return kind
    common = typing.unify_types(*(plain(part) if isinstance(part, types.Array) else wide(part) for part in kind))
    return types.UniTuple(common, len(kind)) if common else kind


@defines(arrays.iterable)
def iterable(typing: Any, value: Any) -> Any:
    """Gives a field the type of any other array, so that one variable can hold now a field and now a row."""
    result = plain(value) if isinstance(value, types.Array) else uniform(typing, value)
    return lowered(result, (value,), lambda code, value: code.recast(value, result))


@defines(arrays.listed)
def listed(_typing: Any, values: Any) -> Any:
    if not len(values):
        raise Refusal.no_room()
    return _same(list_of([*values]), values)


@defines(arrays.kept)
def kept(_typing: Any, value: Any) -> Any:
    if isinstance(value, Pending):
        raise Refusal.no_room()
    return _same(value, value)


@defines(arrays.present)
def present(_typing: Any, value: Any) -> Any:
    """For a variable that started as None, and is no longer."""
    return _same(value.type, value.type) if isinstance(value, types.Optional) else None


@defines(arrays.refused)
def refused(_typing: Any, _value: Any) -> Any:
    """Refuses what needs memory. Numba would too, but its older versions take many minutes over it."""
    raise Refusal.no_room()


@defines(arrays.returned)
def returned(_typing: Any, value: Any) -> Any:
    """Hides a returned view in a tuple. Numba forbids it in case the array is local, which here none is."""
    if not isinstance(value, types.Array):
        return _same(value, value)
    result = types.Tuple([plain(value), types.ellipsis])

    def write(code: Code, view: Value) -> Value:
        return code.tuple_of(result, [view, code.nothing()])

    return lowered(result, (value,), write)


@defines(arrays.received)
def received(_typing: Any, value: Any) -> Any:
    if isinstance(value, types.Tuple) and value.types[1:] == (types.ellipsis,):
        return lowered(value[0], (value,), lambda code, pair: code.unpacked(pair)[0])
    return _same(value, value)


@defines(arrays.among)
def among(typing: Any, value: Any, values: Any) -> Any:
    def write(code: Code, value: Value, values: Value) -> Value:
        def equal(other: Value) -> Value:
            return code.call(operator.eq, code.widened(value), code.widened(other))

        if isinstance(values.kind, types.BaseTuple):
            flags = (equal(part).value for part in code.unpacked(values))
            return Value(types.boolean, functools.reduce(code.builder.or_, flags, cgutils.false_bit))
        if isinstance(values.kind, Table):
            length = code.call(len, values).value
            found = Elements([length], lambda at: equal(values.kind.item(code, values.value, integer(*at))))
        elif is_array(values.kind):
            pair = elements(code, code.widened(value)), elements(code, values)
            found = each.mapped(code, functools.partial(code.call, operator.eq), *pair)
        else:
            return code.call(operator.contains, values, code.widened(value))
        return each.some(code, found, types.boolean)

    for kind in [values.items.kind] if isinstance(values, Table) else index_types(values):
        check_comparable(value, kind)
    return lowered(types.boolean, (types.unliteral(value), values), write)


@defines(arrays.alike)
def alike(_typing: Any, parts: Any) -> Any:
    def write(code: Code, parts: Value) -> Value:
        lengths = [code.call(len, part).value for part in code.unpacked(parts)]
        code.fail_if(code.builder.not_(code.all_equal(lengths[1:], lengths[:-1])))
        return parts

    return lowered(parts, (parts,), write)


@defines(arrays.counted)
def counted(_typing: Any, values: Any, count: Any) -> Any:
    def write(code: Code, values: Value, _count: Value) -> Value:
        found = elements(code, values)
        code.fail_if(code.builder.icmp_signed("!=", found.shape[0], INT(len(result))))
        return code.tuple_of(result, (found.at([INT(place)]) for place in range(len(result))))

    if not isinstance(values, Pending):
        return lowered(values, (values, count), lambda _code, same, _: same)
    if values.form.ndim > 1:
        raise Refusal.no_room()
    result = types.UniTuple(values.form.dtype, count.literal_value)
    return lowered(result, (values, count), write)


@defines(arrays.backwards)
def backwards(typing: Any, values: Any) -> Any:
    def of_range(code: Code, forwards: Value) -> Value:
        builder = code.builder
        start, _, step = code.parts(forwards, 3)
        numbers = elements(code, forwards)
        last = numbers.at([builder.sub(numbers.shape[0], INT(1))]).value
        return Value(
            values, cgutils.make_anonymous_struct(builder, [last, builder.sub(start, step), builder.neg(step)])
        )

    def of_tuple(code: Code, forwards: Value) -> Value:
        return Value(
            kind, code.context.make_tuple(code.builder, kind, [v.value for v in code.unpacked(forwards)[::-1]])
        )

    def of_table(code: Code, table: Value) -> Value:
        places = values.view(code, table.value)
        return values.holding(code, places.flipped(0).value(places.kind))

    if isinstance(values, types.BaseTuple):
        return lowered(kind := types.BaseTuple.from_types([*values][::-1]), (values,), of_tuple)
    if isinstance(values, Table) or values == types.range_state64_type:
        return lowered(values, (values,), of_table if isinstance(values, Table) else of_range)
    return DEFINITIONS[arrays.FUNCTIONS[np.flipud]](typing, values)
