"""What constant lists and growing ones have in common: indices that are checked, and loops that count through them."""

from abc import abstractmethod
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from evolarium.jit.checked.lowering.code import INT, Code, Value
from evolarium.jit.checked.lowering.views import position


class Indexed(types.IterableType):
    @abstractmethod
    def length(self, code: Code, items: Any) -> Any: ...

    @abstractmethod
    def at(self, code: Code, items: Any, place: Any) -> Value:
        """The item at a place that is known to be within the list."""

    def item(self, code: Code, items: Any, index: Value) -> Value:
        return self.at(code, items, position(code, index, self.length(code, items)))


class Counting(types.SimpleIteratorType):
    """The iterator of an `Indexed`. As in Python, it sees the items that are added meanwhile."""

    key = property(lambda self: self.items)

    def __init__(self, items: Indexed, item_type: Any) -> None:
        self.items = items
        super().__init__(f"iter({items})", item_type)


@register_model(Counting)
class _Model(models.StructModel):
    def __init__(self, manager: Any, iterator: Counting) -> None:
        super().__init__(manager, iterator, [("items", iterator.items), ("index", types.EphemeralPointer(types.intp))])


@lower_builtin("getiter", Indexed)
def _iterator(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [arguments[0], cgutils.alloca_once_value(builder, INT(0))])


@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    code = Code(context, builder)
    kind = signature.args[0].items
    items, counter = cgutils.unpack_tuple(builder, arguments[0], 2)
    index = builder.load(counter)
    result.set_valid(more := builder.icmp_signed("<", index, kind.length(code, items)))
    with builder.if_then(more):
        result.yield_(kind.at(code, items, index).value)
        builder.store(builder.add(index, INT(1)), counter)


_next.__module__ = __name__  # numba-cuda ignores implementations from Numba's own modules
lower_builtin("iternext", Counting)(_next)
