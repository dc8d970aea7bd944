"""`primitives.py` as LLVM instructions, which LLVM maps to the SIMD registers of whatever processor is at hand."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from evolarium.jit import primitives
from evolarium.jit.checked.lowering import CHECKED

types.boolean.bitwidth = 8  # Numba asks this of the elements of an array in a record, and forgets to give it


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.llvm = ir.VectorType(ir.FloatType(), width)
        super().__init__(name=f"Vector{width}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: VectorType) -> Any:
    if kind == vector:
        return value
    index = ir.IntType(32)
    single = builder.insert_element(vector.llvm(None), context.cast(builder, value, kind, types.float32), index(0))
    return builder.shuffle_vector(single, single, ir.VectorType(index, vector.width)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: VectorType) -> Any:
    """Where the vector at `arguments[0][arguments[1]]` lies."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.llvm.as_pointer())


def _gather(context: Any, builder: Any, kind: Any, values: Any, start: Any, vector: VectorType) -> Any:
    """A vector from an array whose elements lie apart, as a genome's do on a GPU."""
    array, gathered = context.make_array(kind)(context, builder, values), vector.llvm(None)
    for index in range(vector.width):
        address = cgutils.get_item_pointer(context, builder, kind, array, [builder.add(start, start.type(index))])
        gathered = builder.insert_element(gathered, builder.load(address), ir.IntType(32)(index))
    return gathered


def _define_operator(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(operation)
    def infer(_context: Any) -> Any:
        return lambda left, right: next((kind for kind in (left, right) if isinstance(kind, VectorType)), None)

    @lower_builtin(operation, VectorType, VectorType)
    @lower_builtin(operation, VectorType, types.Number)
    @lower_builtin(operation, types.Number, VectorType)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (
            _broadcast(context, builder, value, kind, signature.return_type)
            for value, kind in zip(arguments, signature.args, strict=True)
        )
        # "contract" permits a fused multiply-add and no other liberty.
        return getattr(builder, instruction)(left, right, flags=["contract"])


_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic(prefer_literal=True)
def _zeros(_typing: Any, width: Any) -> Any:
    vector = VectorType(width.literal_value)
    return vector(width), lambda *_: vector.llvm(None)


@intrinsic(prefer_literal=True)
def _load(_typing: Any, values: Any, start: Any, width: Any) -> Any:
    vector = VectorType(width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if values.is_contig:
            return builder.load(_address(context, builder, signature, arguments, vector), align=4)
        return _gather(context, builder, values, arguments[0], arguments[1], vector)

    return vector(values, types.intp, width), lower


@intrinsic
def _store(_typing: Any, values: Any, start: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector), align=4)

    return types.void(values, types.intp, vector), lower


@intrinsic
def _clamp(_typing: Any, vector: Any, limit: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value, high = arguments[0], _broadcast(context, builder, arguments[1], limit, vector)
        low = builder.fsub(vector.llvm(None), high)  # NVIDIA's LLVM is older than `fneg`
        for comparison, bound in (("<", high), (">", low)):
            value = builder.select(builder.fcmp_unordered(comparison, value, bound), value, bound)
        return value

    return vector(vector, limit), lower


@intrinsic
def _summed(_typing: Any, vector: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (value,), index = arguments, ir.IntType(32)
        while half := value.type.count // 2:
            halves = (ir.VectorType(index, half)([*range(start, start + half)]) for start in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, places) for places in halves))
        return builder.extract_element(value, index(0))

    return types.float32(vector), lower


@intrinsic
def _fetch_add(_typing: Any, counter: Any, amount: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", data, arguments[1], "monotonic")

    return types.int64(counter, types.int64), lower


NATIVE: dict[Callable[..., Any], Any] = CHECKED | {
    primitives.zeros: _zeros,
    primitives.load: _load,
    primitives.store: _store,
    primitives.clamp: _clamp,
    primitives.summed: _summed,
    primitives.fetch_add: _fetch_add,
}
