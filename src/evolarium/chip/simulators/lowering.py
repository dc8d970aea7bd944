"""One clock cycle of an Amaranth netlist as LLVM instructions, whose integers are as wide as any signal.

Only what the chip uses is covered: one clock, synchronous resets, and memories with synchronous ports.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from evolarium.chip.simulators.netlist import cell_and_bit, nir

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_", "^": "xor"}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}


def constant(value: int, width: int) -> Any:
    return ir.IntType(width)(value)


class Cycle:
    """`read` emits the logic behind some nets, once. `clock` then emits the edge. State is in the module's globals."""

    def __init__(self, netlist: Any, code: Any, inputs: dict[str, Any]) -> None:
        self._cells = netlist.cells
        self._code = code
        placed = [(inputs[name], start) for name, (start, _) in netlist.top.ports_i.items() if name in inputs]
        width = 2 + sum(width for _, width in netlist.top.ports_i.values())
        # Cell 0 holds the constants 0 and 1, and then the inputs.
        self._results = {0: self._join([(constant(0b10, 2), 0), *placed], width)}
        self._state = {}  # the global variable of each cell that holds a value between cycles
        for index, cell in enumerate(self._cells):
            if isinstance(cell, nir.FlipFlop):
                self._state[index] = self._variable(index, constant(cell.init, len(cell.data)))
            elif isinstance(cell, nir.SyncReadPort):
                self._state[index] = self._variable(index, constant(0, cell.width))
            elif isinstance(cell, nir.Memory):
                words = [*cell.init, *[0] * (2 ** (cell.depth - 1).bit_length() - cell.depth)]
                self._state[index] = self._variable(index, ir.ArrayType(ir.IntType(cell.width), len(words))(words))

    def read(self, nets: Sequence[int]) -> Any:
        """The nets as one integer. A net is numbered by its cell and its bit, so neighbours are taken together."""
        pieces = []
        for _, run in itertools.groupby(enumerate(nets), lambda entry: entry[1] - entry[0]):
            (position, net), *rest = run
            cell, bit = cell_and_bit(net)
            if cell not in self._results:
                self._results[cell] = self._evaluate(cell)
            whole = self._results[cell]
            pieces.append((self.resize(self._code.lshr(whole, whole.type(bit)), 1 + len(rest)), position))
        return self._join(pieces, len(nets))

    def clock(self) -> None:
        """Read every register's next value, and only then store them all."""
        code = self._code
        changes = []
        for index, cell in enumerate(self._cells):
            if isinstance(cell, nir.FlipFlop):
                changes.append((self.read(cell.data), self._state[index]))
            elif isinstance(cell, nir.SyncReadPort):
                word = code.load(self._word(cell))
                held = code.load(self._state[index])
                changes.append((code.select(self.read([cell.en]), word, held), self._state[index]))
            elif isinstance(cell, nir.SyncWritePort):
                word = self._word(cell)
                changes.append((code.select(self.read(cell.en[:1]), self.read(cell.data), code.load(word)), word))
        for value, variable in changes:
            code.store(value, variable)

    def resize(self, value: Any, width: int) -> Any:
        return (self._code.zext if width > value.type.width else self._code.trunc)(value, ir.IntType(width))

    def _evaluate(self, index: int) -> Any:
        code = self._code
        match cell := self._cells[index]:
            case nir.FlipFlop() | nir.SyncReadPort():
                return code.load(self._state[index])
            case nir.Operator():
                return self._operate(cell.operator, *map(self.read, cell.inputs))
            case nir.Part() if not cell.value_signed:
                offset = code.mul(self.resize(self.read(cell.offset), 32), constant(cell.stride, 32))
                return self.resize(self._shift(code.lshr, self.read(cell.value), offset), cell.width)
            case nir.Matches():
                return functools.reduce(code.or_, (self._match(cell.value, p) for p in cell.patterns), constant(0, 1))
            case nir.PriorityMatch():
                wanted = self.read(cell.inputs)
                lowest_bit = code.and_(wanted, code.neg(wanted))
                return code.select(self.read([cell.en]), lowest_bit, wanted.type(0))
            case nir.AssignmentList():
                return functools.reduce(self._assign, cell.assignments, self.read(cell.default))
        raise NotImplementedError(cell)

    def _operate(self, operator: str, first: Any, *others: Any) -> Any:
        """In Amaranth, `b` is "not zero", `r|` and `r&` reduce all bits, `m` is a multiplexer and `s` is signed."""
        code = self._code
        match operator, *others:
            case ["~"]:
                return code.not_(first)
            case ["b" | "r|"]:
                return code.icmp_unsigned("!=", first, first.type(0))
            case ["r&"]:
                return code.icmp_unsigned("==", code.not_(first), first.type(0))
            case ["m", then, otherwise]:
                return code.select(first, then, otherwise)
            case ["<<", amount]:
                return self._shift(code.shl, first, self.resize(amount, 32))
            case [_, second] if operator in _ARITHMETIC:
                return getattr(code, _ARITHMETIC[operator])(first, second)
            case [_, second] if (comparison := operator.lstrip("us")) in _COMPARISONS:
                return (code.icmp_signed if operator[0] == "s" else code.icmp_unsigned)(comparison, first, second)
        raise NotImplementedError(operator)

    def _shift(self, shift: Any, value: Any, amount: Any) -> Any:
        """A shift by the whole width or more gives 0 here. LLVM leaves it undefined."""
        within = self._code.icmp_unsigned("<", amount, amount.type(value.type.width))
        return self._code.select(within, shift(value, self.resize(amount, value.type.width)), value.type(0))

    def _match(self, nets: Sequence[int], pattern: str) -> Any:
        fixed = [(net, digit) for net, digit in zip(nets, reversed(pattern), strict=True) if digit != "-"]
        if not fixed:
            return constant(1, 1)
        wanted = sum(int(digit) << position for position, (_, digit) in enumerate(fixed))
        return self._code.icmp_unsigned("==", self.read([net for net, _ in fixed]), constant(wanted, len(fixed)))

    def _assign(self, before: Any, assignment: Any) -> Any:
        code = self._code
        width = before.type.width
        kept = code.and_(before, before.type(~((1 << len(assignment.value)) - 1 << assignment.start) % 2**width))
        after = code.or_(kept, self._join([(self.read(assignment.value), assignment.start)], width))
        return code.select(self.read([assignment.cond]), after, before)

    def _join(self, pieces: list[tuple[Any, int]], width: int) -> Any:
        """One integer of `width` bits, from pairs of a value and the bit at which it starts."""
        shifted = (self._code.shl(self.resize(piece, width), constant(start, width)) for piece, start in pieces)
        return functools.reduce(self._code.or_, shifted)

    def _word(self, port: Any) -> Any:
        return self._code.gep(self._state[port.memory], [constant(0, 32), self.resize(self.read(port.addr), 32)])

    def _variable(self, index: int, initial: Any) -> Any:
        variable = ir.GlobalVariable(self._code.module, initial.type, f"cell_{index}")
        variable.initializer = initial
        variable.linkage = "internal"
        return variable
