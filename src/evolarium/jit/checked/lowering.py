"""`operations.py` and `loops.py` as LLVM instructions, for the processor and the GPU.

Each raises wherever its Python would, but says no more than that: the message comes from playing the tick again.
They are intrinsics since a helper that Numba must compile for each pair of types would double the time to compile.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evolarium.jit.checked import loops, operations

GPU_TURNS = 10**8
"""A GPU cannot call Python. There, a function gives up after so many turns of its loops."""

_INT, _FLOAT = ir.IntType(64), ir.DoubleType()
_REAL = (types.boolean, types.int64, types.uint64, types.float64)
_OVERFLOWING = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
_WATCH = types.UniTuple(types.int64, 2)

binding.add_symbol("evolarium_clock", loops.CLOCK.ctypes.data)
binding.add_symbol("evolarium_poll", id(loops.poll))


class _Value(NamedTuple):
    kind: Any
    value: Any


def _wide(kind: Any) -> Any:
    """The type of `operations.number`."""
    plain = types.unliteral(kind)
    if isinstance(plain, types.Integer | types.IntEnumMember):
        return plain if plain == types.uint64 else types.int64
    if isinstance(plain, types.Number):
        return types.float64 if isinstance(plain, types.Float) else types.complex128
    return plain if plain == types.boolean else kind


def _operand(kind: Any) -> Any:
    return _wide(kind.type if isinstance(kind, types.Optional) else kind)


def _result(typing: Any, function: Any, *kinds: Any) -> Any:
    """The type of `function`'s result; None if it has none."""
    if not all(kind in _REAL for kind in kinds):
        signature = typing.resolve_function_type(typing.resolve_value_type(function), kinds, {})
        return signature and signature.return_type
    function = operations.IN_PLACE.get(function, function)
    if function is operator.truediv or types.float64 in kinds:
        return None if function in (*_BITWISE, operator.lshift, operator.rshift, operator.invert) else types.float64
    if set(kinds) == {types.boolean} and function in (*_BITWISE, min, max):
        return types.boolean
    if len(kinds) == 1:
        return types.uint64 if kinds[0] == types.uint64 and function is not operator.neg else types.int64
    return types.uint64 if operations.is_unsigned(function, *(kind == types.uint64 for kind in kinds)) else types.int64


