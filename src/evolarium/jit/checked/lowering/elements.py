"""Lazy whole-array expressions: each element is worked out by the loop that stores or reduces it."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from evolarium.jit.checked.lowering.clock import each_index
from evolarium.jit.checked.lowering.code import INT, Code, Value, integer, lowered, wide
from evolarium.jit.checked.lowering.tables import Table
from evolarium.jit.checked.lowering.views import View, plain, product
from evolarium.jit.diagnosis import Refusal

# A store that overlaps what it reads goes through a buffer, of at most so many elements.
_ON_THE_STACK = 512  # past this, a processor uses its heap
_ON_A_GPU = 1024  # past this it is an error, unless the size was known when compiling


class Elements(NamedTuple):
    shape: list[Any]
    at: Callable[[list[Any]], Value]
    reads: tuple[tuple[View, bool], ...] = ()
    """The arrays that `at` reads, each with whether it does so only at the indices that it was given."""

    def rearranged(self, shape: list[Any], at: Callable[[list[Any]], Value]) -> "Elements":
        return Elements(shape, at, tuple((view, False) for view, _ in self.reads))


class Form(NamedTuple):
    ndim: int
    dtype: Any


Build = Callable[..., Elements]
"""Gets a `Code` and the expression's arguments, and says how to work out each element."""


class Pending(types.Type):
    """The type of a lazy expression. At run time it holds only the expression's arguments."""

    def __init__(self, function: Any, kinds: tuple[Any, ...], form: Form, build: Build) -> None:
        self.function = function
        self.kinds = kinds
        self.form = form
        self.build = build
        super().__init__(f"array({form.dtype}, {form.ndim}d)")

    @property
    def key(self) -> Any:
        return self.function, self.kinds

    def unify(self, typing: Any, other: Any) -> Any:
        """Numba types a line again when a loop widens one of its variables, and then the wider type counts."""
        if not isinstance(other, Pending) or other.function is not self.function:
            return None
        common = tuple(map(typing.unify_pairs, self.kinds, other.kinds))
        return next((kind for kind in (self, other) if kind.kinds == common), None)


@register_model(Pending)
class _PendingModel(models.StructModel):
    def __init__(self, manager: Any, pending: Pending) -> None:
        super().__init__(manager, pending, [(f"part{place}", kind) for place, kind in enumerate(pending.kinds)])


def pending(function: Any, kinds: tuple[Any, ...], form: Form, build: Build) -> Any:
    """What a `Definition` returns for a lazy expression. A single number is worked out at once."""
    if not form.ndim:
        return lowered(form.dtype, kinds, lambda code, *values: build(code, *values).at([]))
    kind = Pending(function, kinds, form, build)

    def write(code: Code, *values: Value) -> Value:
        return Value(kind, cgutils.make_anonymous_struct(code.builder, [value.value for value in values]))

    return lowered(kind, kinds, write)


def is_array(kind: Any) -> bool:
    return isinstance(kind, types.Array | Pending)


def form_of(typing: Any, kind: Any) -> Form:
    if isinstance(kind, Pending):
        return kind.form
    if isinstance(kind, types.Array):
        return Form(kind.ndim, wide(kind.dtype))
    if isinstance(kind, types.RangeType):
        return Form(1, types.int64)
    if isinstance(kind, Table):
        inner = form_of(typing, kind.items.kind)
        return Form(inner.ndim + 1, wide(inner.dtype))
    if isinstance(kind, types.BaseTuple):
        shape, leaves = _laid_out(kind)
        if not leaves or not all(isinstance(wide(leaf), types.Number | types.Boolean) for leaf in leaves):
            raise Refusal.no_room()
        return Form(len(shape), typing.unify_types(*map(wide, leaves)))
    return Form(0, kind)


def _laid_out(kind: Any) -> tuple[list[int], list[Any]]:
    """The shape of nested tuples and the types in them; no types if they are ragged."""
    if not isinstance(kind, types.BaseTuple):
        return [], [kind]
    parts = [*map(_laid_out, kind)]
    if not parts or any(shape != parts[0][0] or not leaves for shape, leaves in parts):
        return [], []
    return [len(parts), *parts[0][0]], [leaf for _, leaves in parts for leaf in leaves]


