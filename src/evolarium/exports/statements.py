"""A brain's arithmetic in the syntax that C and C# share.

The statements read `observation` and `memory`, work in `work`, and either fill `action` or return its index.
"""

from functools import reduce

import numpy as np

from evolarium.brains.circuit import Operand, Signal
from evolarium.brains.layers import TANH_ABOVE, TANH_BELOW, TANH_REACH
from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.exports.blueprint import Blueprint

MOST_NUMBERS = 2_000_000
_FORMULAS = {
    "tanh": "{squash}({0})",
    "min": "{0} > {1} ? {1} : {0}",
    "max": "{0} < {1} ? {1} : {0}",
    "floor": "(float)(long){0}",
    "at_least": "{0} >= {1} ? 1.0f : 0.0f",
} | {operator: f"{{0}} {operator} {{1}}" for operator in "+-*/"}


def literal(value: float) -> str:
    """The shortest text that reads back as the same float32."""
    return f"{np.float32(value)!s}f"


def _polynomial(coefficients: tuple[float, ...]) -> str:
    first, second, *rest = map(literal, coefficients)
    return reduce(lambda inner, term: f"({inner}) * s + {term}", rest, f"{first} * s + {second}")


SQUASH = [
    f"if (x > {literal(TANH_REACH)}) x = {literal(TANH_REACH)};",
    f"if (x < {literal(-TANH_REACH)}) x = {literal(-TANH_REACH)};",
    "float s = x * x;",
    f"float above = {_polynomial(TANH_ABOVE)};",
    f"float below = {_polynomial(TANH_BELOW)};",
    "return x * above / below;",
]
"""The body of `float squash(float x)`: the tanh that the brain evolved with, which needs no library."""


class Statements:
    """A blueprint as loops over arrays.

    Attributes:
        tables: each constant array's name, with its numbers as lines.
        lines: the body of the function that acts.
        work, memory: how many floats those two arrays hold.
    """

    def __init__(self, blueprint: Blueprint, prefix: str, squash: str) -> None:
        """`prefix` starts the name of each table, and `squash` is the name of that function."""
        circuit = blueprint.circuit
        if (numbers := sum(constant.size for constant in circuit.constants())) > MOST_NUMBERS:
            raise InputError(f"The brain has {numbers:,} numbers, and source code holds {MOST_NUMBERS:,}. Use onnx.")
        self.tables: dict[str, list[str]] = {}
        self.lines: list[str] = []
        self.work, self.memory = 0, circuit.memory.before.size if circuit.memory else 0
        self.squashes = any(signal.operation == "tanh" for signal in circuit.steps())
        self._prefix, self._squash = prefix, squash
        self._places = {blueprint.observation: ("observation", 0)}
        if circuit.memory:
            self._places[circuit.memory.before] = ("memory", 0)
        for signal in circuit.steps():
            self._places[signal], self.work = ("work", self.work), self.work + signal.size
            self._compute(signal)
        if circuit.memory:
            self._each(self.memory, "memory[i]", self._element(circuit.memory.after))
        self._decide(blueprint)

    def _compute(self, signal: Signal) -> None:
        if signal.operation == "affine":
            self._affine(signal, *signal.operands)  # type: ignore[arg-type]
        elif signal.operation == "join":
            start = self._places[signal][1]
            for part in signal.operands:
                self._each(part.size, _indexed("work", start, "i"), self._element(part))
                start += part.size
        else:
            formula = _FORMULAS[signal.operation].format(*map(self._element, signal.operands), squash=self._squash)
            self._each(signal.size, self._element(signal), formula)

    def _affine(self, signal: Signal, inputs: Signal, weights: Array, biases: Array) -> None:
        weight, bias = self._table("weights", weights.T), self._table("biases", biases)
        self.lines += [
            f"for (int i = 0; i < {signal.size}; i++) {{",
            f"    float sum = {bias}[i];",
            f"    for (int j = 0; j < {inputs.size}; j++)",
            f"        sum += {self._element(inputs, 'j')} * {weight}[i * {inputs.size} + j];",
            f"    {self._element(signal)} = sum;",
            "}",
        ]

    def _decide(self, blueprint: Blueprint) -> None:
        body, outputs = blueprint.body, blueprint.circuit.outputs
        if body.continuous:
            self._each(outputs.size, "action[i]", self._element(outputs))
            return
        self.lines += [
            "int best = 0;",
            f"for (int i = 0; i < {outputs.size}; i++)",
            f"    if ({self._element(outputs)} > {self._element(outputs, 'best')}) best = i;",
            f"return {body.first_action} + best;" if body.first_action else "return best;",
        ]

    def _each(self, count: int, target: str, value: str) -> None:
        self.lines.append(f"for (int i = 0; i < {count}; i++) {target} = {value};")

    def _element(self, operand: Operand, index: str = "i") -> str:
        if isinstance(operand, Signal):
            return _indexed(*self._places[operand], index)
        return f"{self._table('constants', operand)}[{index}]" if operand.ndim else literal(float(operand))

    def _table(self, role: str, values: Array) -> str:
        name = f"{self._prefix}{role}{len(self.tables)}"
        numbers = [f"{literal(value)}," for value in values.ravel()]
        self.tables[name] = [" ".join(numbers[start : start + 7]) for start in range(0, len(numbers), 7)]
        return name


def _indexed(array: str, start: int, index: str) -> str:
    return f"{array}[{start} + {index}]" if start else f"{array}[{index}]"
