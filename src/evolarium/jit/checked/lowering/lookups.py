"""All that compiled rules can do with a `OneOf`.

Python works out the answer for each value that the operands may have, when the rule is compiled. So it is Python's own
answer, and all that is left for the machine code is to look it up.
"""

import enum
import functools
import itertools
import math
import operator
from collections.abc import Callable, MappingView
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, lower_getattr, lower_getattr_generic

from evolarium.core.errors import InputError
from evolarium.jit import linker
from evolarium.jit.checked import operations, symbols
from evolarium.jit.checked.lowering import numbers
from evolarium.jit.checked.lowering.code import (
    DEFINITIONS,
    INT,
    Code,
    Definition,
    Value,
    defines,
    lowered,
    operand_type,
)
from evolarium.jit.checked.lowering.one_of import (
    OneOf,
    OneOfIntEnum,
    looked_up,
    one_of,
    place_among,
    typed_for,
    values_of,
)
from evolarium.jit.checked.lowering.tables import items_of
from evolarium.jit.diagnosis import Refusal

_MOST_ANSWERS = 250_000
_ABSENT = object()
"""Stands for every key that is not there, and for the answer where Python raises."""
_UNARY: tuple[Any, ...] = (bool, len, list, ord, operator.not_)
_BINARY = (operator.eq, operator.ne, operator.is_, operator.is_not, operator.contains, operator.getitem)
_CHANGES = "This changes a constant, or makes a new object.\nKeep all that changes in STATE."


