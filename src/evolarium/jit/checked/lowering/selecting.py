"""Indexing with masks and with arrays of indices, and finding where a mask is true."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from evolarium.jit.checked.lowering import arena
from evolarium.jit.checked.lowering import elements as each
from evolarium.jit.checked.lowering.clock import each_index
from evolarium.jit.checked.lowering.code import INT, Code, Value, defines, integer, lowered
from evolarium.jit.checked.lowering.elements import Elements, Form, elements, form_of
from evolarium.jit.checked.lowering.lists import is_list
from evolarium.jit.checked.lowering.views import View, index_types, indices_in, is_whole, position, product, sliced

_TABLE = types.Array(types.int64, 2, "C")
_COLUMN = types.Array(types.int64, 1, "A")


def _parts(key: Any) -> list[Any]:
    """To NumPy a tuple has a part for each axis, but a list has several indices for one."""
    return [key] if is_list(key) else index_types(key)


def selects(key: Any) -> bool:
    """Whether NumPy gives a copy for this key, and no view."""
    return any(
        each.is_array(part) or each.is_any_list(part) or isinstance(part, types.BaseTuple) for part in _parts(key)
    )


def dimensions_left(typing: Any, ndim: int, key: Any) -> int | None:
    """How many a `selection` has. None if it cannot take this key."""
    parts = _parts(key)
    slices = sum(isinstance(part, types.SliceType) for part in parts)
    forms = [form_of(typing, part) for part in parts if not isinstance(part, types.SliceType | types.NoneType)]
    taken = sum(form.ndim if _is_mask(form) else 1 for form in forms)
    if not all(is_whole(form.dtype) for form in forms) or taken + slices > ndim:
        return None
    chosen = max((1 if _is_mask(form) else form.ndim for form in forms), default=0)
    return ndim - taken + chosen + parts.count(types.none)


def _is_mask(form: Form) -> bool:
    return bool(form.ndim) and form.dtype == types.boolean


class _Range(NamedTuple):
    axis: int | None
    """None stands for a new axis."""
    start: Any
    step: Any
    length: Any


def selection(code: Code, shape: list[Any], key: Value, *, settled: bool = False) -> Any:
    """Like `Elements`, but each element is a list of checked indices into an array of this shape.

    If it is `settled`, storing in that array cannot change them.
    """
    builder = code.builder
    chosen: list[tuple[int, Elements]] = []
    ranges: list[_Range] = []
    gaps = set()  # for each array of indices, how many ranges come before it
    axis = 0
    for part in [key] if is_list(key.kind) else indices_in(code, key):
        form = form_of(code.context.typing_context, part.kind)
        if part.kind == types.none:
            ranges.append(_Range(None, INT(0), INT(1), INT(1)))
            continue
        if isinstance(part.kind, types.SliceType):
            ranges.append(_Range(axis, *sliced(code, part, shape[axis])))
            axis += 1
            continue
        if _is_mask(form):
            mask = elements(code, part)
            code.fail_if(builder.not_(code.all_equal(mask.shape, shape[axis : axis + form.ndim])))
            columns = [Elements(column.shape, column.load) for column in _columns(code, mask)]
        else:
            columns = [(each.settled if settled else elements)(code, part)]
        chosen += enumerate(columns, axis)
        gaps.add(len(ranges))
        axis += len(columns)
    ranges += (_Range(rest, INT(0), INT(1), shape[rest]) for rest in range(axis, len(shape)))
    together = each.mapped(code, lambda *indices: indices, *(column for _, column in chosen))
    first = gaps.pop() if len(gaps) == 1 else 0  # NumPy puts the chosen axes first, unless they are neighbours
    after = first + len(together.shape)

    def at(indices: list[Any]) -> Any:
        given: Any = together.at(indices[first:after])
        places = {axis: position(code, index, shape[axis]) for (axis, _), index in zip(chosen, given, strict=True)}
        for (axis, start, step, _), index in zip(ranges, indices[:first] + indices[after:], strict=True):
            places[axis] = builder.add(start, builder.mul(step, index))  # type: ignore[index]
        return [places[axis] for axis in range(len(shape))]

    lengths = [part.length for part in ranges]
    return Elements(lengths[:first] + together.shape + lengths[first:], at, together.reads)


def _where_true(code: Code, mask: Elements) -> View:
    """A table with a row of indices for each element that is true."""
    builder = code.builder
    table = arena.new_view(code, _TABLE, [product(code, mask.shape), INT(len(mask.shape))])
    count = cgutils.alloca_once_value(builder, INT(0))
    with each_index(code, mask.shape) as indices:
        row = builder.load(count)
        for axis, index in enumerate(indices):  # the next one overwrites a false one, which spares a branch
            table.store([row, INT(axis)], integer(index))
        builder.store(builder.add(row, builder.zext(code.cast(mask.at(indices), types.boolean).value, INT)), count)
    return table._replace(shape=[builder.load(count), table.shape[1]])


def _columns(code: Code, mask: Elements) -> list[View]:
    columns = _where_true(code, mask).transposed()
    return [columns.part([INT(axis)]) for axis in range(len(mask.shape))]


@defines(np.argwhere)
def argwhere(_typing: Any, a: Any) -> Any:
    return lowered(_TABLE, (a,), lambda code, mask: _where_true(code, elements(code, mask)).value(_TABLE))


@defines(np.nonzero)
def nonzero(typing: Any, a: Any) -> Any:
    def write(code: Code, mask: Value) -> Value:
        return code.tuple_of(result, (column.value(_COLUMN) for column in _columns(code, elements(code, mask))))

    result = types.UniTuple(_COLUMN, form_of(typing, a).ndim)
    return lowered(result, (a,), write)


@defines(np.flatnonzero)
def flatnonzero(_typing: Any, a: Any) -> Any:
    def write(code: Code, mask: Value) -> Value:
        return _columns(code, each.raveled(code, elements(code, mask)))[0].value(_COLUMN)

    return lowered(_COLUMN, (a,), write)