def elements(code: Code, value: Value) -> Elements:
    builder = code.builder
    kind = value.kind
    if isinstance(kind, Pending):
        return kind.build(code, *map(Value, kind.kinds, cgutils.unpack_tuple(builder, value.value, len(kind.kinds))))
    if isinstance(kind, types.Array):
        view = View.of(code, value)
        return Elements(view.shape, lambda indices: code.widened(view.load(indices)), ((view, True),))
    if isinstance(kind, types.RangeType):
        start, _, step = (code.cast(Value(kind.dtype, part), types.int64).value for part in code.parts(value, 3))
        length = code.cast(code.call(len, value), types.int64).value
        return Elements([length], lambda at: integer(builder.add(start, builder.mul(step, at[0]))))
    if isinstance(kind, Table):
        return _of_table(code, value)
    if isinstance(kind, types.BaseTuple):
        return _of_tuple(code, value)
    return Elements([], lambda _: value)


def _of_table(code: Code, table: Value) -> Elements:
    def row(index: Any) -> Elements:
        return elements(code, code.widened(table.kind.item(code, table.value, integer(index))))

    def at(indices: list[Any]) -> Value:
        found = row(indices[0])
        code.fail_if(code.builder.not_(code.all_equal(found.shape, inner)))
        return found.at(indices[1:])

    inner = row(INT(0)).shape if form_of(code.context.typing_context, table.kind).ndim > 1 else []
    return Elements([code.call(len, table).value, *inner], at)


def _of_tuple(code: Code, values: Value) -> Elements:
    def leaves(value: Value) -> list[Value]:
        nested = isinstance(value.kind, types.BaseTuple)
        return [leaf for part in code.unpacked(value) for leaf in leaves(part)] if nested else [value]

    dtype = form_of(code.context.typing_context, values.kind).dtype
    numbers = leaves(values)
    kind = types.Array(dtype, 1, "C")
    data = cgutils.alloca_once(code.builder, code.context.get_data_type(dtype), len(numbers))
    for place, number in enumerate(numbers):
        View.packed(code, kind, data, [INT(len(numbers))]).store([INT(place)], number)
    view = View.packed(code, kind, data, [*map(INT, _laid_out(values.kind)[0])])
    return Elements(view.shape, view.load)


def spread(code: Code, values: Elements, shape: list[Any]) -> Elements:
    """Broadcast to a shape."""
    builder = code.builder
    extra = len(shape) - len(values.shape)
    singles = [builder.icmp_signed("==", length, INT(1)) for length in values.shape]
    for single, length, wanted in zip(singles, values.shape, shape[extra:], strict=True):
        code.fail_if(builder.not_(builder.or_(single, builder.icmp_signed("==", length, wanted))))

    def at(indices: list[Any]) -> Value:
        return values.at(
            [builder.select(one, INT(0), index) for one, index in zip(singles, indices[extra:], strict=True)]
        )

    return Elements(shape, at, values.reads)


def mapped(code: Code, function: Callable[..., Any], *operands: Elements) -> Elements:
    builder = code.builder
    shape = [INT(1)] * max(len(operand.shape) for operand in operands)
    for operand in operands:
        for axis, length in enumerate(operand.shape, len(shape) - len(operand.shape)):
            shape[axis] = builder.select(builder.icmp_signed("==", length, INT(1)), shape[axis], length)
    parts = [spread(code, operand, shape) for operand in operands]
    reads = tuple(read for part in parts for read in part.reads)
    return Elements(shape, lambda indices: function(*(part.at(indices) for part in parts)), reads)


def raveled(code: Code, values: Elements) -> Elements:
    def at(indices: list[Any]) -> Value:
        rest = indices[0]
        places: list[Any] = []
        for length in values.shape[:0:-1]:
            places.insert(0, code.builder.urem(rest, length))
            rest = code.builder.udiv(rest, length)
        return values.at([rest, *places])

    return values.rearranged([product(code, values.shape)], at)


Reduce = Callable[[Code, Elements, Any], Value]
"""A reduction: it gets the elements and their type, and gives one number."""


def reduced(code: Code, reduce: Reduce, values: Elements, dtype: Any, axis: int | None = None) -> Elements:
    if axis is None:
        return values.rearranged([], lambda _: reduce(code, values, dtype))

    def at(indices: list[Any]) -> Value:
        line = Elements([values.shape[axis]], lambda index: values.at(indices[:axis] + index + indices[axis:]))
        return reduce(code, line, dtype)

    return values.rearranged(values.shape[:axis] + values.shape[axis + 1 :], at)


def folded(code: Code, values: Elements, start: list[Value], step: Callable[..., list[Value]]) -> list[Value]:
    """`step` gets an element and the results so far, and gives the next ones."""
    builder = code.builder
    slots = [cgutils.alloca_once_value(code.builder, value.value) for value in start]

    def so_far() -> list[Value]:
        return [Value(value.kind, builder.load(slot)) for value, slot in zip(start, slots, strict=True)]

    with each_index(code, values.shape) as indices:
        for value, slot in zip(step(values.at(indices), *so_far()), slots, strict=True):
            builder.store(value.value, slot)
    return so_far()


