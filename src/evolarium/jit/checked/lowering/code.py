"""What every operation needs to write its LLVM instructions: types, arithmetic and checks."""

import functools
import hashlib
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from evolarium.jit.checked import arrays, operations
from evolarium.jit.checked.lowering import lists

INT = ir.IntType(64)
FLOAT = ir.DoubleType()
POINTER = cgutils.voidptr_t
REAL = (types.boolean, types.int64, types.uint64, types.float64)
_OVERFLOWING = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_MAKING_LISTS = (operator.add, operator.iadd, operator.mul, operator.imul)
_BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}

Definition = Callable[..., Any]
"""Gets the types of the arguments, and returns a signature and a code generator, as a Numba intrinsic does."""
DEFINITIONS: dict[Callable[..., Any], Definition] = {}


class Value(NamedTuple):
    kind: Any
    value: Any


def wide(kind: Any) -> Any:
    """The 64-bit type that `operations.number` widens this one to."""
    plain = types.unliteral(kind)
    if isinstance(plain, types.Integer | types.IntEnumMember):
        return plain if plain == types.uint64 else types.int64
    if isinstance(plain, types.Number):
        return types.float64 if isinstance(plain, types.Float) else types.complex128
    return plain if plain == types.boolean else kind


def operand_type(kind: Any) -> Any:
    return wide(kind.type if isinstance(kind, types.Optional) else kind)


def result_type(typing: Any, function: Any, *kinds: Any) -> Any:
    """The type of `function`'s result; None if it has none."""
    if any(isinstance(kind, types.Array) for kind in kinds):
        return None
    joins_tuples = function is operator.add and all(isinstance(kind, types.BaseTuple) for kind in kinds)
    if function in _MAKING_LISTS and any(map(lists.is_list, kinds)) and not joins_tuples:
        lists.let_grow()
    if function is operator.not_:
        return types.boolean
    if not all(kind in REAL for kind in kinds):
        return typed(typing, function, *kinds)
    function = operations.IN_PLACE.get(function, function)
    if function is operator.truediv or types.float64 in kinds:
        return None if function in (*_BITWISE, operator.lshift, operator.rshift, operator.invert) else types.float64
    if set(kinds) == {types.boolean} and function in (*_BITWISE, min, max):
        return types.boolean
    if len(kinds) == 1:
        return types.uint64 if kinds[0] == types.uint64 and function is not operator.neg else types.int64
    return types.uint64 if operations.is_unsigned(function, *(kind == types.uint64 for kind in kinds)) else types.int64


