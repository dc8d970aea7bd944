"""The type of a state that has records, enums or text. Its memory is that of the engine's plain record of numbers."""

import functools
import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model

from evolarium.jit.checked import arrays, symbols
from evolarium.jit.checked.lowering import storing  # noqa: F401  # its definitions are extended here
from evolarium.jit.checked.lowering.code import DEFINITIONS, INT, Code, Definition, Value, defines, lowered
from evolarium.jit.checked.lowering.lookups import lookup
from evolarium.jit.checked.lowering.one_of import OneOf, looked_up, one_of, typed_for
from evolarium.jit.checked.lowering.tables import Table
from evolarium.jit.checked.lowering.views import View
from evolarium.jit.diagnosis import Refusal

_NO_COPY = (
    "A record stays in its place in compiled rules, so it cannot be stored in another.\n"
    "Assign its fields one by one, or keep its index, as in state.target = 3."
)


class StateRecord(types.Record):
    """A variable holds its address, so it is an object as in Python: equal only to itself, and always true."""

    dtype = property(lambda self: self._plain.dtype)

    def __init__(self, plain: Any, layout: Any) -> None:
        self._plain = plain
        fields = [
            (name, field._asdict() | {"type": _retyped(field.type, layout.fields[name])})
            for name, field in plain.fields.items()
        ]
        super().__init__(fields, plain.size, plain.aligned)
        self.name: str = f"State{self.name}"

    def can_convert_to(self, _typing: Any, _other: Any) -> None:
        """Numba would take it for any record that it begins with."""


def _retyped(kind: Any, layout: Any) -> Any:
    if isinstance(kind, types.NestedArray):
        return types.NestedArray(_retyped(kind.dtype, layout), kind.shape)
    if layout.fields:
        return StateRecord(kind, layout)
    return one_of(layout.options) if layout.options else kind


@register_model(StateRecord)
class _Model(models.RecordModel):
    def as_data(self, _builder: Any, _value: Any) -> Any:
        """Whatever would copy a record calls this."""
        raise Refusal(_NO_COPY)


@defines(symbols.retyped)
def retyped(_typing: Any, record: Any, layout: Any) -> Any:
    kind = _retyped(record, layout.values[0])
    return lowered(kind, (record, layout), lambda _code, same, _: Value(kind, same.value))


def _address(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """It is 0 for anything but a record."""
    if isinstance(kind, types.Optional):
        optional = context.make_helper(builder, kind, value)
        return builder.select(optional.valid, _address(context, builder, kind.type, optional.data), INT(0))
    return builder.ptrtoint(value, INT) if isinstance(kind, StateRecord) else INT(0)


def _compare_addresses(function: Any, sign: str, *signatures: tuple[Any, ...]) -> None:
    """A single operand is compared with None."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = [_address(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True)]
        return builder.icmp_unsigned(sign, *[*addresses, INT(0)][:2])

    typed_for(StateRecord, function, lambda kinds: types.boolean(*kinds))
    for kinds in signatures:
        lower_builtin(function, *kinds)(lower)


for _function, _sign in {operator.is_: "==", operator.is_not: "!=", operator.eq: "==", operator.ne: "!="}.items():
    _compare_addresses(_function, _sign, (StateRecord, types.Any), (types.Any, StateRecord), (StateRecord, StateRecord))
_compare_addresses(bool, "!=", (StateRecord,))
_compare_addresses(operator.not_, "==", (StateRecord,))


@defines(symbols.entries)
def entries(_typing: Any, mapping: Any, name: Any) -> Any:
    """A record's values are a view of it, so a loop over them sees what it changes, as in Python."""

    def write(code: Code, owner: Value, _name: Value) -> Value:
        if name.literal_value == "keys":
            return Value(keys, code.context.get_constant_generic(code.builder, keys, None))
        first = code.builder.bitcast(owner.value, code.context.get_data_type(values.dtype).as_pointer())
        return View.packed(code, values, first, [INT(len(mapping.fields))]).value(values)

    if not isinstance(mapping, StateRecord):
        found = lookup(operator.methodcaller(name.literal_value), (mapping,))
        return found and lowered(found[0].return_type, (mapping, name), lambda code, owner, _: code.apply(found, owner))
    kinds = {field.type for field in mapping.fields.values()}
    if len(kinds) > 1 or any(isinstance(kind, types.Array) for kind in kinds):
        raise Refusal("A loop over a record compiles only if its fields are single values of one type.\nName each.")
    keys = Table([*mapping.fields])
    values = types.Array(kinds.pop(), 1, "C")
    return lowered(keys if name.literal_value == "keys" else values, (mapping, name), write)


def _by_name(usual: Definition, typing: Any, *kinds: Any) -> Any:
    """Reads or stores `state.counts[name]` for a name that varies, as the only field of a record that lies there."""

    def write(code: Code, *values: Value) -> Value:
        *stored, record, name = values
        offsets = (owner.offset(each) if each in owner.fields else -1 for each in key.values)
        offset = looked_up(code, offsets, name.value).value
        code.fail_if(code.negative(offset))
        address = cgutils.pointer_add(code.builder, record.value, offset, code.context.get_value_type(single))
        return code.apply(found, *stored, Value(single, address), Value(types.literal("only"), code.nothing().value))

    *others, owner, key = kinds
    owner = owner.type if isinstance(owner, types.Optional) else owner  # as for a variable that started as None
    if not (isinstance(owner, types.Record) and isinstance(key, OneOf)):
        return usual(typing, *others, owner, key)
    fields = {owner.typeof(name) for name in key.values if name in owner.fields}
    if len(fields) != 1:
        raise Refusal("A name that varies compiles only among fields of one type.\nChoose the field with `if`.")
    record_type = types.Record if isinstance(owner, StateRecord) else type(owner)  # it may be read-only
    single = record_type([("only", {"type": fields.pop(), "offset": 0})], owner.size, owner.aligned)
    found = usual(typing, *others, single, types.literal("only"))
    return lowered(found and found[0].return_type, (*others, owner, key), write)


for _operation in (arrays.item, arrays.picked, arrays.set_item, arrays.set_field):
    DEFINITIONS[_operation] = functools.partial(_by_name, DEFINITIONS[_operation])
