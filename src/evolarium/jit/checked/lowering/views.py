"""An array's place in memory as LLVM values, and the other ways of looking at the same elements."""

from typing import Any, NamedTuple, Self

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython import slicing
from numba.extending import lower_cast

from evolarium.jit.checked.lowering.code import INT, REAL, Code, Value, operand_type, wide
from evolarium.jit.diagnosis import Refusal

_BYTE = ir.IntType(8)


def is_whole(kind: Any) -> bool:
    return operand_type(kind) in (types.int64, types.uint64, types.boolean)


def index_types(key: Any) -> list[Any]:
    return [*key] if isinstance(key, types.BaseTuple) else [key]


def indices_in(code: Code, key: Value) -> list[Value]:
    return code.unpacked(key) if isinstance(key.kind, types.BaseTuple) else [key]


def axis_of(kind: Any, ndim: int) -> int | None:
    if kind == types.none:
        return None
    if not isinstance(kind, types.IntegerLiteral) or not -ndim <= kind.literal_value < ndim:
        raise Refusal(f"The axis should be a constant from 0 to {ndim - 1}.")
    return int(kind.literal_value % ndim)


def plain(array: Any, ndim: int | None = None, layout: str | None = None) -> Any:
    """The type of a view of the array. Unlike the type of a record's field, it holds no shape."""
    ndim = array.ndim if ndim is None else ndim
    return types.Array(array.dtype, ndim, layout or array.layout, not array.mutable, aligned=array.aligned)


@lower_cast(types.NestedArray, types.Array)
def _field_as_any_array(_context: Any, _builder: Any, _field: Any, _array: Any, value: Any) -> Any:
    """For a variable that is sometimes a field and sometimes a row, on which Numba's own cast fails an assertion."""
    return value


def position(code: Code, index: Value, length: Any, leading: bool = False) -> Any:
    """The index counted from 0, with a check of its bounds.

    One comparison passes the usual case. But a `leading` index seldom changes within a loop, so it gets no branch for
    the negative case, and LLVM lifts its whole check out of the loop.
    """
    builder = code.builder
    signed = operand_type(index.kind) != types.uint64
    given = code.cast(index, types.int64 if signed else types.uint64).value

    def from_either_end() -> Any:
        place = builder.select(code.negative(given), builder.add(given, length), given) if signed else given
        code.fail_if(builder.icmp_unsigned(">=", place, length))
        return place

    if leading:
        return from_either_end()
    return code.mostly(given, builder.icmp_unsigned(">=", given, length), from_either_end)


def sliced(code: Code, key: Value, length: Any) -> tuple[Any, Any, Any]:
    """The first index, the step and the count of a slice."""
    parts = code.context.make_helper(code.builder, *key)
    code.fail_if(cgutils.is_null(code.builder, parts.step))
    slicing.fix_slice(code.builder, parts, length)
    return parts.start, parts.step, slicing.get_slice_length(code.builder, parts)


def product(code: Code, lengths: list[Any]) -> Any:
    result = INT(1)
    for length in lengths:
        result = code.builder.mul(result, length)
    return result


