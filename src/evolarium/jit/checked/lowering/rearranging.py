"""NumPy's functions that give the same elements in another order, or make up simple ones."""

import functools
import itertools
import operator
from collections.abc import Callable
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
    Definition,
    Value,
    defines,
    integer,
    lowered,
)
from evolarium.jit.checked.lowering.elements import Elements, Form, elements, form_of, pending
from evolarium.jit.checked.lowering.elementwise import converted
from evolarium.jit.checked.lowering.views import (
    View,
    axis_of,
    index_types,
    indices_in,
    is_whole,
    plain,
    position,
    product,
)
from evolarium.jit.diagnosis import Refusal

# Views


def _view(kinds: tuple[Any, ...], look: Callable[..., View], least: int = 1, ndim: int | None = None) -> Any:
    """`look` gets the view of the first argument, which has at `least` so many dimensions, and the other arguments."""
    if not isinstance(kinds[0], types.Array):
        raise Refusal.no_room()
    result = plain(kinds[0], ndim, "A") if kinds[0].ndim >= least else None
    return lowered(result, kinds, lambda code, array, *others: look(View.of(code, array), *others).value(result))


@defines(np.transpose)
def transpose(_typing: Any, a: Any) -> Any:
    return _view((a,), View.transposed)


@defines(np.flipud)
def flipud(_typing: Any, m: Any) -> Any:
    return _view((m,), lambda view: view.flipped(0))


@defines(np.fliplr)
def fliplr(_typing: Any, m: Any) -> Any:
    return _view((m,), lambda view: view.flipped(1), least=2)


@defines(np.flip)
def flip(typing: Any, m: Any, axis: Any) -> Any:
    chosen = axis_of(axis, ndim := form_of(typing, m).ndim)
    axes = range(ndim) if chosen is None else [chosen]
    return _view((m, axis), lambda view, _: functools.reduce(View.flipped, axes, view))


@defines(np.rot90)
def rot90(_typing: Any, m: Any, k: Any) -> Any:
    def look(view: View, turns: Value) -> View:
        builder = view.code.builder
        half = view.flipped(0).flipped(1)
        view = view.unless(cgutils.is_not_null(builder, builder.and_(turns.value, INT(2))), half)
        quarter = view.flipped(1)
        shape, strides = ([part[1], part[0], *part[2:]] for part in (quarter.shape, quarter.strides))
        odd = cgutils.is_not_null(builder, builder.and_(turns.value, INT(1)))
        return view.unless(odd, quarter._replace(shape=shape, strides=strides))

    return _view((m, types.int64), look, least=2) if is_whole(k) else None


@defines(np.diagonal)
def diagonal(typing: Any, a: Any, offset: Any) -> Any:
    def look(view: View, offset: Value) -> View:
        code = view.code
        builder = view.code.builder
        first = [code.at_least(part.value, 0) for part in (code.binary(operator.sub, integer(0), offset), offset)]
        rows, columns = map(integer, map(builder.sub, view.shape, first))
        length = code.binary(min, rows, columns).value
        return View(code, a, view.address(first), [code.at_least(length, 0)], [builder.add(*view.strides)])

    if not is_whole(offset) or form_of(typing, a).ndim != 2:
        return None
    return _view((a.copy(readonly=True) if isinstance(a, types.Array) else a, types.int64), look, ndim=1)