def total(code: Code, values: Elements, dtype: Any) -> Value:
    kind = types.int64 if dtype in (types.boolean, types.uint64) else dtype
    # Bools cannot add up to an overflow, and with no check LLVM adds many at a time.
    wraps = dtype == types.boolean

    def step(element: Value, so_far: Value) -> list[Value]:
        return [code.binary(operator.add, so_far, element, wraps)]

    return folded(code, values, [code.cast(integer(0), kind)], step)[0]


def count(code: Code, values: Elements, _dtype: Any) -> Value:
    return total(code, values._replace(at=lambda at: code.cast(values.at(at), types.boolean)), types.boolean)


def some(code: Code, values: Elements, dtype: Any) -> Value:
    return code.cast(count(code, values, dtype), types.boolean)


def best(code: Code, values: Elements, better: Any, nan_wins: bool) -> list[Value]:
    """The first least or greatest element, and its place."""
    builder = code.builder
    code.fail_if(builder.icmp_signed("==", product(code, values.shape), INT(0)))

    def step(element: Value, leader: Value, place: Value, seen: Value) -> list[Value]:
        wins = code.call(better, element, leader).value
        if nan_wins and element.kind == types.float64:
            wins = builder.or_(wins, builder.fcmp_unordered("uno", element.value, element.value))
            wins = builder.and_(wins, builder.fcmp_ordered("ord", leader.value, leader.value))
        following = integer(builder.add(seen.value, INT(1)))
        return [code.choice(wins, element, leader), code.choice(wins, seen, place), following]

    zero = integer(0)
    return folded(code, values, [values.at([INT(0)] * len(values.shape)), zero, zero], step)[:2]


def copy_into(code: Code, target: View, values: Elements, room: int | None = None) -> None:
    """Store as if all the values were worked out first. `room` is the most that the target holds, if known."""
    builder = code.builder
    values = spread(code, values, target.shape)

    def copy(into: View, at: Callable[[list[Any]], Value]) -> None:
        with each_index(code, target.shape) as indices:
            into.store(indices, at(indices))

    clashes = []
    for view, in_step in values.reads:
        if view.kind.dtype == target.kind.dtype:
            harmless = target.coincides(view) if in_step and len(view.shape) == len(target.shape) else cgutils.false_bit
            clashes.append(builder.and_(target.overlaps(view), builder.not_(harmless)))
    if not clashes:
        return copy(target, values.at)
    with builder.if_else(functools.reduce(builder.or_, clashes)) as (clashing, apart):
        with apart:
            copy(target, values.at)
        with clashing:
            aside = set_aside(code, target, room)
            copy(aside, values.at)
            copy(target, aside.load)
            give_back(code, aside, room)
    return None


def _room(code: Code, view: View, room: int | None) -> tuple[int, Any]:
    """How many elements the stack is given, and whether the view has more."""
    room = (room or _ON_A_GPU) if code.on_gpu else min(room or _ON_THE_STACK, _ON_THE_STACK)
    return room, code.builder.icmp_signed(">", product(code, view.shape), INT(room))


def set_aside(code: Code, target: View, room: int | None = None) -> View:
    """Memory for a copy of the target, until `give_back`."""
    builder = code.builder
    room, large = _room(code, target, room)
    with builder.goto_entry_block():  # `alloca_once` would fill it with zeros
        stack = builder.alloca(code.context.get_data_type(target.kind.dtype), room)
    aside = View.packed(code, plain(target.kind, layout="C"), stack, target.shape)
    if code.on_gpu:
        code.fail_if(large)
        return aside
    slot = cgutils.alloca_once_value(builder, stack)
    with builder.if_then(large, likely=False):
        heap = code.external("PyMem_RawMalloc", cgutils.voidptr_t, product(code, [target.itemsize, *target.shape]))
        code.fail_if(cgutils.is_null(builder, heap))
        builder.store(builder.bitcast(heap, stack.type), slot)
    return aside._replace(data=builder.load(slot))


def give_back(code: Code, aside: View, room: int | None = None) -> None:
    if not code.on_gpu:
        with code.builder.if_then(_room(code, aside, room)[1], likely=False):
            code.external("PyMem_RawFree", ir.VoidType(), code.builder.bitcast(aside.data, cgutils.voidptr_t))
