"""`catching.py` as LLVM instructions."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evolarium.jit import catching


@intrinsic
def _call_or_excuse(typing: Any, function: Any, arguments: Any, excuse: Any) -> Any:
    called = typing.resolve_function_type(function, tuple(arguments), {})
    asked = typing.resolve_function_type(excuse, (arguments[0],), {})

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        compiled = function.dispatcher.overloads[called.args]
        judge = excuse.dispatcher.overloads[asked.args]
        context.add_linking_libs([compiled.library, judge.library])
        given = cgutils.unpack_tuple(builder, values[1])
        status, result = context.call_internal_no_propagate(builder, compiled.fndesc, called, given)
        with builder.if_then(status.is_error, likely=False):
            with builder.if_then(builder.not_(status.is_user_exc)):  # Python raised it, as at a time limit
                context.call_conv.return_status_propagate(builder, status)
            with builder.if_then(builder.not_(context.call_internal(builder, judge.fndesc, asked, given[:1]))):
                context.call_conv.return_status_propagate(builder, status)
        is_void = called.return_type is types.none
        number = cgutils.intp_t(0) if is_void else context.cast(builder, result, called.return_type, types.intp)
        return builder.select(status.is_error, cgutils.intp_t(catching.EXCUSED), number)

    return types.intp(function, arguments, excuse), lower


CATCHING: dict[Callable[..., Any], Any] = {catching.call_or_excuse: _call_or_excuse}
