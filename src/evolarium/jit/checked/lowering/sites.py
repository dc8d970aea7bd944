"""Finds the type of each list, which in Python may depend on what is done to it later.

A site is a call that gives a new list. A function's lists are tuples until something needs one to change. Then its
sites give `Growing` lists, and each site learns the type of its items. Each such discovery types the function again.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import lower_builtin, models, register_model

from evolarium.jit.checked import arrays, syntax
from evolarium.jit.checked import lists as operations
from evolarium.jit.checked.lowering import lists
from evolarium.jit.checked.lowering.code import Code, Value
from evolarium.jit.checked.lowering.growing import NOTHING, Growing, Storage, item_type

_MAKERS = {syntax.expression(maker).id: maker for maker in (operations.empty, operations.spelled, arrays.received)}
"""By the names that rewritten code has for them. The last is for a list that a helper returns."""


def until_settled(references: list[Any], infer: Callable[[], Any]) -> Any:
    """Infers the types in one function. `references` are the places where Numba's code for it reads a global."""
    makers = [(reference, _MAKERS[reference.name]) for reference in references if reference.name in _MAKERS]
    function = lists.Function(grows=not makers or any(maker is operations.empty for _, maker in makers))
    sites = [(reference, _Site(function, maker)) for reference, maker in makers]
    lists.BEING_TYPED.append(function)
    try:
        while True:
            for reference, site in sites if function.grows else ():
                reference.value = site
            try:
                return infer()
            except lists.Retype as request:
                if request.args[0] is not function:
                    raise
    finally:
        lists.BEING_TYPED.pop()


class _Site:
    def __init__(self, function: lists.Function, maker: Callable[..., Any]) -> None:
        self.dtype = NOTHING
        self._function = function
        self._is_display = maker is not arrays.received
        self._numba_type_ = _SiteType(self)

    def widen(self, typing: Any, dtype: Any) -> None:
        """It returns only if that cannot be done."""
        wider = item_type(typing, self.dtype, dtype)
        if self._function in lists.BEING_TYPED and wider and str(wider) != str(self.dtype):
            self.dtype = wider
            raise lists.Retype(self._function)

    def result(self, typing: Any, given: Any) -> Any:
        """A list that mixes types, such as `[1, (2, 3)]`, stays a tuple."""
        if not (self._is_display or lists.is_list(given)):
            return given
        dtype = item_type(typing, self.dtype, *given)
        return Growing(dtype, self) if dtype else lists.list_of([*given])


class _SiteType(types.Dummy, types.Callable):
    def __init__(self, site: _Site) -> None:
        self.key_site = site
        super().__init__("new list")

    @property
    def key(self) -> Any:
        return self.key_site

    def get_call_type(self, typing: Any, arguments: Any, _keywords: Any) -> Any:
        return self.key_site.result(typing, *arguments)(*arguments)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, _signature: Any) -> Any:
        return _SiteType


register_model(_SiteType)(models.OpaqueModel)


@lower_builtin(_SiteType, types.Any)
def _made(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    given = Value(signature.args[0], arguments[0])
    if isinstance(signature.return_type, Growing) and isinstance(given.kind, types.BaseTuple):
        return Storage.new(Code(context, builder), signature.return_type, given).value.value
    return given.value
