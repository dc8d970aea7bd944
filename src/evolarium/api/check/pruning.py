"""Cuts out of a user's functions what does not compile, so that the compiler can go on to the next obstacle.

The pruned functions are only compiled, never run. A statement that uses what was cut out goes too, unless a number
that was seen in a real episode can stand in.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeGuard

from evolarium.api.check.tracing import RETURNED, Line, Trace

_UNKNOWN_TRUTH = "abs(-1) == 1"  # given True, Numba would not look at the other branch


@dataclass
class Obstacle:
    """Something that keeps a world from compiling, and the `lines` that depend on it."""

    message: str
    lines: set[Line] = field(default_factory=set)


class Pruner:
    """Attributes:
    refused: the lines to cut out.
    attributes: the fields of the state that hold objects.
    functions: those whose result was cut out.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.refused: dict[Line, Obstacle] = {}
        self.attributes: dict[str, Obstacle] = {}
        self.functions: dict[str, Obstacle] = {}

    def prune(self, function: ast.FunctionDef, file: str) -> None:
        body = _Body(self, function.name, file)
        known = -1
        while known < len(body.variables):  # in a loop, a line may use what a later one assigns
            known = len(body.variables)
            pruned = body.block(function.body)
        if obstacle := self.refused.get(Line(file, function.lineno)):
            pruned = body.in_place_of(ast.Return(), obstacle)
            obstacle.lines |= {Line(file, statement.lineno) for statement in function.body}
        function.body = pruned
        ast.fix_missing_locations(function)


class _Body:
    def __init__(self, pruner: Pruner, name: str, file: str) -> None:
        self._pruner = pruner
        self._name = name
        self._file = file
        self._numbers = pruner.trace.numbers[name]
        self.variables: dict[str, Obstacle] = {}
        """Those whose value was cut out."""

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [new for statement in statements for new in self._statement(statement)] or [ast.Pass()]

    def _statement(self, node: Any) -> list[ast.stmt]:
        own = [*_own_nodes(node)]
        lines = {Line(self._file, part.lineno) for part in own if hasattr(part, "lineno")}
        refused = next(filter(None, map(self._pruner.refused.get, sorted(lines))), None)
        obstacle = refused or next(filter(None, map(self._cause, own)), None)
        if obstacle is None:
            blocks = {name: self.block(block) for name in ("body", "orelse") if (block := getattr(node, name, None))}
            return [ast.copy_location(type(node)(**dict(ast.iter_fields(node)) | blocks), node)]
        obstacle.lines |= lines
        calls = [] if refused else [ast.Expr(part) for part in own if self._can_be_compiled_alone(part, own)]
        return [ast.copy_location(new, node) for new in (*calls, *self.in_place_of(node, obstacle))]

    def _cause(self, node: ast.AST) -> Obstacle | None:
        match node:
            case ast.Name(name, ast.Load()):
                return self.variables.get(name) or self._pruner.functions.get(name)
            case ast.AugAssign(ast.Name(name)):
                return self.variables.get(name)
            case ast.Attribute(attr=name):
                return self._pruner.attributes.get(name) or self._pruner.functions.get(name)
        return None

    def _can_be_compiled_alone(self, node: ast.AST, around: list[ast.AST]) -> TypeGuard[ast.Call]:
        """Whether it is a call of a helper whose arguments are still there."""
        if not (isinstance(node, ast.Call) and getattr(node.func, "id", "") in self._pruner.trace.numbers):
            return False
        arguments = (part for argument in (*node.args, *node.keywords) for part in ast.walk(argument))
        has_variables_of_its_own = any(isinstance(part, ast.comprehension | ast.Lambda) for part in around)
        return not has_variables_of_its_own and not any(map(self._cause, arguments))

    def in_place_of(self, node: Any, obstacle: Obstacle) -> list[ast.stmt]:
        assigned = (part for part in _own_nodes(node) if isinstance(getattr(part, "ctx", None), ast.Store))
        names = [part.id for part in assigned if isinstance(part, ast.Name)]
        self.variables |= {name: obstacle for name in names if name not in self._numbers}
        stand_ins = [_parsed(f"{name} = 0", value=self._number(name)) for name in names if name in self._numbers]
        match node:
            case ast.Return() if RETURNED in self._numbers:
                return [ast.Return(self._number(RETURNED))]
            case ast.Return():
                self._pruner.functions[self._name] = obstacle
                return [ast.Return()]
            case ast.If():
                return [
                    _parsed(f"if {_UNKNOWN_TRUTH}: ...", body=self.block(node.body), orelse=self.block(node.orelse))
                ]
            case ast.For() | ast.While():
                return [*stand_ins, _parsed(f"while {_UNKNOWN_TRUTH}: ...", body=self.block(node.body))]
            case ast.With() | ast.Try():
                return [*stand_ins, *self.block(node.body)]
            case ast.FunctionDef(name) | ast.ClassDef(name):
                self.variables[name] = obstacle
        return stand_ins

    def _number(self, name: str) -> ast.Constant:
        return ast.Constant(self._numbers[name])


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A statement and its parts, without the statements inside it."""
    yield node
    for part in ast.iter_child_nodes(node):
        if not isinstance(part, ast.stmt):
            yield from _own_nodes(part)


def _parsed(text: str, **parts: Any) -> ast.stmt:
    [statement] = ast.parse(text).body
    for node in ast.walk(statement):
        vars(node).pop("lineno", None)
        vars(node).pop("end_lineno", None)
    vars(statement).update(parts)
    return statement