class _Code:
    """Writes instructions at the builder's place."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder, self.on_gpu = context, builder, builder.module.triple.startswith("nvptx")

    def fail_if(self, condition: Any) -> None:
        with self.builder.if_then(condition, likely=False):
            calls = (self.context.fndesc if self.on_gpu else self.context).call_conv
            calls.return_user_exc(self.builder, ArithmeticError, ("A number was out of range.",))

    def cast(self, value: _Value, kind: Any) -> _Value:
        return _Value(kind, self.context.cast(self.builder, value.value, value.kind, kind))

    def call(self, function: Any, *values: _Value) -> _Value:
        """As Numba does it."""
        typing = self.context.typing_context
        callee = typing.resolve_value_type(function)
        signature = typing.resolve_function_type(callee, tuple(value.kind for value in values), {})
        arguments = [self.cast(value, kind).value for value, kind in zip(values, signature.args, strict=True)]
        return _Value(signature.return_type, self.context.get_function(callee, signature)(self.builder, arguments))

    def exceeds(self, value: Any, limit: float) -> Any:
        """Whether a float is NaN, or as far from zero as `limit`."""
        return self.builder.fcmp_unordered(
            ">=", self.call(math.fabs, _Value(types.float64, value)).value, _FLOAT(limit)
        )

    def negative(self, value: Any) -> Any:
        return self.builder.icmp_signed("<", value, _INT(0))

    def exactly(self, value: _Value, kind: Any) -> _Value:
        """The same number as another type of whole number."""
        value = self.cast(value, _operand(value.kind))
        if value.kind in (kind, types.boolean):
            return self.cast(value, kind)
        if value.kind == types.float64:
            self.fail_if(self.exceeds(value.value, 2.0**63))
            whole = self.cast(value, types.int64)
            self.fail_if(self.builder.fcmp_unordered("!=", self.cast(whole, types.float64).value, value.value))
            return self.exactly(whole, kind)
        if types.uint64 in (value.kind, kind):
            self.fail_if(self.negative(value.value))
        narrow = self.cast(value, kind)
        self.fail_if(self.builder.icmp_signed("!=", self.cast(narrow, value.kind).value, value.value))
        return narrow

    def in_domain(self, function: Any, *values: _Value) -> _Value:
        """CPython's own test: NaN may come only from NaN, and infinity only from infinity."""
        builder, floats = self.builder, [value.value for value in values if value.kind == types.float64]
        if function in (math.sin, math.cos) and floats:  # a branch between the two would stop LLVM from fusing them
            self.fail_if(
                builder.and_(self.exceeds(floats[0], math.inf), builder.fcmp_ordered("ord", floats[0], floats[0]))
            )
            return self.call(function, *values)
        result = self.call(function, *values)
        if result.kind == types.float64:
            with builder.if_then(self.exceeds(result.value, math.inf), likely=False):
                excused, infinite = cgutils.false_bit, builder.fcmp_ordered("ord", result.value, result.value)
                for value in floats:
                    excused = builder.or_(excused, builder.fcmp_unordered("uno", value, value))
                    excused = builder.or_(excused, builder.and_(infinite, self.exceeds(value, math.inf)))
                self.fail_if(builder.not_(excused))
        return result

    def binary(self, function: Any, left: _Value, right: _Value, wraps: bool = False) -> _Value:
        builder, kind = self.builder, _result(self.context.typing_context, function, left.kind, right.kind)
        if left.kind not in _REAL or right.kind not in _REAL:
            return self.call(function, left, right)
        function = operations.IN_PLACE.get(function, function)
        if function in (operator.lshift, operator.rshift):
            return self._shift(function, self.cast(left, kind), self.exactly(right, types.uint64).value, wraps)
        convert = self.cast if wraps or function is operator.and_ or kind == types.float64 else self.exactly
        left, right = convert(left, kind), convert(right, kind)
        if function in (min, max):
            better = self.call(operator.lt if function is min else operator.gt, right, left).value
            return _Value(kind, builder.select(better, right.value, left.value))
        if function in (operator.floordiv, operator.mod):
            self.fail_if(builder.not_(self.cast(right, types.boolean).value))
        if kind == types.float64:
            return (
                self.in_domain(math.pow, left, right) if function is operator.pow else self.call(function, left, right)
            )
        if function in _BITWISE or wraps:
            return _Value(kind, getattr(builder, (_BITWISE | _OVERFLOWING)[function])(left.value, right.value))
        if function in _OVERFLOWING:
            both = getattr(builder, f"{'us'[kind.signed]}{_OVERFLOWING[function]}_with_overflow")(left[1], right[1])
            self.fail_if(builder.extract_value(both, 1))
            return _Value(kind, builder.extract_value(both, 0))
        if function is operator.pow:
            return self._power(left, self.exactly(right, types.uint64).value)
        if function is operator.floordiv and kind.signed:
            lowest = builder.icmp_signed("==", left.value, _INT(-(2**63)))
            self.fail_if(builder.and_(lowest, builder.icmp_signed("==", right.value, _INT(-1))))
        return self.cast(self.call(function, left, right), kind)

    def _shift(self, function: Any, bits: _Value, count: Any, wraps: bool) -> _Value:
        builder, (kind, value) = self.builder, bits
        beyond = builder.icmp_unsigned(">", count, _INT(63))
        count, back = builder.select(beyond, _INT(63), count), builder.ashr if kind.signed else builder.lshr
        if function is operator.rshift:
            return _Value(kind, back(back(value, count), builder.zext(beyond, _INT)))
        shifted = builder.shl(builder.shl(value, count), builder.zext(beyond, _INT))
        if kind.signed and not wraps:
            self.fail_if(builder.icmp_signed("!=", back(shifted, count), value))
        return _Value(kind, shifted)

    def _power(self, base: _Value, exponent: Any) -> _Value:
        """Only a base of -1, 0 or 1 lasts more than 64 multiplications, and then the exponent's parity is all."""
        builder, result = self.builder, cgutils.alloca_once_value(self.builder, _INT(1))
        large = builder.icmp_unsigned(">", exponent, _INT(64))
        count = builder.select(large, builder.or_(_INT(64), builder.and_(exponent, _INT(1))), exponent)
        with cgutils.for_range(builder, count):
            builder.store(self.binary(operator.mul, _Value(base.kind, builder.load(result)), base).value, result)
        return _Value(base.kind, builder.load(result))

    def check_fits(self, value: _Value, kind: Any) -> None:
        """Numba cannot assign an array to one of another type without allocating, so that needs no check."""
        if isinstance(value.kind, types.BaseTuple):
            for place, part in enumerate(value.kind):
                self.check_fits(_Value(part, self.builder.extract_value(value.value, place)), kind)
        elif _operand(value.kind) in _REAL:
            self.exactly(value, kind)

    def external(self, name: str, kind: Any) -> Any:
        module = self.builder.module
        return module.globals.get(name) or ir.GlobalVariable(module, kind, name)

    def clock(self) -> Any:
        return self.builder.load_atomic(self.external("evolarium_clock", _INT), "monotonic", 8)

    def poll(self, key: Any, ticks: Any) -> None:
        """Call `loops.poll`, and pass on whatever it raises."""
        builder, python = self.builder, self.context.get_python_api(self.builder)
        lock = python.gil_ensure()
        arguments = [python.long_from_longlong(value) for value in (key, ticks)]
        result = python.call_function_objargs(self.external("evolarium_poll", ir.IntType(8)), arguments)
        for reference in (*arguments, result):
            python.decref(reference)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            self.context.call_conv.return_exc(builder)


