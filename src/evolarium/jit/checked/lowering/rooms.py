"""Buffers, called rooms, for the copies that `aliases` asks for.

A room is a table of bytes with two rows for each array. The copies take turns between them, so that one may be read
from the room's last copy. A word before the table says whose turn it is.
"""

import itertools
from typing import Any

from numba import types
from numba.core import cgutils

from evolarium.jit.checked import arrays
from evolarium.jit.checked.lowering import arena
from evolarium.jit.checked.lowering.clock import each_index
from evolarium.jit.checked.lowering.code import INT, Code, Value, defines, lowered
from evolarium.jit.checked.lowering.views import View, product
from evolarium.jit.diagnosis import Refusal

_ROOM = types.Array(types.uint8, 2, "C")
_WORD = 8  # bytes
_STACK_BYTES = 4096  # past this, a processor uses its arena


@defines(arrays.room)
def room(_typing: Any, length: Any, count: Any) -> Any:
    def write(code: Code, *_: Value) -> Value:
        builder = code.builder
        rows = 2 * count.literal_value
        row_words = -(-length.literal_value // _WORD)
        words = 1 + rows * row_words
        if length.literal_value * count.literal_value > _STACK_BYTES and not code.on_gpu:
            turn = builder.bitcast(arena.allocate(code, INT(words * _WORD)), INT.as_pointer())
        else:
            with builder.goto_entry_block():  # `alloca_once` would fill it with zeros
                turn = builder.alloca(INT, words)
        builder.store(INT(0), turn)
        table = builder.bitcast(builder.gep(turn, [INT(1)]), cgutils.voidptr_t)
        return View.packed(code, _ROOM, table, [INT(rows), INT(row_words * _WORD)]).value(_ROOM)

    known = isinstance(length, types.IntegerLiteral) and isinstance(count, types.IntegerLiteral)
    return lowered(_ROOM, (length, count), write) if known else None


def _turn(code: Code, table: View) -> Any:
    return code.builder.gep(code.builder.bitcast(table.data, INT.as_pointer()), [INT(-1)])


@defines(arrays.copied)
def copied(_typing: Any, value: Any, _room: Any) -> Any:
    def write(code: Code, value: Value, room: Value) -> Value:
        builder = code.builder
        table = View.of(code, room)
        turn = builder.xor(builder.load(_turn(code, table)), INT(1))
        builder.store(turn, _turn(code, table))
        rows = (builder.add(turn, INT(first)) for first in itertools.count(0, 2))

        def of_any(part: Value) -> Value:
            if isinstance(part.kind, types.BaseTuple):
                return code.tuple_of(part.kind, map(of_any, code.unpacked(part)))
            if isinstance(part.kind, types.Optional):
                return _if_present(code, part, of_any)
            return _copy_in(code, part, table, next(rows)) if isinstance(part.kind, types.Array) else part

        return of_any(value)

    if isinstance(value, types.IteratorType):
        raise Refusal("An iterator cannot outlast the assignment of its field.\nMake it in the line of its `for`.")
    return lowered(value, (value, _ROOM), write)


def _if_present(code: Code, optional: Value, change: Any) -> Value:
    present = code.context.make_helper(code.builder, *optional).valid
    inner = optional.kind.type

    def changed() -> Any:
        return code.cast(change(code.cast(optional, inner)), optional.kind).value

    return Value(optional.kind, code.mostly(optional.value, cgutils.as_bool_bit(code.builder, present), changed))


def _copy_in(code: Code, array: Value, table: View, row: Any) -> Value:
    """Copy an array into a row. One that does not fit cannot belong to a field, and so needs no copy."""
    builder = code.builder
    kind = array.kind
    source = View.of(code, array)
    code.fail_if(builder.icmp_signed(">=", row, table.shape[0]))
    data = builder.bitcast(table.address([row]), source.data.type)
    if kind.layout == "F":
        copy = View.packed(code, kind, data, source.shape[::-1]).transposed()
    else:
        copy = View.packed(code, kind, data, source.shape)

    def filled() -> Any:
        with each_index(code, source.shape) as indices:
            builder.store(builder.load(source.address(indices), align=1), copy.address(indices))
        return copy.value(kind).value

    fits = builder.icmp_signed("<=", product(code, [source.itemsize, *source.shape]), table.shape[1])
    return Value(kind, code.mostly(array.value, fits, filled))
