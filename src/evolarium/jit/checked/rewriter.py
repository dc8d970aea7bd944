"""Rewrites the syntax tree of a user's function to call `operations` and `loops`. Each line keeps its number."""

import ast
import copy
import hashlib
import itertools
from types import CodeType, FunctionType
from typing import Any

from evolarium.jit import linker
from evolarium.jit.checked import arrays, assignment, comprehensions, loops, source
from evolarium.jit.checked import operations as ops
from evolarium.jit.checked.expressions import Expressions
from evolarium.jit.checked.scope import OPERATORS, Scope, is_users_object
from evolarium.jit.checked.syntax import assign, call, define, read

_IN_PLACE = {plain: in_place for in_place, plain in ops.IN_PLACE.items()}
_SHORT_LOOP = 256


def rewrite(function: FunctionType, *owner: Any) -> tuple[CodeType, dict[str, Any]] | None:
    """New code, and the values that it captures; None with no source. A method's first parameter becomes `owner`."""
    if not (found := source.find(function)):
        return None
    node, code = found.node, function.__code__
    if isinstance(node, ast.Lambda):
        node = _as_function(node, code.co_name)
    bound = {(node.args.posonlyargs or node.args.args).pop(0).arg: value for value in owner}
    scope = Scope(function, bound, found.changing)
    node = _Rewriter(scope, found.text, code.co_name).visit(node)
    outer: ast.stmt = define("@outer", [*scope.captured], [node])
    if classes := [name for name, after in itertools.pairwise(code.co_qualname.split(".")) if "<" not in name + after]:
        outer = ast.ClassDef(classes[-1], [], [], [outer], [])  # for the sake of its private names
    new = next(part for part in source.compiled([outer], scope.filename) if part.co_name == code.co_name)
    return new.replace(co_qualname=code.co_qualname), {name: scope.captured[name] for name in new.co_freevars}


def _as_function(node: ast.Lambda, name: str) -> ast.FunctionDef:
    return ast.copy_location(define(name, node.args, [ast.copy_location(ast.Return(node.body), node.body)]), node)


