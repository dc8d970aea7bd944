"""The sine and cosine of a user's rules, as inline arithmetic that takes half as long as the C library's.

They are within two units in the last place, and the same on every processor, compiled or not.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

FARTHEST = 1e6
"""Past this angle, whole turns cannot be taken off exactly, and the C library does it."""
QUARTER_TURNS: dict[Callable[[float], float], int] = {math.sin: 0, math.cos: 1}
"""By how many quarter turns each function is ahead of the sine."""

_ROUNDER = 1.5 * 2**52  # adding it leaves a whole number, in the lowest bits
_QUARTER = (
    1.5707963267341256,
    6.077100506303966e-11,
    2.0222662487959506e-21,
)  # pi / 2, in parts of 33 bits (Cody, Waite)
# Chebyshev fits up to pi / 4, in x squared, of (sin x - x) / x^3 and (cos x - 1 + x^2 / 2) / x^4.
_SINE = (1.591810123027412e-10, -2.5051131455427946e-08, 2.755731610068303e-06,
         -0.0001984126983675497, 0.008333333333330946, -0.16666666666666666)  # fmt: skip
_COSINE = (-1.1382614868556325e-11, 2.0876146024689747e-09, -2.7557317270560326e-07,
           2.4801587298763433e-05, -0.0013888888888887395, 0.041666666666666664)  # fmt: skip


def reduced(angle: Any, multiply_add: Callable[[Any, Any, Any], Any]) -> tuple[Any, Any, Any]:
    """The nearest number of quarter turns plus `_ROUNDER`, and the sine and cosine of what is left.

    Uncompiled, `multiply_add` works on floats. For compiled code, it writes LLVM instructions.
    """

    def times(left: Any, right: Any) -> Any:
        return multiply_add(left, right, -0.0)

    def series(terms: tuple[float, ...]) -> Any:
        """Estrin's scheme: the terms are taken in pairs, so that few operations wait for each other."""
        high, middle, low = (multiply_add(square, *terms[index : index + 2]) for index in (0, 2, 4))
        return multiply_add(multiply_add(high, fourth, middle), fourth, low)

    rounded = multiply_add(angle, 2 / math.pi, _ROUNDER)
    turns = multiply_add(rounded, 1.0, -_ROUNDER)
    x = functools.reduce(lambda rest, part: multiply_add(turns, -part, rest), _QUARTER, angle)
    square = times(x, x)
    fourth = times(square, square)
    cosine = multiply_add(multiply_add(square, series(_COSINE), -0.5), square, 1.0)
    return rounded, multiply_add(times(x, square), series(_SINE), x), cosine


def _rounded_once(*operands: float) -> float:
    (a, b), (c, d), (e, f) = (operand.as_integer_ratio() for operand in operands)
    return (a * c * f + e * b * d) / (b * d * f)


def evaluate(function: Callable[[float], float], angle: float) -> float:
    if not abs(angle) < FARTHEST:
        return function(angle)
    rounded, sine, cosine = reduced(float(angle), _rounded_once)
    return (sine, cosine, -sine, -cosine)[(int(rounded) + QUARTER_TURNS[function]) % 4]
