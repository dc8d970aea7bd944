"""Makes the pieces of syntax that rewritten rules consist of."""

import ast
import pickle
from collections.abc import Callable
from typing import Any

NAMES: dict[str, Any] = {}
"""The globals that rewritten code needs. Like its own locals, they begin with @, which no name of the user's can."""


def clone(node: Any) -> Any:
    """As `copy.deepcopy`, in a fifth of the time."""
    return pickle.loads(pickle.dumps(node))


def read(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def call(function: Callable[..., Any], *arguments: Any) -> ast.Call:
    return ast.Call(expression(function), [*map(expression, arguments)], [])


def expression(value: Any) -> Any:
    if callable(value):
        NAMES[name := f"@{value.__module__}_{value.__name__}".replace(".", "_")] = value
        return read(name)
    return value if isinstance(value, ast.AST) else ast.Constant(value)


def filled(template: str, place: ast.AST, **blanks: ast.expr) -> list[Any]:
    """The statements of `template`, as if written at `place`. Names that are not `blanks` are hidden from the user."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            if node.id in blanks:
                return clone(blanks[node.id])
            return ast.copy_location(ast.Name(f"@@{node.id}", node.ctx), node)

    tree = ast.parse(template)
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return Filler().visit(tree).body


def define(name: str, parameters: ast.arguments | list[str], body: list[ast.stmt]) -> ast.FunctionDef:
    function: Any = ast.parse("def _(): pass").body[0]
    function.name = name
    function.body = body
    if isinstance(parameters, list):
        function.args.args = [ast.arg(parameter) for parameter in parameters]
    else:
        function.args = parameters
    return function


def as_function(node: ast.Lambda, name: str) -> ast.FunctionDef:
    return ast.copy_location(define(name, node.args, [ast.copy_location(ast.Return(node.body), node.body)]), node)