class _Rewriter(Expressions):
    def __init__(self, scope: Scope, text: str, name: str) -> None:
        super().__init__(scope)
        self._text, self._name = text, name
        self._doubtful: set[str] = set()
        self._numbers = itertools.count()
        self._helpers: list[ast.stmt] = []
        """The functions that the present statement needs, which Numba inlines."""
        self._in_comprehension = False

    def visit(self, node: Any) -> Any:
        if not isinstance(node, ast.stmt):
            return super().visit(node)
        outer, self._helpers = self._helpers, []
        new = node if isinstance(node, ast.Raise) else super().visit(node)  # Numba needs that as it is written
        helpers, self._helpers = self._helpers, outer
        return helpers + (new if isinstance(new, list) else [new]) if helpers else new

    def _fresh(self) -> str:
        return f"@{next(self._numbers)}"

    def _kept(self, value: ast.expr, statements: list[ast.stmt]) -> ast.expr:
        """A stand-in for `value`, which `statements` then evaluates once."""
        if isinstance(value, ast.Constant):
            return value
        statements.append(assign(name := self._fresh(), value))
        return read(name)

    # Functions and their locals

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, own = (self.scope.locals, self._doubtful), assignment.local_names(node)
        doubtful = {name for name in assignment.doubtful(node) if not name.startswith("@")}
        self.scope.locals, self._doubtful = self.scope.locals | own, (self._doubtful - own) | doubtful
        node.body = self._flags(doubtful, False) + self._block(node.body)
        self.scope.locals, self._doubtful = outer
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        return node if self._in_comprehension else self._helper(_as_function(node, self._helper_name()))

    def _helper_name(self) -> str:
        return f"<helper{next(self._numbers)}>"  # Numba writes it into source, but knows of these brackets

    def _helper(self, function: ast.FunctionDef) -> ast.expr:
        self._helpers.append(self.visit(function))
        return read(function.name)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function, first = self.scope.constant(node.func), node.args[0] if node.args else None
        inner = self.scope.constant(first.func) if isinstance(first, ast.Call) else None
        possible = linker.is_library(function) and not self._in_comprehension
        if possible and (loop := comprehensions.as_loop(function, node, inner, self._helper_name())):
            return ast.Call(self._helper(ast.copy_location(loop[0], node)), [*map(self.visit, loop[1])], [])
        return super().visit_Call(node)

    def visit_ListComp(self, node: ast.expr) -> ast.AST:
        """One that is kept runs only uncompiled. A helper outside it would not see its names."""
        outer, self._in_comprehension = self._in_comprehension, True
        self.generic_visit(node)
        self._in_comprehension = outer
        return node

    visit_GeneratorExp = visit_SetComp = visit_DictComp = visit_ListComp

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value:
            named = not isinstance(node.value, ast.Constant | ast.BinOp | ast.UnaryOp | ast.Compare | ast.Tuple)
            node.value = call(arrays.returned, self.visit(node.value)) if named else self.visit(node.value)
        return node

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return self.generic_visit(ast.Module(statements, [])).body  # type: ignore[attr-defined]

    def _flags(self, names: set[str], assigned: bool = True) -> list[ast.stmt]:
        return [assign(f"@{name}", ast.Constant(assigned)) for name in sorted(names & self._doubtful)]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._doubtful and isinstance(node.ctx, ast.Load):
            return call(ops.assigned, read(f"@{node.id}"), node)
        return node

    # Loops

    def visit_While(self, node: Any) -> list[ast.stmt]:
        short = isinstance(node, ast.For) and self._is_short(node)
        statements: list[ast.stmt] = []
        if isinstance(node, ast.For):
            target, node.target = node.target, ast.Name(self._fresh(), ast.Store())
            node.iter = self.iterable(node.iter)
            self._store(target, read(node.target.id), statements)
        else:
            node.test = self.visit(node.test)
        node.body, node.orelse = statements + self._block(node.body), self._block(node.orelse)
        if short:
            return [node]
        # Compiled code is cached by what it says. So it holds a key, and not a line that an edit above would move.
        watch = self._fresh()
        key = int.from_bytes(hashlib.sha256(repr([self._text, watch]).encode()).digest()[:7])
        loops.register(key, loops.Loop(self.scope.filename, node.lineno, self._name))
        node.body.insert(0, assign(watch, call(loops.turn, read(watch), key)))
        return [assign(watch, call(loops.enter)), node]

    visit_For = visit_While

    def _is_short(self, node: ast.For) -> bool:
        """Whether it is sure to end soon, so that it is better left for LLVM to unroll."""
        parts = [*ast.walk(node)][1:]
        return (
            isinstance(node.iter, ast.Call)
            and self.scope.constant(node.iter.func) is range
            and all(self.scope.is_between(limit, -_SHORT_LOOP, _SHORT_LOOP) for limit in node.iter.args)
            and not any(isinstance(part, ast.For | ast.While | ast.comprehension) for part in parts)
            and all(linker.is_library(self.scope.constant(part.func)) for part in parts if isinstance(part, ast.Call))
        )

    # Assignments

    def visit_Assign(self, node: Any) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        if targets := assignment.targets(node):
            stored = len(targets) == 1 and isinstance(targets[0], ast.Attribute | ast.Subscript)
            value = self.visit(self.at_once(node.value) if stored else node.value)
            if len(targets) > 1:
                value = self._kept(value, statements)
            for target in targets:
                self._store(target, value, statements)
        return statements or [node]

    visit_AnnAssign = visit_Assign

    def visit_AugAssign(self, node: Any) -> list[ast.stmt]:
        if type(node.op) not in OPERATORS:
            return [node]
        function, target, statements = OPERATORS[type(node.op)], node.target, list[ast.stmt]()
        old = copy.copy(target)
        old.ctx = ast.Load()
        if isinstance(target, ast.Name):
            new = call(arrays.updated, _IN_PLACE[function], self.visit(old), self.visit(self.at_once(node.value)))
            self._store(target, new, statements)
            return statements
        store, owner, key = self._place(target)
        old.value = owner = owner if isinstance(owner, ast.Name) else self._kept(owner, statements)
        if isinstance(target, ast.Subscript):
            old = call(arrays.item, owner, key := self._kept(key, statements))
        new = call(arrays.ELEMENTWISE[ops.binary], function, old, self.visit(self.at_once(node.value)))
        return [*statements, ast.Expr(call(store, new, owner, key))]

    def _place(self, target: ast.Attribute | ast.Subscript) -> tuple[Any, ast.expr, ast.expr]:
        """What stores in the target, with its owner and its name or index."""
        if isinstance(target, ast.Subscript):
            owner = self.at_once(target.value) if isinstance(target.value, ast.Attribute) else target.value
            return arrays.set_item, self.visit(owner), self.visit(self.at_once(target.slice))
        if is_users_object(self.scope.constant(target.value)):
            hint = f'Many episodes share it. Declare "{target.attr}" in STATE, and write state.{target.attr}.'
            raise self.scope.error(target, f"the rules cannot change {ast.unparse(target)}.", hint)
        return arrays.set_field, self.visit(target.value), ast.Constant(target.attr)

    def _store(self, target: ast.expr, value: ast.expr, statements: list[ast.stmt]) -> None:
        if isinstance(target, ast.Tuple | ast.List) and not any(isinstance(part, ast.Starred) for part in target.elts):
            names = [self._fresh() for _ in target.elts]
            statements.append(
                ast.Assign([ast.Tuple([ast.Name(name, ast.Store()) for name in names], ast.Store())], value)
            )
            for part, name in zip(target.elts, names, strict=True):
                self._store(part, read(name), statements)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            store, owner, key = self._place(target)
            statements.append(ast.Expr(call(store, value, owner, key)))
        else:
            statements += [ast.Assign([target], value), *self._flags(assignment.names([target]))]
