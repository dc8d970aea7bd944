"""The operators and methods of lists. The commonest are LLVM instructions, and the rest are Python that uses those."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, overload, overload_method, register_jitable

from evolarium.jit.checked import lists as operations
from evolarium.jit.checked.lowering import lists
from evolarium.jit.checked.lowering.code import INT, Code, Definition, Value, defines, integer, lowered, operand_type
from evolarium.jit.checked.lowering.growing import Growing, Storage, item_type, items_in
from evolarium.jit.checked.lowering.one_of import OneOf
from evolarium.jit.checked.lowering.tables import Table
from evolarium.jit.checked.lowering.views import is_whole, position, sliced
from evolarium.jit.diagnosis import Refusal


def changing(kind: Any) -> Growing:
    """The type of a list that is about to be changed."""
    if isinstance(kind := operand_type(kind), Growing):
        return kind
    if isinstance(kind, types.BaseTuple):
        lists.let_grow()
    if isinstance(kind, Table | OneOf):
        raise Refusal("This changes a constant, which all episodes share.\nChange a copy, or an array in STATE.")
    raise Refusal(f"This changes a {kind}.\nChange a copy, as in list(items), whose items have one type.")


@defines(operations.empty)
def empty(_typing: Any, _nothing: Any) -> Any:
    """On the processor, a site has taken its place."""
    raise Refusal.no_room()


@defines(operations.as_deque)
def as_deque(_typing: Any, items: Any) -> Any:
    return lowered(items, (items,), lambda _, same: same)


@defines(operations.single)
def single(_typing: Any, value: Any) -> Any:
    if isinstance(value, types.IterableType | types.BaseTuple):
        raise Refusal("This takes only single numbers, and no rows.\nTake one row at a time, or use np.array(rows).")
    return lowered(value, (value,), lambda _, same: same)


@defines(operations.append)
def append(typing: Any, items: Any, value: Any) -> Any:
    def write(code: Code, items: Value, value: Value) -> Value:
        Storage(code, items).append(value)
        return code.nothing()

    changing(items).admit(typing, value)
    return lowered(types.none, (changing(items), value), write)


@defines(operations.pop)
def pop(_typing: Any, items: Any, index: Any) -> Any:
    def write(code: Code, items: Value, index: Value) -> Value:
        storage = Storage(code, items)
        place = position(code, integer(-1) if index.kind == types.none else index, storage.length)
        value = storage[place]
        storage.splice(place, INT(1), INT(0))
        return value

    items = changing(items)
    return lowered(items.dtype, (items, index), write) if is_whole(index) or index == types.none else None


# Operators


def _operator(function: Any, count: int) -> Callable[[Definition], Definition]:
    """Tells Numba of a definition, for `count` operands of which one is a growing list."""

    def register(definition: Definition) -> Definition:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return definition(context.typing_context, *signature.args)[1](context, builder, signature, arguments)

        @infer_global(function)
        class _Template(AbstractTemplate):
            def generic(self, kinds: Any, _keywords: Any) -> Any:
                applies = any(isinstance(operand_type(kind), Growing) for kind in kinds)
                return found[0] if applies and (found := definition(self.context, *kinds)) else None

        for kinds in itertools.product((Growing, types.Any), repeat=count):
            if Growing in kinds:
                lower_builtin(function, *kinds)(lower)
        return definition

    return register


def _of_length(function: Any, result: Any, answer: Callable[[Code, Value], Value]) -> None:
    def write(code: Code, items: Value) -> Value:
        return answer(code, integer(Storage(code, items).length))

    def definition(_typing: Any, items: Any) -> Any:
        return lowered(result, (operand_type(items),), write) if function is len or isinstance(items, Growing) else None

    _operator(function, 1)(definition)


_of_length(len, types.intp, lambda _, length: length)
_of_length(bool, types.boolean, lambda code, length: code.call(bool, length))
_of_length(operator.not_, types.boolean, lambda code, length: code.call(operator.not_, length))


@_operator(operator.getitem, 2)
def _item(_typing: Any, items: Any, key: Any) -> Any:
    def copy_of_slice(code: Code, items: Value, key: Value) -> Value:
        source = Storage(code, items)
        copy = Storage.new(code, items.kind)
        start, step, count = sliced(code, key, source.length)
        with cgutils.for_range(code.builder, count) as loop:
            copy.append(source[code.builder.add(start, code.builder.mul(step, loop.index))])
        return copy.value

    if not isinstance(items := operand_type(items), Growing):
        return None
    if isinstance(key, types.SliceType):
        return lowered(items, (items, key), copy_of_slice)
    kinds = items, operand_type(key)
    return is_whole(key) and lowered(items.dtype, kinds, lambda code, items, key: kinds[0].item(code, items.value, key))


@_operator(operator.setitem, 3)
def set_item(typing: Any, items: Any, key: Any, value: Any) -> Any:
    def one(code: Code, items: Value, key: Value, value: Value) -> Value:
        storage = Storage(code, items)
        storage[position(code, key, storage.length)] = value
        return code.nothing()

    def several(code: Code, items: Value, key: Value, values: Value) -> Value:
        storage = Storage(code, items)
        new = Storage.new(code, items.kind, values)
        start, _, count = sliced(code, key, storage.length)
        storage.splice(start, count, new.length)
        with cgutils.for_range(code.builder, new.length) as loop:
            storage[code.builder.add(start, loop.index)] = new[loop.index]
        return code.nothing()

    is_slice = isinstance(key, types.SliceType) and not key.has_step
    if not isinstance(items, Growing) or not (isinstance(value, types.IterableType | types.BaseTuple) or is_whole(key)):
        return None
    items.admit(typing, *(items_in(value) if is_slice else [value]))
    return (is_slice or is_whole(key)) and lowered(types.none, (items, key, value), several if is_slice else one)


@_operator(operator.add, 2)
def _joined(typing: Any, *kinds: Any) -> Any:
    if not _are_lists(*kinds):
        return None
    site = next(kind.site for kind in kinds if isinstance(kind, Growing))
    dtype = item_type(typing, *(part for kind in kinds for part in items_in(kind)))
    result = dtype and Growing(dtype, site)
    return lowered(result, kinds, lambda code, *parts: Storage.new(code, result, *parts).value)


@_operator(operator.mul, 2)
def _repeated(_typing: Any, *kinds: Any) -> Any:
    def write(code: Code, *operands: Value) -> Value:
        items, times = operands if isinstance(kinds[0], Growing) else operands[::-1]
        storage = Storage.new(code, items.kind)
        with cgutils.for_range(code.builder, code.cast(times, types.int64).value) as _:
            storage.extend(items)
        return storage.value

    return any(map(is_whole, kinds)) and lowered(kinds[not isinstance(kinds[0], Growing)], kinds, write)


# The rest, as Python


def _extended(items: Any, values: Any) -> Any:
    items[len(items) :] = values
    return items


def _multiplied(items: Any, times: Any) -> Any:
    items[:] = items * times
    return items


def _equal(items: Any, others: Any) -> bool:
    both = items + others  # their items may differ in type
    unlike = 0
    for place in range(min(len(items), len(others))):
        unlike += both[place] != both[len(items) + place]
    return len(items) == len(others) and not unlike


def _index(items: Any, value: Any) -> int:
    for place, item in enumerate(items):
        if item == value:
            return place
    raise ValueError("It is not in the list.")


def _count(items: Any, value: Any) -> int:
    count = 0
    for item in items:
        count += item == value
    return count


def _insert(items: Any, place: Any, value: Any) -> None:
    items[place:place] = (value,)


def _replace(items: Any, values: Any) -> None:
    items[:] = values


def _popleft(items: Any) -> Any:
    first = items[0]
    items[:1] = ()
    return first


def _remove(items: Any, value: Any) -> None:
    place = items.index(value)
    items[place : place + 1] = ()


register_jitable(operations.sort_by)
register_jitable(_replace)
_CHANGES: dict[str, Callable[..., Any]] = {
    "appendleft": lambda items, value: items.insert(0, value),
    "clear": lambda items: _replace(items, ()),
    "extend": _extended,
    "insert": _insert,
    "popleft": _popleft,
    "remove": _remove,
    "reverse": lambda items: _replace(items, items[::-1]),
    "sort": lambda items: operations.sort_by(items, items[:], False),
}


def _typer(implementation: Callable[..., Any], applies: Callable[..., Any] = lambda *_: True) -> Any:
    @functools.wraps(implementation)
    def typer(*kinds: Any) -> Any:
        return implementation if applies(*kinds) else None

    return typer


def _are_lists(*kinds: Any) -> bool:
    is_each_a_list = all(isinstance(kind, Growing | Table) or lists.is_list(kind) for kind in kinds)
    return is_each_a_list and any(isinstance(kind, Growing) for kind in kinds)


def _is_growing(items: Any, _other: Any) -> bool:
    return isinstance(items, Growing)


for _name, _change in _CHANGES.items():
    overload_method(Growing, _name)(_typer(_change))
for _kind in (Growing, Table, types.UniTuple):
    overload_method(_kind, "count")(_typer(_count))
    overload_method(_kind, "index")(_typer(_index))
overload(operator.iadd)(_typer(_extended, _is_growing))
overload(operator.imul)(_typer(_multiplied, _is_growing))
overload(operator.eq)(_typer(_equal, _are_lists))
overload(operator.ne)(_typer(lambda items, others: not items == others, _are_lists))  # noqa: SIM201


@infer_getattr
class _OfFixedLists(AttributeTemplate):
    key = types.BaseTuple

    def generic_resolve(self, kind: Any, name: str) -> None:
        if name in _CHANGES:
            changing(kind)
