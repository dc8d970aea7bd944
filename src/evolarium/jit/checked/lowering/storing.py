"""Reading and writing the elements of arrays and the fields of records."""

import operator
from typing import Any

from numba import types

from evolarium.jit.checked import arrays, operations
from evolarium.jit.checked.lowering import elements as each
from evolarium.jit.checked.lowering.code import DEFINITIONS, Code, Value, defines, lowered, operand_type, typed
from evolarium.jit.checked.lowering.containers import uniform
from evolarium.jit.checked.lowering.elements import Elements, Form, Pending, elements, form_of, is_array, pending
from evolarium.jit.checked.lowering.records import ReadOnlyRecord
from evolarium.jit.checked.lowering.tables import Table
from evolarium.jit.checked.lowering.views import View, fitted, index_types, indices_in, is_whole, plain, position
from evolarium.jit.diagnosis import Refusal


def _without_bools(key: Any) -> Any:
    if isinstance(key, types.BaseTuple):
        return types.BaseTuple.from_types([*map(_without_bools, key)])
    return types.int64 if is_whole(key) and operand_type(key) != types.uint64 else key


@defines(arrays.item)
def item(typing: Any, owner: Any, key: Any) -> Any:
    if isinstance(owner, Pending) or any(is_array(part) or isinstance(part, Table) for part in index_types(key)):
        raise Refusal.no_room()
    if isinstance(owner, types.BaseTuple) and isinstance(key, types.IntegerLiteral):
        place = key.literal_value
        if -len(owner) <= place < len(owner):
            return lowered(owner[place], (owner, key), lambda code, parts, _: code.unpacked(parts)[place])
    if isinstance(owner, types.Array) and key == types.ellipsis:
        return lowered(owner, (owner, key), lambda _code, array, _: array)
    if isinstance(owner, types.Array) and any(isinstance(part, types.Float) for part in index_types(key)):
        raise Refusal("An index must be a whole number: use // or int().")
    if isinstance(owner, types.Array) and all(map(is_whole, index_types(key))):
        if (left := owner.ndim - len(index_types(key))) < 0:
            hint = "A discrete action is just actions[agent]." * (owner.dtype == types.int32)
            raise Refusal(f"This has {len(index_types(key))} indices, but the array takes {owner.ndim}.\n{hint}")
        result = plain(owner, left, "C" if owner.layout == "C" else "A") if left else owner.dtype

        def write(code: Code, array: Value, key: Value) -> Value:
            view = View.of(code, array)
            indices = view.checked(indices_in(code, key))
            return view.part(indices).value(result) if left else view.load(indices)

        return lowered(result, (owner, types.unliteral(key)), write)
    kinds = uniform(typing, owner), key if isinstance(owner, types.Record) else _without_bools(types.unliteral(key))

    def fetch(code: Code, *values: Value) -> Value:
        return code.call(operator.getitem, *map(code.recast, values, kinds))

    if isinstance(owner, types.Record) and isinstance(key, types.StringLiteral):
        return lowered(_field(owner, key), (owner, key), lambda code, record, _: code.field(record, key.literal_value))
    return lowered(typed(typing, operator.getitem, *kinds), (owner, key), fetch)


@defines(arrays.picked)
def picked(typing: Any, owner: Any, key: Any) -> Any:
    def build(code: Code, array: Value, key: Value) -> Elements:
        values = elements(code, array)
        chosen = [elements(code, part) for part in indices_in(code, key)]
        outer = each.mapped(code, lambda *parts: parts, *chosen)
        inner = values.shape[len(chosen) :]

        def at(indices: list[Any]) -> Value:
            given: Any = outer.at(indices[: len(outer.shape)])
            places = (position(code, *pair) for pair in zip(given, values.shape, strict=False))
            return values.at([*places, *indices[len(outer.shape) :]])

        return values._replace(reads=values.reads + outer.reads).rearranged(outer.shape + inner, at)

    parts = index_types(key)
    several = any(is_array(part) or isinstance(part, Table) for part in parts)
    if not (isinstance(owner, Pending) or (isinstance(owner, types.Array) and several)):
        return item(typing, owner, key)
    ndim, dtype = form_of(typing, owner)
    forms = [form_of(typing, part) for part in parts]
    if len(parts) > ndim or any(not is_whole(kind) or (many and kind == types.boolean) for many, kind in forms):
        raise Refusal.no_room()
    return pending(picked, (owner, key), Form(max(form.ndim for form in forms) + ndim - len(parts), dtype), build)


@defines(arrays.spare)
def spare(typing: Any, target: Any) -> Any:
    if form_of(typing, target).ndim != 1:
        raise Refusal.no_room()
    _check_store(typing, target, types.int64)
    result = plain(target, layout="C")
    return lowered(result, (target,), lambda code, array: each.set_aside(code, View.of(code, array)).value(result))


@defines(arrays.moved)
def moved(_typing: Any, spare: Any, count: Any, target: Any) -> Any:
    def write(code: Code, spare: Value, count: Value, target: Value) -> Value:
        aside = View.of(code, spare)
        code.fail_if(code.builder.icmp_signed("!=", count.value, aside.shape[0]))
        each.copy_into(code, View.of(code, target), Elements(aside.shape, aside.load))
        each.give_back(code, aside)
        return code.nothing()

    return lowered(types.none, (spare, types.int64, target), write)


