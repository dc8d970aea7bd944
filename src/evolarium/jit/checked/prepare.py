"""A first pass over a user's function, which spells some of Python in the simpler terms that `rewriter` knows.

It takes care of `match`, of random numbers, and of text, enums and dicts that are constants.
"""

import ast
import enum
import inspect
from types import FunctionType
from typing import Any
from weakref import WeakSet

from evolarium.jit import linker
from evolarium.jit.checked import assignment, draws, patterns, rng_methods, samples, symbols
from evolarium.jit.checked.scope import UNKNOWN, Scope, is_users_function
from evolarium.jit.checked.syntax import call, clone, expression, read
from evolarium.jit.random import NO_METHODS

HIDDEN_RNG = "_rng_for_random"
drawing: WeakSet[FunctionType] = WeakSet()
"""The functions with no `rng` that are known to use `random`, or to call one that does. Each gets `HIDDEN_RNG`."""

_LOOP_ONCE = (enumerate, list, max, min, sorted, tuple, zip)


def prepared(function: ast.FunctionDef, scope: Scope) -> ast.FunctionDef:
    outer = scope.locals
    scope.locals = outer | assignment.local_names(function)
    has_rng = any(parameter.arg == "rng" for parameter in function.args.args)
    function = _Preparer(scope, "rng" if has_rng else HIDDEN_RNG).visit(function)
    scope.locals = outer
    if HIDDEN_RNG in assignment.names([function], ast.Load):
        drawing.add(scope.function)
        function.args.args.append(ast.arg(HIDDEN_RNG))
    return function


def _omitted_texts(node: ast.Call, function: Any) -> list[ast.keyword]:
    """The defaults that are text, which Numba would give a type of its own."""
    if any(isinstance(part, ast.Starred) for part in node.args):
        return []
    rest = [*inspect.signature(function).parameters.values()][len(node.args) :]
    omitted = (each for each in rest if type(each.default) is str and each.name not in (k.arg for k in node.keywords))
    return [ast.keyword(each.name, ast.copy_location(ast.Constant(each.default), node)) for each in omitted]


def _has_no_calls(node: ast.expr) -> bool:
    return not any(isinstance(part, ast.Call) for part in ast.walk(node))


