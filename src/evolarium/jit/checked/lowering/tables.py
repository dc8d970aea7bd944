"""Constant lists in compiled code, however ragged: of numbers, text, tuples, arrays of any shapes, or lists.

All the lists at one depth share one constant array of items, and each list is a range of indices into it.
"""

import hashlib
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import lower_builtin, models, register_model, type_callable

from evolarium.jit import linker
from evolarium.jit.checked.lowering.code import INT, Code, Value
from evolarium.jit.checked.lowering.indexed import Counting, Indexed
from evolarium.jit.checked.lowering.lists import list_of
from evolarium.jit.checked.lowering.one_of import looked_up, one_of
from evolarium.jit.checked.lowering.records import ConstantRecords, constant_array, read_only
from evolarium.jit.checked.lowering.views import View, is_whole
from evolarium.jit.diagnosis import Refusal

_PLACES = types.Array(types.int64, 1, "A", readonly=True)
_UNLIKE = "This may give values of different kinds, such as a number and a tuple.\nKeep each kind in a dict of its own."


class _Items(NamedTuple):
    """Values of one type, and how to read the one at a place."""

    kind: Any
    read: Callable[[Code, Any], Value]


class Table(Indexed):
    """The type of a constant list. At run time it is an array of indices into the shared items."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.items = items_of(values)
        self.places = np.arange(len(values))
        digest = hashlib.sha256(repr(linker.describe(tuple(values), ())).encode()).hexdigest()
        super().__init__(f"constant list {digest[:16]} of {self.items.kind}")

    @property
    def iterator_type(self) -> Any:
        return Counting(self, self.items.kind)

    def view(self, code: Code, table: Any) -> View:
        return View.of(code, Value(_PLACES, code.builder.extract_value(table, 0)))

    def holding(self, code: Code, places: Value) -> Value:
        return Value(self, cgutils.make_anonymous_struct(code.builder, [places.value]))

    def length(self, code: Code, items: Any) -> Any:
        return self.view(code, items).shape[0]

    def at(self, code: Code, items: Any, place: Any) -> Value:
        return self.items.read(code, self.view(code, items).load([place]).value)


class _Constant:
    def __init__(self, kind: Any, value: Any = None) -> None:
        self._numba_type_ = kind
        self.value = value


class _ListConstant(Sequence[Any]):
    """A constant list whose items have different types. It is compiled as a tuple."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values
        self._numba_type_ = list_of([*map(numba.typeof, values)])

    def __getitem__(self, place: Any) -> Any:
        return self._values[place]

    def __len__(self) -> int:
        return len(self._values)


def constant(value: Any) -> Any:
    """`value` as compiled code can take it."""
    if isinstance(value, np.ndarray) and not (value.flags.c_contiguous or value.flags.f_contiguous):
        return constant(value.copy())  # Numba would hold its address, and the code could not be cached
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return ConstantRecords(value)
    if isinstance(value, np.ndarray):
        return np.lib.stride_tricks.as_strided(value, writeable=False)
    if linker.is_symbol(value) and type(value) is not str:  # text alone may be the name of a field
        return _Constant(one_of([value]), value)
    if not isinstance(value, linker.SEQUENCES):
        return value
    values = [*value]
    # Unpacking must keep whole numbers whole, so a row of mixed numbers stays a tuple.
    mixed = not any(map(_is_sequence, values)) and len({*map(type, values)}) > 1
    if not (mixed or hasattr(value, "_fields") or (type(value) is tuple and _is_plain(value))):
        with suppress(Refusal):
            return _Constant(Table(values))
    parts = [_Constant(one_of([part]), part) if type(part) is str else constant(part) for part in values]
    is_data = isinstance(value, list) and not any(map(callable, parts))
    return _ListConstant(parts) if is_data else getattr(value, "_make", tuple)(parts)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, (*linker.SEQUENCES, np.ndarray))


def _leaves(value: Any) -> Iterator[Any]:
    return itertools.chain(*map(_leaves, value)) if isinstance(value, tuple) else iter([value])


def _is_plain(value: tuple[Any, ...]) -> bool:
    """Whether Numba's own tuple will do: its items are either all of one type, or too mixed for a table."""
    leaves = [*_leaves(value)]
    if any(map(_is_sequence, leaves)) or any(map(linker.is_symbol, leaves)):
        return False
    return len({*map(type, leaves)}) != 1 or isinstance(numba.typeof(value), types.UniTuple)


