"""One brain's arithmetic, written down so that it can be translated: what every export is made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.types import Array

Elementwise: TypeAlias = Literal["tanh", "floor", "+", "-", "*", "/", "min", "max", "at_least", "where", "finite"]
Operation: TypeAlias = Elementwise | Literal["input", "affine", "join", "part", "argmax", "stack", "row"]
Operand: TypeAlias = "Signal | Array"
"""An array is a float32 constant. One of no dimensions, or a signal of one value, stands for each element."""


@dataclass(frozen=True, eq=False)
class Signal:
    """A row of float32 values, as the operation that makes it."""

    size: int
    operation: Operation = "input"
    operands: tuple[Operand, ...] = ()
    start: int = 0
    """Where a `part` begins in its operand."""

    def affine(self, weights: ArrayLike, biases: ArrayLike = 0) -> "Signal":
        """`self @ weights + biases`."""
        matrix = np.asarray(weights, np.float32)
        return Signal(matrix.shape[1], "affine", (self, matrix, np.full(matrix.shape[1], biases, np.float32)))

    def tanh(self) -> "Signal":
        return Signal(self.size, "tanh", (self,))

    def floor(self) -> "Signal":
        """Rounded down. It is right only for values from 0 up."""
        return Signal(self.size, "floor", (self,))

    def clip(self, low: ArrayLike, high: ArrayLike) -> "Signal":
        return self._with("max", low)._with("min", high)

    def finite(self, in_place_of_nan: ArrayLike, limit: float) -> "Signal":
        """Itself, held within plus or minus `limit`, and with no NaN."""
        return self._with("finite", in_place_of_nan, limit)

    def at_least(self, threshold: ArrayLike) -> "Signal":
        """1 where a value reaches the threshold, and 0 elsewhere."""
        return self._with("at_least", threshold)

    def where(self, flags: "Signal", otherwise: "Signal | ArrayLike") -> "Signal":
        """Itself where the flag is 1, and `otherwise` where it is 0."""
        return self._with("where", flags, otherwise)

    def part(self, span: range) -> "Signal":
        return self if len(span) == self.size else Signal(len(span), "part", (self,), span.start)

    def argmax(self, flags: "Signal | None") -> "Signal":
        """The index of the first largest value, among those that are flagged if there are flags; -1 if none is."""
        return Signal(1, "argmax", (self, flags) if flags else (self,))

    def stack(self, rows: int) -> "Signal":
        """Its values for each row of the observation, end to end."""
        return Signal(rows * self.size, "stack", (self,))

    def row(self, index: "Signal", size: int) -> "Signal":
        """One row of a stack."""
        return Signal(size, "row", (self, index))

    def __add__(self, other: "Signal | ArrayLike") -> "Signal":
        return self._with("+", other)

    def __sub__(self, other: "Signal | ArrayLike") -> "Signal":
        return self._with("-", other)

    def __mul__(self, other: "Signal | ArrayLike") -> "Signal":
        return self._with("*", other)

    def __truediv__(self, other: "Signal | ArrayLike") -> "Signal":
        return self._with("/", other)

    def _with(self, operation: Operation, *others: "Signal | ArrayLike") -> "Signal":
        operands = (other if isinstance(other, Signal) else np.asarray(other, np.float32) for other in others)
        return Signal(self.size, operation, (self, *operands))


def join(*parts: Signal) -> Signal:
    """One signal, with the values of the parts end to end."""
    return parts[0] if len(parts) == 1 else Signal(sum(part.size for part in parts), "join", parts)


class Memory(NamedTuple):
    before: Signal
    """An input, which is 0 when an episode starts."""
    after: Signal


class Circuit(NamedTuple):
    outputs: Signal
    """From a brain, these are continuous actions, or else the body's `outputs`, from which an action is chosen."""
    memory: Memory | None = None

    def steps(self) -> list[Signal]:
        """Every signal but the inputs, each after those that it is made from."""
        done: dict[Signal, None] = {}
        pending = [*([self.memory.after] if self.memory else []), self.outputs]
        while pending:
            needed = [part for part in pending[-1].operands if isinstance(part, Signal) and part not in done]
            if needed:
                pending += reversed(needed)
            else:
                done[pending.pop()] = None
        return [signal for signal in done if signal.operation != "input"]

    def constants(self) -> Iterator[Array]:
        return (part for signal in self.steps() for part in signal.operands if not isinstance(part, Signal))
