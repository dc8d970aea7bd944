"""A user's `sense` or `sense_action` as the engine's. The senses start at zero, and must end as finite numbers."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from evolarium.core.errors import InputError, at_line
from evolarium.core.tracing import last_change
from evolarium.core.types import Array, Record

_INFINITY = np.float32(np.inf)  # a GPU is slow at comparing with a float64
_LIMIT = f"A sense must be a finite number within {np.finfo(np.float32).max:.2g} of zero."
_NAN_HINT = "Look for 0 / 0 or inf - inf, here or where the state was set."
_INFINITY_HINT = "Look for a division by zero, or cap it, as in min(distance, 100)."


class Sensing:
    """Compiled, it only raises. The tick is then played again uncompiled, when it finds the sense and the line.

    In a world with a design, such a sense may only mean that this design has blown up the physics.
    """

    def __init__(self, own_sense: Callable[..., Any], names: Sequence[str], *, rated: bool, has_design: bool) -> None:
        count = len(names)

        def clear(senses: Array) -> None:
            for index in range(count):
                senses[index] = 0

        def is_excused(state: Record, agent: int, senses: Array) -> bool:
            if has_design and state.may_blow_up:
                state.blown_up[agent] = True
                clear(senses)
                return True
            return False

        def are_finite(senses: Array) -> bool:
            """One test of their sum is quickest. But finite senses may add up to infinity too."""
            total = np.float32(-0.0)  # adding to this zero is no work at all
            for index in range(count):
                total += senses[index]
            finite = True
            for index in range(count if math.isnan(total * np.float32(0)) else 0):
                finite &= abs(senses[index]) < _INFINITY
            return finite

        def check(state: Record, agent: int, senses: Array) -> None:
            if not (are_finite(senses) or is_excused(state, agent, senses)):
                raise FloatingPointError("A sense is not a finite number.")

        def sense(state: Record, level: Any, agent: int, senses: Array) -> None:
            clear(senses)
            own_sense(state.own, level.own, agent, senses)
            check(state, agent, senses)

        def sense_action(state: Record, level: Any, agent: int, action: int, senses: Array) -> None:
            clear(senses)
            own_sense(state.own, level.own, agent, action, senses)
            check(state, agent, senses)

        self._own_sense = own_sense
        self._is_excused = is_excused
        self._names = names
        self._zeros = np.zeros(count, np.float32)
        self.py_func = sense_action if rated else sense
        """What the linker compiles in place of this object."""

    def __call__(self, state: Record, level: Any, *arguments: Any) -> None:
        senses = arguments[-1]
        senses.fill(0)
        self._own_sense(state.own, level.own, *arguments)
        is_not_finite = senses.dot(self._zeros)  # NaN if so, and far quicker than np.isfinite
        if is_not_finite and not self._is_excused(state, arguments[0], senses):
            raise self._explained(senses, partial(self._own_sense, state.own, level.own, *arguments))

    def _explained(self, senses: Array, sense_again: Callable[[], None]) -> InputError:
        index = int(np.isfinite(senses).argmin())
        value = float(senses[index])
        problem = f"the sense {self._names[index]} is {value}. {_LIMIT}"
        hint = _NAN_HINT if np.isnan(value) else _INFINITY_HINT
        senses[:] = 0
        return at_line(*last_change(sense_again, lambda: senses[index].tobytes()), problem, hint)
