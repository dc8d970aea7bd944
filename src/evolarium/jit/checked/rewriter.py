"""Rewrites the syntax tree of a user's function to call `operations` and `loops`. Each line keeps its number."""

import ast
import copy
import hashlib
import itertools
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from evolarium.jit import linker
from evolarium.jit.checked import arrays, assignment, comprehensions, lists, loops, memory, source
from evolarium.jit.checked import operations as ops
from evolarium.jit.checked.expressions import Expressions
from evolarium.jit.checked.prepare import prepared
from evolarium.jit.checked.scope import OPERATORS, UNKNOWN, Scope, is_users_object
from evolarium.jit.checked.syntax import as_function, assign, call, clone, define, read

_KEY_BYTES = 7  # so that a loop's key fits an int64
_IN_PLACE = {plain: in_place for in_place, plain in ops.IN_PLACE.items()}


def rewrite(function: FunctionType, found: source.Source, *owner: Any) -> tuple[CodeType, dict[str, Any]]:
    """New code, and the values that it captures. A method's first parameter becomes `owner`."""
    node = clone(found.node)
    code = function.__code__
    bound = {(node.args.posonlyargs or node.args.args).pop(0).arg: value for value in owner}
    if not node.args.vararg:  # Numba confuses the defaults of parameters that come after a bare star
        node.args = ast.arguments(
            node.args.posonlyargs, node.args.args + node.args.kwonlyargs, None, [], [], node.args.kwarg, []
        )
    scope = Scope(function, bound, found.changing)
    comprehensions.check_assignments(node, scope)
    node = _Rewriter(scope, found.text, code.co_name).visit(prepared(node, scope))
    recursion = [] if node.name in scope.captured else [ast.Global([node.name])]
    outer: ast.stmt = define("@outer", [*scope.captured], [*recursion, node])
    if classes := [name for name, after in itertools.pairwise(code.co_qualname.split(".")) if "<" not in name + after]:
        outer = ast.ClassDef(classes[-1], [], [], [outer], [])  # so that Python mangles __names as it did before
    new = next(part for part in source.compiled([outer], scope.filename) if part.co_name == code.co_name)
    new = new.replace(co_qualname=code.co_qualname)
    memory.register(new)
    return new, {name: scope.captured[name] for name in new.co_freevars}


def _may_be_changed(function: ast.AST) -> set[str]:
    """The variables whose methods it calls or whose items it assigns, and those that it hands to `shuffle`."""
    owners = []
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) or (isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)):
            owners.append(node.value)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("shuffle"):
            owners += node.args
    return {owner.id for owner in owners if isinstance(owner, ast.Name)}


