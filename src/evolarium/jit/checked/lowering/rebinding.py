"""`rebinding.py` as LLVM instructions. Such a state is its record, and a view on the stack for each of some fields."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from evolarium.jit.checked import rebinding
from evolarium.jit.checked.lowering import arena
from evolarium.jit.checked.lowering import elements as each
from evolarium.jit.checked.lowering.code import INT, Code, Value, defines, lowered
from evolarium.jit.checked.lowering.views import View, plain


class Rebinding(types.Type):
    can_grow = True

    def __init__(self, record: Any, names: tuple[str, ...]) -> None:
        self.record = record
        self.views = {name: plain(record.typeof(name), layout="A") for name in names}
        super().__init__(f"{record} with references for {names}")

    def typeof(self, name: str) -> Any:
        return self.views.get(name) or self.record.typeof(name)

    def slot(self, code: Code, state: Any, name: str) -> Any:
        """The address of a field's view."""
        return code.builder.extract_value(state, 1 + [*self.views].index(name))

    def record_of(self, code: Code, state: Any) -> Value:
        return Value(self.record, code.builder.extract_value(state, 0))


@register_model(Rebinding)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Rebinding) -> None:
        slots = [(f"@{name}", types.CPointer(view)) for name, view in kind.views.items()]
        super().__init__(manager, kind, [("record", kind.record), *slots])


@infer_getattr
class _Fields(AttributeTemplate):
    key = Rebinding

    def generic_resolve(self, kind: Rebinding, name: str) -> Any:
        return kind.typeof(name)


@lower_getattr_generic(Rebinding)
def _field(context: Any, builder: Any, kind: Rebinding, state: Any, name: str) -> Any:
    code = Code(context, builder)
    if name in kind.views:
        return builder.load(kind.slot(code, state, name))
    return code.field(kind.record_of(code, state), name).value


@defines(rebinding.opened)
def opened(_typing: Any, record: Any, fields: Any) -> Any:
    def write(code: Code, record: Value, _fields: Value) -> Value:
        slots = [cgutils.alloca_once_value(code.builder, code.field(record, name).value) for name in kind.views]
        return Value(kind, cgutils.make_anonymous_struct(code.builder, [record.value, *slots]))

    kind = Rebinding(record, fields.fields)
    return lowered(kind, (record, fields), write)


@defines(rebinding.close)
def close(_typing: Any, *kinds: Any) -> Any:
    def write(code: Code, state: Value, record: Value, _fields: Value) -> Value:
        names = () if code.on_gpu else state.kind.views  # a GPU has refused whatever would assign one
        copies = {name: each.settled(code, code.field(state, name)) for name in names}
        for name, copy in copies.items():
            each.copy_into(code, View.of(code, code.field(record, name)), copy)
        return code.nothing()

    return lowered(types.none, kinds, write)


def rebind(code: Code, value: Value, state: Value, name: str) -> Value:
    """The field takes the very array if that fits it, and otherwise a new one."""
    view = state.kind.views[name]
    shape = [*map(INT, state.kind.record.typeof(name).shape)]

    def new_array() -> Any:
        array = arena.new_view(code, view, shape)
        each.copy_into(code, array, each.elements(code, value))
        return array.value(view).value

    given = value.kind
    if isinstance(given, types.Array) and given.mutable and (given.dtype, given.ndim) == (view.dtype, view.ndim):
        array = code.mostly(
            value.value, code.builder.not_(code.all_equal(View.of(code, value).shape, shape)), new_array
        )
    else:
        array = new_array()
    code.builder.store(array, state.kind.slot(code, state.value, name))
    return code.nothing()