def _lowered(result: Any, kinds: tuple[Any, ...], write: Callable[..., Any]) -> Any:
    """What an intrinsic returns. `write` gets a `_Code` and the arguments, and gives the result."""

    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        code = _Code(context, builder)
        return code.cast(write(code, *map(_Value, kinds, arguments)), result).value

    return None if result is None else (result(*kinds), lower)


@intrinsic
def number(_typing: Any, value: Any) -> Any:
    return _lowered(value if isinstance(value, types.IntEnumMember) else _wide(value), (value,), lambda _, same: same)


@intrinsic
def index(_typing: Any, value: Any) -> Any:
    return _lowered(types.int64 if value == types.boolean else value, (value,), lambda _, same: same)


@intrinsic
def identity(_typing: Any, value: Any) -> Any:
    def write(code: _Code, same: _Value) -> _Value:
        code.fail_if(ir.IntType(1)(isinstance(value, types.Integer | types.Float)))
        return same

    return _lowered(value, (value,), write)


@intrinsic
def assigned(_typing: Any, flag: Any, value: Any) -> Any:
    def write(code: _Code, flag: _Value, same: _Value) -> _Value:
        code.fail_if(code.builder.not_(flag.value))
        return same

    return _lowered(value, (types.boolean, value), write)


@intrinsic
def unary(typing: Any, function: Any, value: Any) -> Any:
    key, kind = function.typing_key, _operand(value)
    result = _result(typing, key, kind)

    def write(code: _Code, _function: _Value, operand: _Value) -> _Value:
        code.fail_if(ir.IntType(1)(key is operator.invert and kind == types.boolean))
        if result == types.int64:
            operand = code.exactly(operand, result)
            if key in (operator.neg, abs):
                code.fail_if(code.builder.icmp_signed("==", operand.value, _INT(-(2**63))))
        return code.call(key, operand)

    return _lowered(result, (function, kind), write)


def _binary(typing: Any, function: Any, left: Any, right: Any, wraps: bool) -> Any:
    key, kinds = function.typing_key, (_operand(left), _operand(right))
    result = _result(typing, key, *kinds)
    return _lowered(result, (function, *kinds), lambda code, _, *operands: code.binary(key, *operands, wraps))


@intrinsic
def binary(typing: Any, function: Any, left: Any, right: Any) -> Any:
    return _binary(typing, function, left, right, wraps=False)


@intrinsic
def wrapping(typing: Any, function: Any, left: Any, right: Any) -> Any:
    return _binary(typing, function, left, right, wraps=True)


@intrinsic(prefer_literal=True)
def small_power(typing: Any, base: Any, exponent: Any) -> Any:
    def write(code: _Code, base: _Value, _exponent: _Value) -> _Value:
        result = operations.by_squaring(base, exponent.literal_value, lambda *pair: code.binary(operator.mul, *pair))
        if base.kind == types.float64:
            with code.builder.if_then(code.exceeds(result.value, math.inf), likely=False):
                code.fail_if(code.builder.not_(code.exceeds(base.value, math.inf)))
        return result

    kind = _operand(base)
    return _lowered(_result(typing, operator.mul, kind, kind), (kind, exponent), write)


