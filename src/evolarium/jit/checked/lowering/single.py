"""Operations that keep float32 as it is, for a GPU and a world whose state is float32.

As in NumPy, a float32 makes the other operand one too. All else is left to the usual definition.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from numba import types

from evolarium.jit.checked import arrays, operations
from evolarium.jit.checked.lowering.code import DEFINITIONS, REAL, Code, Definition, Value, lowered, wide

_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod)


def _narrowed(*kinds: Any) -> tuple[Any, ...] | None:
    singles = types.float32 in kinds and all(wide(kind) in REAL for kind in kinds)
    return (types.float32,) * len(kinds) if singles else None


def _number(_typing: Any, value: Any) -> Any:
    return _narrowed(value) and lowered(value, (value,), lambda _, same: same)


def _unary(_typing: Any, function: Any, value: Any) -> Any:
    if function.typing_key in (operator.neg, operator.pos, abs) and _narrowed(value):
        return lowered(value, (function, value), lambda code, _, operand: code.call(function.typing_key, operand))
    return None


def _compared(_typing: Any, function: Any, left: Any, right: Any) -> Any:
    kinds = _narrowed(left, right)
    return kinds and lowered(types.boolean, (function, *kinds), lambda code, _, *x: code.call(function.typing_key, *x))


def _binary(_typing: Any, function: Any, left: Any, right: Any) -> Any:
    def write(code: Code, _function: Value, left: Value, right: Value) -> Value:
        if key in (min, max):
            return code.choice(code.call(operator.lt if key is min else operator.gt, right, left).value, right, left)
        if key in (operator.floordiv, operator.mod):
            code.fail_if(code.builder.not_(code.cast(right, types.boolean).value))
        return code.in_domain(math.pow, left, right) if key is operator.pow else code.call(key, left, right)

    key = operations.IN_PLACE.get(function.typing_key, function.typing_key)
    kinds = _narrowed(left, right)
    return key in (*_ARITHMETIC, operator.pow, min, max) and kinds and lowered(kinds[0], (function, *kinds), write)


def _small_power(_typing: Any, base: Any, exponent: Any) -> Any:
    def write(code: Code, base: Value, _exponent: Value) -> Value:
        return operations.by_squaring(base, exponent.literal_value, functools.partial(code.call, operator.mul))

    return _narrowed(base) and lowered(base, (base, exponent), write)


def _in_domain(typing: Any, function: Any, arguments: Any) -> Any:
    def write(code: Code, _function: Value, packed: Value) -> Value:
        return code.in_domain(function.typing_key, *(code.cast(part, types.float32) for part in code.unpacked(packed)))

    kinds = _narrowed(*arguments)
    signature = kinds and typing.resolve_function_type(function, kinds, {})
    return signature and signature.args == kinds and lowered(signature.return_type, (function, arguments), write)


def _or_as_usual(operation: Callable[..., Any], single: Definition) -> Definition:
    return lambda *kinds: single(*kinds) or DEFINITIONS[operation](*kinds)


_SCALAR: dict[Callable[..., Any], Definition] = {
    operations.number: _number,
    operations.chained: _number,
    operations.unary: _unary,
    operations.compared: _compared,
    operations.binary: _binary,
    operations.small_power: _small_power,
    operations.in_domain: _in_domain,
    arrays.updated: _binary,
}
for _whole in (arrays.ELEMENTWISE, arrays.KEPT):
    _SCALAR |= {for_each: _SCALAR[scalar] for scalar, for_each in _whole.items() if scalar in _SCALAR}
SINGLE_DEFINITIONS = {operation: _or_as_usual(operation, single) for operation, single in _SCALAR.items()}
