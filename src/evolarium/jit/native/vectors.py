"""Vectors of float32 in SIMD registers."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from evolarium.jit import primitives
from evolarium.jit.checked.lowering.code import from_memory

_INDEX = ir.IntType(32)


class VectorType(types.Type):
    """It is padded to a power of 2, or LLVM would take it apart at every branch. Unused registers cost nothing."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.stored = ir.VectorType(ir.FloatType(), width)
        self.llvm = ir.VectorType(ir.FloatType(), 1 << (width - 1).bit_length())
        super().__init__(name=f"Vector{width}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


def _vector_among(*kinds: Any) -> VectorType | None:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _picked(builder: Any, value: Any, places: Any) -> Any:
    """Any place past the end gives 0."""
    places = [min(place, value.type.count) for place in places]
    return builder.shuffle_vector(value, value.type(None), ir.VectorType(_INDEX, len(places))(places))


def _as_vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Each number among the arguments is repeated to the width of the result."""
    vector = signature.return_type

    def repeated(value: Any, kind: Any) -> Any:
        single = builder.insert_element(vector.llvm(None), context.cast(builder, value, kind, types.float32), _INDEX(0))
        return _picked(builder, single, [0] * vector.llvm.count)

    pairs = zip(arguments, signature.args, strict=True)
    return [value if kind == vector else repeated(value, kind) for value, kind in pairs]


def _on_arm(builder: Any) -> bool:
    return builder.module.triple.startswith(("aarch64", "arm64"))


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    declared = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.v{kind.count}f32"), values
    )


def _define_operator(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(operation)(lambda _context: lambda left, right: _vector_among(left, right))

    @lower_builtin(operation, VectorType, VectorType)
    @lower_builtin(operation, VectorType, types.Number)
    @lower_builtin(operation, types.Number, VectorType)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*_as_vectors(context, builder, signature, arguments))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, kind: Any, arguments: Any, vector: VectorType) -> Any:
    """Where the vector at `arguments[0][arguments[1]]` lies."""
    data = context.make_array(kind)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.stored.as_pointer())


def _gather(context: Any, builder: Any, kind: Any, values: Any, start: Any, vector: VectorType) -> Any:
    """A vector from an array whose elements lie apart, as a genome's do on a GPU."""
    array = context.make_array(kind)(context, builder, values)
    gathered = vector.llvm(None)
    for index in range(vector.width):
        address = cgutils.get_item_pointer(context, builder, kind, array, [builder.add(start, start.type(index))])
        gathered = builder.insert_element(gathered, builder.load(address), _INDEX(index))
    return gathered


@intrinsic(prefer_literal=True)
def _zeros(_typing: Any, width: Any) -> Any:
    vector = VectorType(width.literal_value)
    return vector(width), lambda *_: vector.llvm(None)


@intrinsic(prefer_literal=True)
def _load(_typing: Any, values: Any, start: Any, width: Any) -> Any:
    vector = VectorType(width.literal_value)

    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if values.is_contig:
            stored = builder.load(_address(context, builder, values, arguments, vector), align=4)
            return _picked(builder, stored, range(vector.llvm.count))
        return _gather(context, builder, values, arguments[0], arguments[1], vector)

    return vector(values, types.intp, width), lower


@intrinsic
def _store(_typing: Any, values: Any, start: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        stored = _picked(builder, arguments[2], range(vector.width))
        builder.store(stored, _address(context, builder, values, arguments, vector), align=4)

    return types.void(values, types.intp, vector), lower


@intrinsic
def _interleave(_typing: Any, values: Any, start: Any, vectors: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        parts = cgutils.unpack_tuple(builder, arguments[2])
        whole = VectorType(len(vectors) * vectors.dtype.width)
        mixed = whole.stored(None)
        for place in range(whole.width):
            element = builder.extract_element(parts[place % len(parts)], _INDEX(place // len(parts)))
            mixed = builder.insert_element(mixed, element, _INDEX(place))
        builder.store(mixed, _address(context, builder, values, arguments, whole), align=4)

    return types.void(values, types.intp, vectors), lower


@intrinsic(prefer_literal=True)
def _padded(_typing: Any, vector: Any, width: Any) -> Any:
    wider = VectorType(width.literal_value)
    return wider(vector, width), lambda _, builder, __, values: _picked(builder, values[0], range(wider.llvm.count))


@intrinsic
def _multiply_add(_typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", *_as_vectors(context, builder, signature, arguments))

    vector = _vector_among(left, right, addend)
    return vector and (vector(left, right, addend), lower)


def _clamped(builder: Any, value: Any, high: Any) -> Any:
    """NaN stays NaN. Arm has an instruction for each of these minima, and x86 for each comparison and choice."""
    low = builder.fsub(value.type(None), high)  # NVIDIA's LLVM is older than `fneg`
    if _on_arm(builder):
        return _call(builder, "maximum", _call(builder, "minimum", value, high), low)
    for comparison, bound in (("<", high), (">", low)):
        value = builder.select(builder.fcmp_unordered(comparison, value, bound), value, bound)
    return value


@intrinsic
def _clamp(_typing: Any, vector: Any, limit: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _clamped(builder, *_as_vectors(context, builder, signature, arguments))

    return vector(vector, limit), lower


@intrinsic
def _greater(_typing: Any, one: Any, other: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = _as_vectors(context, builder, signature, arguments)
        if _on_arm(builder):
            return _call(builder, "maximum", *pair)
        return builder.select(builder.fcmp_ordered(">", *pair), *pair)

    return one(one, other), lower


@intrinsic
def _root(_typing: Any, vector: Any) -> Any:
    return vector(vector), lambda _, builder, __, arguments: _call(builder, "sqrt", *arguments)


@intrinsic
def _unless_negative(_typing: Any, test: Any, vector: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zero = vector.llvm(None)
        return builder.select(builder.fcmp_ordered(">=", arguments[0], zero), arguments[1], zero)

    return vector(vector, vector), lower


@intrinsic
def _tanh(_typing: Any, vector: Any) -> Any:
    def constant(value: float) -> Any:
        return vector.llvm([float(np.float32(value))] * vector.llvm.count)

    def polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
        first, *addends = map(constant, coefficients)
        if _on_arm(builder):  # its multiply-add overwrites the addend, which is cheaper to load again than to copy
            table = from_memory(builder, ir.Constant.literal_array(addends))
            places = (cgutils.gep_inbounds(builder, table, 0, index) for index in range(len(addends)))
            addends = [builder.load(place, align=4) for place in places]
        return functools.reduce(lambda total, addend: _call(builder, "fmuladd", total, x, addend), addends, first)

    def lower(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        x = _clamped(builder, arguments[0], constant(primitives.TANH_REACH))
        square = builder.fmul(x, x)
        above, below = (polynomial(builder, square, terms) for terms in (primitives.TANH_ABOVE, primitives.TANH_BELOW))
        return builder.fdiv(builder.fmul(x, above), below)

    return vector(vector), lower


@intrinsic(prefer_literal=True)
def _repeated(_typing: Any, vector: Any, times: Any) -> Any:
    result = VectorType(vector.width * times.literal_value)
    places = [place // times.literal_value for place in range(result.llvm.count)]
    return result(vector, times), lambda _, builder, __, values: _picked(builder, values[0], places)


@intrinsic(prefer_literal=True)
def _folded(_typing: Any, vector: Any, width: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        size = vector.width
        while size > width.literal_value:
            size //= 2
            count = VectorType(size).llvm.count
            value = builder.fadd(*(_picked(builder, value, range(start, start + count)) for start in (0, size)))
        return value

    return VectorType(width.literal_value)(vector, width), lower


@intrinsic
def _nonzero_bits(_typing: Any, vector: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], vector.llvm(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.width)), ir.IntType(64))

    return types.int64(vector), lower


@intrinsic
def _lowest_bit(_typing: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, arguments: builder.cttz(arguments[0], cgutils.true_bit)


VECTORS: dict[Callable[..., Any], Any] = {
    primitives.zeros: _zeros,
    primitives.load: _load,
    primitives.store: _store,
    primitives.padded: _padded,
    primitives.multiply_add: _multiply_add,
    primitives.clamp: _clamp,
    primitives.greater: _greater,
    primitives.root: _root,
    primitives.unless_negative: _unless_negative,
    primitives.interleave: _interleave,
    primitives.repeated: _repeated,
    primitives.folded: _folded,
    primitives.tanh: _tanh,
    primitives.nonzero_bits: _nonzero_bits,
    primitives.lowest_bit: _lowest_bit,
}
