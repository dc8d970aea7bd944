"""A user's rules, rewritten to mean the same compiled or not: what Python says, or else an error.

Numba and NumPy's scalars each depart from Python, in silence and in different ways. So `rewriter` turns each such
place into a call to one of `operations` or `arrays`, whose machine code is in `lowering`.
Compiled, they raise with no line: to find that, the tick that failed is played again uncompiled.
"""

import copy
from collections.abc import Callable, Mapping
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from evolarium.core.errors import adopt
from evolarium.jit import clock, linker
from evolarium.jit.checked import aliases, loops, rewriter, source, syntax
from evolarium.jit.checked.scope import is_users_function, is_users_module
from evolarium.jit.checked.source import NoSourceError

__all__ = ["NoSourceError", "checked"]


def checked(
    rules: Mapping[str, Callable[..., Any]], state_type: np.dtype | None = None
) -> dict[str, Callable[..., Any]]:
    """Copies of the rules, which call copies of the user's helpers. The originals stay ordinary Python.

    A bound method becomes a function, to which its owner's attributes are constants. Each constant is taken as it is
    now. Each rule's first argument is a record of `state_type`. Raises `NoSourceError` if a function has no text.
    """
    clock.start()
    sources: dict[FunctionType, source.Source] = {}
    copies = _Copier(sources).copies_of(rules)
    if state_type is not None and aliases.with_copies(rules, sources, state_type):
        return _Copier(sources).copies_of(rules)
    return copies


class _Copier:
    def __init__(self, sources: dict[FunctionType, source.Source]) -> None:
        """It adds to `sources` each function that it meets."""
        self._sources = sources
        self._copies: dict[Any, tuple[FunctionType, dict[str, Any]]] = {}
        """For each function: its copy, and what that captures."""
        self._scopes: dict[int, dict[str, Any]] = {}
        self._namespaces: dict[int, ModuleType] = {}
        self._seen: set[tuple[Any, ...]] = set()

    def copies_of(self, rules: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
        return {name: self.replace(rule, set(), name) for name, rule in rules.items()}

    def replace(self, value: Any, names: set[str], rule: str) -> Any:
        """`names` are the attributes that the calling code mentions."""
        value = getattr(value, "py_func", value)
        if isinstance(value, np.ndarray):
            frozen = value.copy(order="A")
            frozen.setflags(write=False)
            return frozen
        if type(value) in (list, tuple) or (isinstance(value, tuple) and hasattr(value, "_make")):
            return getattr(value, "_make", type(value))([self.replace(part, names, rule) for part in value])
        if is_users_module(value):
            return self._namespace(value, names, rule)
        if is_users_function(value):
            return self._function(value, rule)
        return copy.copy(value) if isinstance(value, set) else value

    def _namespace(self, module: ModuleType, names: set[str], rule: str) -> ModuleType:
        if id(module) not in self._namespaces:
            self._namespaces[id(module)] = ModuleType("constants")
            vars(self._namespaces[id(module)]).update(vars(module))
        for name in names & {*dir(module)}:
            if self._is_new(id(module), name, rule):
                setattr(self._namespaces[id(module)], name, self.replace(getattr(module, name), names, rule))
        return self._namespaces[id(module)]

    def _is_new(self, *visit: Any) -> bool:
        new = visit not in self._seen
        self._seen.add(visit)
        return new

    def _function(self, original: Any, rule: str) -> FunctionType:
        if original not in self._copies:
            self._copies[original] = self._copy(original)
        function, captured = self._copies[original]
        if self._is_new(original, rule):
            code = function.__code__
            names = linker.attribute_names(code)
            loops.reached(code, rule)
            for name in linker.global_names(code) & original.__globals__.keys():
                function.__globals__[name] = self.replace(original.__globals__[name], names, rule)
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
                cell.cell_contents = self.replace(captured[name], names, rule)
            linker.copy_defaults(original, function, lambda value: self.replace(value, names, rule))
        return function

    def _copy(self, original: Any) -> tuple[FunctionType, dict[str, Any]]:
        plain: FunctionType = getattr(original, "__func__", original)
        owner = [original.__self__] if isinstance(original, MethodType) else []
        adopt(plain.__code__.co_filename)
        if plain not in self._sources:
            self._sources[plain] = source.find(plain)
        code, captured = rewriter.rewrite(plain, self._sources[plain], *owner)
        scope = self._scopes.setdefault(id(plain.__globals__), dict(plain.__globals__))
        scope |= syntax.NAMES
        return FunctionType(code, scope, None, None, tuple(CellType() for _ in code.co_freevars)), captured