class Code:
    """Writes LLVM instructions at the builder's present position."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context = context
        self.builder = builder
        self.on_gpu = builder.module.triple.startswith("nvptx")

    def fail_if(self, condition: Any) -> None:
        with self.builder.if_then(condition, likely=False):
            calls = (self.context.fndesc if self.on_gpu else self.context).call_conv
            calls.return_user_exc(self.builder, ArithmeticError, ("A number was out of range.",))

    def among(self, value: Value, constants: Any) -> Value:
        """Tell LLVM that this is one of an array's numbers. It then drops the checks that none of those could fail."""
        if isinstance(value.kind, types.Integer) and constants.size and not self.on_gpu:
            least, greatest = int(constants.min()), int(constants.max())
            whole = value.value.type
            above_least = self.builder.sub(value.value, whole(least))
            self.builder.assume(self.builder.icmp_unsigned("<=", above_least, whole(greatest - least)))
        return value

    def cast(self, value: Value, kind: Any) -> Value:
        return Value(kind, self.context.cast(self.builder, value.value, value.kind, kind))

    def external(self, name: str, result: Any, *arguments: Any) -> Any:
        """Call a function of C's or LLVM's."""
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)

    def routine(self, name: str, result: Any, parameters: list[Any], write: Callable[..., Any], *marks: str) -> Any:
        """An LLVM function that is never inlined, and that `write` defines once. `marks` are LLVM's attributes."""
        function = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(result, parameters), name)
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            for mark in ("noinline", *marks):
                function.attributes.add(mark)
            inner = Code(self.context, ir.IRBuilder(function.append_basic_block()))
            inner.builder.ret(write(inner, *function.args))
        return function

    def nothing(self) -> Value:
        return Value(types.none, self.context.get_dummy_value())

    def tuple_of(self, kind: Any, parts: Iterable[Value]) -> Value:
        return Value(kind, self.context.make_tuple(self.builder, kind, [part.value for part in parts]))

    def at_least(self, value: Any, least: int) -> Any:
        return self.binary(max, integer(value), integer(least)).value

    def widened(self, value: Value) -> Value:
        return self.cast(value, wide(value.kind))

    def recast(self, value: Value, kind: Any) -> Value:
        """A cast that also takes tuples of arrays, which differ only in what is known of them."""
        if isinstance(kind, types.BaseTuple) and value.kind != kind:
            return self.tuple_of(kind, map(self.recast, self.unpacked(value), kind))
        return Value(kind, value.value) if isinstance(kind, types.Array | types.Function) else self.cast(value, kind)

    def parts(self, value: Value, count: int) -> list[Any]:
        return cgutils.unpack_tuple(self.builder, value.value, count)

    def unpacked(self, value: Value) -> list[Value]:
        return [*map(Value, value.kind, self.parts(value, len(value.kind)))]

    def field(self, record: Value, name: str) -> Value:
        read = self.context.get_getattr(record.kind, name)
        return Value(record.kind.typeof(name), read(self.context, self.builder, *record, name))

    def choice(self, condition: Any, chosen: Value, other: Value) -> Value:
        return Value(chosen.kind, self.builder.select(condition, chosen.value, other.value))

    def all_equal(self, ours: list[Any], theirs: list[Any]) -> Any:
        flags = (self.builder.icmp_signed("==", *pair) for pair in zip(ours, theirs, strict=True))
        return functools.reduce(self.builder.and_, flags, cgutils.true_bit)

    def apply(self, definition: tuple[Any, Any], *values: Value) -> Value:
        """Write the code of another operation, given what its `Definition` returned."""
        signature, lower = definition
        arguments = [self.recast(*pair).value for pair in zip(values, signature.args, strict=True)]
        return Value(signature.return_type, lower(self.context, self.builder, signature, arguments))

    def call(self, function: Any, *values: Value) -> Value:
        """Call Numba's own version of `function`, with none of our checks."""
        typing = self.context.typing_context
        callee = typing.resolve_value_type(function)
        signature = typing.resolve_function_type(callee, tuple(value.kind for value in values), {})
        arguments = [self.cast(value, kind).value for value, kind in zip(values, signature.args, strict=True)]
        return Value(signature.return_type, self.context.get_function(callee, signature)(self.builder, arguments))

    def exceeds(self, value: Any, limit: float) -> Any:
        """Whether a float is NaN, or as far from zero as `limit`."""
        kind = types.float64 if value.type == FLOAT else types.float32
        return self.builder.fcmp_unordered(">=", self.call(math.fabs, Value(kind, value)).value, value.type(limit))

    def negative(self, value: Any) -> Any:
        return self.builder.icmp_signed("<", value, INT(0))

    def exactly(self, value: Value, kind: Any) -> Value:
        """Convert to a type of whole number, and fail if that would change the number."""
        value = self.cast(value, operand_type(value.kind))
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

    def in_domain(self, function: Any, *values: Value) -> Value:
        """Call a function of `math`. As in CPython, NaN may come only from NaN, and infinity only from infinity."""
        builder = self.builder
        floats = [value.value for value in values if isinstance(value.kind, types.Float)]
        result = self.call(function, *values)
        if isinstance(result.kind, types.Float):
            with builder.if_then(self.exceeds(result.value, math.inf), likely=False):
                excused = cgutils.false_bit
                infinite = builder.fcmp_ordered("ord", result.value, result.value)
                for value in floats:
                    excused = builder.or_(excused, builder.fcmp_unordered("uno", value, value))
                    excused = builder.or_(excused, builder.and_(infinite, self.exceeds(value, math.inf)))
                self.fail_if(builder.not_(excused))
        return result

    def binary(self, function: Any, left: Value, right: Value, wraps: bool = False) -> Value:
        builder = self.builder
        kind = result_type(self.context.typing_context, function, left.kind, right.kind)
        if left.kind not in REAL or right.kind not in REAL:
            return self.call(function, left, right)
        function = operations.IN_PLACE.get(function, function)
        if function in (operator.lshift, operator.rshift):
            return self._shift(function, self.cast(left, kind), right, wraps)
        convert = self.cast if wraps or function is operator.and_ or kind == types.float64 else self.exactly
        left, right = convert(left, kind), convert(right, kind)
        if function in (min, max):
            better = self.call(operator.lt if function is min else operator.gt, right, left).value
            return Value(kind, builder.select(better, right.value, left.value))
        if function in (operator.floordiv, operator.mod):
            self.fail_if(builder.not_(self.cast(right, types.boolean).value))
        if kind == types.float64:
            return (
                self.in_domain(math.pow, left, right) if function is operator.pow else self.call(function, left, right)
            )
        if function in _BITWISE or wraps:
            return Value(kind, getattr(builder, (_BITWISE | _OVERFLOWING)[function])(left.value, right.value))
        if function in _OVERFLOWING:
            sign = "s" if kind.signed else "u"
            both = getattr(builder, f"{sign}{_OVERFLOWING[function]}_with_overflow")(left.value, right.value)
            self.fail_if(builder.extract_value(both, 1))
            return Value(kind, builder.extract_value(both, 0))
        if function is operator.pow:
            return self._power(left, self.exactly(right, types.uint64).value)
        if not kind.signed:
            return self.cast(self.call(function, left, right), kind)

        def of_any_signs() -> Any:
            if function is operator.floordiv:
                self.fail_if(self.all_equal([left.value, right.value], [INT(-(2**63)), INT(-1)]))
            return self.call(function, left, right).value

        usual = (builder.udiv if function is operator.floordiv else builder.urem)(left.value, right.value)
        return Value(kind, self.mostly(usual, self.negative(builder.or_(left.value, right.value)), of_any_signs))

    def mostly(self, usual: Any, rare: Any, otherwise: Callable[[], Any]) -> Any:
        """`otherwise() if rare else usual`, as an unlikely branch that LLVM can often remove."""
        result = cgutils.alloca_once_value(self.builder, usual)
        with self.builder.if_then(rare, likely=False):
            self.builder.store(otherwise(), result)
        return self.builder.load(result)

    def _shift(self, function: Any, bits: Value, count: Value, wraps: bool) -> Value:
        builder = self.builder
        kind, value = bits
        places = self.cast(count, types.int64).value
        right = builder.ashr if kind.signed else builder.lshr
        shift = right if function is operator.rshift else builder.shl
        can_overflow = function is operator.lshift and kind.signed and not wraps
        most = self._spare_bits(value) if can_overflow else INT(63)

        def all_out() -> Any:
            self.exactly(count, types.uint64)
            if can_overflow:
                self.fail_if(cgutils.is_not_null(builder, value))
            return shift(shift(value, INT(63)), INT(1))

        usual = shift(value, builder.and_(places, INT(63)))
        return Value(kind, self.mostly(usual, builder.icmp_unsigned(">", places, most), all_out))

    def _spare_bits(self, value: Any) -> Any:
        """How many bits below the sign only repeat it. Of a constant, as in `1 << n`, LLVM works that out itself."""
        builder = self.builder
        magnitude = builder.xor(value, builder.ashr(value, INT(63)))
        return builder.sub(builder.ctlz(magnitude, cgutils.false_bit), INT(1))

    def _power(self, base: Value, exponent: Any) -> Value:
        """Any base but -1, 0 or 1 overflows in 64 multiplications, so past that only the exponent's parity matters."""
        builder = self.builder
        result = cgutils.alloca_once_value(self.builder, INT(1))
        large = builder.icmp_unsigned(">", exponent, INT(64))
        count = builder.select(large, builder.or_(INT(64), builder.and_(exponent, INT(1))), exponent)
        with cgutils.for_range(builder, count):
            builder.store(self.binary(operator.mul, Value(base.kind, builder.load(result)), base).value, result)
        return Value(base.kind, builder.load(result))


