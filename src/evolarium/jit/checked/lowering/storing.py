"""Reading and writing the elements of arrays and the fields of records."""

import operator
from collections.abc import Callable
from typing import Any

from numba import types

from evolarium.jit.checked import arrays, operations
from evolarium.jit.checked.lowering import elements as each
from evolarium.jit.checked.lowering import list_methods
from evolarium.jit.checked.lowering.clock import each_index
from evolarium.jit.checked.lowering.code import DEFINITIONS, Code, Value, defines, lowered, operand_type, typed
from evolarium.jit.checked.lowering.containers import uniform
from evolarium.jit.checked.lowering.elements import Elements, Form, Pending, elements, form_of, is_array, pending
from evolarium.jit.checked.lowering.growing import Growing
from evolarium.jit.checked.lowering.list_methods import changing
from evolarium.jit.checked.lowering.rebinding import Rebinding, rebind
from evolarium.jit.checked.lowering.records import ReadOnlyRecord
from evolarium.jit.checked.lowering.selecting import dimensions_left, selection, selects
from evolarium.jit.checked.lowering.views import View, fitted, index_types, indices_in, is_whole, plain
from evolarium.jit.diagnosis import Refusal


def _without_bools(key: Any) -> Any:
    if isinstance(key, types.BaseTuple):
        return types.BaseTuple.from_types([*map(_without_bools, key)])
    return types.int64 if is_whole(key) and operand_type(key) != types.uint64 else key


@defines(arrays.item)
def item(typing: Any, owner: Any, key: Any) -> Any:
    if is_array(owner) and selects(key):
        return each.keeping(picked(typing, owner, key))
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


@defines(arrays.attribute)
def attribute(typing: Any, owner: Any, name: Any) -> Any:
    def write(code: Code, owner: Value, _name: Value) -> Value:
        if raveled:
            return code.apply(raveled, owner)
        if isinstance(kind, types.BoundFunction):
            return Value(kind, owner.value)
        read = code.context.get_getattr(owner.kind, name.literal_value)
        return Value(kind, read(code.context, code.builder, *owner, name.literal_value))

    raveled = (
        name.literal_value == "flat" and is_array(operand_type(owner)) and DEFINITIONS[arrays.ravel](typing, owner)
    )
    kind = raveled[0].return_type if raveled else typing.resolve_getattr(owner, name.literal_value)
    return lowered(kind, (owner, name), write)


@defines(arrays.picked)
def picked(typing: Any, owner: Any, key: Any) -> Any:
    def build(code: Code, array: Value, key: Value) -> Elements:
        values = elements(code, array)
        places = selection(code, values.shape, key)
        return places._replace(reads=values.reads + places.reads).rearranged(
            places.shape, lambda at: values.at(places.at(at))
        )

    if not (isinstance(owner, Pending) or (isinstance(owner, types.Array) and selects(key))):
        return item(typing, owner, key)
    ndim, dtype = form_of(typing, owner)
    if (left := dimensions_left(typing, ndim, key)) is not None:
        return pending(picked, (owner, key), Form(left, dtype), build, each.stored_type(owner))
    return None if selects(key) else each.on_arrays(typing, item, owner, key)


def _row(typing: Any, owner: Any, key: Any) -> Any:
    """What `item` gives, if that is a view of one row."""
    found = isinstance(owner, types.Array | types.Record) and not selects(key) and item(typing, owner, key)
    return found if found and isinstance(row := found[0].return_type, types.Array) and row.ndim == 1 else None


@defines(arrays.spare)
def spare(typing: Any, owner: Any, key: Any, items: Any) -> Any:
    """Values that are bound for a row wait on the stack, which a GPU has too. Any others wait in the list."""

    def write(code: Code, owner: Value, key: Value, _items: Value) -> Value:
        return each.set_aside(code, View.of(code, code.apply(row, owner, key))).value(result)

    if not (row := _row(typing, owner, key)):
        return lowered(changing(items), (owner, key, items), lambda *values: values[-1])
    _check_store(typing, row[0].return_type, row[0].return_type.dtype)
    result = plain(row[0].return_type, layout="C")
    return lowered(result, (owner, key, items), write)


@defines(arrays.put)
def put(typing: Any, room: Any, count: Any, value: Any) -> Any:
    def write(code: Code, room: Value, count: Value, value: Value) -> Value:
        if isinstance(room.kind, Growing):
            return code.apply(store, room, value)
        with code.builder.if_then(code.builder.icmp_signed("<", count.value, View.of(code, room).shape[0])):
            return code.apply(store, value, room, count)

    is_list = isinstance(room, Growing)
    store = list_methods.append(typing, room, value) if is_list else set_item(typing, value, room, types.int64)
    return store and lowered(types.none, (room, types.int64, value), write)


