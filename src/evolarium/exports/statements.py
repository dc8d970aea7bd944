"""A brain's arithmetic in the syntax that C, C# and JavaScript share.

The statements read the flat array `observation`, `allowed` and `memory`, work in `work`, and either fill `action` or
return its index.
"""

from typing import NamedTuple

import numpy as np

from evolarium.brains.circuit import Operand, Signal
from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.exports.blueprint import Blueprint
from evolarium.exports.layout import block
from evolarium.jit.primitives import TANH_ABOVE, TANH_BELOW, TANH_REACH

MOST_NUMBERS = 2_000_000
_NUMBERS_A_LINE = 7


class Dialect(NamedTuple):
    """Where the languages differ. The defaults are those of C."""

    integer: str = "int"
    real: str = "float"
    suffix: str = "f"
    rounded: str = "{}"
    """Makes the result of an operation a float32."""
    as_integer: str = "(int){}"
    as_real: str = "(float){}"
    floor: str = "(float)(long long){}"
    is_allowed: str = "allowed && allowed[i]"
    """C cannot refuse flags that were left out, so there none is set."""
    squash: str = "squash"
    prefix: str = ""
    """Starts the name of each table."""

    def literal(self, value: float) -> str:
        """The shortest text that reads back as the same float32."""
        return f"{np.float32(value)!s}{self.suffix}"

    def constant(self, value: float) -> str:
        return self.rounded.format(self.literal(value))

    def multiply_add(self, one: str, other: str, term: str) -> str:
        return self.rounded.format(f"{self.rounded.format(f'{one} * {other}')} + {term}")

    def each(self, count: int, index: str = "i") -> str:
        return f"for ({self.integer} {index} = 0; {index} < {count}; {index}++)"

    def tanh(self) -> list[str]:
        """The body of `squash(x)`: the tanh that the brain evolved with, which needs no library."""
        high, low = self.constant(TANH_REACH), self.constant(-TANH_REACH)
        lines = [f"if (x > {high}) x = {high};", f"if (x < {low}) x = {low};"]
        lines.append(f"{self.real} s = {self.rounded.format('x * x')};")
        for name, coefficients in (("above", TANH_ABOVE), ("below", TANH_BELOW)):
            first, *rest = map(self.constant, coefficients)
            lines.append(f"{self.real} {name} = {first};")
            lines += [f"{name} = {self.multiply_add(name, 's', term)};" for term in rest]
        return [*lines, f"return {self.rounded.format('x * above')} / below;"]


