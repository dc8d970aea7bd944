"""What the names in one of the user's functions stand for, so far as that is known before it runs."""

import ast
import builtins
import enum
import operator
import sys
from difflib import get_close_matches
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from evolarium.core.errors import InputError, at_line
from evolarium.core.ownership import NAMELESS, is_ours
from evolarium.jit import linker
from evolarium.jit.checked import samples
from evolarium.jit.checked.syntax import read

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow, ast.LShift: operator.lshift,
    ast.RShift: operator.rshift, ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
}  # fmt: skip
UNKNOWN = object()
_LARGEST_EXPONENT = 1000  # a larger constant power could take for ever to work out
_DEFINED_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE


def is_users_function(value: Any) -> bool:
    """Whether it is written in Python, and neither by us nor by a library that Numba knows. It may be installed."""
    if not isinstance(value, FunctionType | MethodType) or linker.is_library(value):
        return False
    return value.__code__.co_filename in (NAMELESS, samples.__file__) or not is_ours(value.__code__.co_filename)


def is_users_module(value: Any) -> bool:
    if not isinstance(value, ModuleType) or linker.is_library(value):
        return False
    return not is_ours(vars(value).get("__file__") or "<none>")


def is_users_object(value: Any) -> bool:
    """Whether it is a class of the user's or an instance of one, whose attributes are constants and helpers."""
    kind = value if isinstance(value, type) else type(value)
    if kind in (super, SimpleNamespace):
        return kind is not value
    if issubclass(kind, enum.Enum | tuple | list | BaseException):
        return False
    if kind.__module__ == "builtins":  # a class that `exec` made claims this module too
        return bool(kind.__flags__ & _DEFINED_IN_PYTHON)
    if kind.__module__ == "__main__":  # a script or a notebook, though in a worker that module is the pool's own
        return True
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return not linker.is_library(kind) and (file is None or not is_ours(file))


class Scope:
    def __init__(self, function: FunctionType, bound: dict[str, Any], changing: set[str]) -> None:
        """`bound` holds the first parameter, if the function is a method."""
        self.function = function
        self.filename = function.__code__.co_filename
        self._bound = bound
        self.captured = linker.captured(function) | bound
        """The closure of the rewritten function, by name."""
        self.locals: set[str] = set()
        self._globals = vars(builtins) | function.__globals__
        self._changing = changing

    def constant(self, node: ast.AST) -> Any:
        """The value of an expression made of literals, globals and the attributes of a world."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self.locals:
                value = self.captured.get(name, self._globals.get(name, UNKNOWN))
                return UNKNOWN if name in self._changing and isinstance(value, int | float | None) else value
            case ast.Attribute(owner):
                return self._attribute(self.constant(owner), node)
            case ast.Subscript(owner, key, ast.Load()) if type(table := self.constant(owner)) is dict:
                found = table.get(entry, UNKNOWN) if isinstance(entry := self.constant(key), str | int) else UNKNOWN
                return UNKNOWN if callable(found) else found
            case ast.Call(function, arguments) if self._bound and self.constant(function) is super:
                given = [*map(self.constant, arguments)] or [self.captured["__class__"], *self._bound.values()]
                return super(*given)
            case ast.Call(ast.Attribute(owner, "index"), [ast.Constant(str(name))]):  # as in ACTIONS.index("left")
                names = self.constant(owner)
                return names.index(name) if isinstance(names, list | tuple) and name in names else UNKNOWN
            case ast.BinOp(op=op) | ast.UnaryOp(op=op) if type(op) in OPERATORS:
                values = [self.constant(part) for part in ast.iter_child_nodes(node) if part is not op]
                if all(type(value) in (int, float) for value in values):
                    try:
                        if not (isinstance(op, ast.Pow | ast.LShift) and values[1] > _LARGEST_EXPONENT):
                            return OPERATORS[type(op)](*values)
                    except (ArithmeticError, TypeError, ValueError):
                        pass  # it is reported if that line is ever reached
        return UNKNOWN

    def _attribute(self, owner: Any, node: ast.Attribute) -> Any:
        if isinstance(owner, ModuleType):
            return vars(owner).get(node.attr, UNKNOWN)
        if isinstance(owner, enum.EnumType) and node.attr in owner.__members__:
            return owner[node.attr]
        if not is_users_object(owner):
            return UNKNOWN
        names = (name for name in dir(owner) if node.attr.startswith("__") and name.endswith(node.attr))
        try:
            return getattr(owner, next(names, node.attr))  # Python mangles __name to _Class__name
        except AttributeError:
            known = {name.lower(): name for name in dir(owner) if not name.startswith("_")}
            hint = " ".join(f"Did you mean {known[name]}?" for name in get_close_matches(node.attr.lower(), known, n=1))
            raise self.error(node, f"{ast.unparse(node)} is not defined.", hint) from None

    def capture(self, node: ast.expr, value: Any) -> ast.Name:
        """Put `value`, which `node` evaluates to, in the closure, and return the name to read it by."""
        self.captured[name := f"@{ast.unparse(node)}"] = value
        return read(name)

    def is_between(self, node: ast.AST, low: int, high: int) -> bool:
        return type(value := self.constant(node)) is int and low <= value <= high

    def error(self, node: Any, problem: str, hint: str) -> InputError:
        return at_line(self.filename, node.lineno, problem, hint)