@functools.cache
def lookup(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    """The signature and the code of `function`, or None if its operands may have any number of values."""
    domains = [*map(values_of, kinds)]
    keys = _keys(function, domains[0], kinds[-1]) if domains[0] and domains[1:] == [[]] else []
    if keys:
        domains[1] = [*keys, _ABSENT]
    if not all(domains) or math.prod(map(len, domains)) > _MOST_ANSWERS:
        return None
    answers = _answers(function, domains)
    if not (found := [answer for answer in answers if answer is not _ABSENT]):
        return None
    items = items_of([found[0] if answer is _ABSENT else answer for answer in answers])

    def write(code: Code, *operands: Value) -> Value:
        place = INT(0)
        for operand, domain in zip(operands, domains, strict=True):
            own = operand.value if isinstance(operand.kind, OneOf) else _place_of_key(code, keys, operand)
            place = code.builder.add(code.builder.mul(place, INT(len(domain))), own)
        if len(found) < len(answers):
            code.fail_if(looked_up(code, (answer is _ABSENT for answer in answers), place).value)
        return items.read(code, place)

    held = [kind if isinstance(kind, OneOf) or not values_of(kind) else OneOf(values_of(kind)) for kind in kinds]
    return lowered(items.kind, tuple(held), write)


OneOf.lookup = staticmethod(lookup)


def _answers(function: Callable[..., Any], domains: list[Any]) -> list[Any]:
    def answer(operands: tuple[Any, ...]) -> Any:
        try:
            found = function(*operands)
        except InputError:
            raise
        except Exception:  # compiled code raises there too, and the tick is played again to say why
            return _ABSENT
        return [*found] if isinstance(found, MappingView) else found

    before = function is operator.call and linker.describe(domains[0], ())
    answers = [*map(answer, itertools.product(*domains))]
    if before and (before != linker.describe(domains[0], ()) or any(map(linker.is_compound, answers))):
        raise Refusal(_CHANGES)
    return answers


def _keys(function: Callable[..., Any], owners: list[Any], kind: Any) -> list[Any]:
    """The numbers or tuples that the owners can be asked for, as in MOVES[action], "abc"[place] or Move(number)."""
    keys: list[Any] = []
    for owner in owners:
        if type(owner) is dict and function in (operator.getitem, operator.contains):
            keys += owner
        elif type(owner) is str and function is operator.getitem and operand_type(kind) == types.int64:
            keys += range(-len(owner), len(owner))
        elif isinstance(owner, enum.EnumType) and function is operator.call and "_missing_" not in vars(owner):
            keys += map(operator.attrgetter("value"), owner)
    wanted = tuple if isinstance(kind, types.BaseTuple) else int | float
    return [key for key in dict.fromkeys(keys) if isinstance(key, wanted)]


def _place_of_key(code: Code, keys: list[Any], key: Value) -> Any:
    key = code.widened(key)
    items = items_of(keys)
    if key.kind == operand_type(items.kind) == types.int64:
        return place_among(code, keys, key.value)
    found = cgutils.alloca_once_value(code.builder, INT(len(keys)))
    with cgutils.for_range(code.builder, INT(len(keys))) as loop:
        is_equal = code.call(operator.eq, key, items.read(code, loop.index)).value
        code.builder.store(code.builder.select(is_equal, loop.index, code.builder.load(found)), found)
    return code.builder.load(found)


def _lower(function: Callable[..., Any], context: Any, builder: Any, kinds: Any, arguments: Any) -> Value:
    return Code(context, builder).apply(lookup(function, tuple(kinds)), *map(Value, kinds, arguments))


def _register(key: Any, function: Callable[..., Any], *signatures: tuple[Any, ...]) -> None:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _lower(function, context, builder, signature.args, arguments).value

    typed_for(OneOf, function, lambda kinds: (found := lookup(function, kinds)) and found[0])
    for kinds in signatures:
        lower_builtin(key, *kinds)(lower)


_register(OneOf, operator.call, (types.VarArg(types.Any),))
for _each in _UNARY:
    _register(_each, _each, (OneOf,))
for _each in _BINARY:
    _register(_each, _each, (OneOf, types.Any), (types.Any, OneOf), (OneOf, OneOf), (OneOfIntEnum, OneOfIntEnum))


@lower_builtin("getiter", OneOf)
def _iterator(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, table = _lower(list, context, builder, signature.args, arguments)
    return context.get_function("getiter", signature.replace(args=(kind,)))(builder, [table])


@functools.cache
def _reader(name: str) -> Callable[[Any], Any]:
    def read(owner: Any) -> Any:
        linker.describe(linker.users_method(getattr(type(owner), name, None)), ())  # it raises if that cannot compile
        return getattr(owner, name)

    return read


@infer_getattr
class _Attributes(AttributeTemplate):
    key = OneOf

    def generic_resolve(self, kind: OneOf, name: str) -> Any:
        found = not name.startswith("__") and lookup(_reader(name), (kind,))
        return found[0].return_type if found else None


@lower_getattr_generic(OneOf)
def _attribute(context: Any, builder: Any, kind: OneOf, place: Any, name: str) -> Any:
    return _lower(_reader(name), context, builder, [kind], [place]).value


lower_getattr(OneOfIntEnum, "value")(lambda *parts: _attribute(*parts, "value"))  # in place of Numba's own


def _as_number(usual: Definition, typing: Any, *kinds: Any) -> Any:
    """Extends `whole(int, value)` and `real(value)` to text, as in `int(letter)`."""
    if type(kinds[-1]) is not OneOf:
        return usual(typing, *kinds)
    found = lookup(getattr(kinds[0], "typing_key", float), kinds[-1:])
    return found and lowered(found[0].return_type, kinds, lambda code, *values: code.apply(found, values[-1]))


DEFINITIONS[operations.whole] = functools.partial(_as_number, numbers.whole)
DEFINITIONS[operations.real] = functools.partial(_as_number, numbers.real)


@defines(symbols.spelled_out)
def spelled_out(_typing: Any, value: Any) -> Any:
    return lowered(one_of(values_of(value)) if values_of(value) else None, (value,), lambda _, same: same)


@defines(symbols.has_length)
def has_length(_typing: Any, subject: Any, length: Any) -> Any:
    present = subject.type if isinstance(subject, types.Optional) else subject
    if not isinstance(present, types.BaseTuple) or len(present) != length.literal_value:
        raise Refusal("This pattern compiles only for a tuple of its own length.\nWrite it with `if`.")
    return lowered(types.boolean, (subject, length), lambda code, value, _: code.call(bool, value))
