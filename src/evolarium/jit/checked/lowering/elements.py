"""Lazy whole-array expressions: each element is worked out by the loop that stores or reduces it."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from evolarium.jit.checked.lowering import arena
from evolarium.jit.checked.lowering.clock import each_index
from evolarium.jit.checked.lowering.code import INT, Code, Value, integer, lowered, typed, wide
from evolarium.jit.checked.lowering.growing import NOTHING, Growing, items_in
from evolarium.jit.checked.lowering.lists import is_list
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

    def __init__(self, function: Any, kinds: tuple[Any, ...], form: Form, build: Build, kept: Any) -> None:
        self.function = function
        self.kinds = kinds
        self.form = form
        self.build = build
        self.kept = kept
        """The type of the array that it becomes if a variable keeps it."""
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


def pending(function: Any, kinds: tuple[Any, ...], form: Form, build: Build, stored: Any = None) -> Any:
    """What a `Definition` returns for a lazy expression. A single number is worked out at once.

    `stored` is the type of the elements in NumPy's result, if that may be narrower than 64 bits.
    """
    if not form.ndim:
        return lowered(form.dtype, kinds, lambda code, *values: build(code, *values).at([]))
    kind = Pending(function, kinds, form, build, types.Array(stored or form.dtype, form.ndim, "C"))

    def write(code: Code, *values: Value) -> Value:
        return Value(kind, cgutils.make_anonymous_struct(code.builder, [value.value for value in values]))

    return lowered(kind, kinds, write)


def is_array(kind: Any) -> bool:
    return isinstance(kind, types.Array | Pending)


def is_any_list(kind: Any) -> bool:
    return isinstance(kind, Table | Growing) or is_list(kind)


def stored_type(kind: Any) -> Any:
    """The type of an array's elements in memory, or None for anything else."""
    return kept_type(kind).dtype if is_array(kind) else None


def kept_type(kind: Any) -> Any:
    return kind.kept if isinstance(kind, Pending) else kind


def keep(code: Code, value: Value, kind: Any = None) -> Value:
    """The value, or a new array if it is lazy or if it should be of another `kind`."""
    if (kind := kind or kept_type(value.kind)) == value.kind:
        return value
    return _copied(code, elements(code, value), kind).value(kind)


def settled(code: Code, value: Value) -> Elements:
    """Its elements as they are now, whatever is stored later."""
    ndim, dtype = form_of(code.context.typing_context, value.kind)
    if not ndim:
        return elements(code, value)
    copy = _copied(code, elements(code, value), types.Array(dtype, ndim, "C"))
    return Elements(copy.shape, copy.load)


def _copied(code: Code, values: Elements, kind: Any) -> View:
    copy = arena.new_view(code, kind, values.shape)
    with each_index(code, values.shape) as indices:
        copy.store(indices, values.at(indices))
    return copy


def keeping(found: Any) -> Any:
    """What a `Definition` returned, but giving a new array in place of a lazy one."""
    if not found or not isinstance(result := found[0].return_type, Pending):
        return found
    return lowered(result.kept, found[0].args, lambda code, *values: keep(code, code.apply(found, *values)))


def array_type(typing: Any, kind: Any) -> Any:
    """The same type, with an array for each lazy expression and each list of numbers in it."""
    if isinstance(kind, types.BaseTuple) and not (is_list(kind) and _holds_numbers(kind)):
        parts = [array_type(typing, part) for part in kind]
        return kind if parts == [*kind] else types.BaseTuple.from_types(parts)
    if is_any_list(kind) and isinstance((form := form_of(typing, kind)).dtype, types.Number | types.Boolean):
        return types.Array(form.dtype, form.ndim, "C")
    return kept_type(kind)


def as_arrays(code: Code, value: Value, kind: Any) -> Value:
    if isinstance(kind, types.BaseTuple):
        return code.tuple_of(kind, map(functools.partial(as_arrays, code), code.unpacked(value), kind))
    return keep(code, value, kind)


def on_arrays(typing: Any, definition: Callable[..., Any], *kinds: Any) -> Any:
    """Applies a `Definition` that knows neither lazy expressions nor lists, by making arrays of those."""

    def write(code: Code, *values: Value) -> Value:
        return code.apply(found, *map(functools.partial(as_arrays, code), values, wanted))

    wanted = [array_type(typing, kind) for kind in kinds]
    found = definition(typing, *wanted)
    return found and lowered(found[0].return_type, kinds, write)


def by_numba(typing: Any, function: Any, *kinds: Any) -> Any:
    """Leaves a function to Numba, where our own loops do not cover it."""

    def definition(typing: Any, *kinds: Any) -> Any:
        return lowered(typed(typing, function, *kinds), kinds, lambda code, *values: code.call(function, *values))

    return on_arrays(typing, definition, *kinds)