@defines(arrays.moved)
def moved(typing: Any, room: Any, count: Any, owner: Any, key: Any) -> Any:
    def write(code: Code, room: Value, count: Value, owner: Value, key: Value) -> Value:
        if not row:
            return code.apply(store, room, owner, key)
        aside = View.of(code, room)
        code.fail_if(code.builder.icmp_signed("!=", count.value, aside.shape[0]))
        each.copy_into(code, View.of(code, code.apply(row, owner, key)), Elements(aside.shape, aside.load))
        each.give_back(code, aside)
        return code.nothing()

    row = _row(typing, owner, key)
    store = row or set_item(typing, room, owner, key)
    return store and lowered(types.none, (room, types.int64, owner, key), write)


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
    if given.dtype != wanted.dtype and typing.can_convert(operand_type(given.dtype), wanted.dtype) is None:
        hint = "Declare the field with that type. A str holds only text that the rules spell out."
        raise Refusal(f"{given.dtype} cannot be stored in {wanted.dtype}.\n{hint}")


def _copy(code: Code, target: Value, value: Value, owner: Any) -> Value:
    each.copy_into(code, View.of(code, target), elements(code, value), getattr(owner, "nitems", None))
    return code.nothing()


@defines(arrays.set_field)
def set_field(typing: Any, value: Any, owner: Any, name: Any) -> Any:
    owner = operand_type(owner)
    if isinstance(owner, Rebinding):
        return _set_in_rebinding(typing, value, owner, name, rebind)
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


@defines(arrays.update_field)
def update_field(typing: Any, value: Any, owner: Any, name: Any) -> Any:
    def in_place(code: Code, value: Value, state: Value, name: str) -> Value:
        return _copy(code, code.field(state, name), value, None)

    if isinstance(owner, Rebinding):
        return _set_in_rebinding(typing, value, owner, name, in_place)
    return DEFINITIONS[arrays.set_field](typing, value, owner, name)


def _set_in_rebinding(typing: Any, value: Any, state: Rebinding, name: Any, set_array: Callable[..., Value]) -> Any:
    def write(code: Code, value: Value, state: Value, name: Value) -> Value:
        if name.kind.literal_value in state.kind.views:
            return set_array(code, value, state, name.kind.literal_value)
        return code.apply(store, value, state.kind.record_of(code, state.value), name)

    store = DEFINITIONS[arrays.set_field](typing, value, state.record, name)
    return store and lowered(types.none, (store[0].args[0], state, name), write)


@defines(arrays.set_item)
def set_item(typing: Any, value: Any, owner: Any, key: Any) -> Any:
    if isinstance(owner := operand_type(owner), types.Record | Rebinding):
        return set_field(typing, value, owner, key)
    if not isinstance(owner, types.Array):
        return _set_in_list(typing, value, changing(owner), key)
    value = types.unliteral(value)
    key = types.unliteral(key)
    _check_store(typing, owner, owner.dtype if form_of(typing, value).ndim else value)
    if is_array(key) and form_of(typing, key) == (owner.ndim, types.boolean) and not form_of(typing, value).ndim:
        return lowered(types.none, (value, owner, key), _set_masked)
    if selects(key):
        if found := picked(typing, owner, key):
            _check_store(typing, found[0].return_type, value)
        return found and lowered(types.none, (value, owner, key), _set_selected)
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


def _set_in_list(typing: Any, value: Any, items: Growing, key: Any) -> Any:
    def write(code: Code, value: Value, items: Value, key: Value) -> Value:
        return code.apply(found, items, key, each.keep(code, value))

    found = list_methods.set_item(typing, items, key, each.kept_type(value))
    return found and lowered(types.none, (value, items, key), write)


@defines(arrays.update_item)
def update_item(typing: Any, value: Any, owner: Any, key: Any) -> Any:
    def write(code: Code, value: Value, items: Value, key: Value) -> Value:
        old = items.kind.item(code, items.value, key)
        return code.apply(store, value, old, code.call(slice, code.nothing(), code.nothing()))

    if not (isinstance(owner, Growing) and isinstance(owner.dtype, types.Array | Growing) and is_whole(key)):
        return DEFINITIONS[arrays.set_item](typing, value, owner, key)
    store = set_item(typing, value, owner.dtype, types.slice2_type)
    return store and lowered(types.none, (value, owner, key), write)


def _set_selected(code: Code, value: Value, array: Value, key: Value) -> Value:
    view = View.of(code, array)
    places = selection(code, view.shape, key, settled=True)
    values = each.spread(code, each.settled(code, value), places.shape)
    with each_index(code, places.shape) as indices:
        view.store(places.at(indices), values.at(indices))
    return code.nothing()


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
        return DEFINITIONS[arrays.KEPT[operations.binary]](typing, function, old, value)
    arithmetic = typing.resolve_value_type(operations.IN_PLACE[function.typing_key])
    if not (new := DEFINITIONS[arrays.ELEMENTWISE[operations.binary]](typing, arithmetic, old, value)):
        return None
    _check_store(typing, old, new[0].return_type)

    def write(code: Code, function: Value, array: Value, value: Value) -> Value:
        _copy(code, array, code.apply(new, function, array, value), old)
        return array

    return lowered(old, (function, old, value), write)