class _Rewriter(Expressions):
    def __init__(self, scope: Scope, text: str, name: str) -> None:
        super().__init__(scope)
        self._text = text
        self._name = name
        self._doubtful: set[str] = set()
        """The locals that may be read before they are assigned. Each has a flag that says whether it has been."""
        self._changed: set[str] = set()
        self._numbers = itertools.count()
        self._helpers: list[ast.stmt] = []
        """The functions that the present statement needs, which Numba inlines."""
        self._in_comprehension = False

    def visit(self, node: Any) -> Any:
        if not isinstance(node, ast.stmt):
            return super().visit(node)
        outer = self._helpers
        self._helpers = []
        new = node if isinstance(node, ast.Raise) else super().visit(node)  # Numba needs that as it is written
        helpers = self._helpers
        self._helpers = outer
        return helpers + (new if isinstance(new, list) else [new]) if helpers else new

    def _fresh(self) -> str:
        return f"@{next(self._numbers)}"

    def _kept(self, value: ast.expr, statements: list[ast.stmt]) -> ast.expr:
        """Append to `statements` one that evaluates `value` once, and return the variable that holds it."""
        if isinstance(value, ast.Constant):
            return value
        statements.append(assign(name := self._fresh(), value))
        return read(name)

    # Functions and their locals

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer = (self.scope.locals, self._doubtful)
        self._changed |= _may_be_changed(node)
        own = assignment.local_names(node)
        doubtful = {name for name in assignment.doubtful(node) if not name.startswith("@")}
        self.scope.locals = self.scope.locals | own
        self._doubtful = (self._doubtful - own) | doubtful
        node.body = self._flags(doubtful, assigned=False) + self._block(node.body)
        self.scope.locals, self._doubtful = outer
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        return node if self._in_comprehension else self._helper(as_function(node, self._helper_name()))

    def _helper_name(self) -> str:
        return f"<helper{next(self._numbers)}>"  # no user's name has these brackets, and Numba accepts them

    def _helper(self, function: ast.FunctionDef) -> ast.expr:
        self._helpers.append(self.visit(function))
        return read(function.name)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        possible = linker.is_library(self.scope.constant(node.func)) and not self._in_comprehension
        if possible and (loop := comprehensions.as_loop(node, self.scope, self._helper_name())):
            return call(arrays.received, ast.Call(self._helper(loop[0]), [*map(self.visit, loop[1])], []))
        is_map = node.args and self.scope.constant(node.func) is map
        if is_map and linker.is_library(self.scope.constant(node.args[0])):
            node.args[0] = comprehensions.as_lambda(node.args[0], count=len(node.args) - 1)
        return super().visit_Call(node)

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        if self._in_comprehension:
            return self.refused(node)
        function, arguments = comprehensions.as_list(node, self._helper_name())
        return ast.Call(self._helper(function), [*map(self.visit, arguments)], [])

    def visit_GeneratorExp(self, node: ast.expr) -> ast.AST:
        """One that did not become a loop runs only uncompiled.

        Nothing inside it is moved out to a helper, which would not see the comprehension's variables.
        """
        outer = self._in_comprehension
        self._in_comprehension = True
        new = self.refused(node)
        self._in_comprehension = outer
        return new

    visit_DictComp = visit_GeneratorExp

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Call(ast.Attribute(owner, "sort"), [], words) if {word.arg for word in words} & {"key", "reverse"}:
                ordered = ast.Call(self.scope.capture(read("sorted"), sorted), [clone(owner)], words)
                store = ast.Assign([ast.Subscript(owner, ast.Slice(), ast.Store())], ordered)
                return self.visit_Assign(ast.fix_missing_locations(ast.copy_location(store, node)))
        return self.generic_visit(node)

    def visit_Delete(self, node: ast.Delete) -> Any:
        match node.targets:
            case [ast.Subscript(owner, ast.Slice(step=None) as places)]:
                return ast.Expr(call(arrays.set_item, ast.Tuple([], ast.Load()), self.visit(owner), self.index(places)))
            case [ast.Subscript(owner, place)] if not isinstance(place, ast.Slice):
                return ast.Expr(call(lists.pop, self.visit(owner), self.index(place)))
        return self.generic_visit(node)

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
        before: list[ast.stmt] = []
        statements: list[ast.stmt] = []
        innermost = isinstance(node, ast.For) and self._is_innermost(node)
        short = innermost and self._has_few_turns(node)
        values = None
        if isinstance(node, ast.For):
            target = node.target
            node.target = ast.Name(self._fresh(), ast.Store())
            node.iter = self.iterable(node.iter)
            if innermost and not short:
                values = node.iter = self._kept(node.iter, before)
            self._store(target, read(node.target.id), statements)
        else:
            node.test = self.visit(node.test)
        node.body = statements + self._block(node.body)
        node.orelse = self._block(node.orelse)
        if short:
            return [node]
        # The code holds a key to the loop and not its line, so that an edit above it keeps the cached kernel valid.
        watch = self._fresh()
        key = int.from_bytes(hashlib.sha256(repr([self._text, watch]).encode()).digest()[:_KEY_BYTES])
        loops.register(key, loops.Loop(self.scope.filename, node.lineno, self._name))
        node.body.insert(0, assign(watch, call(loops.turn, read(watch), key)))
        return [*before, assign(watch, call(loops.enter, values)), node]

    visit_For = visit_While

    def _is_innermost(self, node: ast.For) -> bool:
        parts = [part for statement in node.body for part in ast.walk(statement)]
        called = (part.func for part in parts if isinstance(part, ast.Call))
        return not any(isinstance(part, ast.For | ast.While | ast.comprehension) for part in parts) and all(
            linker.is_library(function := self.scope.constant(callee))
            or (function is UNKNOWN and getattr(callee, "attr", "") in arrays.METHODS)
            for callee in called
        )

    def _has_few_turns(self, node: ast.For) -> bool:
        match node.iter:
            case ast.Call(function, limits) if self.scope.constant(function) is range:
                return all(self.scope.is_between(limit, -loops.FEW, loops.FEW) for limit in limits)
        return False

    # Assignments

    def visit_Assign(self, node: Any) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        match assignment.targets(node):
            case []:
                return [node]
            case [ast.Attribute() | ast.Subscript() as target] if values := self._comprehension(node.value, target):
                function, arguments = comprehensions.as_store(values, self._helper_name())
                _, *place = self._place(target)
                return [ast.Expr(ast.Call(self._helper(function), [*map(self.visit, arguments), *place], []))]
            case [ast.Attribute() | ast.Subscript()]:
                value = self.stored(node.value)
            case [ast.Tuple(parts)] if isinstance(node.value, ast.BinOp | ast.Call | ast.UnaryOp):
                value = call(arrays.counted, self.visit(self.at_once(node.value)), len(parts))
            case targets:
                if assignment.names(targets) & self._changed:
                    self.named.add(node.value)
                value = self.visit(node.value) if len(targets) == 1 else self._kept(self.visit(node.value), statements)
        for each in assignment.targets(node):
            self._store(each, value, statements)
        return statements

    def _comprehension(self, node: ast.expr, target: ast.Attribute | ast.Subscript) -> ast.ListComp | None:
        """The comprehension that is stored. `np.array` around it makes no difference, unless the target is a list's."""
        is_array = isinstance(node, ast.Call) and self.scope.constant(node.func) is np.array
        if is_array and any(isinstance(part, ast.Attribute | ast.Slice) for part in ast.walk(target)):
            node = node.args[0] if len(node.args) == 1 and not node.keywords else node  # type: ignore[attr-defined]
        return node if isinstance(node, ast.ListComp) else None

    visit_AnnAssign = visit_Assign

    def visit_AugAssign(self, node: Any) -> list[ast.stmt]:
        if type(node.op) not in OPERATORS:
            return [node]
        function = OPERATORS[type(node.op)]
        target = node.target
        statements: list[ast.stmt] = []
        old = copy.copy(target)
        old.ctx = ast.Load()
        if isinstance(target, ast.Name):
            new = call(arrays.updated, _IN_PLACE[function], self.visit(old), self.visit(self.at_once(node.value)))
            self._store(target, new, statements)
            return statements
        _, owner, key = self._place(target)
        owner = owner if isinstance(owner, ast.Name) else self._kept(owner, statements)
        if isinstance(target, ast.Subscript):
            old = call(arrays.item, owner, key := self._kept(key, statements))
        else:
            old = self.read_attribute(owner, old)
        new = call(arrays.ELEMENTWISE[ops.binary], function, old, self.visit(self.at_once(node.value)))
        store = arrays.update_item if isinstance(target, ast.Subscript) else arrays.update_field
        return [*statements, ast.Expr(call(store, new, owner, key))]

    def _place(self, target: ast.Attribute | ast.Subscript) -> tuple[Any, ast.expr, ast.expr]:
        """The function that stores in the target, the target's owner, and its name or index."""
        if isinstance(target, ast.Subscript):
            owner = self.at_once(target.value) if isinstance(target.value, ast.Attribute) else target.value
            return arrays.set_item, self.visit(owner), self.index(target.slice)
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