def form_of(typing: Any, kind: Any) -> Form:
    if isinstance(kind, Pending):
        return kind.form
    if _may_be_missing(kind):
        return form_of(typing, kind.type)
    if isinstance(kind, types.Array):
        return Form(kind.ndim, wide(kind.dtype))
    if isinstance(kind, types.RangeType):
        return Form(1, types.int64)
    if not isinstance(kind, Table | Growing | types.BaseTuple):
        return Form(0, kind)
    rows = [form_of(typing, part) for part in items_in(kind) if part != NOTHING] or [Form(0, types.float64)]
    dtype = typing.unify_types(*(wide(row.dtype) for row in rows))
    if len({row.ndim for row in rows}) > 1 or dtype is None:
        raise Refusal("These items are not all alike, so they do not make an array.\nTake them one at a time.")
    return Form(rows[0].ndim + 1, dtype)


def _may_be_missing(kind: Any) -> bool:
    """Whether it is an array or a list in a variable that may hold None."""
    return isinstance(kind, types.Optional) and isinstance(kind.type, types.Array | Growing)


def _holds_numbers(kind: Any) -> bool:
    leaves = _laid_out(kind)[1]
    return bool(leaves) and all(isinstance(wide(leaf), types.Number | types.Boolean) for leaf in leaves)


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
    if _may_be_missing(kind):
        return elements(code, code.cast(value, kind.type))
    if isinstance(kind, types.Array):
        view = View.of(code, value)
        return Elements(view.shape, lambda indices: code.widened(view.load(indices)), ((view, True),))
    if isinstance(kind, types.RangeType):
        start, _, step = (code.cast(Value(kind.dtype, part), types.int64).value for part in code.parts(value, 3))
        length = code.cast(code.call(len, value), types.int64).value
        return Elements([length], lambda at: integer(builder.add(start, builder.mul(step, at[0]))))
    if isinstance(kind, Table | Growing):
        return _of_list(code, value)
    if isinstance(kind, types.BaseTuple):
        return _of_tuple(code, value) if _holds_numbers(kind) else _stacked(code, value)
    return Elements([], lambda _: value)


def _of_list(code: Code, items: Value) -> Elements:
    def row(index: Any) -> Elements:
        return elements(code, code.widened(items.kind.item(code, items.value, integer(index))))

    def at(indices: list[Any]) -> Value:
        found = row(indices[0])
        code.fail_if(code.builder.not_(code.all_equal(found.shape, inner)))
        return found.at(indices[1:])

    ndim, dtype = form_of(code.context.typing_context, items.kind)
    length = code.call(len, items).value
    if items_in(items.kind) == [NOTHING]:
        return Elements([length], lambda _: code.cast(integer(0), dtype))
    has_rows = cgutils.is_not_null(code.builder, length)
    inner = [code.mostly(INT(0), has_rows, lambda axis=axis: row(INT(0)).shape[axis]) for axis in range(ndim - 1)]
    if ndim == 1 or isinstance(items.kind, Table):
        return Elements([length, *inner], at)
    copy = _copied(code, Elements([length, *inner], at), types.Array(dtype, ndim, "C"))  # its rows may soon change
    return Elements(copy.shape, copy.load)


def _stacked(code: Code, rows: Value) -> Elements:
    parts = [elements(code, code.widened(row)) for row in code.unpacked(rows)]
    layers = [part.rearranged([INT(1), *part.shape], lambda at, part=part: part.at(at[1:])) for part in parts]
    return joined(code, layers, form_of(code.context.typing_context, rows.kind).dtype)


def joined(code: Code, parts: list[Elements], dtype: Any) -> Elements:
    """One after another along the first axis."""
    builder = code.builder
    starts = [*itertools.accumulate((part.shape[0] for part in parts), builder.add, initial=INT(0))]
    inner = parts[0].shape[1:] if parts else []
    for part in parts[1:] if inner else ():
        code.fail_if(builder.not_(code.all_equal(part.shape[1:], inner)))

    def at(indices: list[Any]) -> Value:
        result = cgutils.alloca_once(builder, code.context.get_value_type(dtype))
        for part, start in zip(parts, starts, strict=False):
            index = builder.sub(indices[0], start)
            with builder.if_then(builder.icmp_unsigned("<", index, part.shape[0])):
                builder.store(code.cast(part.at([index, *indices[1:]]), dtype).value, result)
        return Value(dtype, builder.load(result))

    return Elements([starts[-1], *inner], at, tuple((view, False) for part in parts for view, _ in part.reads))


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
    shape = [INT(1)] * max((len(operand.shape) for operand in operands), default=0)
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
