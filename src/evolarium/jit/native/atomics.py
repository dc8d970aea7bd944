"""`atomics.py` as LLVM instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evolarium.jit import atomics


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _changing(operation: str) -> Any:
    def change(_typing: Any, counters: Any, _index: Any, _value: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            order = "monotonic" if builder.module.triple.startswith("nvptx") else "seq_cst"
            return builder.atomic_rmw(operation, _address(context, builder, signature, arguments), arguments[2], order)

        return types.int64(counters, types.intp, types.int64), lower

    return intrinsic(change)


@intrinsic
def _peek(_typing: Any, counters: Any, _index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "seq_cst", 8)

    return types.int64(counters, types.intp), lower


@intrinsic
def _call_c(_typing: Any, _address: Any, _pointer: Any, _number: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.intp_t, cgutils.int32_t])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.void(types.intp, types.intp, types.int32), lower


_PIECE = types.boolean(types.intp, types.intp)
"""What `hand_over` leaves at the start of its block. It is called with the block's address and a worker."""


@intrinsic
def _hand_over(typing: Any, block: Any, work: Any, arguments: Any) -> Any:
    called = typing.resolve_function_type(work, (types.intp, *arguments), {})

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        compiled = work.dispatcher.overloads[called.args]
        kind = _piece_type(context)
        context.add_linking_libs([compiled.library])
        layout = ir.LiteralStructType([kind.as_pointer(), context.get_value_type(arguments)])
        if context.get_abi_sizeof(layout) > atomics.BLOCK_BYTES:
            raise ValueError("a task has too many arguments")

        piece = ir.Function(builder.module, kind, f"piece{compiled.fndesc.mangled_name}")
        piece.attributes.add("noinline")
        piece.linkage = "internal"
        inner = ir.IRBuilder(piece.append_basic_block())
        address, worker = context.call_conv.get_arguments(piece)
        stored = inner.extract_value(inner.load(inner.inttoptr(address, layout.as_pointer())), 1)
        more = context.call_internal(inner, compiled.fndesc, called, [worker, *cgutils.unpack_tuple(inner, stored)])
        context.call_conv.return_value(inner, context.get_return_value(inner, types.boolean, more))

        data = context.make_array(block)(context, builder, values[0]).data
        builder.store(
            cgutils.make_anonymous_struct(builder, [piece, values[2]]), builder.bitcast(data, layout.as_pointer())
        )
        return builder.ptrtoint(data, cgutils.intp_t)

    return types.intp(block, work, arguments), lower


@intrinsic
def _take_up(_typing: Any, _address: Any, _worker: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        piece = builder.load(builder.inttoptr(values[0], _piece_type(context).as_pointer().as_pointer()))
        status, more = context.call_conv.call_function(builder, piece, types.boolean, _PIECE.args, values)
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.return_status_propagate(builder, status)
        return more

    return _PIECE, lower


def _piece_type(context: Any) -> Any:
    return context.call_conv.get_function_type(_PIECE.return_type, _PIECE.args)


ATOMICS: dict[Callable[..., Any], Any] = {
    atomics.fetch_add: _changing("add"),
    atomics.exchange: _changing("xchg"),
    atomics.peek: _peek,
    atomics.call_c: _call_c,
    atomics.hand_over: _hand_over,
    atomics.take_up: _take_up,
}
