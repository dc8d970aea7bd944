"""A user's rules, rewritten to mean the same compiled or not: what Python says, or else an error.

Numba and NumPy's scalars each depart from Python, in silence and in different ways. So `rewriter` turns each such
place into a call to one of `operations`, and `lowering` has their machine code. Compiled, they raise with no line:
to find that, the tick that failed is played again uncompiled.
"""

from collections.abc import Callable, Mapping
from types import CellType, FunctionType, ModuleType
from typing import Any

from evolarium.core.errors import is_users
from evolarium.jit import linker
from evolarium.jit.checked import loops, rewriter


def checked(rules: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    """Copies of the rules, which call copies of the user's helpers. The originals stay ordinary Python."""
    copies: dict[Any, Any] = {}
    scopes: dict[int, dict[str, Any]] = {}
    rewritten: dict[tuple[int, str], dict[Any, Any]] = {}

    def copy(original: FunctionType) -> FunctionType:
        code, module = original.__code__, original.__globals__
        if (source := (id(module), code.co_filename)) not in rewritten:
            rewritten[source] = rewriter.rewrite(code.co_filename, module)
        scope = scopes.setdefault(id(module), module | rewriter.NAMES)
        cells = tuple(CellType(cell.cell_contents) for cell in original.__closure__ or ())
        function = FunctionType(rewritten[source].get(code, code), scope, None, original.__defaults__, cells)
        function.__kwdefaults__ = original.__kwdefaults__
        return function

    def replace(value: Any, names: set[str], rule: str, seen: set[Any]) -> Any:
        """`names` are the attributes that the calling code mentions."""
        value = getattr(value, "py_func", value)
        if isinstance(value, ModuleType) and _is_users_module(vars(value)):
            if value not in copies:
                vars(copies.setdefault(value, ModuleType(value.__name__))).update(vars(value))
            for name in names & vars(value).keys():
                if (value, name) not in seen:
                    seen.add((value, name))
                    setattr(copies[value], name, replace(vars(value)[name], names, rule, seen))
            return copies[value]
        if not (isinstance(value, FunctionType) and is_users(value.__code__.co_filename)):
            return value
        function = copies[value] = copies.get(value) or copy(value)
        if value not in seen:
            seen.add(value)
            loops.reached(function.__code__, rule)
            names = linker.attribute_names(value.__code__)
            for name in names & value.__globals__.keys():
                function.__globals__[name] = replace(value.__globals__[name], names, rule, seen)
            for cell, original in zip(function.__closure__ or (), value.__closure__ or (), strict=True):
                cell.cell_contents = replace(original.cell_contents, names, rule, seen)
        return function

    return {name: replace(rule, set(), name, set()) for name, rule in rules.items()}


def _is_users_module(members: dict[str, Any]) -> bool:
    return any(is_users(place) for place in (members.get("__file__"), *members.get("__path__", ())) if place)
