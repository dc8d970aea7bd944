"""NumPy's functions that give the same elements in another order, or make up simple ones."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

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
from evolarium.jit.checked.lowering.elements import Elements, Form, elements, form_of, pending, stored_type
from evolarium.jit.checked.lowering.elementwise import converted, named_type
from evolarium.jit.checked.lowering.growing import Growing, Storage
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


def _view(
    typing: Any, kinds: tuple[Any, ...], look: Callable[..., View], least: int = 1, ndim: int | None = None
) -> Any:
    """`look` gets the view of the first argument, which has at `least` so many dimensions, and the other arguments."""

    def definition(_typing: Any, *kinds: Any) -> Any:
        result = plain(kinds[0], ndim, "A") if isinstance(kinds[0], types.Array) and kinds[0].ndim >= least else None
        return lowered(result, kinds, lambda code, array, *others: look(View.of(code, array), *others).value(result))

    return each.on_arrays(typing, definition, *kinds)


@defines(np.transpose)
def transpose(typing: Any, a: Any) -> Any:
    return _view(typing, (a,), View.transposed)


@defines(np.flipud)
def flipud(typing: Any, m: Any) -> Any:
    return _view(typing, (m,), lambda view: view.flipped(0))


@defines(np.fliplr)
def fliplr(typing: Any, m: Any) -> Any:
    return _view(typing, (m,), lambda view: view.flipped(1), least=2)


@defines(np.flip)
def flip(typing: Any, m: Any, axis: Any) -> Any:
    chosen = axis_of(axis, ndim := form_of(typing, m).ndim)
    axes = range(ndim) if chosen is None else [chosen]
    return _view(typing, (m, axis), lambda view, _: functools.reduce(View.flipped, axes, view))


@defines(np.rot90)
def rot90(typing: Any, m: Any, k: Any) -> Any:
    def look(view: View, turns: Value) -> View:
        builder = view.code.builder
        half = view.flipped(0).flipped(1)
        view = view.unless(cgutils.is_not_null(builder, builder.and_(turns.value, INT(2))), half)
        quarter = view.flipped(1)
        shape, strides = ([part[1], part[0], *part[2:]] for part in (quarter.shape, quarter.strides))
        odd = cgutils.is_not_null(builder, builder.and_(turns.value, INT(1)))
        return view.unless(odd, quarter._replace(shape=shape, strides=strides))

    return _view(typing, (m, types.int64), look, least=2) if is_whole(k) else None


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
    return _view(typing, (a.copy(readonly=True) if isinstance(a, types.Array) else a, types.int64), look, ndim=1)


def _is_packed(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.layout == "C"


def _packed_copy(array: Any) -> Any:
    """NumPy may give a view where we need a copy, so a change to this could be lost."""
    return types.Array(array.dtype, array.ndim, "C", readonly=True)


@defines(np.reshape)
def reshape(typing: Any, a: Any, shape: Any) -> Any:
    def write(code: Code, array: Value, shape: Value) -> Value:
        builder = code.builder
        view = View.of(code, each.keep(code, array, packed))
        lengths = [code.cast(part, types.int64).value for part in indices_in(code, shape)]
        size = product(code, view.shape)
        known = integer(1)
        for length in lengths:
            known = code.binary(operator.mul, known, code.choice(code.negative(length), integer(1), integer(length)))
        rest = builder.sdiv(size, code.at_least(known.value, 1))
        lengths = [builder.select(code.negative(length), rest, length) for length in lengths]
        code.fail_if(builder.icmp_signed("!=", product(code, lengths), size))
        return View.packed(code, result, view.data, lengths).value(result)

    packed = each.array_type(typing, a)
    if not isinstance(packed, types.Array):
        return None
    packed = packed if _is_packed(packed) else _packed_copy(packed)
    result = plain(packed, len(index_types(shape)))
    return lowered(result, (a, types.unliteral(shape)), write) if all(map(is_whole, index_types(shape))) else None


@defines(np.ravel)
def ravel(typing: Any, a: Any) -> Any:
    if _is_packed(a):
        return lowered(plain(a, 1), (a,), _flat)
    found = _flattened(typing, ravel, a)
    if found and isinstance(a, types.Array):
        found[0].return_type.kept = _packed_copy(found[0].return_type.kept)
    return found


def _flat(code: Code, array: Value) -> Value:
    view = View.of(code, array)
    kind = plain(array.kind, 1)
    return View.packed(code, kind, view.data, [product(code, view.shape)]).value(kind)


# Elements in another order, or made up


@defines(arrays.flatten)
def flatten(typing: Any, a: Any) -> Any:
    return _flattened(typing, flatten, a)


def _flattened(typing: Any, function: Any, a: Any) -> Any:
    def build(code: Code, array: Value) -> Elements:
        if _is_packed(a):
            return elements(code, _flat(code, array))
        return each.raveled(code, elements(code, array))

    ndim, dtype = form_of(typing, a)
    return pending(function, (a,), Form(1, dtype), build, stored_type(a)) if ndim else None


@defines(np.copy)
def copy(typing: Any, a: Any) -> Any:
    if isinstance(a, Growing):
        return lowered(a, (a,), lambda code, items: Storage.new(code, a, items).value)
    if each.is_any_list(a):  # it cannot change
        return lowered(a, (a,), lambda _, same: same)
    return pending(copy, (a,), form_of(typing, a), elements, stored_type(a))


@defines(np.array)
def array(typing: Any, object: Any, dtype: Any) -> Any:
    if not (found := DEFINITIONS[arrays.converted](typing, object, dtype)) or not each.is_array(found[0].return_type):
        return found
    lazy = found[0].return_type
    return pending(array, lazy.kinds, lazy.form, lazy.build, named_type(dtype) or stored_type(object))


@defines(np.stack)
def stack(typing: Any, arrays: Any) -> Any:
    return pending(stack, (arrays,), form_of(typing, arrays), elements)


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
    form = Form(len(index_types(shape)), convert[0].return_type)
    return pending(full, (shape, fill_value, dtype), form, build, named_type(dtype))


def _filled(value: int) -> Definition:
    def definition(typing: Any, shape: Any, dtype: Any) -> Any:
        def write(code: Code, shape: Value, dtype: Value) -> Value:
            return code.apply(made, shape, integer(value), dtype)

        made = full(typing, shape, types.int64, dtype)
        return made and lowered(made[0].return_type, (shape, dtype), write)

    return definition


defines(np.zeros)(_filled(0))
defines(np.ones)(_filled(1))


@register_jitable
def _fractions(start: Any, stop: Any, step: Any) -> Any:
    return np.arange(0, start, step) if stop is None else np.arange(start, stop, step)


@defines(np.arange)
def arange(typing: Any, start: Any, stop: Any, step: Any) -> Any:
    def build(code: Code, *limits: Value) -> Elements:
        limits = (integer(0), limits[0], limits[2]) if stop == types.none else limits
        return elements(code, code.call(range, *(code.cast(limit, types.int64) for limit in limits)))

    whole = all(is_whole(kind) or kind == types.none for kind in (start, stop, step))
    if not whole:
        return each.by_numba(typing, _fractions, start, stop, step)
    return pending(arange, (start, stop, step), Form(1, types.int64), build)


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
    return pending(roll, (a, shift, axis), form, build, stored_type(a)) if form.ndim and is_whole(shift) else None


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
        return each.joined(code, [elements(code, part) for part in code.unpacked(packed)], dtype)

    forms = [form_of(typing, part) for part in index_types(rows)]
    if not isinstance(rows, types.BaseTuple) or len({form.ndim for form in forms}) > 1 or not forms[0].ndim:
        raise Refusal("np.concatenate takes arrays that are written out one by one.\nExtend one list with each.")
    dtype = typing.unify_types(*(form.dtype for form in forms))
    return pending(concatenate, (rows,), Form(forms[0].ndim, dtype), build)


@register_jitable
def _stable_order(a: Any) -> Any:
    return np.argsort(a, kind="mergesort")


@defines(np.argsort)
def argsort(typing: Any, a: Any) -> Any:
    return each.by_numba(typing, _stable_order, a)