def items_of(values: Sequence[Any]) -> _Items:
    if any(map(linker.is_symbol, values)) and all(linker.is_symbol(value) or value is None for value in values):
        kind = one_of(values)
        return _Items(kind, lambda code, place: Value(kind, looked_up(code, map(kind.place_of, values), place).value))
    if any(value is None for value in values) and (others := [value for value in values if value is not None]):
        return _or_none(values, items_of([others[0] if value is None else value for value in values]))
    if all(isinstance(value, int | float | complex | np.number | np.bool_) for value in values):
        return _numbers(values)
    if all(isinstance(value, np.ndarray) for value in values):
        return _arrays(values)
    if not all(map(_is_sequence, values)):
        raise Refusal(_UNLIKE)
    if len({*map(len, values)}) > 1:
        return _lists(values)
    flat = not any(_is_sequence(part) for value in values for part in value)
    if hasattr(values[0], "_fields") or (flat and (type(values[0]) is tuple or len({*map(type, values[0])}) > 1)):
        return _tuples(values)
    try:
        return _lists(values)
    except Refusal:
        return _tuples(values)


def _or_none(values: Sequence[Any], others: _Items) -> _Items:
    def read(code: Code, place: Any) -> Value:
        is_none = looked_up(code, (value is None for value in values), place).value
        return code.choice(is_none, code.cast(code.nothing(), kind), code.cast(others.read(code, place), kind))

    kind = types.Optional(others.kind)
    return _Items(kind, read)


def _numbers(values: Sequence[Any]) -> _Items:
    whole = all(isinstance(value, int) for value in values) and max(values, default=0) >= 2**63
    array = np.array(values, np.uint64 if whole and min(values) >= 0 and max(values) < 2**64 else None)
    if array.dtype == object:
        raise Refusal(_UNLIKE)

    def read(code: Code, place: Any) -> Value:
        return code.among(constant_array(code, array).load([place]), array)

    return _Items(numba.from_dtype(array.dtype), read)


def _arrays(values: Sequence[Any]) -> _Items:
    if len({value.ndim for value in values}) > 1:
        raise Refusal(_UNLIKE)
    data = np.concatenate([value.ravel() for value in values])
    shapes = np.array([value.shape for value in values])
    starts = np.cumsum([0, *(value.size for value in values)])
    kind = types.Array(read_only(numba.from_dtype(data.dtype)), values[0].ndim, "C", readonly=True)

    def read(code: Code, place: Any) -> Value:
        first = constant_array(code, data).address([constant_array(code, starts).load([place]).value])
        table = constant_array(code, shapes)
        shape = [table.load([place, INT(axis)]).value for axis in range(kind.ndim)]
        return View.packed(code, kind, first, shape).value(kind)

    return _Items(kind, read)


def _tuples(values: Sequence[Any]) -> _Items:
    columns = [items_of(column) for column in zip(*values, strict=True)]
    named = type(values[0]) if hasattr(values[0], "_fields") else None
    kinds = [column.kind for column in columns]
    kind = list_of(kinds) if isinstance(values[0], list) else types.BaseTuple.from_types(kinds, named)

    def read(code: Code, place: Any) -> Value:
        return code.tuple_of(kind, (column.read(code, place) for column in columns))

    return _Items(kind, read)


def _lists(values: Sequence[Any]) -> _Items:
    kind = Table([part for value in values for part in value])
    starts = np.cumsum([0, *map(len, values)])

    def read(code: Code, place: Any) -> Value:
        builder = code.builder
        bounds = constant_array(code, starts)
        places = constant_array(code, kind.places)
        start, stop = (bounds.load([index]).value for index in (place, builder.add(place, INT(1))))
        length = INT(len(values[0])) if len({*map(len, values)}) == 1 else builder.sub(stop, start)
        return kind.holding(code, places._replace(data=places.address([start]), shape=[length]).value(_PLACES))

    return _Items(kind, read)


@register_model(Table)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, table: Table) -> None:
        super().__init__(manager, table, [("places", _PLACES)])


@lower_constant(Table)
def _lower_constant(context: Any, builder: Any, table: Table, _value: Any) -> Any:
    code = Code(context, builder)
    return table.holding(code, constant_array(code, table.places).value(_PLACES)).value


@type_callable(len)
def _type_length(_context: Any) -> Any:
    return lambda table: types.intp if isinstance(table, Table) else None


@lower_builtin(len, Table)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return signature.args[0].length(Code(context, builder), arguments[0])


@type_callable(operator.getitem)
def _type_item(_context: Any) -> Any:
    def typer(table: Any, key: Any) -> Any:
        if isinstance(table, Table):
            return table if isinstance(key, types.SliceType) else table.items.kind if is_whole(key) else None
        return None

    return typer


@lower_builtin(operator.getitem, Table, types.Any)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    code = Code(context, builder)
    table = signature.args[0]
    key = Value(signature.args[1], arguments[1])
    if not isinstance(key.kind, types.SliceType):
        return table.item(code, arguments[0], key).value
    return table.holding(code, code.call(operator.getitem, table.view(code, arguments[0]).value(_PLACES), key)).value
