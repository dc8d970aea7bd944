"""What each operation in a user's rules means, as plain Python. `lowering` does the same in machine code.

Numbers are Python's, with two differences. A whole number has 64 bits, and is an error if it needs more. And `/` by
zero gives infinity or NaN, so that a score of 0/0 ranks last and does not end the run.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.jit.checked import memory, sines

Operator = Callable[..., Any]

IN_PLACE = {
    getattr(operator, f"i{name.rstrip('_')}"): getattr(operator, name)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and_", "or_", "xor")
}
WRAPPING = (operator.add, operator.sub, operator.mul, operator.lshift, operator.xor)
_REAL = (int, float, np.uint64)
_WHOLE = (int, np.uint64)


def number(value: Any) -> Any:
    """Python's number for one of NumPy's. Only uint64 stays, since int64 cannot hold it."""
    if isinstance(value, np.number | np.bool_) and not isinstance(value, np.uint64):
        return value.item()
    return np.uint64(value) if type(value) is int and 2**63 <= value < 2**64 else value


def limit(value: Any) -> Any:
    """A limit of a range or a slice. Compiled, a float is refused, since Numba would cut off its fraction."""
    return number(value)


def chained(value: Any) -> Any:
    """An operand of a chain such as `a == b == c`, where compiled code could not tell a list from a tuple."""
    return number(value)


def identity(value: Any) -> Any:
    """An operand of `is`."""
    if type(value := number(value)) in _REAL:
        raise TypeError("`is` does not compare numbers. Use ==.")
    return value


def assigned(_flag: bool, value: Any) -> Any:
    """Reads a local that may have no value yet. Compiled code checks the flag; Python has already raised."""
    return value


def unary(function: Operator, value: Any) -> Any:
    value = number(value)
    if function is operator.invert and isinstance(value, bool):
        raise TypeError("In Python, ~True is -2. Use `not`.")
    if function is operator.not_:
        return not value
    signed = isinstance(value, int) or (isinstance(value, np.uint64) and function is operator.neg)
    return _fitted(function(_fitted(int(value)))) if signed else function(value)


def compared(function: Operator, left: Any, right: Any) -> Any:
    return number(function(number(left), number(right)))


def is_unsigned(function: Operator, left: bool, right: bool) -> bool:
    """Whether a result is uint64, given which of its operands are."""
    if function in (operator.lshift, operator.rshift):
        return left
    return left and right if function in (operator.add, operator.sub, operator.mul, operator.pow) else left or right


def binary(function: Operator, left: Any, right: Any) -> Any:
    left, right = number(left), number(right)
    if isinstance(left, list):
        memory.check_list(len(left) * (right if isinstance(right, int) else 1), *left[:1])
    if not (isinstance(left, _REAL) and isinstance(right, _REAL)):
        return function(left, right)
    function = IN_PLACE.get(function, function)
    if function is operator.truediv:
        return float(left) / float(right) if right else float(left) * math.copysign(math.inf, right)
    if isinstance(left, float) or isinstance(right, float):
        return (math.pow if function is operator.pow else function)(float(left), float(right))
    if type(left) is type(right) is bool:
        return function(left, right)
    unsigned = is_unsigned(function, isinstance(left, np.uint64), isinstance(right, np.uint64))
    if function is operator.lshift and unsigned:
        return wrapping(function, left, right)  # as NumPy does, and as a bitboard needs
    if function is operator.pow and right < 0:
        raise ValueError("A whole number to a negative power is a fraction. Make the base a float, as in 2.0.")
    if function not in (operator.and_, operator.rshift, operator.lshift):
        _fitted(int(left), unsigned)
        _fitted(int(right), unsigned)
    if function in (operator.pow, operator.lshift) and right > 128:
        right = 128 + int(right) % 2  # still overflows, but is quick to work out
    return _fitted(function(int(left), int(right)), unsigned)


def wrapping(function: Operator, left: Any, right: Any) -> Any:
    """For a result of which only the lowest bits are kept, as in a hash. It cannot overflow."""
    left, right = number(left), number(right)
    if not (isinstance(left, _WHOLE) and isinstance(right, _WHOLE)):
        return binary(function, left, right)
    bits = np.uint64(function(int(left), min(int(right), 64) if function is operator.lshift else int(right)) % 2**64)
    unsigned = is_unsigned(function, isinstance(left, np.uint64), isinstance(right, np.uint64))
    return bits if unsigned else int(bits.view(np.int64))


def _fitted(value: int, unsigned: bool = False) -> Any:
    if unsigned and not 0 <= value < 2**64:
        raise OverflowError("A uint64 is from 0 to 2**64 - 1. Use int() for a number that can be negative.")
    if not unsigned and not -(2**63) <= value < 2**63:
        raise OverflowError("This whole number needs more than 64 bits. Use a float, as in 2.0 ** n.")
    return np.uint64(value) if unsigned else value


def by_squaring(base: Any, exponent: int, multiply: Operator) -> Any:
    if exponent == 1:
        return base
    rest = by_squaring(multiply(base, base), exponent // 2, multiply)
    return multiply(base, rest) if exponent % 2 else rest


def small_power(base: Any, exponent: int) -> Any:
    """For a constant exponent from 2, as in `x ** 2`. Multiplying is many times quicker than `pow`."""
    result = by_squaring(base, exponent, lambda left, right: binary(operator.mul, left, right))
    if isinstance(result, float) and math.isinf(result) and math.isfinite(base):
        raise OverflowError("This power is too large for a float.")
    return result


def whole(function: Operator, value: Any) -> Any:
    """For `int`, `round`, `math.floor` and the like."""
    value = number(value)
    return value if isinstance(value, np.uint64) else _fitted(function(value))


def real(value: Any) -> float:
    """Stands in for `float`, since Numba's version takes no bool."""
    return float(value)


def bit_count(value: Any) -> int:
    return operator.index(number(value)).bit_count()


def bit_length(value: Any) -> int:
    return operator.index(number(value)).bit_length()


def in_domain(function: Operator, arguments: tuple[Any, ...]) -> Any:
    """For the functions of `math`, which raise where compiled ones give NaN or infinity."""
    return sines.evaluate(function, *arguments) if function in sines.QUARTER_TURNS else function(*arguments)


# The rest stand in for built-in functions, and are compiled as they are.


def quotient_and_remainder(left: Any, right: Any) -> tuple[Any, Any]:
    return binary(operator.floordiv, left, right), binary(operator.mod, left, right)


def distance(first: Any, second: Any) -> float:
    total = 0.0
    if len(first) != len(second):
        raise ValueError("Both points must have the same number of dimensions.")
    for axis in range(len(first)):
        gap = 1.0 * number(first[axis]) - number(second[axis])
        total += gap * gap
    return math.sqrt(total)


def rounded(value: Any, digits: int) -> float:
    scale = 10.0 ** abs(digits)
    scaled = value * scale if digits >= 0 else value / scale
    if not abs(scaled) < 2.0**52:
        return float(value)
    nearest = float(whole(round, scaled))
    if abs(scaled - nearest) == 0.5 and digits > 0:  # the product's rounding may have made this tie, as for 0.15
        split = value * (2.0**27 + 1)  # Dekker's exact product
        high = split - (split - value)
        error = (high * scale - scaled) + (value - high) * scale
        if error:
            nearest = scaled + math.copysign(0.5, error)
    return nearest / scale if digits >= 0 else nearest * scale