def _field(record: Any, name: Any) -> Any:
    if name.literal_value not in record.fields:
        raise Refusal.no_field(name.literal_value)
    return record.typeof(name.literal_value)


def _check_store(typing: Any, place: Any, value: Any) -> None:
    if isinstance(place, types.Array) and not place.mutable:
        raise Refusal(f"{arrays.READ_ONLY}\n{arrays.COPY_TO_STATE}")
    if (given := form_of(typing, value)).ndim > (wanted := form_of(typing, place)).ndim:
        remedy = "Flatten it with .ravel(), or take one row." if wanted.ndim else "Take one number of it."
        raise Refusal(f"A value with {given.ndim} dimensions is stored in a place with {wanted.ndim}.\n{remedy}")
    if isinstance(value, types.List | types.UnicodeType | types.StringLiteral):
        raise Refusal.no_room()
    if given.dtype != wanted.dtype and typing.can_convert(operand_type(given.dtype), wanted.dtype) is None:
        raise Refusal(f"{given.dtype} cannot be stored in {wanted.dtype}.")


def _copy(code: Code, target: Value, value: Value, owner: Any) -> Value:
    each.copy_into(code, View.of(code, target), elements(code, value), getattr(owner, "nitems", None))
    return code.nothing()


@defines(arrays.set_field)
def set_field(typing: Any, value: Any, owner: Any, name: Any) -> Any:
    if not isinstance(owner, types.Record) or isinstance(owner, ReadOnlyRecord):
        raise Refusal("`level`, `self` and globals are constant.\nKeep all that changes in STATE.")
    if not isinstance(name, types.StringLiteral):
        return None
    _check_store(typing, kind := _field(owner, name), value)

    def write(code: Code, value: Value, record: Value, _name: Value) -> Value:
        if isinstance(kind, types.Array):
            return _copy(code, code.field(record, name.literal_value), value, kind)
        store = code.context.get_setattr(name.literal_value, types.void(owner, kind))
        store(code.builder, (record.value, fitted(code, value, kind)))
        return code.nothing()

    return lowered(types.none, (types.unliteral(value), owner, name), write)


@defines(arrays.set_item)
def set_item(typing: Any, value: Any, owner: Any, key: Any) -> Any:
    if isinstance(owner, types.Record):
        return set_field(typing, value, owner, key)
    if isinstance(owner, Table):
        raise Refusal(f"{arrays.READ_ONLY}\n{arrays.COPY_TO_STATE}")
    if not isinstance(owner, types.Array):
        raise Refusal.no_room()
    value = types.unliteral(value)
    key = types.unliteral(key)
    _check_store(typing, owner, types.int64 if form_of(typing, value).ndim else value)
    if is_array(key) and form_of(typing, key) == (owner.ndim, types.boolean) and not form_of(typing, value).ndim:
        return lowered(types.none, (value, owner, key), _set_masked)
    if not (found := item(typing, owner, key)):
        return None
    _check_store(typing, found[0].return_type, value)

    def write(code: Code, value: Value, array: Value, key: Value) -> Value:
        if isinstance(found[0].return_type, types.Array):
            return _copy(code, code.apply(found, array, key), value, owner)
        view = View.of(code, array)
        view.store(view.checked(indices_in(code, key)), value)
        return code.nothing()

    return lowered(types.none, (value, owner, key), write)


def _set_masked(code: Code, value: Value, array: Value, mask: Value) -> Value:
    view = View.of(code, array)
    old = elements(code, array)
    flags = elements(code, mask)
    code.fail_if(code.builder.not_(code.all_equal(view.shape, flags.shape)))
    new = code.widened(Value(array.kind.dtype, fitted(code, value, array.kind.dtype)))
    values = each.mapped(code, lambda flag, element: code.choice(flag.value, new, element), flags, old)
    each.copy_into(code, view, values, getattr(array.kind, "nitems", None))
    return code.nothing()


@defines(arrays.fill)
def fill(typing: Any, a: Any, value: Any) -> Any:
    if not isinstance(a, types.Array):
        return None
    _check_store(typing, a, value)
    return lowered(types.none, (a, value), lambda code, array, value: _copy(code, array, value, a))


@defines(arrays.filled)
def filled(typing: Any, value: Any, out: Any) -> Any:
    def write(code: Code, value: Value, array: Value) -> Value:
        code.apply(store, array, value)
        return array

    store = fill(typing, out, value)
    return store and lowered(out, (value, out), write)


@defines(arrays.updated)
def updated(typing: Any, function: Any, old: Any, value: Any) -> Any:
    if not isinstance(old, types.Array):
        return DEFINITIONS[operations.binary](typing, function, old, value)
    arithmetic = typing.resolve_value_type(operations.IN_PLACE[function.typing_key])
    if not (new := DEFINITIONS[arrays.ELEMENTWISE[operations.binary]](typing, arithmetic, old, value)):
        return None
    _check_store(typing, old, new[0].return_type)

    def write(code: Code, function: Value, array: Value, value: Value) -> Value:
        _copy(code, array, code.apply(new, function, array, value), old)
        return array

    return lowered(old, (function, old, value), write)