class Statements:
    """A blueprint as loops over arrays.

    Attributes:
        tables: each constant array's name, with its numbers as lines.
        lines: the body of the function that acts.
        work, memory: how many floats those two arrays hold.
    """

    def __init__(self, blueprint: Blueprint, dialect: Dialect) -> None:
        _, body, observation, allowed, circuit, per_row = blueprint
        if (numbers := sum(constant.size for constant in circuit.constants())) > MOST_NUMBERS:
            raise InputError(f"The brain has {numbers:,} numbers, and source code holds {MOST_NUMBERS:,}. Use onnx.")
        self.tables: dict[str, list[str]] = {}
        self.lines: list[str] = []
        self.work = 0
        self.memory = circuit.memory.before.size if circuit.memory else 0
        self.squashes = any(signal.operation == "tanh" for signal in circuit.steps())
        self._dialect = dialect
        self._places = {observation: ("observation", f"row * {observation.size} + " if per_row else "")}
        """Each signal's array, and what is added to an index into it."""
        self._places |= {part.memory.before: ("memory", "") for part in (circuit, per_row) if part and part.memory}
        if allowed:
            self._allocate(allowed)
            self.lines += self._fill(allowed, self._flag(dialect.is_allowed))
        if allowed and per_row:
            loop = f"{dialect.each(allowed.size, 'row')} if ({self._element(allowed, 'row')} > 0)"
            self.lines += block(loop, self._compute(per_row.steps()))
        self.lines += self._compute([signal for signal in circuit.steps() if signal not in self._places])
        if circuit.memory:
            self.lines += self._fill(circuit.memory.before, self._element(circuit.memory.after))
        if body.discrete:
            index = dialect.as_integer.format(self._element(circuit.outputs, "0"))
            if body.first_action:
                index = f"{index} < 0 ? {body.waiting.item()} : {body.first_action} + {index}"
            self.lines.append(f"return {index};")
        else:
            self.lines.append(f"{dialect.each(circuit.outputs.size)} action[i] = {self._element(circuit.outputs)};")

    def _compute(self, signals: list[Signal]) -> list[str]:
        lines = []
        for signal in signals:
            self._allocate(signal)
            lines += self._statements(signal)
        return lines

    def _statements(self, signal: Signal) -> list[str]:
        each = self._dialect.each
        element = self._element
        match signal.operation, signal.operands:
            case "affine", (Signal() as inputs, np.ndarray() as weights, np.ndarray() as biases):
                return self._affine(signal, inputs, weights, biases)
            case "argmax", (values, *flags):
                return self._argmax(signal, values, flags)
            case "join", parts:
                starts = np.cumsum([0, *(part.size for part in parts)])
                return [
                    f"{each(part.size)} {element(signal, f'{start} + i')} = {element(part)};"
                    for start, part in zip(starts, parts, strict=False)
                ]
            case "part", (whole,):
                return self._fill(signal, element(whole, f"{signal.start} + i"))
            case "stack", (row,):
                return [f"{each(row.size)} {element(signal, f'row * {row.size} + i')} = {element(row)};"]
            case "row", (stack, index):
                number = self._dialect.as_integer.format(element(index, "0"))
                return self._fill(signal, element(stack, f"{number} * {signal.size} + i"))
        operands = (element(operand, "i" if operand.size > 1 else "0") for operand in signal.operands)
        return self._fill(signal, self._formula(signal.operation, *operands))

    def _formula(self, operation: str, x: str, y: str = "", z: str = "") -> str:
        """One operation, whose result is rounded to a float32 when it is stored."""
        return {
            "tanh": f"{self._dialect.squash}({x})",
            "floor": self._dialect.floor.format(x),
            "min": f"{x} > {y} ? {y} : {x}",
            "max": f"{x} < {y} ? {y} : {x}",
            "at_least": self._flag(f"{x} >= {y}"),
            "finite": f"{x} > {z} ? {z} : {x} < -{z} ? -{z} : {x} <= {z} ? {x} : {y}",
            "where": f"{y} > 0 ? {x} : {z}",
        }.get(operation, f"{x} {operation} {y}")

    def _affine(self, signal: Signal, inputs: Signal, weights: Array, biases: Array) -> list[str]:
        dialect = self._dialect
        weight = f"{self._table('weights', weights.T)}[i * {inputs.size} + j]"
        lines = [
            f"{dialect.real} sum = {self._table('biases', biases)}[i];",
            dialect.each(inputs.size, "j"),
            f"    sum = {dialect.multiply_add(self._element(inputs, 'j'), weight, 'sum')};",
            f"{self._element(signal)} = sum;",
        ]
        return block(dialect.each(signal.size), lines)

    def _argmax(self, signal: Signal, values: Operand, flags: list[Operand]) -> list[str]:
        dialect = self._dialect
        element = self._element
        better = f"best < 0 || {element(values)} > {element(values, 'best')}"
        condition = f"{element(flags[0])} > 0 && ({better})" if flags else better
        return [
            f"{element(signal, '0')} = {dialect.literal(-1)};",
            f"for ({dialect.integer} i = 0, best = -1; i < {values.size}; i++)",
            f"    if ({condition}) {element(signal, '0')} = {dialect.as_real.format('(best = i)')};",
        ]

    def _flag(self, condition: str) -> str:
        return f"{condition} ? {self._dialect.literal(1)} : {self._dialect.literal(0)}"

    def _allocate(self, signal: Signal) -> None:
        self._places[signal] = "work", f"{self.work} + " if self.work else ""
        self.work += signal.size

    def _fill(self, signal: Signal, value: str) -> list[str]:
        return [f"{self._dialect.each(signal.size)} {self._element(signal)} = {value};"]

    def _element(self, operand: Operand, index: str = "i") -> str:
        if isinstance(operand, Signal):
            array, offset = self._places[operand]
            return f"{array}[{offset}{index}]".replace(" + 0]", "]")
        if operand.ndim:
            return f"{self._table('constants', operand)}[{index}]"
        return self._dialect.constant(float(operand))

    def _table(self, role: str, values: Array) -> str:
        name = f"{self._dialect.prefix}{role}{len(self.tables)}"
        numbers = [f"{self._dialect.literal(value)}," for value in values.ravel()]
        starts = range(0, len(numbers), _NUMBERS_A_LINE)
        self.tables[name] = [" ".join(numbers[start : start + _NUMBERS_A_LINE]) for start in starts]
        return name