def _is_packed(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.layout == "C"


@defines(np.reshape)
def reshape(_typing: Any, a: Any, shape: Any) -> Any:
    def write(code: Code, array: Value, shape: Value) -> Value:
        builder = code.builder
        view = View.of(code, array)
        lengths = [code.cast(part, types.int64).value for part in indices_in(code, shape)]
        size = product(code, view.shape)
        known = integer(1)
        for length in lengths:
            known = code.binary(operator.mul, known, code.choice(code.negative(length), integer(1), integer(length)))
        rest = builder.sdiv(size, code.at_least(known.value, 1))
        lengths = [builder.select(code.negative(length), rest, length) for length in lengths]
        code.fail_if(builder.icmp_signed("!=", product(code, lengths), size))
        return View.packed(code, result, view.data, lengths).value(result)

    if not _is_packed(a):
        raise Refusal.no_room()
    result = plain(a, len(index_types(shape)))
    return lowered(result, (a, types.unliteral(shape)), write) if all(map(is_whole, index_types(shape))) else None


@defines(np.ravel)
def ravel(typing: Any, a: Any) -> Any:
    return lowered(plain(a, 1), (a,), lambda code, array: _flat(code, array)) if _is_packed(a) else flatten(typing, a)


def _flat(code: Code, array: Value) -> Value:
    view = View.of(code, array)
    kind = plain(array.kind, 1)
    return View.packed(code, kind, view.data, [product(code, view.shape)]).value(kind)


# Elements in another order, or made up


@defines(arrays.flatten)
def flatten(typing: Any, a: Any) -> Any:
    def build(code: Code, array: Value) -> Elements:
        if _is_packed(a):
            return elements(code, _flat(code, array))
        return each.raveled(code, elements(code, array))

    return pending(flatten, (a,), Form(1, form_of(typing, a).dtype), build) if form_of(typing, a).ndim else None


@defines(np.copy)
def copy(typing: Any, a: Any) -> Any:
    return pending(copy, (a,), form_of(typing, a), elements)


@defines(np.array)
def array(typing: Any, object: Any, dtype: Any) -> Any:
    return DEFINITIONS[arrays.converted](typing, object, dtype)


@defines(np.full)
def full(typing: Any, shape: Any, fill_value: Any, dtype: Any) -> Any:
    def build(code: Code, shape: Value, value: Value, dtype: Value) -> Elements:
        lengths = [code.cast(part, types.int64).value for part in indices_in(code, shape)]
        for length in lengths:
            code.fail_if(code.negative(length))
        number = code.apply(convert, value, dtype)
        return Elements(lengths, lambda _: number)

    if not (convert := converted(typing, fill_value, dtype)) or not all(map(is_whole, index_types(shape))):
        return None
    return pending(full, (shape, fill_value, dtype), Form(len(index_types(shape)), convert[0].return_type), build)


def _filled(value: int) -> Definition:
    def definition(typing: Any, shape: Any, dtype: Any) -> Any:
        def write(code: Code, shape: Value, dtype: Value) -> Value:
            return code.apply(made, shape, integer(value), dtype)

        made = full(typing, shape, types.int64, dtype)
        return made and lowered(made[0].return_type, (shape, dtype), write)

    return definition


defines(np.zeros)(_filled(0))
defines(np.ones)(_filled(1))


@defines(np.arange)
def arange(_typing: Any, start: Any, stop: Any, step: Any) -> Any:
    def build(code: Code, *limits: Value) -> Elements:
        limits = (integer(0), limits[0], limits[2]) if stop == types.none else limits
        return elements(code, code.call(range, *(code.cast(limit, types.int64) for limit in limits)))

    whole = all(is_whole(kind) or kind == types.none for kind in (start, stop, step))
    return pending(arange, (start, stop, step), Form(1, types.int64), build) if whole else None


@defines(np.roll)
def roll(typing: Any, a: Any, shift: Any, axis: Any) -> Any:
    def build(code: Code, array: Value, shift: Value, _axis: Value) -> Elements:
        builder = code.builder
        values = elements(code, array)
        length = integer(code.at_least(values.shape[chosen], 1))
        back = code.binary(operator.mod, code.cast(shift, types.int64), length).value

        def at(indices: list[Any]) -> Value:
            index = position(code, integer(builder.sub(indices[chosen], back)), length.value)
            return values.at([*indices[:chosen], index, *indices[chosen + 1 :]])

        return values.rearranged(values.shape, at)

    form = form_of(typing, a)
    if axis == types.none and form.ndim > 1:
        raise Refusal("Give np.roll an axis, as in np.roll(a, 1, axis=0).")
    chosen = axis_of(axis, form.ndim) or 0
    return pending(roll, (a, shift, axis), form, build) if form.ndim and is_whole(shift) else None


@defines(np.diff)
def diff(typing: Any, a: Any) -> Any:
    def build(code: Code, array: Value) -> Elements:
        builder = code.builder
        values = elements(code, array)
        length = code.at_least(builder.sub(values.shape[-1], INT(1)), 0)

        def at(indices: list[Any]) -> Value:
            return code.binary(
                function, values.at([*indices[:-1], builder.add(indices[-1], INT(1))]), values.at(indices)
            )

        return values.rearranged([*values.shape[:-1], length], at)

    form = form_of(typing, a)
    function = operator.xor if form.dtype == types.boolean else operator.sub
    return pending(diff, (a,), form, build) if form.ndim else None


@defines(np.concatenate)
def concatenate(typing: Any, rows: Any) -> Any:
    def build(code: Code, packed: Value) -> Elements:
        builder = code.builder
        parts = [elements(code, part) for part in code.unpacked(packed)]
        starts = [*itertools.accumulate((part.shape[0] for part in parts), builder.add, initial=INT(0))]

        def at(indices: list[Any]) -> Value:
            result = cgutils.alloca_once(builder, code.context.get_value_type(dtype))
            for part, start in zip(parts, starts, strict=False):
                with builder.if_then(
                    builder.icmp_unsigned("<", index := builder.sub(indices[0], start), part.shape[0])
                ):
                    builder.store(code.cast(part.at([index]), dtype).value, result)
            return Value(dtype, builder.load(result))

        return Elements([], at, tuple(read for part in parts for read in part.reads)).rearranged(starts[-1:], at)

    forms = [form_of(typing, part) for part in index_types(rows)]
    if not isinstance(rows, types.BaseTuple) or {form.ndim for form in forms} != {1}:
        raise Refusal.no_room()
    dtype = typing.unify_types(*(form.dtype for form in forms))
    return pending(concatenate, (rows,), Form(1, dtype), build)