class View(NamedTuple):
    code: Code
    kind: Any
    data: Any
    shape: list[Any]
    strides: list[Any]

    @classmethod
    def of(cls, code: Code, array: Value) -> Self:
        parts = code.context.make_array(array.kind)(code.context, code.builder, array.value)
        shape, strides = (cgutils.unpack_tuple(code.builder, part) for part in (parts.shape, parts.strides))
        if array.kind.layout == "C":  # so that LLVM knows the last stride
            return cls.packed(code, array.kind, parts.data, shape)
        return cls(code, array.kind, parts.data, shape, strides)

    @classmethod
    def packed(cls, code: Code, kind: Any, data: Any, shape: list[Any]) -> Self:
        size = INT(code.context.get_abi_sizeof(code.context.get_data_type(kind.dtype)))
        return cls(code, kind, data, shape, [product(code, [size, *shape[axis + 1 :]]) for axis in range(len(shape))])

    @property
    def itemsize(self) -> Any:
        return INT(self.code.context.get_abi_sizeof(self.code.context.get_data_type(self.kind.dtype)))

    def value(self, kind: Any) -> Value:
        context = self.code.context
        builder = self.code.builder
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array, data=self.data, shape=self.shape, strides=self.strides, itemsize=self.itemsize, meminfo=None
        )
        return Value(kind, array._getvalue())

    def address(self, indices: list[Any]) -> Any:
        builder = self.code.builder
        pointer = self.code.builder.bitcast(self.data, _BYTE.as_pointer())
        for index, stride in zip(indices, self.strides, strict=False):
            pointer = builder.gep(pointer, [builder.mul(index, stride)])
        return builder.bitcast(pointer, self.code.context.get_data_type(self.kind.dtype).as_pointer())

    def load(self, indices: list[Any]) -> Value:
        code = self.code
        kind = self.kind.dtype
        return Value(kind, code.context.unpack_value(code.builder, kind, self.address(indices), self._alignment))

    def store(self, indices: list[Any], value: Value) -> None:
        code = self.code
        kind = self.kind.dtype
        code.context.pack_value(code.builder, kind, fitted(code, value, kind), self.address(indices), self._alignment)

    @property
    def _alignment(self) -> int | None:
        return None if self.kind.aligned else 1

    def checked(self, indices: list[Value]) -> list[Any]:
        return [
            position(self.code, index, self.shape[axis], axis < len(self.shape) - 1)
            for axis, index in enumerate(indices)
        ]

    def part(self, indices: list[Any]) -> Self:
        rest = slice(len(indices), None)
        return self._replace(data=self.address(indices), shape=self.shape[rest], strides=self.strides[rest])

    def transposed(self) -> Self:
        return self._replace(shape=self.shape[::-1], strides=self.strides[::-1])

    def flipped(self, axis: int) -> Self:
        builder = self.code.builder
        last = [INT(0)] * len(self.shape)
        strides = [*self.strides]
        last[axis] = builder.sub(self.shape[axis], INT(1))
        strides[axis] = builder.neg(strides[axis])
        return self._replace(data=self.address(last), strides=strides)

    def unless(self, condition: Any, other: Self) -> Self:
        def chosen(ours: list[Any], theirs: list[Any]) -> list[Any]:
            return [self.code.builder.select(condition, *pair) for pair in zip(theirs, ours, strict=True)]

        data = self.code.builder.select(condition, other.data, self.data)
        shape = chosen(self.shape, other.shape)
        return self._replace(data=data, shape=shape, strides=chosen(self.strides, other.strides))

    def overlaps(self, other: Self) -> Any:
        """Whether the stretches of memory in which the two lie have any byte in common."""
        builder = self.code.builder
        low, high = self._extent()
        other_low, other_high = other._extent()
        return builder.and_(builder.icmp_signed("<", low, other_high), builder.icmp_signed("<", other_low, high))

    def _extent(self) -> tuple[Any, Any]:
        builder = self.code.builder
        low = self.code.builder.ptrtoint(self.data, INT)
        high = builder.add(low, self.itemsize)
        for length, stride in zip(self.shape, self.strides, strict=True):
            reach = builder.mul(builder.sub(length, INT(1)), stride)
            back = builder.select(self.code.negative(reach), reach, INT(0))
            low, high = builder.add(low, back), builder.add(high, builder.sub(reach, back))
        return low, high

    def coincides(self, other: Self) -> Any:
        ours, theirs = ([self.code.builder.ptrtoint(v.data, INT), *v.shape, *v.strides] for v in (self, other))
        return self.code.all_equal(ours, theirs)


def fitted(code: Code, value: Value, kind: Any) -> Any:
    """The value as a field or an element of this type holds it. Only floats may be rounded."""
    whole = isinstance(kind, types.Integer | types.Boolean) and operand_type(value.kind) in REAL
    return (code.exactly(value, kind) if whole else code.cast(code.cast(value, wide(value.kind)), kind)).value
