"""Tuples, lists and ranges, and views that leave a function."""

import functools
import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from evolarium.jit.checked import arrays, lists, operations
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
from evolarium.jit.checked.lowering.growing import Growing, item_type, items_in
from evolarium.jit.checked.lowering.lists import check_comparable, list_of
from evolarium.jit.checked.lowering.tables import Table
from evolarium.jit.checked.lowering.views import index_types, plain
from evolarium.jit.diagnosis import NO_DICTS_OR_TEXT, Refusal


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
    if isinstance(value, types.Set):
        items_in(value)  # it refuses
    result = plain(value) if isinstance(value, types.Array) else uniform(typing, value)
    return lowered(result, (value,), lambda code, value: code.recast(value, result))


@defines(lists.fixed)
@defines(lists.spelled)
def fixed(_typing: Any, values: Any) -> Any:
    return _same(list_of([*values]) if isinstance(values, types.BaseTuple) else values, values)


@defines(arrays.kept)
def kept(_typing: Any, value: Any) -> Any:
    return lowered(each.kept_type(value), (value,), each.keep)


@defines(arrays.for_numpy)
def for_numpy(typing: Any, value: Any) -> Any:
    if (result := each.array_type(typing, value)) == value:
        return DEFINITIONS[operations.number](typing, value)
    return lowered(result, (value,), lambda code, value: each.as_arrays(code, value, result))


@defines(arrays.present)
def present(_typing: Any, value: Any) -> Any:
    """For a variable that started as None, and is no longer."""
    return _same(value.type, value.type) if isinstance(value, types.Optional) else None


@defines(arrays.refused)
def refused(_typing: Any, _value: Any) -> Any:
    raise Refusal(NO_DICTS_OR_TEXT)


@defines(arrays.returned)
def returned(typing: Any, value: Any) -> Any:
    """Hides a returned view in a tuple. A GPU's compiler forbids it in case the array is local, which there none is."""
    if not isinstance(value, types.Array) or "cuda" not in type(typing).__module__:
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
        if isinstance(values.kind, Table | Growing):
            length = code.call(len, values).value
            found = Elements([length], lambda at: equal(values.kind.item(code, values.value, integer(*at))))
        elif is_array(values.kind):
            pair = elements(code, code.widened(value)), elements(code, values)
            found = each.mapped(code, functools.partial(code.call, operator.eq), *pair)
        else:
            return code.call(operator.contains, values, code.widened(value))
        return each.some(code, found, types.boolean)

    if isinstance(values, types.Set) and item_type(typing, values.dtype, value) != item_type(typing, values.dtype):
        return None  # Numba would cut the value down
    for kind in items_in(values) if isinstance(values, Table | Growing) else index_types(values):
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
    if not isinstance(values, Pending):
        return lowered(values, (values, count), lambda _code, same, _: same)
    if values.form.ndim > 1:
        return lowered(values.kept, (values, count), lambda code, rows, _: each.keep(code, rows))
    result = types.UniTuple(values.form.dtype, count.literal_value)
    return lowered(result, (values, count), lambda code, values, _: _as_tuple(code, values, result))


def _as_tuple(code: Code, values: Value, kind: Any) -> Value:
    found = elements(code, values)
    code.fail_if(code.builder.icmp_signed("!=", found.shape[0], INT(len(kind))))
    return code.tuple_of(kind, (found.at([INT(place)]) for place in range(len(kind))))


@defines(arrays.as_tuple)
def as_tuple(_typing: Any, values: Any) -> Any:
    if isinstance(values, types.BaseTuple):
        return _same(types.BaseTuple.from_types([*values]), values)
    if not isinstance(values, types.NestedArray) or values.ndim != 1:
        raise Refusal("The length of this tuple is not known.\nWrite out its items, as in (row[0], row[1]).")
    result = types.UniTuple(wide(values.dtype), values.shape[0])
    return lowered(result, (values,), lambda code, values: _as_tuple(code, values, result))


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

    def of_list(code: Code, items: Value) -> Value:
        return code.call(operator.getitem, items, code.call(slice, code.nothing(), code.nothing(), integer(-1)))

    if isinstance(values, Growing):
        return lowered(values, (values,), of_list)
    if isinstance(values, types.BaseTuple):
        return lowered(kind := types.BaseTuple.from_types([*values][::-1]), (values,), of_tuple)
    if isinstance(values, Table) or values == types.range_state64_type:
        return lowered(values, (values,), of_table if isinstance(values, Table) else of_range)
    return DEFINITIONS[arrays.FUNCTIONS[np.flipud]](typing, values)
