"""The type of a list that can change, and how its items are stored in the arena.

Numba's own list will not do. It cuts 0.5 down to 0 if its first item was whole, copies records, and checks no index.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import for_iter
from numba.extending import lower_cast, models, register_model

from evolarium.jit.checked.lowering import arena, lists
from evolarium.jit.checked.lowering.code import INT, POINTER, Code, Value, wide
from evolarium.jit.checked.lowering.indexed import Counting, Indexed
from evolarium.jit.checked.lowering.views import plain
from evolarium.jit.diagnosis import Refusal

NOTHING = types.Opaque("nothing")
"""The type of the items of a list that has not been given any yet."""

_FIRST_CAPACITY = 8  # items
_LENGTH, _CAPACITY, _ITEMS = range(3)  # the fields of a list's header


class Growing(Indexed):
    """Its `site` is where it was made (see `sites`). Two that differ only in that are alike in memory."""

    mutable = True
    can_grow = True

    def __init__(self, dtype: Any, site: Any) -> None:
        self.dtype = dtype
        self.site = site
        super().__init__(f"list of {dtype}")

    @property
    def key(self) -> Any:
        return self.dtype, self.site

    @property
    def iterator_type(self) -> Any:
        return Counting(self, self.dtype)

    def admit(self, typing: Any, *kinds: Any) -> None:
        """Has its site make wider items, if that is needed to hold these."""
        if (common := item_type(typing, self.dtype, *kinds)) is None:
            raise Refusal(f"This list mixes {self.dtype} with {kinds[0]}.\nKeep its items to one type.")
        if str(common) != str(self.dtype):
            self.site.widen(typing, common)
            hint = f"Make it in this function, or start it with an item of {common}, such as 0.0 and not 0."
            raise Refusal(f"This {self} cannot take {common}.\n{hint}")

    def unify(self, typing: Any, other: Any) -> Any:
        if not isinstance(other, Growing):
            return None
        self.admit(typing, other.dtype)
        other.admit(typing, self.dtype)
        return self

    def length(self, code: Code, items: Any) -> Any:
        return Storage(code, Value(self, items)).length

    def at(self, code: Code, items: Any, place: Any) -> Value:
        return Storage(code, Value(self, items))[place]


def item_type(typing: Any, *kinds: Any) -> Any:
    """The type of item that can hold all of these, or None. Its numbers have 64 bits."""

    def widened(kind: Any) -> Any:
        if isinstance(kind, Growing):  # its site may have learnt more since
            return Growing(item_type(typing, kind.dtype, kind.site.dtype) or kind.dtype, kind.site)
        if isinstance(kind, types.BaseTuple):
            parts = [*map(widened, kind)]
            named = getattr(kind, "instance_class", None)
            return lists.list_of(parts) if lists.is_list(kind) else types.BaseTuple.from_types(parts, named)
        return plain(kind) if isinstance(kind, types.Array) else wide(kind)

    known = [widened(kind) for kind in kinds if kind != NOTHING]
    return typing.unify_types(*known) if known else NOTHING


def items_in(kind: Any) -> list[Any]:
    """The types that a loop over it gives."""
    if isinstance(kind, types.Set):
        raise Refusal("Compiled, a set has another order than in Python.\nKeep its items in a list too, and use that.")
    return [*kind] if isinstance(kind, types.BaseTuple) else [kind.iterator_type.yield_type]


class Storage:
    """The items of one list. Indices are not checked here."""

    def __init__(self, code: Code, items: Value) -> None:
        self.value = items
        self._code = code
        self._dtype = items.kind.dtype
        self._layout = code.context.get_value_type(self._dtype)  # so a record is held by its address
        self._item_bytes = INT(code.context.get_abi_sizeof(self._layout))
        header = ir.LiteralStructType([INT, INT, self._layout.as_pointer()])
        self._header = code.builder.bitcast(items.value, header.as_pointer())

    @classmethod
    def new(cls, code: Code, kind: Growing, *sequences: Value) -> Self:
        storage = cls(code, Value(kind, arena.allocate(code, INT(3 * INT.width // 8))))
        code.builder.store(INT(0), storage._field(_LENGTH))
        storage._move_to_room_for(INT(_FIRST_CAPACITY))
        for sequence in sequences:
            storage.extend(sequence)
        return storage

    def _field(self, place: int) -> Any:
        return cgutils.gep_inbounds(self._code.builder, self._header, 0, place)

    def _address(self, index: Any) -> Any:
        return self._code.builder.gep(self._code.builder.load(self._field(_ITEMS)), [index])

    @property
    def length(self) -> Any:
        return self._code.builder.load(self._field(_LENGTH))

    def __getitem__(self, index: Any) -> Value:
        return Value(self._dtype, self._code.builder.load(self._address(index)))

    def __setitem__(self, index: Any, value: Value) -> None:
        self._code.builder.store(self._code.recast(value, self._dtype).value, self._address(index))

    def append(self, value: Value) -> None:
        last = self.length
        self._resize(self._code.builder.add(last, INT(1)))
        self[last] = value

    def extend(self, values: Value) -> None:
        if isinstance(values.kind, types.BaseTuple):
            for value in self._code.unpacked(values):
                self.append(value)
        elif items_in(values.kind) != [NOTHING]:
            with _each_item(self._code, values) as value:
                self.append(value)

    def splice(self, first: Any, removed: Any, added: Any) -> None:
        """Removes so many items from the `first` on, and leaves places there for others."""
        builder = self._code.builder
        rest = builder.add(first, removed)
        moved = builder.sub(self.length, rest)
        self._resize(builder.add(builder.sub(self.length, removed), added))
        with builder.if_then(cgutils.is_not_null(builder, moved)):
            target = self._address(builder.add(first, added))
            cgutils.raw_memmove(builder, target, self._address(rest), moved, self._item_bytes)

    def _resize(self, length: Any) -> None:
        builder = self._code.builder
        with builder.if_then(builder.icmp_signed(">", length, builder.load(self._field(_CAPACITY))), likely=False):
            old = self._address(INT(0))
            self._move_to_room_for(builder.add(length, self.length))
            cgutils.raw_memcpy(builder, self._address(INT(0)), old, self.length, self._item_bytes)
        builder.store(length, self._field(_LENGTH))

    def _move_to_room_for(self, capacity: Any) -> None:
        builder = self._code.builder
        room = arena.allocate(self._code, self._item_bytes, capacity)
        builder.store(builder.bitcast(room, self._layout.as_pointer()), self._field(_ITEMS))
        builder.store(capacity, self._field(_CAPACITY))


@contextmanager
def _each_item(code: Code, values: Value) -> Iterator[Value]:
    if isinstance(values.kind, Growing):  # only those that it has now, since it may be extended by itself
        storage = Storage(code, values)
        with cgutils.for_range(code.builder, storage.length) as loop:
            yield storage[loop.index]
    else:
        with for_iter(code.context, code.builder, *values) as loop:
            yield Value(items_in(values.kind)[0], loop.value)


@register_model(Growing)
class _ListModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Growing) -> None:
        super().__init__(manager, kind, POINTER)


@lower_cast(Growing, Growing)
def _from_another_site(_context: Any, _builder: Any, given: Growing, wanted: Growing, items: Any) -> Any:
    if given.name != wanted.name:
        raise Refusal(f"This is a {given} at one time and a {wanted} at another.\nKeep its items to one type.")
    return items