class _Preparer(ast.NodeTransformer):
    def __init__(self, scope: Scope, rng: str) -> None:
        self._scope = scope
        self._rng = rng
        self._literal: set[ast.AST | None] = set()
        """Where text has to stay as it is, such as a docstring, or the name of a field or of a type."""
        self._looped_over: set[ast.AST | None] = set()
        """The values that are gone through only once, so that an iterator will do for them."""

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Raise | ast.JoinedStr):
            return node
        parts = ("value",) if isinstance(node, ast.Expr) else ("msg", "annotation", "returns")
        self._literal.update(getattr(node, part, None) for part in parts)
        self._looped_over.add(getattr(node, "iter", None))
        is_read = isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        new = (is_read and self._as_constant(node)) or super().visit(node)
        return new if isinstance(new, list) else ast.copy_location(new, node)

    def _as_constant(self, node: ast.expr) -> ast.expr | None:
        if isinstance(node, ast.Dict) and (table := self._spelled_out(node)) is not UNKNOWN and table:
            return call(symbols.spelled_out, self._scope.capture(node, table))
        value = self._scope.constant(node)
        if type(value) is str:
            return ast.Constant(value) if node in self._literal else call(symbols.spelled_out, value)
        is_part = isinstance(node, ast.Subscript) or (isinstance(node, ast.Attribute) and isinstance(value, enum.Enum))
        return self._scope.capture(node, value) if is_part and value is not UNKNOWN else None

    def _spelled_out(self, node: Any) -> Any:
        """The value of a dict, a tuple or a list that holds only constants."""
        if not isinstance(node, ast.Dict | ast.Tuple | ast.List):
            return self._scope.constant(node)
        parts = [*map(self._spelled_out, [*node.keys, *node.values] if isinstance(node, ast.Dict) else node.elts)]
        if any(part is UNKNOWN for part in parts):
            return UNKNOWN
        if isinstance(node, ast.Dict):
            return dict(zip(parts[: len(node.keys)], parts[len(node.keys) :], strict=True))
        return tuple(parts) if isinstance(node, ast.Tuple) else parts

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        is_stored = isinstance(node.targets[0], ast.Attribute | ast.Subscript)
        if is_stored and isinstance(getattr(node.value, "elt", node.value), ast.Dict):
            hint = "Assign the fields of the one that is there, as in state.enemies[i].x = 0. Each starts at zero."
            raise self._scope.error(node, "this makes a new record, which compiled rules cannot.", hint)
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if not isinstance(node.ctx, ast.Load) and type(self._scope.constant(node.value)) is dict:
            hint = 'Many episodes share it. Declare it in STATE, as in "counts": {"hits": int, "misses": int}.'
            raise self._scope.error(node, f"compiled rules cannot change {ast.unparse(node.value)}.", hint)
        if isinstance(node.value, ast.Name | ast.Attribute | ast.Subscript):
            self._literal.add(node.slice)
        return self.generic_visit(node)

    def visit_Call(self, node: Any) -> ast.AST:
        function = self._scope.constant(node.func)
        method = getattr(node.func, "attr", "") if function is UNKNOWN else ""
        owner = getattr(node.func, "value", node)
        name = getattr(owner, "id", "")
        if name in self._scope.locals and (method in rng_methods.METHODS or (name == "rng" and method)):
            return self._draw(node, method, name)
        if stand_in := rng_methods.in_place_of(function):
            return self._draw(node, stand_in, self._rng)
        if linker.is_library(function) and function in _LOOP_ONCE:
            self._looped_over.update(node.args)
        elif method == "astype" or (linker.is_library(function) and function is not len):
            self._literal.update(node.args, (word.value for word in node.keywords))
        if getattr(function, "__func__", function) in drawing:
            node.keywords.append(ast.keyword(HIDDEN_RNG, ast.copy_location(read(self._rng), node)))
        node.keywords += _omitted_texts(node, function) if is_users_function(function) else []
        self.generic_visit(node)
        return self._as_on_a_dict(node, method) or node

    def _as_on_a_dict(self, node: Any, method: str) -> ast.expr | None:
        if method == "get":
            return call(symbols.get, node.func.value, *node.args)
        if method in ("keys", "values"):
            return call(symbols.entries, node.func.value, method)
        if method == "items" and node in self._looped_over and _has_no_calls(node.func):
            pair = [call(symbols.entries, clone(node.func.value), name) for name in ("keys", "values")]
            return ast.Call(self._scope.capture(read("zip"), zip), [*pair], [])
        return None

    def _draw(self, node: ast.Call, method: str, rng: str) -> ast.expr:
        written = ast.unparse(node.func)
        node.func = read(rng)
        self.generic_visit(node)
        keywords: dict[str, Any] = {str(word.arg): word.value for word in node.keywords}
        keywords |= {name: value.value for name, value in keywords.items() if isinstance(value, ast.Constant)}
        given = [each for argument in node.args for each in self._spread(argument)]
        if UNKNOWN in given or not (draw := rng_methods.matching(method, given, keywords)):
            raise self._scope.error(node, f"this use of {written} cannot be compiled.", NO_METHODS)
        function, arguments, size = draw
        if method == "shuffle":
            arguments = (call(draws.to_shuffle, *arguments),)
        if size is not None:
            function, arguments = samples.several, (function, size, *arguments)
        callee = self._scope.capture(read(f"{function.__module__}_{function.__name__}".replace(".", "_")), function)
        return ast.Call(callee, [read(rng), *map(expression, arguments)], [])

    def _spread(self, argument: ast.expr) -> list[Any]:
        """For a constant pair of limits, as in `rng.uniform(*SPEEDS)`."""
        if not isinstance(argument, ast.Starred):
            return [argument]
        values = self._scope.constant(argument.value)
        are_numbers = isinstance(values, tuple | list) and all(type(value) in (int, float) for value in values)
        return [*values] if are_numbers else [UNKNOWN]

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        return [*map(self.visit, patterns.as_ifs(node, self._scope))]