@intrinsic
def whole(_typing: Any, function: Any, value: Any) -> Any:
    def write(code: _Code, _function: _Value, value: _Value) -> _Value:
        if value.kind != types.float64:
            return value
        code.fail_if(code.exceeds(value.value, 2.0**63))
        return code.call(function.typing_key, value)

    kind = _operand(value)
    return _lowered(kind if kind == types.uint64 else types.int64, (function, kind), write) if kind in _REAL else None


def _of_magnitude(value: Any, count: Callable[[Any, Any], Any]) -> Any:
    def write(code: _Code, whole: _Value) -> _Value:
        bits = whole.value if kind == types.uint64 else code.call(abs, code.cast(whole, types.int64)).value
        return _Value(types.int64, count(code.builder, bits))

    kind = _operand(value)
    return _lowered(types.int64, (kind,), write) if kind in _REAL and kind != types.float64 else None


@intrinsic
def bit_count(_typing: Any, value: Any) -> Any:
    return _of_magnitude(value, lambda builder, bits: builder.ctpop(bits))


@intrinsic
def bit_length(_typing: Any, value: Any) -> Any:
    return _of_magnitude(value, lambda builder, bits: builder.sub(_INT(64), builder.ctlz(bits, cgutils.false_bit)))


@intrinsic
def in_domain(typing: Any, function: Any, arguments: Any) -> Any:
    def write(code: _Code, _function: _Value, packed: _Value) -> _Value:
        values = map(_Value, arguments, cgutils.unpack_tuple(code.builder, packed.value, len(arguments)))
        return code.in_domain(function.typing_key, *map(code.cast, values, kinds))

    kinds = tuple(types.int64 if kind == types.boolean else _operand(kind) for kind in arguments)
    signature = typing.resolve_function_type(function, kinds, {})
    return _lowered(signature and signature.return_type, (function, arguments), write)


@intrinsic(prefer_literal=True)
def stored(_typing: Any, owner: Any, field: Any, value: Any) -> Any:
    name = getattr(field, "literal_value", None)
    kind = owner.typeof(name) if isinstance(owner, types.Record) and name in owner.fields else owner
    kind = kind.dtype if isinstance(kind, types.Array) else kind

    def write(code: _Code, _owner: _Value, _field: _Value, same: _Value) -> _Value:
        if isinstance(kind, types.Integer | types.Boolean):
            code.check_fits(same, kind)
        return same

    return _lowered(types.unliteral(value), (owner, field, types.unliteral(value)), write)


@intrinsic
def enter(_typing: Any) -> Any:
    def write(code: _Code) -> _Value:
        return _Value(_WATCH, cgutils.pack_array(code.builder, [_INT(0) if code.on_gpu else code.clock(), _INT(0)]))

    return _lowered(_WATCH, (), write)


@intrinsic
def turn(_typing: Any, watch: Any, key: Any) -> Any:
    def write(code: _Code, watch: _Value, key: _Value) -> _Value:
        builder = code.builder
        if code.on_gpu:
            if not hasattr(builder.function, "turns"):
                builder.function.turns = cgutils.alloca_once(builder, _INT)  # it starts at zero
            builder.store(turns := builder.add(builder.load(builder.function.turns), _INT(1)), builder.function.turns)
            code.fail_if(builder.icmp_signed(">", turns, _INT(GPU_TURNS)))
            return watch
        (seen, spent), now = cgutils.unpack_tuple(builder, watch.value), code.clock()
        result = cgutils.alloca_once_value(builder, watch.value)
        with builder.if_then(builder.icmp_signed("!=", now, seen), likely=False):
            passed, most = builder.sub(now, seen), _INT(loops.LONGEST_TURN)
            spent = builder.add(spent, builder.select(builder.icmp_signed("<", passed, most), passed, most))
            code.poll(key.value, spent)
            builder.store(cgutils.pack_array(builder, [now, spent]), result)
        return _Value(_WATCH, builder.load(result))

    return _lowered(_WATCH, (_WATCH, types.int64), write)


CHECKED: dict[Callable[..., Any], Any] = {
    getattr(loops if native in (enter, turn) else operations, native.__name__): native
    for native in (number, index, identity, assigned, unary, binary, wrapping, small_power, whole, in_domain, stored,
                   bit_count, bit_length, enter, turn)
}  # fmt: skip
