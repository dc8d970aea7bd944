"""Rewrites the syntax tree of a user's file to call `operations` and `loops`. Each line keeps its number."""

import ast
import builtins
import copy
import functools
import hashlib
import itertools
import linecache
import math
import operator
import warnings
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from evolarium.jit import linker
from evolarium.jit.checked import assignment, loops
from evolarium.jit.checked import operations as ops

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow, ast.LShift: operator.lshift,
    ast.RShift: operator.rshift, ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
}  # fmt: skip
_IN_PLACE = {plain: in_place for in_place, plain in ops.IN_PLACE.items()}
_STAND_INS: dict[tuple[Any, int], Any] = {
    (sum, 1): ops.summed,
    (sum, 2): ops.summed,
    (divmod, 2): ops.quotient_and_remainder,
    (round, 2): ops.rounded,
}
"""Plain Python that takes the place of a library's function, called with so many arguments."""
_ROUNDING = (round, math.floor, math.ceil, math.trunc)
_SHORT_LOOP, _SMALL_POWER = 256, 16
_UNKNOWN = object()

NAMES: dict[str, Any] = {}
"""The globals that rewritten code needs. Like its own locals, they begin with @, which no name of the user's can."""


def rewrite(filename: str, scope: dict[str, Any]) -> dict[CodeType, CodeType]:
    """The new code for that of each function in the file, whose globals are `scope`."""
    linecache.checkcache(filename)
    with warnings.catch_warnings(action="ignore"):  # Python gave them when it first read the file
        tree = ast.parse("".join(linecache.getlines(filename, scope)), filename)
        before = compile(tree, filename, "exec", dont_inherit=True)
        changing = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
        constants = vars(builtins) | scope | dict.fromkeys(changing, _UNKNOWN)
        tree = ast.fix_missing_locations(_Rewriter(filename, constants).visit(tree))
        after = compile(tree, filename, "exec", dont_inherit=True)
    in_order = (sorted(linker.nested(code), key=lambda part: part.co_firstlineno) for code in (before, after))
    return {old: new for old, new in zip(*in_order, strict=False) if old.co_qualname == new.co_qualname}


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _set(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _call(function: Callable[..., Any], *arguments: Any) -> ast.Call:
    def node(value: Any) -> Any:
        if callable(value):
            NAMES[name := f"@{value.__module__}_{value.__name__}".replace(".", "_")] = value
            return _name(name)
        return value if isinstance(value, ast.AST) else ast.Constant(value)

    return ast.Call(node(function), [*map(node, arguments)], [])


class _Rewriter(ast.NodeTransformer):
    def __init__(self, filename: str, scope: dict[str, Any]) -> None:
        self._filename, self._scope = filename, scope
        self._function: Any = None
        self._locals: set[str] = set()
        self._doubtful: set[str] = set()
        self._numbers = itertools.count()

    def visit(self, node: Any) -> Any:
        if not (self._function or isinstance(node, ast.FunctionDef | ast.Lambda)):
            return self.generic_visit(node)
        if isinstance(node, ast.Raise | ast.pattern):  # Numba and Python need these as they are written
            return node
        if isinstance(node, ast.BinOp | ast.UnaryOp):
            value = self._constant(node)
            if isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**64):
                return ast.copy_location(ast.Constant(value), node)
        new = super().visit(node)
        for part in new if isinstance(new, list) else [new]:
            ast.copy_location(part, node)
        return new

    def _constant(self, node: ast.AST) -> Any:
        """The value of an expression made of literals and globals."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self._locals:
                return self._scope.get(name, _UNKNOWN)
            case ast.Attribute(owner, name) if isinstance(module := self._constant(owner), ModuleType):
                return vars(module).get(name, _UNKNOWN)
            case ast.BinOp(op=op) | ast.UnaryOp(op=op) if type(op) in _OPERATORS:
                values = [self._constant(part) for part in ast.iter_child_nodes(node) if part is not op]
                if all(type(value) in (int, float) for value in values):
                    try:
                        if not (isinstance(op, ast.Pow | ast.LShift) and values[1] > 1000):
                            return _OPERATORS[type(op)](*values)
                    except (ArithmeticError, TypeError, ValueError):
                        pass  # it is reported if that line is ever reached
        return _UNKNOWN

    def _is_between(self, node: ast.AST, low: int, high: int) -> bool:
        return type(value := self._constant(node)) is int and low <= value <= high

    def _wrapped(self, function: Callable[[Any], Any], node: ast.expr) -> ast.expr:
        """Constants are left bare, since Numba must see some of them, such as a tuple's index."""
        value, new = self._constant(node), self.visit(node)
        plain = isinstance(node, ast.BinOp | ast.Compare | ast.Starred | ast.Slice | ast.Lambda | ast.Tuple)
        if (plain and function is ops.number) or not (value is _UNKNOWN or isinstance(value, bool | np.generic)):
            return new
        return new if isinstance(node, ast.Starred | ast.Slice) else _call(function, new)

    def _kept(self, value: ast.expr, statements: list[ast.stmt]) -> ast.expr:
        """A stand-in for `value`, which `statements` then evaluates once."""
        if isinstance(value, ast.Constant):
            return value
        statements.append(_set(name := f"@{next(self._numbers)}", value))
        return _name(name)

    # Functions and their locals

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        outer = self._function, self._locals, self._doubtful, self._numbers
        self._function, self._locals = node, self._locals | assignment.local_names(node)
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
        else:
            self._doubtful, self._numbers = assignment.doubtful(node), itertools.count()
            node.body = self._flags(self._doubtful, False) + self._block(node.body)
        self._function, self._locals, self._doubtful, self._numbers = outer
        return node

    visit_Lambda = visit_FunctionDef  # noqa: N815

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return self.generic_visit(ast.Module(statements, [])).body  # type: ignore[attr-defined]

    def _flags(self, names: set[str], assigned: bool = True) -> list[ast.stmt]:
        return [_set(f"@{name}", ast.Constant(assigned)) for name in sorted(names & self._doubtful)]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._doubtful and isinstance(node.ctx, ast.Load):
            return _call(ops.assigned, _name(f"@{node.id}"), node)
        return node

    # Loops

    def visit_While(self, node: Any) -> list[ast.stmt]:
        short = isinstance(node, ast.For) and self._is_short(node)
        statements: list[ast.stmt] = []
        if isinstance(node, ast.For):
            target, node.target = node.target, ast.Name(f"@{next(self._numbers)}", ast.Store())
            self._store(self._place(target, statements), _name(node.target.id), statements)
        self.generic_visit(node)
        node.body = statements + node.body
        if short:
            return [node]
        # Compiled code is cached by what it says. So it holds a key, and not a line that an edit above would move.
        watch = f"@{next(self._numbers)}"
        text = linecache.getlines(self._filename)[self._function.lineno - 1 : self._function.end_lineno]
        key = int.from_bytes(hashlib.sha256(repr([text, watch]).encode()).digest()[:7])
        loops.register(key, loops.Loop(self._filename, node.lineno, self._function.name))
        node.body.insert(0, _set(watch, _call(loops.turn, _name(watch), key)))
        return [_set(watch, _call(loops.enter)), node]

    visit_For = visit_While  # noqa: N815

    def _is_short(self, node: ast.For) -> bool:
        """Whether it is sure to end soon, so that it is better left for LLVM to unroll."""
        parts = [*ast.walk(node)][1:]
        return (
            isinstance(node.iter, ast.Call)
            and self._constant(node.iter.func) is range
            and all(self._is_between(limit, -_SHORT_LOOP, _SHORT_LOOP) for limit in node.iter.args)
            and not any(isinstance(part, ast.For | ast.While) for part in parts)
            and all(linker.is_library(self._constant(part.func)) for part in parts if isinstance(part, ast.Call))
        )

    # Assignments

    def visit_Assign(self, node: Any) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        if targets := assignment.targets(node):
            value = self.visit(node.value)
            if len(targets) > 1 or not isinstance(targets[0], ast.Name):
                value = self._kept(value, statements)
            for target in targets:
                self._store(self._place(target, statements), value, statements)
        return statements or [node]

    visit_AnnAssign = visit_Assign  # noqa: N815

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        if type(node.op) not in _OPERATORS:
            return [node]
        statements: list[ast.stmt] = []
        place = self._place(node.target, statements)
        old: Any = copy.copy(place)
        old.ctx = ast.Load()
        old = self.visit(old) if isinstance(old, ast.Name) else old
        new = _call(ops.binary, _IN_PLACE[_OPERATORS[type(node.op)]], old, self.visit(node.value))
        self._store(place, new, statements)
        return statements

    def _place(self, target: ast.expr, statements: list[ast.stmt]) -> ast.expr:
        """The target, in a form that can be evaluated twice."""
        if isinstance(target, ast.Attribute | ast.Subscript):
            self.visit(target)
            if not isinstance(target.value, ast.Name):
                target.value = self._kept(target.value, statements)
            if isinstance(target, ast.Subscript):
                target.slice = self._kept(target.slice, statements)
        return target

    def _store(self, place: ast.expr, value: ast.expr, statements: list[ast.stmt]) -> None:
        if isinstance(place, ast.Tuple | ast.List) and not any(isinstance(part, ast.Starred) for part in place.elts):
            names = [f"@{next(self._numbers)}" for _ in place.elts]
            statements.append(
                ast.Assign([ast.Tuple([ast.Name(name, ast.Store()) for name in names], ast.Store())], value)
            )
            for part, name in zip(place.elts, names, strict=True):
                self._store(self._place(part, statements), _name(name), statements)
            return
        if isinstance(place, ast.Attribute | ast.Subscript):
            field = place.attr if isinstance(place, ast.Attribute) else self._constant(place.slice)
            value = _call(ops.stored, place.value, field if isinstance(field, str) else None, value)
        statements += [ast.Assign([place], value), *self._flags(assignment.names([place]))]

    # Expressions

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        node.value = self.visit(node.value)
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [self._wrapped(ops.index, part) for part in node.slice.elts]
        else:
            node.slice = self._wrapped(ops.index, node.slice)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        operands = [node.left, *node.comparators]
        same = isinstance(node.ops[0], ast.Is | ast.IsNot) and self._constant(operands[1]) is not None
        node.left, *node.comparators = (self._wrapped(ops.identity if same else ops.number, part) for part in operands)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return _call(ops.unary, _OPERATORS[type(node.op)], self.visit(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if (function := _OPERATORS.get(type(node.op))) is None:
            return self.generic_visit(node)
        if function is operator.pow and self._is_between(node.right, 2, _SMALL_POWER):
            return _call(ops.small_power, self.visit(node.left), self._constant(node.right))
        if function is operator.pow and isinstance(getattr(node.right, "op", None), ast.USub):  # so a fraction
            base = _call(ops.binary, operator.mul, 1.0, self.visit(node.left))
            return _call(ops.binary, function, base, self.visit(node.right))
        masked = self._is_between(node.right, 0, 2**64 - 1) and (
            function is operator.and_ or (function is operator.mod and self._constant(node.right).bit_count() == 1)
        )
        left = self._low_bits(node.left) if masked else self.visit(node.left)
        return _call(ops.binary, function, left, self.visit(node.right))

    def _low_bits(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.LShift | ast.BitXor):
            right = self.visit(node.right) if isinstance(node.op, ast.LShift) else self._low_bits(node.right)
            return _call(ops.wrapping, _OPERATORS[type(node.op)], self._low_bits(node.left), right)
        return self.visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function, count = self._constant(node.func), len(node.args)
        if function is pow and count == 2 and not node.keywords:
            return self.visit(ast.copy_location(ast.BinOp(node.args[0], ast.Pow(), node.args[1]), node))
        node.func, node.args = self.visit(node.func), [self._wrapped(ops.number, part) for part in node.args]
        for keyword in node.keywords:
            keyword.value = self._wrapped(ops.number, keyword.value)
        if node.keywords or any(isinstance(part, ast.Starred) for part in node.args):
            return node
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("bit_count", "bit_length") and not count:
            return _call(getattr(ops, node.func.attr), node.func.value)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "fill" and count == 1:
            node.args = [_call(ops.stored, node.func.value, None, *node.args)]
        return self._library_call(function, node) if linker.is_library(function) and callable(function) else node

    def _library_call(self, function: Any, node: ast.Call) -> ast.AST:
        arguments, count = node.args, len(node.args)
        if (function, count) in _STAND_INS:
            return _call(_STAND_INS[function, count], *arguments)
        if function in (min, max) and count > 1:
            return functools.reduce(lambda left, right: _call(ops.binary, function, left, right), arguments)
        if count == 1 and function is abs:
            return _call(ops.unary, abs, *arguments)
        if count == 1 and function in _ROUNDING:
            return _call(ops.whole, function, *arguments)
        if count == 1 and function is int:
            return _call(ops.binary, operator.add, 0, _call(ops.whole, int, *arguments))  # signed, even from uint64
        if count == 1 and isinstance(function, type) and issubclass(function, np.integer):
            return _call(function, _call(ops.stored, _call(function, 0), None, _call(ops.whole, int, *arguments)))
        if function in vars(math).values():
            return _call(ops.in_domain, function, ast.Tuple(arguments, ast.Load()))
        return node
