"""The type of text, of a member of an enum, and of a constant dict or dataclass, in compiled rules.

The rules cannot make any of these, so each is one of a few constants. The type lists those, and the value is a place
in that list. `lookups` has what can be done with one.
"""

import enum
import hashlib
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import box, lower_cast, models, register_model

from evolarium.jit import linker
from evolarium.jit.checked.lowering.code import INT, Code, Value
from evolarium.jit.checked.lowering.records import constant_array

_loads: dict[str, dict[Any, Any]] = {}
"""Numba tells types apart by name. A file that is loaded again has other objects, so each load gets a number."""


def _identity(value: Any) -> Any:
    return value if type(value) is str else id(value)


class OneOf(types.IterableType, types.Callable):
    bitwidth = INT.width
    key = types.Type.key
    lookup: Any
    """`lookups.lookup`, which cannot be imported here."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = [*{_identity(value): value for value in values}.values()]
        self.places = {_identity(value): place for place, value in enumerate(self.values)}
        digest = hashlib.sha256(repr(linker.describe(self.values, ())).encode()).hexdigest()
        loads = _loads.setdefault(digest, {})
        load, _ = loads.setdefault((*self.places,), (len(loads), self.values))  # held, so that no id is used again
        self.name = f"{type(self.values[0]).__name__}#{digest[:16]}{load}"

    def __reduce__(self) -> Any:
        """A copy stands for other objects, so it needs a name of its own."""
        return type(self), (self.values,)

    def place_of(self, value: Any) -> int:
        return self.places[_identity(value)]

    def holds(self, other: Any) -> bool:
        values = values_of(other)
        return bool(values) and all(_identity(value) in self.places for value in values)

    def unify(self, _typing: Any, other: Any) -> Any:
        if isinstance(other, OneOf) and other.holds(self):
            return other
        return one_of(self.values + values_of(other)) if values_of(other) else None

    def can_convert_from(self, _typing: Any, other: Any) -> Any:
        return Conversion.safe if self.holds(other) else None

    @property
    def iterator_type(self) -> Any:
        return self.lookup(list, (self,))[0].return_type.iterator_type

    def get_call_type(self, _typing: Any, arguments: Any, keywords: Any) -> Any:
        found = not keywords and self.lookup(operator.call, (self, *arguments))
        return found[0].replace(args=found[0].args[1:], recvr=self) if found else None

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, _signature: Any) -> Any:
        return OneOf


class OneOfIntEnum(OneOf, types.IntEnumMember):
    """It turns into a number wherever one is needed, and a whole number that is stored in it turns into a member."""

    dtype = types.int64
    instance_class = property(lambda self: type(self.values[0]))

    def unify(self, typing: Any, other: Any) -> Any:
        return typing.unify_pairs(types.int64, other) if isinstance(other, types.Number) else None

    def can_convert_from(self, _typing: Any, other: Any) -> Any:
        return Conversion.unsafe if isinstance(other, types.Integer) else None


def one_of(values: Iterable[Any]) -> OneOf:
    """A member brings its whole enum, so that a helper is compiled once for all of them."""
    values = [each for value in values for each in (type(value) if isinstance(value, enum.Enum) else [value])]
    are_numbers = isinstance(values[0], enum.IntEnum) and len({*map(type, values)}) == 1
    return OneOfIntEnum(values) if are_numbers else OneOf(values)


def values_of(kind: Any) -> list[Any]:
    """All the values that a type has, if it is a `OneOf` or can become one. Otherwise there are none."""
    if isinstance(kind, types.Optional):
        return (values := values_of(kind.type)) and [*values, None]
    if isinstance(kind, types.StringLiteral | types.NoneType):
        return [getattr(kind, "literal_value", None)]
    return kind.values if isinstance(kind, OneOf) else []


def looked_up(code: Code, entries: Iterable[Any], place: Any) -> Value:
    return constant_array(code, np.array([*entries])).load([place])


def place_among(code: Code, numbers: list[int], number: Any) -> Any:
    """Where a whole number is in the list, or the list's length if it is not there."""
    builder = code.builder
    found = cgutils.alloca_once_value(builder, INT(len(numbers)))
    switch = builder.switch(number, end := builder.append_basic_block())
    for place, each in enumerate(numbers):
        with builder.goto_block(builder.append_basic_block()):
            switch.add_case(INT(int(each)), builder.block)
            builder.store(INT(place), found)
            builder.branch(end)
    builder.position_at_end(end)
    return builder.load(found)


def typed_for(family: type, function: Any, signature: Callable[[Any], Any]) -> None:
    """Give Numba the `signature` of a function for operands among which is a type of this family."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, kinds: Any, _keywords: Any) -> Any:
            return signature(kinds) if any(isinstance(getattr(kind, "type", kind), family) for kind in kinds) else None


@register_model(OneOf)
@register_model(OneOfIntEnum)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: OneOf) -> None:
        super().__init__(manager, kind, INT)


@lower_constant(OneOf)
@lower_constant(OneOfIntEnum)
def _constant(_context: Any, _builder: Any, kind: OneOf, constant: Any) -> Any:
    return INT(kind.place_of(constant.value))


@box(OneOf)
def _printed(kind: OneOf, place: Any, boxing: Any) -> Any:
    """Only `print` makes an object of one, so its text will do."""
    python = boxing.pyapi
    texts = python.unserialize(python.serialize_object(tuple(map(str, kind.values))))
    text = python.object_getitem(texts, number := python.long_from_ssize_t(place))
    python.decref(number)
    python.decref(texts)
    return text


@lower_cast(OneOf, OneOf)
@lower_cast(types.StringLiteral, OneOf)
@lower_cast(types.NoneType, OneOf)
def _among_more(context: Any, builder: Any, given: Any, wanted: OneOf, place: Any) -> Any:
    places = [*map(wanted.place_of, values_of(given))]
    return INT(places[0]) if len(places) == 1 else looked_up(Code(context, builder), places, place).value


@lower_cast(types.Optional, OneOf)
def _or_none(context: Any, builder: Any, given: Any, wanted: OneOf, value: Any) -> Any:
    optional = context.make_helper(builder, given, value)
    place = context.cast(builder, builder.select(optional.valid, optional.data, INT(0)), given.type, wanted)
    return builder.select(optional.valid, place, INT(wanted.place_of(None)))


@lower_cast(OneOfIntEnum, types.Integer)
@lower_cast(OneOfIntEnum, types.Number)
@lower_cast(OneOfIntEnum, types.Boolean)
def _as_number(context: Any, builder: Any, given: OneOf, wanted: Any, place: Any) -> Any:
    code = Code(context, builder)
    return code.cast(looked_up(code, map(int, given.values), place), wanted).value


@lower_cast(types.Integer, OneOfIntEnum)
def _as_member(context: Any, builder: Any, given: Any, wanted: OneOf, number: Any) -> Any:
    code = Code(context, builder)
    place = place_among(code, wanted.values, code.cast(Value(given, number), types.int64).value)
    code.fail_if(builder.icmp_signed("==", place, INT(len(wanted.values))))
    return place
