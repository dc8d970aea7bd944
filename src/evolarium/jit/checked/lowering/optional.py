"""Values that may be None, as `dict.get` gives them. Numba raises when it tests one, and cannot index one."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from evolarium.jit.checked.lowering.code import Code, Value


class _Truth(AbstractTemplate):
    def generic(self, kinds: Any, _keywords: Any) -> Any:
        return types.boolean(*kinds) if len(kinds) == 1 and isinstance(kinds[0], types.Optional) else None


for _target in ("cpu", "cuda"):  # Numba tries a template that names its target before its own
    for _function in (bool, operator.not_):
        infer_global(_function)(type(_target, (_Truth,), {"metadata": {"target": _target}}))


@lower_builtin(bool, types.Optional)
def _is_true(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    code = Code(context, builder)
    optional = context.make_helper(builder, signature.args[0], arguments[0])
    present = Value(signature.args[0].type, optional.data)
    return code.mostly(cgutils.false_bit, optional.valid, lambda: code.call(bool, present).value)


lower_builtin(operator.not_, types.Optional)(
    lambda context, builder, *rest: builder.not_(_is_true(context, builder, *rest))
)


@lower_builtin("static_getitem", types.Optional, types.IntegerLiteral)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    optional, key = signature.args
    present = context.cast(builder, arguments[0], optional, optional.type)
    item = context.get_function("static_getitem", signature.replace(args=(optional.type, key)))
    return item(builder, [present, arguments[1]])