def lowered(result: Any, kinds: tuple[Any, ...], write: Callable[..., Any]) -> Any:
    """What a `Definition` returns. `write` gets a `Code` and the arguments, and gives the result."""

    def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        code = Code(context, builder)
        return code.cast(write(code, *map(Value, kinds, arguments)), result).value

    return None if result is None else (result(*kinds), lower)


def defines(function: Any) -> Callable[[Definition], Definition]:
    """Marks the definition of one of our operations, or of what stands in for a library's function."""

    def register(definition: Definition) -> Definition:
        DEFINITIONS[arrays.FUNCTIONS.get(function, function)] = definition
        return definition

    return register


def typed(typing: Any, function: Any, *kinds: Any) -> Any:
    """The type of what Numba's own `function` returns; None if it has none."""
    signature = typing.resolve_function_type(typing.resolve_value_type(function), kinds, {})
    return signature and signature.return_type


def integer(value: Any) -> Value:
    return Value(types.int64, INT(value) if isinstance(value, int) else value)


def from_memory(builder: Any, constant: Any) -> Any:
    """The address of a constant that LLVM cannot see, and so neither rebuilds nor copies wherever it is used."""
    module = builder.module
    name = f"evolarium_{hashlib.sha256(str(constant).encode()).hexdigest()[:16]}"
    if name not in module.globals:
        variable = ir.GlobalVariable(module, constant.type, name)
        variable.linkage = "weak"
        variable.initializer = constant
        variable.align = 16
    return module.globals[name]
